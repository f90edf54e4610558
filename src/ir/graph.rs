//! A tree frozen into plain data: all that planning sees, and the key of the plan cache.
//!
//! Buffers, their offsets and the values of scalars are left out, and bound at each launch.

use super::{DType, InlineSteps, JobKind, LoopPart, Operation};
use crate::shape::{AxisSet, Shape};
use smallvec::SmallVec;
use std::hash::{Hash, Hasher};

/// Kernels line their stores up with multiples of this many elements.
pub(crate) const STORE_ALIGNMENT: usize = 32;

/// Graphs of up to this many vertices are frozen without allocating.
pub(crate) const INLINE_VERTICES: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Graph {
    pub device: usize,
    /// Whether an address or position may need more than 32 bits.
    pub wide: bool,
    /// Whether all leaves are known to have even offsets. Only Fourier transforms ask, to load real pairs at once.
    pub has_even_leaves: bool,
    /// Operands come before their users.
    pub vertices: SmallVec<[Vertex; INLINE_VERTICES]>,
    pub outputs: SmallVec<[Output; 2]>,
    /// In the order of their leaves.
    pub neighbours: Vec<Neighbour>,
    /// The indices that the kernels should watch, in the order of their vertices.
    pub checks: Vec<Check>,
}

/// No element of the vertex may be greater than `last`, which its type can hold. Without a last index
/// none can pass, and the kernels need not look.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Check {
    pub vertex: u32,
    pub last: Option<u64>,
}

/// A leaf that lies as the leaf `first` does, `distance` elements further on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Neighbour {
    pub leaf: u32,
    pub first: u32,
    pub distance: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Vertex {
    pub dtype: DType,
    pub shape: Shape,
    pub kind: VertexKind,
    /// The first `arity` are vertices; the others are 0.
    pub slots: [u32; 4],
    pub arity: u8,
}

impl Vertex {
    pub fn operands(&self) -> &[u32] {
        &self.slots[..self.arity.into()]
    }

    /// For a reduction or scan, the axes of its operand that it runs along.
    pub fn folded_axes(&self) -> Option<AxisSet> {
        match self.kind {
            VertexKind::Compute(Operation::Reduce { folded, .. }, _) => Some(folded),
            VertexKind::Compute(Operation::Job(JobKind::Scan { axis, .. }), _) => {
                Some([axis.into()].into_iter().collect())
            }
            _ => None,
        }
    }

    pub fn loop_part(&self) -> Option<LoopPart> {
        match self.kind {
            VertexKind::Compute(Operation::Loop { part, .. }, _) => Some(part),
            _ => None,
        }
    }
}

fn in_one_word(steps: &[i64]) -> i64 {
    steps.iter().fold(0, |word, step| word.rotate_left(21) ^ step)
}

impl Hash for Output {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.vertex, self.misalignment, in_one_word(&self.steps)).hash(state);
    }
}

impl Hash for Vertex {
    /// Hashing is on the path of every launch, and most vertices are told apart by one word.
    fn hash<H: Hasher>(&self, state: &mut H) {
        let [first, second, ..] = self.slots.map(u64::from);
        match self.kind {
            VertexKind::Constant => state.write_u8(self.dtype as u8),
            VertexKind::Compute(Operation::Apply(function), _) => {
                state.write_u64(
                    function as u64 | (self.dtype as u64) << 8 | first << 16 | second << 40,
                );
            }
            VertexKind::Leaf { ref steps, .. } => (self.shape, in_one_word(steps)).hash(state),
            VertexKind::Compute(Operation::View(ref source), _) => {
                self.shape.hash(state);
                source
                    .iter()
                    .for_each(|index| (index.offset, in_one_word(&index.steps)).hash(state));
            }
            _ => (self.dtype, self.shape, &self.kind).hash(state),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum VertexKind {
    /// `buffer` is the first vertex that reads the same buffer.
    Leaf {
        buffer: u32,
        steps: InlineSteps,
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

/// One destination. It has its vertex's element type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Output {
    pub vertex: u32,
    pub shape: Shape,
    pub steps: InlineSteps,
    /// The destination's offset modulo [`STORE_ALIGNMENT`].
    pub misalignment: u8,
    /// For a scatter, the vertex that says where each element goes.
    pub indices: Option<u32>,
    /// Whether two of those may be equal.
    pub may_repeat: bool,
}
