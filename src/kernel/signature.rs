//! Turning a loop's values into a kernel's body, and their numbers into its parameters.
//!
//! This is also the one count of argument bytes. Lowering keeps a signature for each kernel just to
//! see how full it is.

use super::description::{Address, Body, Coordinate, Index, Instruction, Parameter, Stride, Value};
use super::draft::{Definition, Draft, DraftValue, Position, Slot, ValueId};
use super::grid::Grid;
use super::looping::Looping;
use crate::ir::{Affine, DType, Steps, reciprocal};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) const POINTER_BYTES: usize = 8;

/// Compilers do not move loads above a function's branches, so up to this many go first, to be in
/// flight together.
const HOISTED_LOADS: usize = 12;

/// A distance of up to `NEAR` between two loads is compiled in, if the body is `LARGE` enough to be worth
/// a kernel for each distance.
const NEAR: u64 = 8;
const LARGE: usize = 1 << 20;

/// Where an argument comes from at a launch.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Binding {
    Memory(Slot),
    /// Scratch memory that these launches do not need.
    Null,
    /// The value of this vertex of the graph.
    Constant(u32),
    Number(u128),
    /// This much past the slot's own offset.
    Offset(Slot, i64),
    /// Whether the outputs are too large to be worth caching.
    Stream(bool),
    /// That of the board in this slot.
    Epoch(Slot),
}

/// A kernel's parameters, each made together with its binding so that the two cannot disagree.
#[derive(Clone)]
pub(crate) struct Signature {
    pub parameters: Vec<Parameter>,
    pub bindings: Vec<Binding>,
    /// What the parameters take as arguments.
    pub bytes: usize,
    index: DType,
    pointers: FxHashMap<Slot, u32>,
    /// Accesses that are laid out alike share their divisors and jumps, and so their arithmetic.
    divisors: FxHashMap<usize, u32>,
    jumps: FxHashMap<(Coordinate, i64), Stride>,
    /// The present body's latest load with an offset of its own, for each buffer and steps.
    loads: FxHashMap<(Slot, Steps), (Slot, i64, Address)>,
}

/// The grid that a value is computed over, and which of its operands differ from lane to lane.
struct Place<'a> {
    grid: &'a Grid,
    varies: &'a [bool],
}

impl Signature {
    pub fn new(index: DType) -> Self {
        let (parameters, bindings, pointers, divisors, jumps, loads) = Default::default();
        Self { parameters, bindings, bytes: 0, index, pointers, divisors, jumps, loads }
    }

    pub fn add(&mut self, parameter: Parameter, binding: Binding) -> u32 {
        self.bytes += parameter.size(self.index).unwrap_or(POINTER_BYTES);
        self.parameters.push(parameter);
        self.bindings.push(binding);
        (self.parameters.len() - 1) as u32
    }

    /// Adds the parameters of a value whose grid is not laid out yet, with a stride for each axis.
    pub fn count(&mut self, value: &DraftValue) {
        self.instruction(value, None, None);
    }

    pub fn body(&mut self, draft: &Draft, grid: &Grid) -> Body {
        let is_plain_load = |id: &ValueId| {
            let value = draft.value(*id);
            matches!(value.definition, Definition::Load { .. }) && value.operands.is_empty()
        };
        let mut order = grid.values.clone();
        let hoists = order.iter().filter(|id| is_plain_load(id)).count() <= HOISTED_LOADS;
        // Stores go last, where they cannot change what is loaded.
        order.sort_by_key(|id| match draft.value(*id).definition {
            Definition::Store(..) | Definition::RowStore(..) | Definition::Scatter(..) => 2,
            _ => u8::from(!(hoists && is_plain_load(id))),
        });

        self.loads.clear();
        let mut numbers = FxHashMap::<ValueId, u32>::default();
        let (mut values, mut varying) = (Vec::new(), Vec::<bool>::new());
        for id in order {
            let value = draft.value(id);
            let operands: SmallVec<_> = value.operands.iter().map(|x| numbers[x]).collect();
            let varies: SmallVec<[_; 4]> = operands.iter().map(|&n| varying[n as usize]).collect();
            let tile = grid.tiles.iter().find(|entry| entry.0 == id).map(|entry| entry.1);
            let place = Place { grid, varies: &varies };
            let Some(instruction) = self.instruction(value, Some(&place), tile) else {
                numbers.insert(id, operands[0]);
                continue;
            };
            varying.push(match &instruction {
                Instruction::Index(address) | Instruction::Load { address, .. } => {
                    address.is_gathered || address.stride(Index::Column).is_some()
                }
                Instruction::Loop(Looping::Begin { .. }) => false,
                Instruction::Loop(_)
                | Instruction::FromTile { .. }
                | Instruction::FromRow
                | Instruction::Collected(_)
                | Instruction::RowFold(_)
                | Instruction::RowScan(_) => true,
                _ => varies.contains(&true),
            });
            numbers.insert(id, values.len() as u32);
            values.push(Value { dtype: value.dtype, instruction, operands });
        }
        let results = grid.roots.iter().map(|root| numbers[root]).collect();
        Body { width: grid.width, values, results, aligns: grid.skew(draft).is_some() }
    }

    /// `None` for an alias.
    fn instruction(
        &mut self,
        value: &DraftValue,
        place: Option<&Place>,
        tile: Option<usize>,
    ) -> Option<Instruction> {
        let (scalar, output) = (Parameter::Scalar(value.dtype), Parameter::Output(value.dtype));
        let mut access = |parameter, slot: Slot, affine: &Affine, factors: &[i64]| {
            let pointer = self.pointer(parameter, slot.owner());
            (pointer, self.address(Binding::Offset(slot, affine.offset), affine, factors, place))
        };
        Some(match value.definition {
            Definition::Alias => return None,
            Definition::Constant(vertex) => {
                Instruction::Scalar(self.add(scalar, Binding::Constant(vertex)))
            }
            Definition::Number(bits) => {
                Instruction::Scalar(self.add(scalar, Binding::Number(bits)))
            }
            Definition::Index(ref position) => {
                let offset = Binding::Number(position.affine.offset as u128);
                Instruction::Index(self.address(offset, &position.affine, &position.factors, place))
            }
            Definition::Load { slot, ref position, .. } => {
                let pointer = self.pointer(Parameter::Input(value.dtype), slot.owner());
                Instruction::Load {
                    pointer,
                    address: self.load_address(slot, position, place),
                    tile,
                }
            }
            Definition::Apply(function) => Instruction::Apply(function),
            Definition::Custom(ref custom) => Instruction::Custom(custom.clone()),
            Definition::Loop(looping) => Instruction::Loop(looping),
            Definition::FromTile { tile, shift } => Instruction::FromTile { tile, shift },
            Definition::ToTile(tile) => Instruction::ToTile(tile),
            Definition::FromRow => Instruction::FromRow,
            Definition::ToRow => Instruction::ToRow,
            Definition::Watch(_) => Instruction::Watch {
                pointer: self.pointer(Parameter::Output(DType::U32), Slot::Flag),
            },
            Definition::Collected(number) => Instruction::Collected(number),
            Definition::ShortFold(reducer) => Instruction::ShortFold(reducer),
            Definition::RowFold(reducer) => Instruction::RowFold(reducer),
            Definition::RowScan(reducer) => Instruction::RowScan(reducer),
            Definition::Store(slot, ref affine) => {
                let (pointer, address) = access(output, slot, affine, &[]);
                Instruction::Store { pointer, address, tile }
            }
            Definition::RowStore(slot, ref affine) => {
                let (pointer, address) = access(output, slot, affine, &[]);
                Instruction::RowStore { pointer, address }
            }
            Definition::PartFold(reducer, slot, ref affine) => {
                let (pointer, address) = access(output, slot, affine, &[]);
                Instruction::PartFold { reducer, pointer, address }
            }
            Definition::Scatter(slot, step) => {
                let (pointer, address) = access(output, slot, &Affine::ZERO, &[0, step]);
                Instruction::Scatter { pointer, address }
            }
        })
    }

    fn pointer(&mut self, parameter: Parameter, buffer: Slot) -> u32 {
        let known = self.pointers.get(&buffer).copied();
        let pointer = known.unwrap_or_else(|| self.add(parameter, Binding::Memory(buffer)));
        self.pointers.insert(buffer, pointer);
        pointer
    }

    fn stride(&mut self, step: i64) -> Stride {
        match step {
            1 => Stride::Forward,
            -1 => Stride::Backward,
            _ => Stride::Parameter(self.add(Parameter::Stride, Binding::Number(step as u128))),
        }
    }

    fn address(
        &mut self,
        offset: Binding,
        affine: &Affine,
        factors: &[i64],
        place: Option<&Place>,
    ) -> Address {
        let offset = self.add(Parameter::Offset, offset);
        let mut address = Address { offset, beyond: 0, terms: SmallVec::new(), is_gathered: false };
        let Some(Place { grid, varies }) = place else {
            let steps = affine.steps.iter().chain(factors).filter(|&&step| step != 0);
            steps.for_each(|&step| _ = self.stride(step));
            return address;
        };
        for (index, divisor, step) in grid.terms(&affine.steps).filter(|term| term.2 != 0) {
            address.terms.push(match divisor {
                1 => (Coordinate::Index(index), self.stride(step)),
                _ => self.jump(index, divisor, step),
            });
        }
        address.is_gathered = !address.is_even_in(Index::Column);
        for (n, &factor) in factors.iter().enumerate().filter(|term| *term.1 != 0) {
            address.terms.push((Coordinate::Operand(n), self.stride(factor)));
            address.is_gathered |= varies[n];
        }
        address
    }

    /// Loads of one array with equal steps share their parameters, and so the arithmetic of their addresses.
    fn load_address(&mut self, slot: Slot, position: &Position, place: Option<&Place>) -> Address {
        let Position { affine, factors } = position;
        let (offset, key) = (Binding::Offset(slot, affine.offset), (slot.owner(), affine.steps));
        let Some(Place { grid, .. }) = place.filter(|_| factors.is_empty()) else {
            return self.address(offset, affine, factors, place);
        };
        let address = match self.loads.get(&key).cloned() {
            Some((earlier, at, address))
                if earlier == slot && grid.len() >= LARGE && at.abs_diff(affine.offset) <= NEAR =>
            {
                return Address { beyond: (affine.offset - at) as i8, ..address };
            }
            Some((.., address)) => {
                Address { offset: self.add(Parameter::Offset, offset), ..address }
            }
            None => self.address(offset, affine, factors, place),
        };
        self.loads.insert(key, (slot, affine.offset, address.clone()));
        address
    }

    fn jump(&mut self, index: Index, divisor: usize, jump: i64) -> (Coordinate, Stride) {
        let factor = self.divisors.get(&divisor).copied().unwrap_or_else(|| {
            let [factor, shift] = reciprocal(divisor, self.index).map(Binding::Number);
            let factor = self.add(Parameter::Factor, factor);
            self.add(Parameter::Shift, shift);
            factor
        });
        self.divisors.insert(divisor, factor);
        let coordinate = Coordinate::Quotient { index, factor };
        let known = self.jumps.get(&(coordinate, jump)).copied();
        let stride = known.unwrap_or_else(|| self.stride(jump));
        self.jumps.insert((coordinate, jump), stride);
        (coordinate, stride)
    }
}
