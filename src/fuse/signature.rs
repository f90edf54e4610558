//! Turning a loop's values into a kernel's body, and their numbers into its parameters.

use super::kernel::{self, Address, Instruction, Parameter, Stride};
use super::loops::{Loop, in_order};
use super::plan::{Binding, Slot};
use super::stage::{Definition, Draft, Value, ValueId};
use crate::ir::Affine;
use rustc_hash::FxHashMap;

/// A kernel's parameters, each made together with its binding so that the two cannot disagree.
#[derive(Default)]
pub(super) struct Signature {
    pub parameters: Vec<Parameter>,
    pub bindings: Vec<Binding>,
    pointers: FxHashMap<Slot, u32>,
}

impl Signature {
    pub fn add(&mut self, parameter: Parameter, binding: Binding) -> u32 {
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

    pub fn body(&mut self, draft: &Draft, body: &Loop) -> kernel::Body {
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
            let tile = body.tiles.iter().find(|entry| entry.0 == id).map(|entry| entry.1);
            let Some(instruction) = self.instruction(draft, value, tile) else {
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
    fn instruction(
        &mut self,
        draft: &Draft,
        value: &Value,
        tile: Option<usize>,
    ) -> Option<Instruction> {
        let (scalar, output) = (Parameter::Scalar(value.dtype), Parameter::Output(value.dtype));
        Some(match value.definition {
            Definition::Alias => return None,
            Definition::Constant(vertex) => {
                Instruction::Scalar(self.add(scalar, Binding::Constant(vertex)))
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
                Instruction::Load { pointer, address, tile }
            }
            Definition::Apply(function) => Instruction::Apply(function),
            Definition::Custom(ref custom) => Instruction::Custom(custom.clone()),
            Definition::Collected(number) => Instruction::Collected(number),
            Definition::RowFold(reducer) => Instruction::RowFold(reducer),
            Definition::Store(slot, address) => {
                let (pointer, address) = self.access(draft, output, slot, address);
                Instruction::Store { pointer, address, tile }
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
