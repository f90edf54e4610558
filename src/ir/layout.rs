//! Where the elements of a view lie.

use crate::shape::{AxisSet, MAX_RANK, PerAxis, Shape};
use smallvec::SmallVec;

/// How far one step along each axis leads. Those past the rank are 0.
pub(crate) type Steps = [i64; MAX_RANK];

/// The steps of a shape's own axes, for nodes and graphs, which are built and hashed on every call.
pub(crate) type InlineSteps = SmallVec<[i64; 2]>;

/// Spares the usual ranks a call of `memcpy`.
#[inline]
pub(crate) fn inline_steps(steps: &[i64]) -> InlineSteps {
    match *steps {
        [only] => InlineSteps::from_buf_and_len([only, 0], 1),
        [first, second] => InlineSteps::from_buf([first, second]),
        _ => InlineSteps::from_slice(steps),
    }
}

#[inline]
pub(crate) fn padded(steps: &[i64]) -> Steps {
    std::array::from_fn(|axis| steps.get(axis).copied().unwrap_or(0))
}

/// `offset`, plus each axis's step times the index along it.
///
/// Arithmetic wraps: only the step of an axis of length 0 or 1 can grow without bound, and it is
/// never multiplied by anything but 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Affine {
    pub offset: i64,
    pub steps: Steps,
}

impl Affine {
    pub const ZERO: Self = Self { offset: 0, steps: [0; MAX_RANK] };

    #[inline]
    pub fn new(offset: i64, steps: &[i64]) -> Self {
        Self { offset, steps: padded(steps) }
    }

    /// The index along one axis.
    #[inline]
    pub fn axis(axis: usize) -> Self {
        Self { offset: 0, steps: std::array::from_fn(|own| (own == axis).into()) }
    }

    /// The row-major position in a grid. An outer axis of length 1 gets no step.
    #[inline(always)]
    pub fn dense(dims: &[usize]) -> Self {
        let (mut dense, mut step) = (Self::ZERO, 1);
        for axis in (0..MAX_RANK).rev() {
            let len = dims.get(axis).copied().unwrap_or(1);
            dense.steps[axis] = if len == 1 && axis + 1 != dims.len() { 0 } else { step };
            step *= len as i64;
        }
        dense
    }

    /// The row-major position among some of a grid's axes.
    pub fn dense_over(dims: &[usize], axes: AxisSet) -> Self {
        let lens: PerAxis<_> = axes.iter().map(|axis| dims[axis]).collect();
        let indices: PerAxis<_> = axes.iter().map(Self::axis).collect();
        Self::dense(&lens).through(&indices)
    }

    /// This function of indices that are themselves affine.
    pub fn through<'a>(&self, indices: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self { offset: self.offset, ..Self::ZERO };
        for (index, &factor) in indices.into_iter().zip(&self.steps) {
            sum.offset = sum.offset.wrapping_add(index.offset.wrapping_mul(factor));
            for (total, step) in sum.steps.iter_mut().zip(index.steps) {
                *total = total.wrapping_add(step.wrapping_mul(factor));
            }
        }
        sum
    }

    /// Whether both have the same value throughout a grid.
    pub fn agrees_with(&self, other: &Self, dims: &[usize]) -> bool {
        self.offset == other.offset
            && (0..dims.len()).all(|axis| dims[axis] <= 1 || self.steps[axis] == other.steps[axis])
    }

    /// The lowest and the highest value in a grid that is not empty.
    #[inline]
    pub fn span(&self, dims: &[usize]) -> [i64; 2] {
        let ends = dims.iter().zip(&self.steps).map(|(&len, step)| step * (len as i64 - 1));
        ends.fold([self.offset; 2], |[low, high], end| [low + end.min(0), high + end.max(0)])
    }
}

/// A shape, and the address of each of its elements in a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    pub shape: Shape,
    pub address: Affine,
}

impl Layout {
    #[inline(always)]
    pub fn dense(shape: Shape) -> Self {
        Self { shape, address: Affine::dense(&shape.lens()) }
    }

    /// One for each axis.
    #[inline]
    pub fn steps(&self) -> &[i64] {
        &self.address.steps[..self.shape.rank()]
    }

    /// The length and the step of each run of axes that lie evenly, innermost first.
    pub fn runs(&self) -> PerAxis<(usize, i64)> {
        let mut runs = PerAxis::<(usize, i64)>::new();
        let axes = self.shape.lens().into_iter().zip(self.address.steps);
        for (len, step) in axes.rev().filter(|axis| axis.0 != 1) {
            match runs.last_mut() {
                Some(run) if step == run.1.wrapping_mul(run.0 as i64) => run.0 *= len,
                _ => runs.push((len, step)),
            }
        }
        runs
    }

    /// The first element's address, if the others follow it in row-major order.
    pub fn contiguous_start(&self) -> Option<usize> {
        match self.runs()[..] {
            _ if self.shape.len() == 0 => Some(0),
            [] | [(_, 1)] => Some(self.address.offset as usize),
            _ => None,
        }
    }

    /// The step and the last index of each axis that moves.
    pub fn moving_axes(&self) -> impl Iterator<Item = (i64, i64)> + use<> {
        let axes = self.address.steps.into_iter().zip(self.shape.lens());
        let is_empty = self.shape.len() == 0;
        axes.filter(move |&(step, len)| step != 0 && len > 1 && !is_empty)
            .map(|(step, len)| (step, len as i64 - 1))
    }

    /// The lowest and the highest address.
    #[inline]
    pub fn span(&self) -> [i64; 2] {
        if self.shape.len() == 0 {
            [self.address.offset; 2]
        } else {
            self.address.span(&self.shape.lens())
        }
    }

    /// Whether both put every index at the same address.
    pub fn coincides(&self, other: &Self) -> bool {
        self.shape == other.shape && self.address.agrees_with(&other.address, &self.shape.lens())
    }

    pub fn shifted(mut self, by: i64) -> Self {
        self.address.offset += by;
        self
    }
}
