//! The values of a plan's kernels, while their addresses are still numbers.

use super::{Looping, cost};
use crate::device::Profile;
use crate::ir::{Affine, Custom, DType, Function, Layout, Output, Reducer};
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;

/// A position in [`Draft::values`].
pub(crate) type ValueId = u32;
pub(crate) type ValueIds = SmallVec<[ValueId; 4]>;

pub(crate) struct Draft<'a> {
    pub profile: &'a Profile,
    pub outputs: &'a [Output],
    /// As in the graph.
    pub has_even_leaves: bool,
    /// The type of addresses.
    pub index: DType,
    pub values: Vec<DraftValue>,
}

pub(crate) struct DraftValue {
    pub dtype: DType,
    pub definition: Definition,
    pub operands: ValueIds,
}

/// Memory that a kernel touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Slot {
    /// That of this vertex of the graph. `buffer` is the first vertex that reads the same buffer.
    Leaf {
        vertex: u32,
        buffer: u32,
    },
    Output(usize),
    Temporary(usize),
    /// One of the plan's tables of constants.
    Table(usize),
    /// The word that is set when an index is out of range.
    Flag,
}

impl Slot {
    /// Where its pointer comes from: leaves over one buffer share theirs.
    pub fn owner(self) -> Self {
        match self {
            Self::Leaf { buffer, .. } => Self::Leaf { vertex: buffer, buffer },
            _ => self,
        }
    }
}

/// An affine function of a loop's axes, plus a multiple of each of the value's operands.
#[derive(Clone)]
pub(crate) struct Position {
    pub affine: Affine,
    pub factors: SmallVec<[i64; 2]>,
}

/// As `Instruction`, which says what the operands are.
#[derive(Clone)]
pub(crate) enum Definition {
    /// The same as its one operand. A value that is not yet lowered is this with none.
    Alias,
    /// The value of this vertex of the graph.
    Constant(u32),
    Number(u128),
    Index(Position),
    /// `reach` is all that may be read, where the position has computed terms.
    Load {
        slot: Slot,
        position: Position,
        reach: Option<Box<Layout>>,
    },
    Apply(Function),
    Custom(Arc<Custom>),
    Loop(Looping),
    FromTile {
        tile: usize,
        shift: [usize; 2],
    },
    ToTile(usize),
    FromRow,
    ToRow,
    /// With the number of the graph's check.
    Watch(usize),
    Collected(usize),
    ShortFold(Reducer),
    RowFold(Reducer),
    RowScan(Reducer),
    /// With the address at which each part has its result.
    PartFold(Reducer, Slot, Affine),
    Store(Slot, Affine),
    RowStore(Slot, Affine),
    /// With the step from one index to the next.
    Scatter(Slot, i64),
}

impl Draft<'_> {
    pub fn value(&self, id: ValueId) -> &DraftValue {
        &self.values[id as usize]
    }

    pub fn push(&mut self, dtype: DType, definition: Definition, operands: ValueIds) -> ValueId {
        self.values.push(DraftValue { dtype, definition, operands });
        (self.values.len() - 1) as ValueId
    }

    pub fn cast(&mut self, value: ValueId, dtype: DType) -> ValueId {
        if self.value(value).dtype == dtype {
            return value;
        }
        self.push(dtype, Definition::Apply(Function::Cast), smallvec![value])
    }

    /// Whether it is a load whose address is computed from other values.
    pub fn is_gather(&self, id: ValueId) -> bool {
        matches!(self.value(id).definition, Definition::Load { .. })
            && !self.value(id).operands.is_empty()
    }

    pub fn is_random(&self, id: ValueId) -> bool {
        matches!(self.value(id).definition, Definition::Apply(function) if function.is_random())
    }

    /// For one lane.
    pub fn cost_of(&self, id: ValueId) -> usize {
        match (&self.value(id).definition, self.value(id).operands.last()) {
            (&Definition::Apply(function), Some(&last)) => {
                cost::function(function, self.value(last).dtype)
            }
            (Definition::Custom(_), _) => cost::CUSTOM,
            (&Definition::ShortFold(reducer), _) => {
                cost::fold(reducer, self.value(id).operands.len() / reducer.operands())
            }
            (Definition::Loop(Looping::Begin { .. }), _) => cost::LOOP,
            _ => cost::PLAIN,
        }
    }

    /// Everything that the roots need, operands first.
    pub fn in_order(&self, roots: &[ValueId]) -> Vec<ValueId> {
        let mut seen = rustc_hash::FxHashSet::default();
        let mut pending: Vec<_> = roots.iter().rev().map(|&root| (root, false)).collect();
        let mut order = Vec::new();
        while let Some((id, operands_done)) = pending.pop() {
            if operands_done {
                order.push(id);
            } else if seen.insert(id) {
                pending.push((id, true));
                pending.extend(self.value(id).operands.iter().rev().map(|&x| (x, false)));
            }
        }
        if order.iter().any(|&id| self.looping(id).is_some()) { self.nested(order) } else { order }
    }
}
