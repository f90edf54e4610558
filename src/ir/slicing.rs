//! Every kind of view, as a function from one layout to another.
//!
//! Arrays, views and expressions all take their views through these, so bounds are checked once. An
//! expression has no addresses, and passes the index along each of its axes through instead.

use super::{Affine, Layout};
use crate::error::{Error, Result};
use crate::shape::{AxisSet, Dims, MAX_RANK, Shape};
use std::ops::{Bound, RangeBounds};

/// The axes as a set, if each is one of a shape's and none is named twice.
pub(crate) fn axis_set(operation: &'static str, shape: Shape, axes: &[usize]) -> Result<AxisSet> {
    for (n, &axis) in axes.iter().enumerate() {
        axis_len(operation, shape, axis)?;
        if axes[..n].contains(&axis) {
            return Err(Error::argument(
                operation,
                format!("axis {axis} is named twice in {axes:?}"),
            ));
        }
    }
    Ok(axes.iter().copied().collect())
}

#[inline(always)]
pub(crate) fn axis_len(operation: &'static str, shape: Shape, axis: usize) -> Result<usize> {
    match axis < shape.rank() {
        true => Ok(shape.axis_len(axis)),
        false => Err(missing_axis(operation, shape, axis)),
    }
}

#[cold]
fn missing_axis(operation: &'static str, shape: Shape, axis: usize) -> Error {
    Error::OutOfBounds { operation, what: format!("axis {axis} of {shape}"), len: shape.rank() }
}

/// Says where `what` was sought, unless there is only one axis.
#[cold]
pub(crate) fn out_of_bounds(
    operation: &'static str,
    what: String,
    shape: Shape,
    axis: usize,
) -> Error {
    let what = if shape.rank() > 1 { format!("{what} along axis {axis} of {shape}") } else { what };
    Error::OutOfBounds { operation, what, len: shape.axis_len(axis) }
}

#[inline]
fn check_index(operation: &'static str, shape: Shape, axis: usize, index: usize) -> Result<()> {
    match index < axis_len(operation, shape, axis)? {
        true => Ok(()),
        false => Err(out_of_bounds(operation, format!("index {index}"), shape, axis)),
    }
}

/// The start and the length of a range along an axis.
#[inline(always)]
fn bounds(
    operation: &'static str,
    shape: Shape,
    axis: usize,
    range: &impl RangeBounds<usize>,
) -> Result<[usize; 2]> {
    let len = axis_len(operation, shape, axis)?;
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let (end, inclusive) = match range.end_bound() {
        Bound::Included(&last) => (Some(last), true),
        Bound::Excluded(&end) => (Some(end), false),
        Bound::Unbounded => (None, false),
    };
    let stop = end.map_or(len, |end| end.saturating_add(inclusive.into()));
    if start <= stop && stop <= len {
        return Ok([start, stop - start]);
    }
    Err(out_of_bounds(operation, describe_range(start, end, inclusive), shape, axis))
}

#[cold]
fn describe_range(start: usize, end: Option<usize>, inclusive: bool) -> String {
    let dots = if inclusive { "..=" } else { ".." };
    format!("range {start}{dots}{}", end.map_or_else(String::new, |end| end.to_string()))
}

impl Layout {
    /// `len` indices along an axis, from `first` on and `step` apart.
    #[inline(always)]
    fn narrowed(self, axis: usize, first: usize, step: i64, len: usize) -> Self {
        let Affine { offset, steps } = self.address;
        let offset = offset.wrapping_add(steps[axis].wrapping_mul(first as i64));
        let steps =
            std::array::from_fn(|own| steps[own].wrapping_mul(if own == axis { step } else { 1 }));
        Self { shape: self.shape.with_len(axis, len), address: Affine { offset, steps } }
    }

    /// The same offset with `rank` other axes, each of which is a length and a step. They must have no
    /// more elements than the present ones.
    #[inline(always)]
    fn with_axes(&self, rank: usize, axis: impl Fn(usize) -> (usize, i64)) -> Self {
        let steps = std::array::from_fn(|n| if n < rank { axis(n).1 } else { 0 });
        Self {
            shape: Shape::from_fn(rank, |n| axis(n).0),
            address: Affine { offset: self.address.offset, steps },
        }
    }

    #[inline]
    fn axis(&self, axis: usize) -> (usize, i64) {
        (self.shape.axis_len(axis), self.address.steps[axis])
    }

    #[inline(always)]
    pub fn slice_axis(
        self,
        operation: &'static str,
        axis: usize,
        range: &impl RangeBounds<usize>,
    ) -> Result<Self> {
        let [start, len] = bounds(operation, self.shape, axis, range)?;
        Ok(self.narrowed(axis, start, 1, len))
    }

    /// Of a matrix. Both ranges are checked first, so that an error names the whole shape.
    #[inline(always)]
    pub fn block(
        self,
        rows: &impl RangeBounds<usize>,
        cols: &impl RangeBounds<usize>,
    ) -> Result<Self> {
        let [top, height] = bounds("block", self.shape, 0, rows)?;
        let [left, width] = bounds("block", self.shape, 1, cols)?;
        Ok(self.narrowed(0, top, 1, height).narrowed(1, left, 1, width))
    }

    pub fn step_by_axis(self, operation: &'static str, axis: usize, step: usize) -> Result<Self> {
        let len = axis_len(operation, self.shape, axis)?;
        if step == 0 {
            return Err(Error::argument(operation, "the step must not be 0"));
        }
        // Any step past the end selects the same; this one keeps the layout class and cannot overflow.
        let step = step.min(len.max(2));
        Ok(self.narrowed(axis, 0, step as i64, len.div_ceil(step)))
    }

    pub fn rev_axis(self, operation: &'static str, axis: usize) -> Result<Self> {
        let len = axis_len(operation, self.shape, axis)?;
        Ok(self.narrowed(axis, len.saturating_sub(1), -1, len))
    }

    #[inline]
    pub fn index_axis(self, operation: &'static str, axis: usize, index: usize) -> Result<Self> {
        check_index(operation, self.shape, axis, index)?;
        let other = |n: usize| self.axis(n + usize::from(n >= axis));
        Ok(self.narrowed(axis, index, 1, 1).with_axes(self.shape.rank() - 1, other))
    }

    /// One element.
    #[inline]
    pub fn at(self, indices: &[usize]) -> Result<Self> {
        let mut offset = self.address.offset;
        for (axis, &index) in indices.iter().enumerate() {
            check_index("at", self.shape, axis, index)?;
            offset = offset.wrapping_add(self.address.steps[axis].wrapping_mul(index as i64));
        }
        Ok(Self { shape: Shape::SCALAR, address: Affine { offset, ..Affine::ZERO } })
    }

    #[inline]
    pub fn insert_axis(self, operation: &'static str, axis: usize) -> Result<Self> {
        let (rank, shape) = (self.shape.rank(), self.shape);
        if rank == MAX_RANK {
            return Err(Error::argument(operation, format!("{shape} already has the most axes")));
        }
        if axis > rank {
            return Err(Error::OutOfBounds {
                operation,
                what: format!("new axis {axis} of {shape}"),
                len: rank + 1,
            });
        }
        let new = |n: usize| if n == axis { (1, 0) } else { self.axis(n - usize::from(n > axis)) };
        Ok(self.with_axes(rank + 1, new))
    }

    /// `axis` counts windows of `len` that start `hop` apart, and a new last axis runs within one.
    pub fn windows(
        self,
        operation: &'static str,
        axis: usize,
        len: usize,
        hop: usize,
    ) -> Result<Self> {
        let (all, last) = (axis_len(operation, self.shape, axis)?, self.shape.rank());
        if len == 0 || hop == 0 {
            let fault = if len == 0 { "window's length" } else { "hop" };
            return Err(Error::argument(operation, format!("the {fault} must not be 0")));
        }
        let starts = self.narrowed(axis, 0, 1, all.saturating_sub(len - 1));
        let Self { shape, mut address } =
            starts.step_by_axis(operation, axis, hop)?.insert_axis(operation, last)?;
        let mut dims = shape.lens();
        (dims[last], address.steps[last]) = (len, self.address.steps[axis]);
        Ok(Self { shape: Shape::new(&dims)?, address })
    }

    /// Axis `n` of the result is axis `order[n]`. `order` has an entry for each axis.
    pub fn permute(self, operation: &'static str, order: &[usize]) -> Result<Self> {
        axis_set(operation, self.shape, order)?;
        Ok(self.with_axes(order.len(), |n| self.axis(order[n])))
    }

    pub fn swap_axes(self, [a, b]: [usize; 2]) -> Result<Self> {
        let mut order: Dims = (0..self.shape.rank()).collect();
        axis_len("swap_axes", self.shape, a.max(b))?;
        order.swap(a, b);
        self.permute("swap_axes", &order)
    }

    #[inline]
    pub fn reversed_axes(self) -> Result<Self> {
        let rank = self.shape.rank();
        Ok(self.with_axes(rank, |n| self.axis(rank - 1 - n)))
    }

    /// Of a matrix.
    pub fn diag(self) -> Result<Self> {
        let [(rows, down), (cols, along)] = [0, 1].map(|axis| self.axis(axis));
        Ok(self.with_axes(1, |_| (rows.min(cols), down.wrapping_add(along))))
    }

    /// Repeats each axis of length 1 to fill `shape`, whose extra axes come first.
    #[inline]
    pub fn broadcast(self, shape: Shape) -> Option<Self> {
        let extra = shape.rank().checked_sub(self.shape.rank())?;
        let is_kept = |own: usize| self.shape.axis_len(own) == shape.axis_len(extra + own);
        let step = |axis: usize| match axis.checked_sub(extra) {
            Some(own) if axis < shape.rank() && is_kept(own) => self.address.steps[own],
            _ => 0,
        };
        let address = Affine { offset: self.address.offset, steps: std::array::from_fn(step) };
        let fits = (0..self.shape.rank()).all(|own| is_kept(own) || self.shape.axis_len(own) == 1);
        fits.then_some(Self { shape, address })
    }

    /// The elements in row-major order in a shape with as many, unless one of its axes would not lie evenly.
    pub fn reshaped(self, shape: Shape) -> Option<Self> {
        let mut address = Affine { offset: self.address.offset, ..Affine::ZERO };
        let (mut runs, mut rest_of_run, mut step) = (self.runs().into_iter(), 1, 0);
        for axis in
            (0..shape.rank()).rev().filter(|&axis| shape.axis_len(axis) > 1 && shape.len() > 0)
        {
            let len = shape.axis_len(axis);
            if rest_of_run == 1 {
                (rest_of_run, step) = runs.next()?;
            }
            if !rest_of_run.is_multiple_of(len) {
                return None;
            }
            address.steps[axis] = step;
            (rest_of_run, step) = (rest_of_run / len, step.wrapping_mul(len as i64));
        }
        Some(Self { shape, address })
    }

    /// As [`reshaped`](Self::reshaped), for a layout that is one run.
    pub fn reshape(self, operation: &'static str, dims: &[usize]) -> Result<Self> {
        Ok(self
            .reshaped(self.shape.with_same_len(operation, dims)?)
            .expect("one run takes any shape"))
    }
}
