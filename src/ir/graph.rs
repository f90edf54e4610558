//! A tree frozen into plain data: all that planning sees, and the key of the plan cache.
//!
//! Buffers, their offsets and the values of scalars are left out, and bound at each launch.

use super::{DType, Operation};
use crate::shape::Shape;
use smallvec::SmallVec;

/// Kernels line their stores up with multiples of this many elements.
pub(crate) const STORE_ALIGNMENT: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Graph {
    pub device: usize,
    /// Whether an address or position may need more than 32 bits.
    pub wide: bool,
    /// Operands come before their users.
    pub items: SmallVec<[Item; 16]>,
    pub outputs: SmallVec<[Output; 2]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Item {
    pub dtype: DType,
    pub shape: Shape,
    pub kind: ItemKind,
    pub operands: SmallVec<[u32; 4]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ItemKind {
    /// `buffer` is the first item that reads the same buffer.
    Leaf {
        buffer: u32,
        steps: [i64; 2],
    },
    Constant,
    Compute(Operation, Keep),
}

/// Whether the result of a reduction, scan or product is wanted after this evaluation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Keep {
    No,
    /// Only if it is written to memory anyway.
    IfStored,
    Yes,
}

/// One destination. It has its item's element type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Output {
    pub item: u32,
    pub shape: Shape,
    pub steps: [i64; 2],
    /// The destination's offset modulo [`STORE_ALIGNMENT`].
    pub misalignment: u8,
    /// For a scatter, the item that says where each element goes.
    pub indices: Option<u32>,
}
