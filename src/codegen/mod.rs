//! From a kernel's description to OpenCL C. Pure text, and no choices.
//!
//! `program` writes the frame around a loop, `body` "the value at this index", and `template`
//! expands the hand-written sections that `library` finds.

mod address;
mod body;
mod conditions;
mod custom;
mod fold;
mod library;
#[cfg(test)]
mod locals;
mod looping;
mod program;
mod scope;
mod template;
#[cfg(test)]
mod tests;
mod tiles;
mod types;

pub(crate) use body::{Ahead, name};
pub(crate) use fold::PartFold;
pub(crate) use library::{Library, templates};
pub(crate) use program::{Config, source, source_with_lines};
pub(crate) use scope::{Argument, Lanes, Scope, Style};
pub(crate) use template::Expander;
