//! Untyped expression nodes, layouts, element types and the table of operations.

mod bounds;
pub(crate) mod build;
pub(crate) mod collective;
pub(crate) mod convolve;
mod dtype;
pub(crate) mod fourier;
mod functions;
mod graph;
pub(crate) mod iterate;
mod layout;
mod loop_parts;
pub(crate) mod matmul;
mod node;
mod overlap;
pub(crate) mod padding;
pub(crate) mod power;
mod readers;
pub(crate) mod recurrence;
mod reducer;
pub(crate) mod reorder;
pub(crate) mod rolling;
pub(crate) mod slicing;
pub(crate) mod spacing;
mod storage;
mod stream;
pub(crate) mod tapers;

pub use dtype::DType;
pub(crate) use dtype::{Class, element_table};
pub(crate) use functions::{Custom, Function, function_table, reciprocal};
pub(crate) use graph::{
    Check, Graph, INLINE_VERTICES, Keep, Neighbour, Output, STORE_ALIGNMENT, Vertex, VertexKind,
};
pub(crate) use layout::{Affine, InlineSteps, Layout, Steps, inline_steps, padded};
pub(crate) use loop_parts::{LoopPart, Varying};
pub(crate) use node::{JobKind, Kind, Leaf, Node, NodeRef, Operands, Operation, Purpose};
pub(crate) use overlap::may_overlap;
pub(crate) use reducer::Reducer;
pub(crate) use storage::Storage;
pub(crate) use stream::Streams;
