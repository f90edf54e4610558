//! From a stage to a step: puts its values in order, and turns their numbers into parameters.

use super::kernel::{self, Address, Instruction, Kernel, Parameter, Stride};
use super::plan::{Binding, Launch, Read, Slot, Step, Temporary, Write};
use super::schedule::{self, Schedule};
use super::stage::{Anchor, Definition, Draft, Stage, Value, ValueId};
use crate::device::Form;
use crate::ir::{Affine, Layout};
use crate::shape::Shape;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

/// The values that one loop body computes, over a grid that scheduling may still rearrange.
pub(super) struct Loop {
    pub extents: [usize; 2],
    pub roots: Vec<ValueId>,
    /// The loads, stores and indices that depend on the loop's row and column.
    pub accesses: Vec<ValueId>,
    pub width: usize,
    /// The loads that pass through a tile.
    pub tiled: Vec<ValueId>,
}

impl Loop {
    fn new(draft: &mut Draft, extents: [usize; 2], roots: Vec<ValueId>) -> Self {
        let mut accesses = in_order(draft, &roots);
        accesses.retain(|&id| draft.values[id as usize].grid_address().is_some());
        Self { extents, roots, accesses, width: 1, tiled: Vec::new() }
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

pub(super) fn step(draft: &mut Draft, stage: Stage) -> Step {
    let mut main = Loop::new(draft, stage.extents, stage.stores.clone());
    let mut feeds = match &stage.anchor {
        Anchor::None | Anchor::WholeRows { .. } => vec![],
        Anchor::Fold { extents, folds, .. } => {
            let operands = folds.iter().flat_map(|fold| fold.operands.clone()).collect();
            vec![Loop::new(draft, *extents, operands)]
        }
        Anchor::Product { inner, sides } => {
            let side = |n: usize| Loop::new(draft, [*inner, stage.extents[n]], vec![sides[n]]);
            [0, 1].map(side).into()
        }
    };
    let (mut reads, mut writes) = (Vec::new(), Vec::new());
    if stage.reason.is_none() {
        let feeds_in_step = matches!(stage.anchor, Anchor::Fold { scan: true, .. });
        footprints(draft, &main, true, &mut reads, &mut writes);
        feeds
            .iter()
            .for_each(|feed| footprints(draft, feed, feeds_in_step, &mut reads, &mut writes));
    }

    let Schedule { skeleton, group, launches, scratch } =
        schedule::choose(draft, &stage.anchor, &mut main, &mut feeds);
    let mut signature = Signature::default();
    let feeds = feeds.iter().map(|feed| signature.body(draft, feed)).collect();
    let streams = schedule::streams(draft, skeleton, &main);
    let main = signature.body(draft, &main);
    if draft.profile.form == Form::Cpu {
        signature.add(Parameter::Stream, Binding::Stream(streams));
    }
    for bytes in scratch {
        let memory =
            (bytes > 0).then(|| Temporary::add(&mut draft.temporaries, Shape::vector(bytes), 1));
        signature.add(Parameter::Scratch, memory.map_or(Binding::Null, Binding::Memory));
    }

    let folds = match &stage.anchor {
        Anchor::Fold { folds, .. } => folds.iter().map(|fold| (fold.reducer, fold.dtype)).collect(),
        _ => vec![],
    };
    let kernel = Kernel {
        form: draft.profile.form,
        nvidia: draft.profile.nvidia,
        index: draft.index,
        skeleton,
        group,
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
    in_step: bool,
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
                reads.push(Read { leaf, footprint, in_step: in_step && reach.is_none() });
            }
            Definition::Store(Slot::Output(output), address) => {
                writes.push(Write { output, footprint: grid(address), in_step: true });
            }
            Definition::Scatter(Slot::Output(output), address) => {
                let footprint = Layout { shape: draft.graph.outputs[output].shape, address };
                writes.push(Write { output, footprint, in_step: false });
            }
            _ => {}
        }
    }
}

/// A kernel's parameters, each made together with its binding so that the two cannot disagree.
#[derive(Default)]
struct Signature {
    parameters: Vec<Parameter>,
    bindings: Vec<Binding>,
    pointers: FxHashMap<Slot, u32>,
}

impl Signature {
    fn add(&mut self, parameter: Parameter, binding: Binding) -> u32 {
        self.parameters.push(parameter);
        self.bindings.push(binding);
        (self.parameters.len() - 1) as u32
    }

    fn address(&mut self, offset: Binding, steps: [i64; 2]) -> Address {
        let offset = self.add(Parameter::Offset, offset);
        let steps = steps.map(|step| match step {
            0 => Stride::Zero,
            1 => Stride::Forward,
            -1 => Stride::Backward,
            _ => Stride::Parameter(self.add(Parameter::Stride, Binding::Number(step as u128))),
        });
        Address { offset, steps }
    }

    fn access(
        &mut self,
        draft: &Draft,
        parameter: Parameter,
        slot: Slot,
        address: Affine,
    ) -> (u32, Address) {
        let buffer = draft.buffer_of(slot);
        let known = self.pointers.get(&buffer).copied();
        let pointer = known.unwrap_or_else(|| self.add(parameter, Binding::Memory(buffer)));
        self.pointers.insert(buffer, pointer);
        (pointer, self.address(Binding::Offset(slot, address.offset), address.steps))
    }

    fn body(&mut self, draft: &Draft, body: &Loop) -> kernel::Body {
        let mut order = in_order(draft, &body.roots);
        let is_plain_load = |id: &ValueId| {
            let value = &draft.values[*id as usize];
            matches!(value.definition, Definition::Load { .. }) && value.operands.is_empty()
        };
        // Compilers do not move loads above a function's branches, so a few go first, to be in
        // flight together. Stores go last, where they cannot change what is loaded.
        let hoists = order.iter().filter(|id| is_plain_load(id)).count() <= 12;
        order.sort_by_key(|id| match draft.values[*id as usize].definition {
            Definition::Store(..) | Definition::RowStore(..) | Definition::Scatter(..) => 2,
            _ => u8::from(!(hoists && is_plain_load(id))),
        });

        let (mut numbers, mut values) = (FxHashMap::<ValueId, u32>::default(), Vec::new());
        for id in order {
            let value = &draft.values[id as usize];
            let operands: smallvec::SmallVec<_> =
                value.operands.iter().map(|x| numbers[x]).collect();
            let Some(instruction) = self.instruction(draft, value, body.tiled.contains(&id)) else {
                numbers.insert(id, operands[0]);
                continue;
            };
            numbers.insert(id, values.len() as u32);
            values.push(kernel::Value { dtype: value.dtype, instruction, operands });
        }
        let results = body.roots.iter().map(|root| numbers[root]).collect();
        kernel::Body { width: body.width, values, results }
    }

    /// `None` for an alias.
    fn instruction(&mut self, draft: &Draft, value: &Value, tiled: bool) -> Option<Instruction> {
        let (scalar, output) = (Parameter::Scalar(value.dtype), Parameter::Output(value.dtype));
        Some(match value.definition {
            Definition::Alias => return None,
            Definition::Constant(item) => {
                Instruction::Scalar(self.add(scalar, Binding::Constant(item)))
            }
            Definition::Number(bits) => {
                Instruction::Scalar(self.add(scalar, Binding::Number(bits)))
            }
            Definition::Index(address) => Instruction::Index(
                self.address(Binding::Number(address.offset as u128), address.steps),
            ),
            Definition::Load { slot, address, .. } => {
                let (pointer, address) =
                    self.access(draft, Parameter::Input(value.dtype), slot, address);
                Instruction::Load { pointer, address, tiled }
            }
            Definition::Apply(function) => Instruction::Apply(function),
            Definition::Custom(ref custom) => Instruction::Custom(custom.clone()),
            Definition::Collected(number) => Instruction::Collected(number),
            Definition::RowFold(reducer) => Instruction::RowFold(reducer),
            Definition::Store(slot, address) => {
                let (pointer, address) = self.access(draft, output, slot, address);
                Instruction::Store { pointer, address }
            }
            Definition::RowStore(slot, address) => {
                let (pointer, address) = self.access(draft, output, slot, address);
                Instruction::RowStore { pointer, address }
            }
            Definition::Scatter(slot, address) => {
                let (pointer, address) = self.access(draft, output, slot, address);
                Instruction::Scatter { pointer, address }
            }
        })
    }
}
