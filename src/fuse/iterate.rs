//! Lowering loops. One runs in a plain elementwise kernel, and nothing within it is ever cut.
//!
//! The results come first, and leave their requests for the loop's end. That decides on the kernel, and
//! requests the body. The states and the step come last.

use super::lookup::Lookup;
use super::lowering::Lowering;
use super::stage::{Anchor, Request};
use crate::ir::LoopPart;
use crate::kernel::{Definition, Looping, ValueId, ValueIds};
use smallvec::smallvec;

/// A reader's kernel takes a loop on if it has room for this many more reads.
const LOOP_READS: usize = 8;

impl Lowering<'_> {
    pub fn lower_loop(&mut self, id: u32, depth: u8, part: LoopPart, requests: &[Request]) {
        match part {
            LoopPart::Final(_) => {
                let end = self.vertex(id).slots[0];
                self.loop_results.entry(end).or_default().push((id, requests.to_vec()));
            }
            LoopPart::End => self.lower_end(id, depth),
            LoopPart::Step | LoopPart::State | LoopPart::Counter => {
                for request in requests {
                    self.define(request.value, Definition::Alias, smallvec![self.loop_values[&id]]);
                }
            }
            LoopPart::Carry => {}
        }
    }

    fn lower_end(&mut self, id: u32, depth: u8) {
        let Some(mut results) = self.loop_results.remove(&id) else { return };
        // These hold the largest indices that the loop has used.
        let checked: Vec<_> = results
            .iter()
            .map(|result| result.0)
            .filter(|&id| self.checks_of(id).next().is_some())
            .collect();
        results.retain(|result| !result.1.is_empty());
        let mut all = results.iter().flat_map(|result| &result.1);
        let Some(Request { mut site, mut lookup, .. }) = all.next().cloned() else { return };
        let stage = &self.stages[site.stage];
        let can_fuse = all.all(|other| other.site == site && other.lookup == lookup)
            && site.feed.is_none()
            && site.work <= self.vertex(id).shape.len() as f64
            && match stage.anchor {
                Anchor::None => true,
                // Computed indices may change within the loop that is there, and this one would run in that.
                Anchor::Plain => lookup.position(&self.dims(id)).terms.is_empty(),
                _ => false,
            }
            && self.cuts.can_read(stage, LOOP_READS);
        if !can_fuse && !self.cuts.cost(id).varying.in_any_loop() {
            let reason = "it is a loop, which would run again or on too few items there";
            let stage = self.stage_for_vertex(id, self.dims(id), reason);
            for (result, requests) in &mut results {
                *requests = vec![self.materialize(*result, stage, requests).0];
            }
            (site, lookup) = (self.site(stage, None), Lookup::identity(self.dims(id).len()));
        }
        self.stages[site.stage].anchor = Anchor::Plain;

        // Each carry's state and next value, in order.
        let (end, mut carries) = (self.vertex(id), Vec::new());
        let mut step = end.slots[0];
        while let &[before, state, next] = self.vertex(step).operands() {
            carries.push([state, next]);
            step = before;
        }
        carries.reverse();

        let mut starts: ValueIds =
            smallvec![self.request(self.vertex(step).slots[0], site, &lookup)];
        for [state, _] in &carries {
            starts.push(self.request(self.vertex(*state).slots[1], site, &lookup));
        }
        let begin = self.push_looping(step, Looping::Begin { depth }, starts);
        self.loop_values.insert(step, begin);
        let mut ends: ValueIds = smallvec![begin];
        for (n, &[state, next]) in (0..).zip(&carries) {
            let current = self.push_looping(state, Looping::Current(n), smallvec![begin]);
            self.loop_values.insert(state, current);
            ends.push(self.request(next, site, &lookup));
        }
        let going = end.operands().get(1);
        ends.extend(going.map(|&going| self.request(going, site, &lookup)));
        let end = self.push_looping(id, Looping::End { can_stop: going.is_some() }, ends);
        let graph = self.graph;
        let last = |result: u32| match graph.vertices[result as usize].loop_part() {
            Some(LoopPart::Final(n)) => Looping::Final(n),
            _ => unreachable!("only results wait for the end"),
        };
        for (result, requests) in &results {
            for request in requests {
                self.define(request.value, Definition::Loop(last(*result)), smallvec![end]);
            }
        }
        let carrier = &results[0].1[0];
        if self.covers(id, carrier) && !self.cuts.cost(id).varying.in_any_loop() {
            for result in checked {
                let largest = self.push_looping(result, last(result), smallvec![end]);
                self.watch(result, largest, carrier.value);
            }
        }
    }

    /// A new value with the type of a vertex.
    fn push_looping(&mut self, id: u32, looping: Looping, operands: ValueIds) -> ValueId {
        self.draft.push(self.vertex(id).dtype, Definition::Loop(looping), operands)
    }
}
