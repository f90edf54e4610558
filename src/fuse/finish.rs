//! From a stage to a step: its kernel, its launches, and the memory that it touches.

use super::kernel::{Kernel, Parameter, Scratch};
use super::loops::{Loop, in_order};
use super::plan::{Binding, Launch, Read, Slot, Step, Temporary, Write};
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
    let (mut reads, mut writes) = (Vec::new(), Vec::new());
    if stage.reason.is_none() {
        // A scan reads its operand in the loop that stores its results.
        let feed_loop = u8::from(!matches!(stage.anchor, Anchor::Fold { scan: true, .. }));
        footprints(draft, &main, 0, &mut reads, &mut writes);
        feeds.iter().for_each(|feed| footprints(draft, feed, feed_loop, &mut reads, &mut writes));
    }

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
    Step { kernel, bindings, launches, reason: stage.reason, reads, writes }
}

fn footprints(
    draft: &Draft,
    body: &Loop,
    number: u8,
    reads: &mut Vec<Read>,
    writes: &mut Vec<Write>,
) {
    let grid = |address| Layout { shape: Shape::matrix(body.extents[0], body.extents[1]), address };
    for id in in_order(draft, &body.roots) {
        let value = &draft.values[id as usize];
        match value.definition {
            Definition::Load { slot: Slot::Leaf(leaf), address, reach } => {
                let [rows, cols] = reach.unwrap_or(body.extents);
                let footprint = Layout { shape: Shape::matrix(rows, cols), address };
                reads.push(Read { leaf, footprint, in_step: reach.is_none().then_some(number) });
            }
            Definition::Store(Slot::Output(output), address) => {
                writes.push(Write { output, footprint: grid(address), in_step: Some(number) });
            }
            Definition::Scatter(Slot::Output(output), address) => {
                let footprint = Layout { shape: draft.graph.outputs[output].shape, address };
                writes.push(Write { output, footprint, in_step: None });
            }
            _ => {}
        }
    }
}
