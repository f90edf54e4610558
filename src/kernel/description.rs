//! The description of one kernel. With its loop's configuration, it is all that code generation sees.
//!
//! It holds no length, offset, stride or scalar. Those are parameters.

use super::{Looping, cost};
use crate::device::{Form, Profile};
use crate::ir::{Custom, DType, Function, Reducer};
use smallvec::SmallVec;
use std::sync::Arc;

/// The lanes of a value on a CPU. Elementwise loops may have twice as many.
pub(crate) const CPU_WIDTH: usize = 8;

/// The levels of the tree in which long folds are merged; see `kernels/collectives.cl`.
pub(crate) const PILE_DEPTH: usize = 16;

/// Each memo takes 6 KiB of a CPU's stack, beside the loop's arrays. One is allowed for this much.
const STACK_FOR_A_MEMO: usize = 20 << 10;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Kernel {
    pub dialect: Dialect,
    /// The type of addresses and loop counters.
    pub index: DType,
    /// Work-items in a group.
    pub group: usize,
    pub parameters: Vec<Parameter>,
    /// The names of the loop's own index parameters, which follow the others.
    pub sizes: Vec<&'static str>,
    /// Those of the loop's sizes that are constants instead.
    pub fixed: Vec<(&'static str, usize)>,
    /// Whether the groups are dealt out to several batches. A last size, `batch_groups`, says how.
    pub is_batched: bool,
    /// Computes and stores the results.
    pub main: Body,
    /// The operands of a reduction or scan, or the two sides of a matrix product.
    pub feeds: Vec<Body>,
    /// What a reduction or scan folds; their operands are the results of the one feed, in order.
    pub folds: Vec<(Reducer, DType)>,
}

/// What a kernel's text depends on in a device's [`Profile`], which explains the fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Dialect {
    pub form: Form,
    pub nvidia: u32,
    pub extended: bool,
    pub mesa: bool,
    pub inexact: bool,
    /// How many random vectors may remember their last blocks on the stack.
    pub memos: usize,
}

impl Dialect {
    pub fn of(
        &Profile { form, nvidia, extended, mesa, inexact, stack_bytes, .. }: &Profile,
    ) -> Self {
        let memos = if form == Form::Cpu { stack_bytes / STACK_FOR_A_MEMO } else { 0 };
        Self { form, nvidia, extended, mesa, inexact, memos }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Parameter {
    Input(DType),
    Output(DType),
    Scalar(DType),
    Offset,
    Stride,
    /// The two numbers that divide an index; see `ir::reciprocal`.
    Factor,
    Shift,
    /// Whether stores should bypass the cache.
    Stream,
    Scratch(Scratch),
    /// The bytes of that scratch memory for each batch.
    Pitch(Scratch),
    /// What marks this launch's entries on the board.
    Epoch,
}

impl Parameter {
    /// `None` for a pointer.
    pub fn size(self, index: DType) -> Option<usize> {
        match self {
            Self::Input(_) | Self::Output(_) | Self::Scratch(_) => None,
            Self::Epoch => Some(4),
            Self::Scalar(dtype) => Some(dtype.size()),
            Self::Offset
            | Self::Stride
            | Self::Factor
            | Self::Shift
            | Self::Stream
            | Self::Pitch(_) => Some(index.size()),
        }
    }
}

/// Memory in which the groups or launches of one kernel meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Scratch {
    /// What the loop's text calls it. That of a fold's states ends in the fold's number.
    pub name: &'static str,
    pub element: ScratchElement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ScratchElement {
    Plain(DType),
    /// A state of the n-th fold, with the feed's lanes.
    State(usize),
    /// A word and the epoch in which it was written; see `publish` in `kernels/collectives.cl`.
    Board,
}

/// The values at row `i`, for `width` lanes from column `j` on. Operands precede their users.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Body {
    pub width: usize,
    pub values: Vec<Value>,
    /// What a feed hands to its loop, and then the stores.
    pub results: Vec<u32>,
    /// Whether the loop lines its lanes up with the first store; see `Grid::skew`.
    pub aligns: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Value {
    pub dtype: DType,
    pub instruction: Instruction,
    pub operands: SmallVec<[u32; 4]>,
}

/// `pointer` and the other numbers are positions in [`Kernel::parameters`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Instruction {
    Scalar(u32),
    /// An address as a value.
    Index(Address),
    /// A load or a store may pass through the `tile` of that number.
    Load {
        pointer: u32,
        address: Address,
        tile: Option<usize>,
    },
    Apply(Function),
    Custom(Arc<Custom>),
    Loop(Looping),
    /// Reads a tile, this many rows down and columns to the right of where its body is.
    FromTile {
        tile: usize,
        shift: [usize; 2],
    },
    ToTile(usize),
    /// Reads the row that the feed before has handed on, from the column that is its operand.
    FromRow,
    ToRow,
    /// Its first operand. It sets the flag at `pointer` if the second is greater than the third.
    Watch {
        pointer: u32,
    },
    /// What the loop has collected: its n-th reduction, whose divisor is the operand, or without an
    /// operand the loop's variable `collected`.
    Collected(usize),
    /// Folds its operands, which are those of each term and then the divisor.
    ShortFold(Reducer),
    /// Folds the row that this item has part of. The last operand is the divisor.
    RowFold(Reducer),
    /// Folds this team's or group's part of each row or column, and stores the results for another kernel
    /// to merge. The last operand is the divisor.
    PartFold {
        reducer: Reducer,
        pointer: u32,
        address: Address,
    },
    /// Scans that row.
    RowScan(Reducer),
    Store {
        pointer: u32,
        address: Address,
        tile: Option<usize>,
    },
    /// Stores the first value of each row.
    RowStore {
        pointer: u32,
        address: Address,
    },
    /// Stores a value at an index, unless that is negative; the third operand is the position that claims it.
    Scatter {
        pointer: u32,
        address: Address,
    },
}

/// An offset, plus a stride times each of some coordinates.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub offset: u32,
    /// A few elements more, by which a load differs from another.
    pub beyond: i8,
    pub terms: SmallVec<[(Coordinate, Stride); 2]>,
    /// Whether the lanes are not evenly spaced, so that each needs an address of its own.
    pub is_gathered: bool,
}

/// The three indices of every loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Index {
    Batch,
    Row,
    Column,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Coordinate {
    Index(Index),
    /// An index, divided by the parameter `factor` and the one after it.
    Quotient {
        index: Index,
        factor: u32,
    },
    /// The instruction's n-th operand.
    Operand(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stride {
    Forward,
    Backward,
    Parameter(u32),
}

impl Address {
    /// `None` if it is 0.
    pub fn stride(&self, index: Index) -> Option<Stride> {
        self.terms.iter().find(|term| term.0 == Coordinate::Index(index)).map(|term| term.1)
    }

    /// Whether one stride leads from each value of this index to the next.
    pub fn is_even_in(&self, wanted: Index) -> bool {
        let divides = |term: &(Coordinate, Stride)| matches!(term.0, Coordinate::Quotient { index, .. } if index == wanted);
        !self.terms.iter().any(divides)
    }
}

impl Kernel {
    pub fn is_gpu(&self) -> bool {
        self.dialect.form == Form::Gpu
    }

    /// `None` for a pointer.
    pub fn size_of(&self, parameter: u32) -> Option<usize> {
        self.parameters[parameter as usize].size(self.index)
    }

    /// The parameters in the order of the signature: widest first, which leaves no padding.
    pub fn declared(&self) -> impl Iterator<Item = u32> + use<> {
        let mut numbers: Vec<_> = (0..self.parameters.len() as u32).collect();
        numbers.sort_by_key(|&number| std::cmp::Reverse(self.size_of(number).unwrap_or(8)));
        numbers.into_iter()
    }

    /// The size of each value in the signature, and `None` for each pointer.
    pub fn parameter_sizes(&self) -> impl Iterator<Item = Option<usize>> {
        let sizes = self.sizes.iter().map(|_| Some(self.index.size()));
        self.declared().map(|number| self.size_of(number)).chain(sizes)
    }

    pub fn bodies(&self) -> impl Iterator<Item = &Body> {
        self.feeds.iter().chain([&self.main])
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.bodies().flat_map(|body| &body.values)
    }

    /// Whether the loop should be written twice; see [`cost::CHEAP_BODY`].
    pub fn is_cheap(&self) -> bool {
        self.bodies().all(|body| body.cost() <= cost::CHEAP_BODY) || self.loads_briefly()
    }

    /// Whether it should call its functions; see [`cost::INLINE_LIMIT`].
    pub fn is_lengthy(&self) -> bool {
        let code = |body: &Body| -> usize {
            let functions = body
                .values
                .iter()
                .filter(|value| !matches!(value.instruction, Instruction::Loop(_)));
            functions.map(|value| body.cost_of(value)).sum()
        };
        self.bodies().map(code).sum::<usize>() > cost::INLINE_LIMIT
    }

    /// Whether a CPU has too many loads for each to handle the end of a row inline.
    pub fn loads_briefly(&self) -> bool {
        let loads =
            self.values().filter(|value| matches!(value.instruction, Instruction::Load { .. }));
        !self.is_gpu() && loads.count() > cost::INLINE_LOADS
    }

    pub fn uses_f64(&self) -> bool {
        self.values().any(|value| value.dtype.real() == DType::F64)
    }
}

impl Body {
    pub fn result_type(&self) -> DType {
        self.values[self.results[0] as usize].dtype
    }

    /// For each value, whether it stays the same as this index runs through a fold.
    pub fn same_along(&self, index: Index) -> Vec<bool> {
        let mut is_same = Vec::<bool>::new();
        for value in &self.values {
            let has_same_operands = value.operands.iter().all(|&n| is_same[n as usize]);
            is_same.push(match &value.instruction {
                Instruction::RowFold(_) | Instruction::RowStore { .. } => true,
                Instruction::RowScan(_) | Instruction::Store { .. } => false,
                Instruction::Index(address) | Instruction::Load { address, .. } => {
                    has_same_operands
                        && address.stride(index).is_none()
                        && address.is_even_in(index)
                }
                _ => has_same_operands,
            });
        }
        is_same
    }

    /// For one lane.
    pub fn cost(&self) -> usize {
        self.values.iter().map(|value| self.cost_of(value)).sum()
    }

    pub fn cost_of(&self, value: &Value) -> usize {
        match (&value.instruction, value.operands.last()) {
            (&Instruction::Apply(function), Some(&last)) => {
                cost::function(function, self.values[last as usize].dtype)
            }
            (Instruction::Custom(_), _) => cost::CUSTOM,
            (&Instruction::ShortFold(reducer), _) => {
                cost::fold(reducer, value.operands.len() / reducer.operands())
            }
            (Instruction::Loop(Looping::Begin { .. }), _) => cost::LOOP,
            _ => cost::PLAIN,
        }
    }
}
