//! The tests that need a device. They run on the best one; `CLFUSE_DEVICE` picks another, and
//! `CLFUSE_KERNELS` the other family of loops.

mod accuracy;
mod axes;
mod common;
mod compositions;
mod convolutions;
mod errors;
mod families;
mod fusion;
mod halves;
mod integers;
mod interface;
mod interop;
mod iterate;
mod long;
mod loops;
mod memory;
mod model;
mod mtxvec;
mod numpy;
mod overlap;
mod processes;
mod products;
mod random;
mod ranks;
mod recurrences;
mod reductions;
mod rows;
mod runtime;
mod scatter;
mod short_folds;
mod spacing;
mod special_values;
mod stencils;
mod trees;
mod windows;
