//! Where the elements of a view lie.

use crate::shape::Shape;

/// How far one step along each axis leads.
pub(crate) type Steps = [i64; 2];

/// `offset + steps[0] * row + steps[1] * column`.
///
/// Arithmetic wraps: only the step of an axis of length 0 or 1 can grow without bound, and it is
/// never multiplied by anything but 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Affine {
    pub offset: i64,
    pub steps: [i64; 2],
}

impl Affine {
    pub const ZERO: Self = Self::new(0, [0, 0]);
    pub const ROW: Self = Self::new(0, [1, 0]);
    pub const COLUMN: Self = Self::new(0, [0, 1]);

    pub const fn new(offset: i64, steps: [i64; 2]) -> Self {
        Self { offset, steps }
    }

    /// The index along one axis.
    pub fn axis(axis: usize) -> Self {
        let mut unit = Self::ZERO;
        unit.steps[axis] = 1;
        unit
    }

    /// The row-major position in a grid.
    #[inline]
    pub fn dense(dims: &[usize]) -> Self {
        Self::new(0, [if dims[0] == 1 { 0 } else { dims[1] as i64 }, 1])
    }

    /// The row-major position among some of a grid's axes.
    pub fn dense_over(dims: &[usize], axes: crate::shape::AxisSet) -> Self {
        match axes.iter().collect::<Vec<_>>()[..] {
            [] => Self::ZERO,
            [axis] => Self::axis(axis),
            _ => Self::dense(dims),
        }
    }

    /// This function of indices that are themselves affine.
    #[inline]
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
    pub fn span(&self, dims: &[usize]) -> [i64; 2] {
        let ends = dims.iter().zip(self.steps).map(|(&len, step)| step * (len as i64 - 1));
        ends.fold([self.offset; 2], |[low, high], end| [low + end.min(0), high + end.max(0)])
    }

    /// The one step that reaches all of a grid in row-major order, if there is one.
    pub fn flat_step(self, [rows, cols]: [usize; 2]) -> Option<i64> {
        let [down, across] = self.steps;
        match (rows, cols) {
            (0 | 1, _) | (_, 0) => Some(across),
            (_, 1) => Some(down),
            _ => (down == across.wrapping_mul(cols as i64)).then_some(across),
        }
    }
}

/// A shape, and the address of each of its elements in a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    pub shape: Shape,
    pub address: Affine,
}

impl Layout {
    #[inline]
    pub fn dense(shape: Shape) -> Self {
        Self { shape, address: Affine::dense(&shape.extents()) }
    }

    /// The first element's address, if the others follow it in row-major order.
    pub fn contiguous_start(&self) -> Option<usize> {
        match self.shape.len() {
            0 => Some(0),
            1 => Some(self.address.offset as usize),
            _ => (self.address.flat_step(self.shape.extents()) == Some(1))
                .then_some(self.address.offset as usize),
        }
    }

    /// The step and the last index of each axis that moves.
    pub fn moving_axes(&self) -> impl Iterator<Item = (i64, i64)> + use<> {
        let axes = self.address.steps.into_iter().zip(self.shape.extents());
        let is_empty = self.shape.len() == 0;
        axes.filter(move |&(step, len)| step != 0 && len > 1 && !is_empty)
            .map(|(step, len)| (step, len as i64 - 1))
    }

    /// The lowest and the highest address.
    pub fn span(&self) -> [i64; 2] {
        self.moving_axes().fold([self.address.offset; 2], |[low, high], (step, last)| {
            [low + (step * last).min(0), high + (step * last).max(0)]
        })
    }

    /// Whether both put every index at the same address.
    pub fn coincides(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|layout| layout.address.steps);
        let extents = self.shape.extents();
        self.address.offset == other.address.offset
            && extents == other.shape.extents()
            && (0..2).all(|axis| extents[axis] <= 1 || ours[axis] == theirs[axis])
    }

    pub fn shifted(mut self, by: i64) -> Self {
        self.address.offset += by;
        self
    }
}

pub(crate) fn padded(steps: &[i64]) -> Steps {
    std::array::from_fn(|axis| steps.get(axis).copied().unwrap_or(0))
}
