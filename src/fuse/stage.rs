//! A kernel in the making, while its addresses are still numbers.

use super::plan::{Slot, Temporary};
use crate::device::Profile;
use crate::ir::{Affine, Along, Custom, DType, Function, Graph, Reducer, reciprocal};
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;

/// A position in [`Draft::values`].
pub(super) type ValueId = u32;
pub(super) type ValueIds = SmallVec<[ValueId; 4]>;

pub(super) struct Draft<'a> {
    pub graph: &'a Graph,
    pub profile: &'a Profile,
    /// The type of addresses.
    pub index: DType,
    pub values: Vec<Value>,
    pub stages: Vec<Stage>,
    pub temporaries: Vec<Temporary>,
    pub kept: Vec<(u32, Slot)>,
}

#[derive(Clone)]
pub(super) struct Value {
    pub dtype: DType,
    pub definition: Definition,
    pub operands: ValueIds,
}

/// As `kernel::Instruction`, which says what the operands are.
#[derive(Clone)]
pub(super) enum Definition {
    /// The same as its one operand. A value that is not yet lowered is this with none.
    Alias,
    Constant(u32),
    Number(u128),
    Index(Affine),
    /// `reach` bounds the computed indices, if there are any.
    Load {
        slot: Slot,
        address: Affine,
        reach: Option<[usize; 2]>,
    },
    Apply(Function),
    Custom(Arc<Custom>),
    Collected(usize),
    RowFold(Reducer),
    Store(Slot, Affine),
    RowStore(Slot, Affine),
    Scatter(Slot, Affine),
}

impl Value {
    /// The address, if it depends on the loop's own row and column.
    pub fn grid_address(&mut self) -> Option<&mut Affine> {
        match &mut self.definition {
            Definition::Index(address) | Definition::Load { address, .. }
                if self.operands.is_empty() =>
            {
                Some(address)
            }
            Definition::Store(_, address) | Definition::RowStore(_, address) => Some(address),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Stage {
    /// The rows and columns of its results.
    pub extents: [usize; 2],
    pub stores: Vec<ValueId>,
    /// Those that are made as its reduction's operand is read.
    pub feed_stores: Vec<ValueId>,
    pub anchor: Anchor,
    /// Why it writes temporaries; `None` if it writes outputs.
    pub reason: Option<&'static str>,
    /// Its instructions so far, by cost.
    pub cost: usize,
    /// Its argument bytes so far, with a reserve for each value that is not yet lowered.
    pub bytes: usize,
    /// The local memory that its folds take for each item of a group.
    pub state_bytes: usize,
    /// The large results of reductions, scans and products that it reads, which all exist at once.
    pub large_reads: usize,
    /// The buffers that already have a pointer argument.
    pub buffers: Vec<Slot>,
}

impl Stage {
    pub fn new(extents: [usize; 2], reason: Option<&'static str>) -> Self {
        Self { extents, reason, ..Self::default() }
    }

    /// Itself, or plain loops if it was set aside for a reduction that went elsewhere.
    pub fn settled(self) -> Vec<Self> {
        let plain = |extents, stores| Self { stores, ..Self::new(extents, None) };
        let mut stages = match &self.anchor {
            Anchor::Fold { extents, folds, .. } if folds.is_empty() => {
                vec![plain(*extents, self.feed_stores), plain(self.extents, self.stores)]
            }
            _ => vec![self],
        };
        stages.retain(|stage| !stage.stores.is_empty());
        stages
    }
}

/// The collective operation that decides a stage's loop. The rest is computed around it.
#[derive(Default)]
pub(super) enum Anchor {
    #[default]
    None,
    /// The main body folds its own rows, columns or elements.
    Whole(Along),
    Fold {
        scan: bool,
        extents: [usize; 2],
        along: Along,
        folds: Vec<Fold>,
    },
    /// The sides are indexed by the inner dimension first, then by the result's row or column.
    Product {
        inner: usize,
        sides: [ValueId; 2],
    },
}

pub(super) struct Fold {
    pub reducer: Reducer,
    pub dtype: DType,
    pub operands: ValueIds,
}

impl Draft<'_> {
    pub fn push(&mut self, dtype: DType, definition: Definition, operands: ValueIds) -> ValueId {
        self.values.push(Value { dtype, definition, operands });
        (self.values.len() - 1) as ValueId
    }

    pub fn number(&mut self, dtype: DType, bits: u128) -> ValueId {
        self.push(dtype, Definition::Number(bits), smallvec![])
    }

    pub fn cast(&mut self, value: ValueId, dtype: DType) -> ValueId {
        if self.values[value as usize].dtype == dtype {
            return value;
        }
        self.push(dtype, Definition::Apply(Function::Cast), smallvec![value])
    }

    /// The row and the column of a row-major position.
    pub fn split(&mut self, position: ValueId, cols: usize) -> [ValueId; 2] {
        let index = self.index;
        let [factor, shift] = reciprocal(cols, index).map(|bits| self.number(index, bits));
        let quotient = Definition::Apply(Function::Quotient);
        let row = self.push(index, quotient, smallvec![position, factor, shift]);
        let remainder = Definition::Index(Affine::new(0, [-(cols as i64), 1]));
        [row, self.push(index, remainder, smallvec![row, position])]
    }

    /// Where a slot's pointer comes from: leaves over one buffer share theirs.
    pub fn buffer_of(&self, slot: Slot) -> Slot {
        match slot {
            Slot::Leaf(vertex) => match self.graph.vertices[vertex as usize].kind {
                crate::ir::VertexKind::Leaf { buffer, .. } => Slot::Leaf(buffer),
                _ => slot,
            },
            _ => slot,
        }
    }
}
