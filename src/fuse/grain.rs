//! Which way the large arrays below each vertex lie in memory.

use crate::ir::{Graph, Operation, Steps, VertexKind, padded};
use crate::shape::AxisSet;

/// The axes of a vertex along which some array is packed. Only arrays that have a choice count.
#[derive(Clone, Copy, Default)]
pub(super) struct Grain(pub AxisSet);

impl Grain {
    /// One for each vertex.
    pub fn of_each(graph: &Graph) -> Vec<Self> {
        let mut grains = Vec::<Self>::with_capacity(graph.vertices.len());
        for vertex in &graph.vertices {
            let dims = vertex.shape.lens();
            let below = vertex.operands().iter().map(|&operand| grains[operand as usize]);
            let below = below.fold(Self::default(), Self::with);
            grains.push(match &vertex.kind {
                _ if long_axes(&dims).count() < 2 => Self::default(),
                VertexKind::Leaf { steps, .. } => Self::of_array(&padded(steps), &dims),
                VertexKind::Compute(Operation::View(source), _) => {
                    let follows = |axis: usize| closest(&source[axis].steps, &dims);
                    Self(below.0.iter().filter_map(follows).collect())
                }
                VertexKind::Compute(Operation::Filled, _) => Self::default(),
                VertexKind::Compute(operation, _) if operation.is_collective() => {
                    Self(long_axes(&dims).next_back().into_iter().collect())
                }
                _ => below,
            });
        }
        grains
    }

    pub fn of_array(steps: &Steps, dims: &[usize]) -> Self {
        let has_choice = long_axes(dims).filter(|&axis| steps[axis] != 0).count() > 1;
        Self(closest(steps, dims).filter(|_| has_choice).into_iter().collect())
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0.with(other.0))
    }

    /// Whether some array is not packed along the last axis, as a new one would be.
    pub fn is_transposed(self, dims: &[usize]) -> bool {
        self.0.iter().any(|axis| Some(axis) != long_axes(dims).next_back())
    }
}

pub(super) fn long_axes(dims: &[usize]) -> impl DoubleEndedIterator<Item = usize> {
    (0..dims.len()).filter(|&axis| dims[axis] > 1)
}

/// The axis with the smallest step that is not 0.
fn closest(steps: &Steps, dims: &[usize]) -> Option<usize> {
    long_axes(dims)
        .rev()
        .filter(|&axis| steps[axis] != 0)
        .min_by_key(|&axis| steps[axis].unsigned_abs())
}
