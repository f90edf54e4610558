//! Loops among a body's values, and the order that keeps each value in the right one.

use super::draft::{Definition, Draft, ValueId, ValueIds};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Looping {
    /// Opens a loop, and is the number of its step. The operands are the count and the first states.
    Begin { depth: u8 },
    /// The n-th state at the start of a step. The operand is the beginning.
    Current(u32),
    /// Closes a loop. The operands are the beginning, the next states, and with `can_stop` the mask of
    /// the lanes that go on.
    End { can_stop: bool },
    /// The n-th state after the loop. The operand is the end.
    Final(u32),
}

impl Draft<'_> {
    pub fn looping(&self, id: ValueId) -> Option<Looping> {
        match self.value(id).definition {
            Definition::Loop(looping) => Some(looping),
            _ => None,
        }
    }

    /// Reorders values, which have their operands first, so that only those that change in a loop lie
    /// between its beginning and its end.
    pub(super) fn nested(&self, order: Vec<ValueId>) -> Vec<ValueId> {
        let depth = |begin: &ValueId| match self.looping(*begin) {
            Some(Looping::Begin { depth }) => depth,
            _ => unreachable!("loops are named by their beginnings"),
        };
        // The loops that each value changes in, and the values directly within each loop or in none.
        let mut loops = FxHashMap::<ValueId, ValueIds>::default();
        let mut blocks = FxHashMap::<Option<ValueId>, Vec<ValueId>>::default();
        for id in order {
            let operands = &self.value(id).operands;
            let mut own: ValueIds = operands.iter().flat_map(|x| loops[x].clone()).collect();
            let mut placed = Vec::new();
            match self.looping(id) {
                Some(Looping::Begin { .. }) => own.push(id),
                Some(Looping::End { .. }) => {
                    own.retain(|begin| *begin != operands[0]);
                    placed = blocks.remove(&Some(operands[0])).expect("the loop has begun");
                }
                _ => {}
            }
            own.sort_unstable_by_key(depth);
            own.dedup();
            placed.push(id);
            blocks.entry(own.last().copied()).or_default().extend(placed);
            loops.insert(id, own);
        }
        blocks.remove(&None).unwrap_or_default()
    }
}
