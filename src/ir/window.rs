//! Every kind of view, as a map from its indices to those of its source.
//!
//! Arrays, views and expressions all take their views through these, so bounds are checked once.

use super::{Affine, Layout};
use crate::error::{Error, Result};
use crate::shape::Shape;
use std::ops::{Bound, RangeBounds};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Window {
    pub shape: Shape,
    /// The source's row and column.
    pub source: [Affine; 2],
}

impl Window {
    pub fn new(shape: Shape, row: Affine, column: Affine) -> Self {
        Self { shape, source: [row, column] }
    }

    /// A view of a vector.
    fn along(shape: Shape, offset: usize, steps: [i64; 2]) -> Self {
        Self::new(shape, Affine::ZERO, Affine::new(offset as i64, steps))
    }

    #[inline]
    pub fn apply(&self, layout: &Layout) -> Layout {
        Layout { shape: self.shape, address: layout.address.through(&self.source) }
    }
}

fn fixed(index: usize) -> Affine {
    Affine::new(index as i64, [0, 0])
}

fn index(operation: &'static str, index: usize, len: usize) -> Result<Affine> {
    if index >= len {
        return Err(Error::OutOfBounds { operation, what: format!("index {index}"), len });
    }
    Ok(fixed(index))
}

/// The start and the length of a range.
fn range(
    operation: &'static str,
    range: impl RangeBounds<usize>,
    len: usize,
) -> Result<[usize; 2]> {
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
    let dots = if inclusive { "..=" } else { ".." };
    let end = end.map_or_else(String::new, |end| end.to_string());
    Err(Error::OutOfBounds { operation, what: format!("range {start}{dots}{end}"), len })
}

pub(crate) fn select(vector: Shape, part: impl RangeBounds<usize>) -> Result<Window> {
    let [start, len] = range("select", part, vector.cols)?;
    Ok(Window::along(Shape::vector(len), start, [0, 1]))
}

pub(crate) fn step_by(vector: Shape, step: usize) -> Result<Window> {
    if step == 0 {
        return Err(Error::argument("step_by", "the step must not be 0"));
    }
    // Any step past the end selects the same; this one keeps the layout class and cannot overflow.
    let step = step.min(vector.cols.max(2));
    Ok(Window::along(Shape::vector(vector.cols.div_ceil(step)), 0, [0, step as i64]))
}

pub(crate) fn rev(vector: Shape) -> Result<Window> {
    Ok(Window::along(vector, vector.cols.saturating_sub(1), [0, -1]))
}

pub(crate) fn element(vector: Shape, at: usize) -> Result<Window> {
    Ok(Window::new(Shape::SCALAR, Affine::ZERO, index("at", at, vector.cols)?))
}

/// A vector's elements in row-major order in any shape.
pub(crate) fn reshape(vector: Shape, shape: Shape) -> Result<Window> {
    if shape.len() != vector.len() {
        return Err(Error::shapes("reshape", vector, shape));
    }
    Ok(Window::new(shape.checked()?, Affine::ZERO, Affine::dense(&shape.extents())))
}

pub(crate) fn as_row(vector: Shape) -> Result<Window> {
    reshape(vector, Shape::matrix(1, vector.cols))
}

pub(crate) fn as_col(vector: Shape) -> Result<Window> {
    Ok(Window::along(Shape::matrix(vector.cols, 1), 0, [1, 0]))
}

pub(crate) fn row(matrix: Shape, row: usize) -> Result<Window> {
    Ok(Window::new(Shape::vector(matrix.cols), index("row", row, matrix.rows)?, Affine::COLUMN))
}

pub(crate) fn col(matrix: Shape, col: usize) -> Result<Window> {
    Ok(Window::new(Shape::vector(matrix.rows), Affine::COLUMN, index("col", col, matrix.cols)?))
}

pub(crate) fn diag(matrix: Shape) -> Result<Window> {
    Ok(Window::new(Shape::vector(matrix.rows.min(matrix.cols)), Affine::COLUMN, Affine::COLUMN))
}

pub(crate) fn block(
    matrix: Shape,
    rows: impl RangeBounds<usize>,
    cols: impl RangeBounds<usize>,
) -> Result<Window> {
    let [top, height] = range("block", rows, matrix.rows)?;
    let [left, width] = range("block", cols, matrix.cols)?;
    let (row, column) = (Affine::new(top as i64, [1, 0]), Affine::new(left as i64, [0, 1]));
    Ok(Window::new(Shape::matrix(height, width), row, column))
}

pub(crate) fn transpose(matrix: Shape) -> Result<Window> {
    Ok(Window::new(Shape::matrix(matrix.cols, matrix.rows), Affine::COLUMN, Affine::ROW))
}

pub(crate) fn entry(matrix: Shape, row: usize, col: usize) -> Result<Window> {
    let (row, column) = (index("at", row, matrix.rows)?, index("at", col, matrix.cols)?);
    Ok(Window::new(Shape::SCALAR, row, column))
}

/// Repeats each axis of length 1 to fill `shape`.
pub(crate) fn stretch(from: Shape, shape: Shape) -> Window {
    let keep = |same: bool, axis: Affine| if same { axis } else { Affine::ZERO };
    let row = keep(from.rows == shape.rows, Affine::ROW);
    Window::new(shape, row, keep(from.cols == shape.cols, Affine::COLUMN))
}
