//! From a stage to a step: its kernel, its launches, and the memory that it touches.

use super::kernel::{Kernel, Parameter, Scratch};
use super::loops::{Loop, in_order};
use super::plan::{Binding, Launch, Read, Slot, Step, Temporary, Touch, Write};
use super::schedule::{self, Schedule};
use super::signature::Signature;
use super::stage::{Anchor, Definition, Draft, Stage};
use crate::device::Form;
use crate::ir::Layout;
use crate::shape::Shape;

pub(super) fn step(draft: &mut Draft, stage: Stage) -> Step {
    let mut main = Loop::new(draft, stage.extents, stage.stores.clone());
    let mut feeds = match &stage.anchor {
        Anchor::None | Anchor::Whole(_) => vec![],
        Anchor::Fold { extents, folds, .. } => {
            let operands = folds.iter().flat_map(|fold| &fold.operands);
            vec![Loop::new(draft, *extents, operands.chain(&stage.feed_stores).copied().collect())]
        }
        Anchor::Product { inner, sides } => {
            let side = |n: usize| Loop::new(draft, [*inner, stage.extents[n]], vec![sides[n]]);
            [0, 1].map(side).into()
        }
    };
    // A scan reads its operand in the loop that stores its results.
    let feed_loop = u8::from(!matches!(stage.anchor, Anchor::Fold { scan: true, .. }));
    let (mut footprints, writes_outputs) = (Footprints::default(), stage.reason.is_none());
    footprints.add(draft, &main, 0, writes_outputs);
    feeds.iter().for_each(|feed| footprints.add(draft, feed, feed_loop, writes_outputs));
    let Footprints { reads, writes, touches } = footprints;

    let Schedule { skeleton, group, room, wordwise, alone, launches, scratch } =
        schedule::choose(draft, &stage.anchor, &mut main, &mut feeds);
    let mut signature = Signature::default();
    let streams = feeds.iter().chain([&main]).any(|body| schedule::streams(draft, skeleton, body));
    let feeds = feeds.iter().map(|feed| signature.body(draft, feed)).collect();
    let main = signature.body(draft, &main);
    if draft.profile.form == Form::Cpu {
        signature.add(Parameter::Stream, Binding::Stream(streams));
    }
    for (kind, bytes) in scratch {
        let is_board = kind == Scratch::Board;
        let slot = (bytes > 0)
            .then(|| Temporary::add_bytes(&mut draft.temporaries, bytes as u64, is_board));
        signature.add(Parameter::Scratch(kind), slot.map_or(Binding::Null, Binding::Memory));
        if is_board {
            signature.add(Parameter::Epoch, slot.map_or(Binding::Number(0), Binding::Epoch));
        }
    }

    let folds = match &stage.anchor {
        Anchor::Fold { folds, .. } => folds.iter().map(|fold| (fold.reducer, fold.dtype)).collect(),
        _ => vec![],
    };
    let kernel = Kernel {
        form: draft.profile.form,
        nvidia: draft.profile.nvidia,
        extended: draft.profile.extended,
        mesa: draft.profile.mesa,
        inexact: draft.profile.inexact,
        stack_bytes: draft.profile.stack_bytes,
        index: draft.index,
        skeleton,
        group,
        room,
        wordwise,
        alone,
        parameters: signature.parameters,
        grid: launches[0].1.iter().map(|named| named.0).collect(),
        main,
        feeds,
        folds,
    };
    let launches = launches
        .into_iter()
        .map(|(groups, grid)| Launch {
            groups,
            grid: grid.into_iter().map(|named| named.1).collect(),
        })
        .collect();
    let bindings = kernel.declared().map(|number| signature.bindings[number as usize]).collect();
    Step { kernel, bindings, launches, reason: stage.reason, reads, writes, touches }
}

#[derive(Default)]
struct Footprints {
    reads: Vec<Read>,
    writes: Vec<Write>,
    touches: Vec<Touch>,
}

impl Footprints {
    /// Adds those of the loop with this number. Only a step that writes outputs can overlap them.
    fn add(&mut self, draft: &Draft, body: &Loop, number: u8, writes_outputs: bool) {
        for id in in_order(draft, &body.roots) {
            let value = &draft.values[id as usize];
            let (slot, address, reach) = match value.definition {
                Definition::Load { slot, address, reach } => (slot, address, reach),
                Definition::Store(slot, address) | Definition::RowStore(slot, address) => {
                    (slot, address, None)
                }
                Definition::Scatter(slot @ Slot::Output(output), address) => {
                    (slot, address, Some(draft.graph.outputs[output].shape.extents()))
                }
                _ => continue,
            };
            let [rows, cols] = reach.unwrap_or(body.extents);
            let footprint = Layout { shape: Shape::matrix(rows, cols), address };
            let in_step = reach.is_none().then_some(number);
            match slot {
                Slot::Leaf(leaf) if writes_outputs => {
                    self.reads.push(Read { leaf, footprint, in_step })
                }
                Slot::Output(output) => self.writes.push(Write { output, footprint, in_step }),
                _ => {}
            }
            if cfg!(debug_assertions) {
                self.touches.push(Touch { slot, footprint, element_bytes: value.dtype.size() });
            }
        }
    }
}
