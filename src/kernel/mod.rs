//! What a kernel is made of, whichever loop it runs in. Pure.
//!
//! A `draft` holds values whose addresses are still numbers. A `grid` lays their axes out as batches,
//! rows and columns. `signature` then turns every number into a parameter, which leaves a
//! `description`: only structure, so that one compiled kernel serves all sizes.

pub(crate) mod cost;
mod description;
mod draft;
mod grid;
mod looping;
mod signature;

pub(crate) use description::{
    Address, Body, CPU_WIDTH, Coordinate, Dialect, Index, Instruction, Kernel, PILE_DEPTH,
    Parameter, Scratch, ScratchElement, Stride, Value,
};
pub(crate) use draft::{Definition, Draft, Position, Slot, ValueId, ValueIds};
pub(crate) use grid::{Access, Axes, Grid};
pub(crate) use looping::Looping;
pub(crate) use signature::{Binding, POINTER_BYTES, Signature};
