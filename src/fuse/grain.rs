//! Which way the large arrays below each vertex lie in memory.

use super::schedule::runs_down;
use crate::ir::{Graph, Operation, VertexKind};

/// Whether some array is packed down the vertex's columns, and whether some is packed along its rows.
#[derive(Clone, Copy, Default)]
pub(super) struct Grain {
    pub down: bool,
    pub along: bool,
}

impl Grain {
    /// One for each vertex.
    pub fn of(graph: &Graph) -> Vec<Self> {
        let mut grains = Vec::<Self>::with_capacity(graph.vertices.len());
        for vertex in &graph.vertices {
            let below = vertex.operands().iter().map(|&operand| grains[operand as usize]);
            let below = below.fold(Self::default(), Self::with);
            grains.push(match &vertex.kind {
                _ if vertex.shape.extents().iter().any(|&len| len <= 1) => Self::default(),
                &VertexKind::Leaf { steps: [down, along], .. } => {
                    Self { down: runs_down([down, along]), along: runs_down([along, down]) }
                }
                VertexKind::Compute(Operation::View(window), _) if window[0].steps[1] != 0 => {
                    below.transposed()
                }
                VertexKind::Compute(operation, _) if operation.is_collective() => {
                    Self { down: false, along: true }
                }
                _ => below,
            });
        }
        grains
    }

    pub fn with(self, other: Self) -> Self {
        Self { down: self.down || other.down, along: self.along || other.along }
    }

    pub fn transposed(self) -> Self {
        Self { down: self.along, along: self.down }
    }
}
