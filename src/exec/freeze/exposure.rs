//! Which nodes of a frozen tree outlive its evaluation, told from their reference counts.

use super::{Bound, Frozen, Visit};
use crate::exec::table::Table;
use crate::ir::{Graph, JobKind, Keep, Kind, Node, NodeRef, Operation, VertexKind};
use crate::loops::stencil::LEAST_LOADS;
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

/// From this inner dimension on, storing a product costs little beside computing it.
const LONG_PRODUCT: usize = 256;

/// Storing the results of shorter reductions slows their kernel down, unless there are only few.
const LONG_FOLD: usize = 64;
const MANY_RESULTS: usize = 1 << 15;

impl Frozen<'_> {
    /// Completes the graph. `arrays` are the destinations, whose own references are not readers.
    pub fn finish<'b>(&mut self, arrays: impl Iterator<Item = &'b NodeRef>) {
        if self.large_views + 1 >= LEAST_LOADS {
            self.find_neighbours();
        }
        let is_transform = |cell: &(u32, _)| {
            let kind = &self.graph.vertices[cell.0 as usize].kind;
            matches!(kind, VertexKind::Compute(Operation::Job(JobKind::Fourier(_)), _))
        };
        let is_odd = |bound: &Bound| matches!(bound, Bound::Memory(_, offset) if offset % 2 != 0);
        self.graph.has_even_leaves =
            self.cells.iter().any(is_transform) && !self.bound.iter().any(is_odd);
        let mut reads_destination = false;
        for array in arrays.filter(|array| array.is_shared()) {
            reads_destination = true;
            if let Some(visit) = self.shared.get(&Arc::as_ptr(array)) {
                self.visits[visit as usize].uses += 1;
            }
        }
        if reads_destination || !self.cells.is_empty() {
            self.find_exposed();
        }
    }

    /// A node outlives the evaluation if something else refers to it or to a user of it.
    ///
    /// Users are looked at first. Once one is seen to be ours alone, no thread can reach its
    /// operands through it, so their counts cannot rise unseen.
    fn find_exposed(&mut self) {
        for number in (0..self.visits.len()).rev() {
            let visit = &mut self.visits[number];
            let is_held = Arc::strong_count(visit.node) > visit.uses as usize;
            fence(Ordering::Acquire);
            visit.exposed |= is_held;
            let Visit { exposed, operands, arity, .. } = *visit;
            if let (true, Kind::Kept { used_before, .. }) = (exposed, &visit.node.kind) {
                decide_keep(
                    &mut self.graph,
                    visit.vertex,
                    is_held,
                    used_before.load(Ordering::Relaxed),
                );
            }
            for &operand in &operands[..arity.into()] {
                self.visits[operand as usize].exposed |= exposed;
            }
        }
    }

    /// The leaves that end with this evaluation.
    pub fn private_leaves(&self) -> Table<*const Node> {
        let mut leaves = Table::default();
        for visit in self.visits.iter().filter(|visit| visit.in_place && !visit.exposed) {
            leaves.insert(Arc::as_ptr(visit.node), 0);
        }
        leaves
    }

    /// Whether a writer has since moved a leaf, and may have overwritten what the graph reads.
    pub fn is_stale(&self) -> bool {
        let moved =
            |node: &Node| matches!(&node.kind, Kind::Leaf(leaf) if leaf.moved.get().is_some());
        self.visits.iter().any(|visit| visit.in_place && moved(visit.node))
    }
}

/// A temporary of a method call looks just like a stored expression. A long reduction's result is small,
/// so it is kept. A larger result costs a pass and its memory, so it waits for a sign of reuse.
fn decide_keep(graph: &mut Graph, vertex: u32, is_held: bool, used_before: bool) {
    let Some(&operand) = graph.vertices[vertex as usize].operands().first() else { return };
    let inner = graph.vertices[operand as usize].shape.lens().last().copied().unwrap_or(1);
    let [results, elements] = [vertex, operand].map(|n| graph.vertices[n as usize].shape.len());
    if let VertexKind::Compute(operation, keep) = &mut graph.vertices[vertex as usize].kind {
        let worthwhile = match operation {
            Operation::Reduce { .. } => {
                used_before || results < MANY_RESULTS || elements / results >= LONG_FOLD
            }
            Operation::Job(JobKind::Matmul { .. }) => {
                used_before || is_held && inner >= LONG_PRODUCT
            }
            _ => used_before,
        };
        *keep = match (worthwhile, is_held) {
            (true, _) => Keep::Yes,
            (false, true) => Keep::IfStored,
            (false, false) => Keep::No,
        };
    }
}
