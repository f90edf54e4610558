//! From a kernel's description to OpenCL C. Pure text.
//!
//! `body` writes "the value at this index", `skeleton` puts bodies into a loop from `kernels/loops/`,
//! and `template` expands the hand-written sections that `library` finds.

mod body;
mod custom;
mod fold;
mod library;
mod passes;
mod signature;
mod skeleton;
mod template;
#[cfg(test)]
mod tests;
mod types;

pub(crate) use skeleton::source;
