//! Where the elements of a view lie.

use crate::shape::Shape;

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

    /// The row-major position in a grid.
    #[inline]
    pub fn dense([rows, cols]: [usize; 2]) -> Self {
        Self::new(0, [if rows == 1 { 0 } else { cols as i64 }, 1])
    }

    /// This function of a row and a column that are themselves affine.
    #[inline]
    pub fn through(self, [row, column]: [Self; 2]) -> Self {
        let [a, b] = self.steps;
        let mix = |x: i64, y: i64| a.wrapping_mul(x).wrapping_add(b.wrapping_mul(y));
        let steps = [0, 1].map(|axis| mix(row.steps[axis], column.steps[axis]));
        Self::new(self.offset.wrapping_add(mix(row.offset, column.offset)), steps)
    }

    pub fn transposed(self) -> Self {
        Self::new(self.offset, [self.steps[1], self.steps[0]])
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
        Self { shape, address: Affine::dense(shape.extents()) }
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
