//! What is known of each vertex from the graph below it.

use crate::ir::{Graph, JobKind, LoopPart, Operation, Varying, Vertex, VertexKind};
use crate::kernel::cost;

/// The most that views add to a cost. Nested ones would multiply it, although their stencils share most
/// of their terms.
const MOST_VIEWED: usize = 64;

#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub own: usize,
    /// Of everything down to the leaves and the collective operations.
    pub subtree: usize,
    /// How many of those it reads, but for scalars.
    pub reads: usize,
    /// A bit for each of the largest arrays among those, which some may share.
    pub arrays: u64,
    /// The longest chain of collective operations. Those of one level do not depend on each other.
    pub level: u32,
    /// Whether it reads no result of a collective operation but scalars.
    pub is_elementwise: bool,
    pub varying: Varying,
    /// The largest reduction or scan that it is made from by elementwise work and views.
    pub fold_below: Option<u32>,
    /// The bytes of an element of a large product that it is made from, element for element.
    pub product_bytes: usize,
}

fn own_cost(graph: &Graph, vertex: &Vertex) -> usize {
    match &vertex.kind {
        VertexKind::Constant | VertexKind::Compute(Operation::View(_) | Operation::Flatten, _) => 0,
        VertexKind::Compute(Operation::Apply(function), _) => {
            let last = vertex.operands().last().expect("functions have operands");
            cost::function(*function, graph.vertices[*last as usize].dtype).max(cost::PLAIN)
        }
        VertexKind::Compute(Operation::Custom(_), _) => cost::CUSTOM,
        VertexKind::Leaf { .. } | VertexKind::Compute(..) => cost::RELOAD,
    }
}

fn is_collective(vertex: &Vertex) -> bool {
    matches!(&vertex.kind, VertexKind::Compute(operation, _) if operation.is_collective())
}

/// Orders folds by the elements that they read. Of two that are equal, the later counts.
fn rank_of_fold(graph: &Graph, id: u32) -> (usize, u32) {
    (graph.vertices[graph.vertices[id as usize].slots[0] as usize].shape.len(), id)
}

pub(super) fn is_large_result(vertex: &Vertex) -> bool {
    is_collective(vertex) && vertex.shape.len() >= 1 << 16
}

impl Cost {
    /// `largest_array` is the most elements that a leaf or an output has.
    pub fn of_each(graph: &Graph, largest_array: usize) -> Vec<Self> {
        let (mut costs, mut everything) = (Vec::<Cost>::with_capacity(graph.vertices.len()), 0);
        let mut viewed = 0;
        for vertex in &graph.vertices {
            let below = || vertex.operands().iter().map(|&operand| costs[operand as usize]);
            let (own, collective) = (own_cost(graph, vertex), is_collective(vertex));
            // A sum over operands counts shared subtrees twice, so it is capped by the total. A view shares
            // nothing, since it has its operand computed at other indices.
            everything += own;
            if matches!(vertex.kind, VertexKind::Compute(Operation::View(_), _)) {
                viewed = MOST_VIEWED.min(viewed + below().map(|c| c.subtree).sum::<usize>());
            }
            // Like a collective operation, a loop is never computed again.
            let is_shared = collective || matches!(vertex.loop_part(), Some(LoopPart::Final(_)));
            let subtree =
                if is_shared { own } else { own + below().map(|c| c.subtree).sum::<usize>() };
            let reads = match vertex.kind {
                _ if vertex.shape.rank() == 0 => 0,
                VertexKind::Leaf { .. } => 1,
                _ if is_shared => 1,
                _ => below().map(|c| c.reads).sum::<usize>().min(graph.vertices.len()),
            };
            let arrays = match vertex.kind {
                _ if 2 * vertex.shape.len() <= largest_array => 0,
                VertexKind::Leaf { buffer, .. } => 1 << (buffer % 64),
                _ if is_shared => 1 << (costs.len() % 64),
                _ => below().fold(0, |all, c| all | c.arrays),
            };
            let level = below().map(|c| c.level).max().unwrap_or(0) + u32::from(collective);
            let is_elementwise = if collective {
                vertex.shape.rank() == 0
            } else {
                below().all(|c| c.is_elementwise)
            };
            let mut varying = below().fold(Varying::default(), |all, c| all.with(c.varying));
            if let VertexKind::Compute(operation, _) = &vertex.kind {
                varying = varying.through(operation);
            }
            let fold_below = match collective {
                true => vertex.folded_axes().map(|_| costs.len() as u32),
                false => {
                    below().filter_map(|c| c.fold_below).max_by_key(|&id| rank_of_fold(graph, id))
                }
            };
            let product_bytes = match vertex.kind {
                VertexKind::Compute(Operation::Job(JobKind::Matmul { .. }), _)
                    if is_large_result(vertex) =>
                {
                    vertex.dtype.size()
                }
                VertexKind::Compute(Operation::Apply(_), _) => {
                    below().map(|c| c.product_bytes).max().unwrap_or(0)
                }
                _ => 0,
            };
            costs.push(Cost {
                product_bytes,
                fold_below,
                own,
                subtree: subtree.min(everything + viewed),
                reads,
                arrays,
                level,
                is_elementwise,
                varying,
            });
        }
        costs
    }
}
