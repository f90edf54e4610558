//! The description of one kernel: all that code generation sees, and the key of the kernel cache.
//!
//! It holds no length, offset, stride or scalar. Those are parameters.

use crate::device::Form;
use crate::ir::{Custom, DType, Function, Reducer};
use smallvec::SmallVec;
use std::sync::Arc;

/// The lanes of a value on a CPU. Elementwise loops may have twice as many.
pub(crate) const CPU_WIDTH: usize = 8;

/// The levels of the tree in which long folds are merged; see `kernels/collectives.cl`.
pub(crate) const PILE_DEPTH: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Kernel {
    pub form: Form,
    /// These five are as in the device's profile.
    pub nvidia: u32,
    pub extended: bool,
    pub mesa: bool,
    pub inexact: bool,
    pub stack_bytes: usize,
    /// The type of addresses and loop counters.
    pub index: DType,
    pub skeleton: Skeleton,
    /// Work-items in a group.
    pub group: usize,
    /// The length of the loop's own arrays: a tile's elements, an item's share of a GPU's scan, or a
    /// CPU's strip of states or stashed values.
    pub room: usize,
    /// Whether an item of a GPU has sixteen neighbouring bytes.
    pub wordwise: bool,
    /// Whether a row that is folded has a GPU's group to itself.
    pub alone: bool,
    pub parameters: Vec<Parameter>,
    /// The names of the skeleton's own index parameters, which follow the others.
    pub grid: Vec<&'static str>,
    /// Computes and stores the results.
    pub main: Body,
    /// The operands of a reduction or scan, or the two sides of a product.
    pub feeds: Vec<Body>,
    /// What a reduction or scan folds; their operands are the results of the one feed, in order.
    pub folds: Vec<(Reducer, DType)>,
}

/// The loop around the bodies; each is a section of a file in `kernels/loops/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Skeleton {
    /// One index covers everything.
    Flat,
    Rows,
    /// Transposed operands pass through a tile of this many rows and columns.
    Tiled([usize; 2]),
    /// A work-group, or on a CPU one item, has whole rows and may reduce them.
    WholeRows,
    /// Each lane has a short column, and may reduce it.
    WholeColumns,
    /// Reduces each row, with lanes along it. With `whole`, all rows have one result.
    Reduce {
        whole: bool,
    },
    /// Scans each row, with lanes along it.
    Scan,
    /// Each lane reduces or scans a column.
    Across {
        scan: bool,
    },
    Product(Tile),
}

impl Skeleton {
    /// As `docs/architecture.md` calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Flat => "flat",
            Self::Rows => "rows",
            Self::Tiled(_) => "tiled",
            Self::WholeRows => "whole rows",
            Self::WholeColumns => "whole columns",
            Self::Reduce { .. } => "fold",
            Self::Scan => "scan",
            Self::Across { .. } => "across",
            Self::Product(_) => "product",
        }
    }

    /// Whether the lanes of a value belong to different folds.
    pub fn is_across(self) -> bool {
        matches!(self, Self::WholeColumns | Self::Across { .. })
    }

    pub fn scans(self) -> bool {
        matches!(self, Self::Scan | Self::Across { scan: true })
    }
}

/// The blocking of a matrix product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tile {
    /// Rows, columns and depth of the block that a group works on.
    pub block: [usize; 3],
    /// Rows and columns that an item keeps in registers.
    pub registers: [usize; 2],
    /// Copies of the operand tiles in local memory.
    pub buffers: usize,
    /// Whether warps multiply with matrix instructions.
    pub mma: bool,
    /// How a GPU cuts a long inner dimension, if it does.
    pub chains: Option<Chains>,
}

/// Runs of terms that are each added in one chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Chains {
    pub terms: usize,
    /// Whether the total of the chains makes up for its own rounding.
    pub compensated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Parameter {
    Input(DType),
    Output(DType),
    Scalar(DType),
    Offset,
    Stride,
    /// Whether stores should bypass the cache.
    Stream,
    Scratch(Scratch),
    /// What marks this launch's entries on the board.
    Epoch,
}

/// Memory in which the groups or launches of one kernel meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scratch {
    /// The partial states of the n-th fold, on a CPU.
    States(usize),
    /// Those of all folds, on a GPU; see `kernels/loops/fold_gpu.cl`.
    Board,
    /// A product's partial sums.
    Sums,
    /// For each index of a scatter, the position that stores there.
    Claims,
}

/// The values at row `i`, for `width` lanes from column `j` on. Operands precede their users.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Body {
    pub width: usize,
    pub values: Vec<Value>,
    /// What a feed hands to its skeleton, and then the stores.
    pub results: Vec<u32>,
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
    /// An address as a value. Here, in a load and in a store, two last operands take the place of `i` and `j`.
    Index(Address),
    /// A load or a store may pass through the `tile` of that number.
    Load {
        pointer: u32,
        address: Address,
        tile: Option<usize>,
    },
    Apply(Function),
    Custom(Arc<Custom>),
    /// The result of the skeleton's n-th fold, or its product. The operand is the divisor.
    Collected(usize),
    /// Folds the row that this item has part of. The last operand is the divisor.
    RowFold(Reducer),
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub offset: u32,
    pub steps: [Stride; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stride {
    Zero,
    Forward,
    Backward,
    Parameter(u32),
}

impl Kernel {
    /// `None` for a pointer.
    pub fn size_of(&self, parameter: u32) -> Option<usize> {
        match self.parameters[parameter as usize] {
            Parameter::Input(_) | Parameter::Output(_) | Parameter::Scratch(_) => None,
            Parameter::Epoch => Some(4),
            Parameter::Scalar(dtype) => Some(dtype.size()),
            Parameter::Offset | Parameter::Stride | Parameter::Stream => Some(self.index.size()),
        }
    }

    /// The parameters in the order of the signature: widest first, which leaves no padding.
    pub fn declared(&self) -> impl Iterator<Item = u32> + use<> {
        let mut numbers: Vec<_> = (0..self.parameters.len() as u32).collect();
        numbers.sort_by_key(|&number| std::cmp::Reverse(self.size_of(number).unwrap_or(8)));
        numbers.into_iter()
    }

    /// The size of each value in the signature, and `None` for each pointer.
    pub fn parameter_sizes(&self) -> impl Iterator<Item = Option<usize>> {
        let grid = self.grid.iter().map(|_| Some(self.index.size()));
        self.declared().map(|number| self.size_of(number)).chain(grid)
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.feeds.iter().chain([&self.main]).flat_map(|body| &body.values)
    }

    /// Whether a state is a scalar that takes in a value's lanes one by one, rather than a vector.
    pub fn folds_lanes(&self) -> bool {
        self.form == Form::Gpu && !self.skeleton.is_across()
    }

    pub fn uses_f64(&self) -> bool {
        self.values().any(|value| value.dtype.real() == DType::F64)
    }
}

impl Body {
    pub fn result_type(&self) -> DType {
        self.values[self.results[0] as usize].dtype
    }

    /// Roughly the instructions for one lane.
    pub fn cost(&self) -> usize {
        self.values.iter().map(|value| self.cost_of(value)).sum()
    }

    pub fn cost_of(&self, value: &Value) -> usize {
        match &value.instruction {
            Instruction::Apply(function) => {
                function.cost(self.values[*value.operands.last().unwrap_or(&0) as usize].dtype)
            }
            Instruction::Custom(_) => Custom::COST,
            _ => 1,
        }
    }
}
