//! A body over a grid of indices, and the ways that scheduling may rearrange that grid.

use super::stage::{Definition, Draft, ValueId};
use crate::ir::Affine;
use smallvec::smallvec;

/// The values that one loop body computes, over a grid that scheduling may still rearrange.
pub(super) struct Loop {
    pub extents: [usize; 2],
    pub roots: Vec<ValueId>,
    /// The loads, stores and indices that depend on the loop's row and column.
    pub accesses: Vec<ValueId>,
    pub width: usize,
    /// The accesses that pass through a tile, and its number.
    pub tiles: Vec<(ValueId, usize)>,
}

impl Loop {
    pub fn new(draft: &mut Draft, extents: [usize; 2], roots: Vec<ValueId>) -> Self {
        let mut accesses = in_order(draft, &roots);
        accesses.retain(|&id| draft.values[id as usize].grid_address().is_some());
        Self { extents, roots, accesses, width: 1, tiles: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.extents[0] * self.extents[1]
    }

    pub fn transpose(&mut self, draft: &mut Draft) {
        self.extents.reverse();
        for &id in &self.accesses {
            let address = draft.values[id as usize].grid_address().expect("accesses have one");
            *address = address.transposed();
        }
    }

    /// Whether [`flatten`](Self::flatten) needs no division.
    pub fn is_flat(&self, draft: &mut Draft) -> bool {
        let mut flat =
            |id: ValueId| draft.values[id as usize].grid_address()?.flat_step(self.extents);
        self.accesses.iter().all(|&id| flat(id).is_some())
    }

    /// Makes the loop one row. An access that has no single step gets its row and column by division.
    pub fn flatten(&mut self, draft: &mut Draft) {
        let mut divided = None;
        for id in std::mem::take(&mut self.accesses) {
            let address = draft.values[id as usize].grid_address().expect("accesses have one");
            if let Some(step) = address.flat_step(self.extents) {
                address.steps = [0, step];
                self.accesses.push(id);
                continue;
            }
            let indices = *divided.get_or_insert_with(|| {
                let position =
                    draft.push(draft.index, Definition::Index(Affine::COLUMN), smallvec![]);
                draft.split(position, self.extents[1])
            });
            draft.values[id as usize].operands.extend(indices);
        }
        self.extents = [1, self.len()];
    }
}

/// Everything that the roots need, operands first.
pub(super) fn in_order(draft: &Draft, roots: &[ValueId]) -> Vec<ValueId> {
    let mut seen = rustc_hash::FxHashSet::default();
    let mut pending: Vec<_> = roots.iter().rev().map(|&root| (root, false)).collect();
    let mut order = Vec::new();
    while let Some((id, operands_done)) = pending.pop() {
        if operands_done {
            order.push(id);
        } else if seen.insert(id) {
            pending.push((id, true));
            pending.extend(draft.values[id as usize].operands.iter().rev().map(|&x| (x, false)));
        }
    }
    order
}
