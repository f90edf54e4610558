//! A body's axes, laid out as batches, rows and columns.
//!
//! Every loop has only those three indices, and each runs over a list of axes in row-major order. Any
//! such layout gives the right values. A family picks the one that is fast: an access needs no
//! division where the axes of each list form a *run* in it, and lie one step apart.

use super::description::Index;
use super::draft::{Definition, Draft, Slot, ValueId};
use crate::ir::{DType, STORE_ALIGNMENT, Steps};
use crate::shape::{Dims, PerAxis};
use std::cmp::Reverse;

/// Numbers of axes, outermost first.
pub(crate) type Axes = PerAxis<usize>;

/// A run of this many elements fills too little of a cache line to count as packed.
const SHORT_RUN: usize = 4;

/// The values that one body computes, and the grid that it computes them over.
pub(crate) struct Grid {
    /// The length of each axis.
    pub dims: Dims,
    /// Each batch has work-groups of its own, which see only its rows and columns.
    pub batch: Axes,
    pub rows: Axes,
    pub cols: Axes,
    pub roots: Vec<ValueId>,
    /// All that the roots need, operands first.
    pub values: Vec<ValueId>,
    /// The lanes of a value.
    pub width: usize,
    /// The accesses that pass through a tile, and its number.
    pub tiles: Vec<(ValueId, usize)>,
    moving: Vec<Moving>,
}

/// A load, store or index that depends on the axes.
struct Moving {
    id: ValueId,
    dtype: DType,
    role: Role,
    steps: Steps,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Load,
    Store,
    /// It has an address, but says nothing of the order in which memory is best walked.
    Other,
}

/// A load or a store, as the present grid walks it.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub id: ValueId,
    pub dtype: DType,
    pub is_store: bool,
    /// The elements from one row to the next, and from one column to the next, within their innermost runs
    /// unless those are very short.
    pub steps: [i64; 2],
    /// Whether the columns are a single run. Otherwise each lane has an address of its own.
    pub is_even: bool,
}

impl Access {
    pub fn runs_down(self) -> bool {
        runs_down(self.steps)
    }

    pub fn runs_along(self) -> bool {
        runs_down([self.steps[1], self.steps[0]])
    }
}

/// Whether elements are closer packed down a column than along a row.
fn runs_down([down, along]: [i64; 2]) -> bool {
    down != 0 && down.unsigned_abs() < along.unsigned_abs()
}

impl Grid {
    /// All axes start out as columns.
    pub fn new(draft: &Draft, dims: Dims, roots: Vec<ValueId>) -> Self {
        let values = draft.in_order(&roots);
        let moving = |&id: &ValueId| {
            let value = draft.value(id);
            let (role, affine) = match &value.definition {
                Definition::Load { position, .. } if value.operands.is_empty() => {
                    (Role::Load, &position.affine)
                }
                Definition::Store(_, affine) => (Role::Store, affine),
                Definition::Load { position, .. } | Definition::Index(position) => {
                    (Role::Other, &position.affine)
                }
                Definition::RowStore(_, affine) => (Role::Other, affine),
                _ => return None,
            };
            Some(Moving { id, dtype: value.dtype, role, steps: affine.steps })
        };
        let (moving, cols) =
            (values.iter().filter_map(moving).collect(), (0..dims.len()).collect());
        let (batch, rows, tiles) = Default::default();
        Self { dims, batch, rows, cols, roots, values, width: 1, tiles, moving }
    }

    pub fn axes(&self) -> Axes {
        (0..self.dims.len()).collect()
    }

    pub fn len_of(&self, axes: &[usize]) -> usize {
        axes.iter().map(|&axis| self.dims[axis]).product()
    }

    /// The elements of all batches.
    pub fn len(&self) -> usize {
        self.dims.iter().product()
    }

    /// For one lane.
    pub fn cost(&self, draft: &Draft) -> usize {
        self.values.iter().map(|&id| draft.cost_of(id)).sum()
    }

    pub fn batches(&self) -> usize {
        self.len_of(&self.batch)
    }

    /// The rows and columns of one batch.
    pub fn extents(&self) -> [usize; 2] {
        [self.len_of(&self.rows), self.len_of(&self.cols)]
    }

    /// Each axis must be in exactly one list.
    pub fn arrange(&mut self, batch: Axes, rows: Axes, cols: Axes) {
        debug_assert_eq!(batch.len() + rows.len() + cols.len(), self.dims.len());
        (self.batch, self.rows, self.cols) = (batch, rows, cols);
    }

    pub fn transpose(&mut self) {
        std::mem::swap(&mut self.rows, &mut self.cols);
    }

    /// Those of `axes` that are longer than 1.
    pub fn long_axes(&self, axes: &[usize]) -> Axes {
        axes.iter().copied().filter(|&axis| self.dims[axis] != 1).collect()
    }

    /// Cuts a list of axes wherever some access does not go on evenly. There is at least one run.
    pub fn runs(&self, axes: &[usize]) -> PerAxis<Axes> {
        let (mut runs, mut run, mut outer) = (PerAxis::new(), Axes::new(), None);
        for &axis in axes {
            if self.dims[axis] != 1
                && let Some(outer) = outer.replace(axis)
                && self.moving.iter().any(|access| self.jump(&access.steps, outer, axis) != 0)
            {
                runs.push(std::mem::take(&mut run));
            }
            run.push(axis);
        }
        runs.push(run);
        runs
    }

    /// How far a step along `outer` leads past the end of `inner`.
    fn jump(&self, steps: &Steps, outer: usize, inner: usize) -> i64 {
        steps[outer].wrapping_sub(steps[inner].wrapping_mul(self.dims[inner] as i64))
    }

    /// The step of the innermost axis. With only unit axes it is still the last one's, so that a
    /// length of 1 needs no kernel of its own.
    fn step(&self, steps: &Steps, axes: &[usize]) -> i64 {
        let innermost = axes.iter().rfind(|&&axis| self.dims[axis] != 1).or(axes.last());
        innermost.map_or(0, |&axis| steps[axis])
    }

    /// The step along the columns that says how well they use memory. After a very short run, that is
    /// the step to the next one.
    fn telling_step(&self, steps: &Steps) -> i64 {
        let step = self.step(steps, &self.cols);
        match self.jumps(steps, &self.cols).last() {
            Some((run, jump)) if run <= SHORT_RUN => {
                step.wrapping_mul(run as i64).wrapping_add(jump)
            }
            _ => step,
        }
    }

    /// The index `x` of a list of axes is at `x * step`, plus `x / divisor * jump` for each of these
    /// pairs. They are where one run of the access ends and the next begins.
    fn jumps(&self, steps: &Steps, axes: &[usize]) -> impl Iterator<Item = (usize, i64)> {
        let long = self.long_axes(axes);
        let jump =
            move |n: usize| (self.len_of(&long[n..]), self.jump(steps, long[n - 1], long[n]));
        (1..long.len()).map(jump).filter(|&(_, jump)| jump != 0)
    }

    /// An address as a sum of terms: an index, what it is first divided by, and a factor.
    pub(super) fn terms(&self, steps: &Steps) -> impl Iterator<Item = (Index, usize, i64)> {
        let batch: &[usize] = if self.batches() > 1 { &self.batch } else { &[] };
        let lists = [(Index::Batch, batch), (Index::Row, &self.rows), (Index::Column, &self.cols)];
        lists.into_iter().flat_map(move |(index, axes)| {
            let jumps = self.jumps(steps, axes).map(move |(divisor, jump)| (index, divisor, jump));
            jumps.chain([(index, 1, self.step(steps, axes))])
        })
    }

    /// The loads and stores whose addresses are not computed from other values.
    pub fn accesses(&self) -> impl Iterator<Item = Access> {
        self.moving.iter().filter(|moving| moving.role != Role::Other).map(|moving| Access {
            id: moving.id,
            dtype: moving.dtype,
            is_store: moving.role == Role::Store,
            steps: [self.step(&moving.steps, &self.rows), self.telling_step(&moving.steps)],
            is_even: self.jumps(&moving.steps, &self.cols).next().is_none(),
        })
    }

    /// The steps of one of [`accesses`](Self::accesses) along each axis.
    pub fn steps_of(&self, id: ValueId) -> &Steps {
        &self.moving.iter().find(|moving| moving.id == id).expect("it is an access").steps
    }

    /// `axes` in the order that walks an access from its largest step to its smallest. An axis along
    /// which it does not move goes outside.
    pub fn in_memory_order(&self, id: ValueId, mut axes: Axes) -> Axes {
        let steps = self.steps_of(id);
        let is_still = |axis: usize| steps[axis] == 0 || self.dims[axis] == 1;
        axes.sort_by_key(|&n| {
            Reverse(if is_still(n) { u64::MAX } else { steps[n].unsigned_abs() })
        });
        axes
    }

    /// Whether most of the memory is better walked down the columns.
    pub fn prefers_columns(&self) -> bool {
        let vote = |access: Access| i32::from(access.runs_down()) - i32::from(access.runs_along());
        match self.extents() {
            [1, _] => false,
            [_, 1] => true,
            _ => self.accesses().map(vote).sum::<i32>() > 0,
        }
    }

    /// The one rule for aligning stores. If the first result is a store with a step of 1, a loop starts
    /// each row with a short vector, so that the others begin at a multiple of [`STORE_ALIGNMENT`] or
    /// of their own length. This gives the most elements by which that can move the lanes back.
    pub fn skew(&self, draft: &Draft) -> Option<usize> {
        let Definition::Store(slot, address) = &draft.value(self.roots[0]).definition else {
            return None;
        };
        let is_even = self.jumps(&address.steps, &self.cols).next().is_none();
        if self.step(&address.steps, &self.cols) != 1 || !is_even {
            return None;
        }
        let is_aligned = |&axis: &usize| {
            self.dims[axis] == 1 || address.steps[axis] % STORE_ALIGNMENT as i64 == 0
        };
        Some(match slot {
            _ if !self.batch.iter().chain(&self.rows).all(is_aligned) => STORE_ALIGNMENT - 1,
            Slot::Output(output) => draft.outputs[*output].misalignment.into(),
            _ => 0,
        })
    }
}
