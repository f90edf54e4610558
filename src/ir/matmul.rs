//! Building matrix products: the rules for vectors and batches.

use super::build::{
    broadcast_shape, cast, common_device, deferred, filled, fit, reindexed, reshape,
};
use super::collective::{accumulator, kept, reduce};
use super::{Affine, DType, JobKind, Kind, NodeRef, Operation, Reducer};
use crate::error::{Error, Result};
use crate::shape::{Dims, PerAxis, Shape};
use smallvec::smallvec;
use std::sync::Arc;

const NAME: &str = "matmul";

/// The product of two sides whose elements mix to `dtype`. A vector is a row on the left, else a column.
pub(crate) fn matmul(dtype: DType, sides: [NodeRef; 2]) -> NodeRef {
    deferred(dtype.total(), || {
        let sizes = Sizes::of(sides[0].valid()?.shape, sides[1].valid()?.shape)?;
        common_device(NAME, sides[0].device, sides[1].device)?;
        let working = accumulator(dtype, sizes.inner, 2);
        Ok(cast(sizes.product(sides.map(|side| cast(side, working)))?, dtype.total()))
    })
}

/// Whether `view` is known to be all of `matrix`, transposed.
fn transposes(view: &NodeRef, matrix: &NodeRef) -> bool {
    let is_turned =
        matrix.shape.rank() == 2 && view.shape.lens().iter().rev().eq(&matrix.shape.lens());
    is_turned
        && match (&view.kind, &matrix.kind) {
            (Kind::Compute(Operation::View(source), below), _) => {
                Arc::ptr_eq(&below[0], matrix) && source[..] == [Affine::axis(1), Affine::axis(0)]
            }
            (Kind::Leaf(ours), Kind::Leaf(theirs)) => {
                Arc::ptr_eq(&ours.storage, &theirs.storage)
                    && ours.offset == theirs.offset
                    && ours.steps.iter().rev().eq(&theirs.steps)
                    && [ours, theirs].iter().all(|leaf| leaf.moved.get().is_none())
            }
            _ => false,
        }
}

struct Sizes {
    batch: Dims,
    /// `None` where that side is a vector, so that the result has no such axis.
    rows: Option<usize>,
    inner: usize,
    cols: Option<usize>,
}

/// The axes before those of a matrix.
fn batch_of(side: Shape) -> Dims {
    let mut lens = side.lens();
    lens.set_len(side.rank().saturating_sub(2));
    lens
}

impl Sizes {
    fn of(left: Shape, right: Shape) -> Result<Self> {
        let mismatch = |hint| Error::ShapeMismatch { operation: NAME, left, right, hint };
        let from_end = |side: Shape, n: usize| Some(side.axis_len(side.rank().checked_sub(n)?));
        let (rows, inner) = (from_end(left, 2), left.axis_len(left.rank() - 1));
        if Some(inner) != from_end(right, 2).or(from_end(right, 1)) {
            return Err(mismatch("; the inner dimensions must be equal"));
        }
        let batch = match (batch_of(left), batch_of(right)) {
            (batch, none) | (none, batch) if none.is_empty() => batch,
            (ours, theirs) => broadcast_shape(Shape::known(&ours), Shape::known(&theirs))
                .ok_or_else(|| mismatch("; each pair of leading axes must be equal, or have a 1"))??
                .lens(),
        };
        Ok(Self { batch, rows, inner, cols: from_end(right, 1).filter(|_| right.rank() > 1) })
    }

    fn shape(&self, last: impl IntoIterator<Item = usize>) -> Result<Shape> {
        Shape::new(&self.batch.into_iter().chain(last).collect::<Dims>())
    }

    /// A side at every index of the batch, as a matrix of these lengths. The side's own last axes take
    /// their indices from the matrix's axes in `last`, which has 0 for the row and 1 for the column.
    fn broadcast(&self, side: NodeRef, matrix: [usize; 2], last: [usize; 2]) -> Result<NodeRef> {
        let (shape, own) = (self.shape(matrix)?, side.shape);
        let axes = (0..batch_of(own).len())
            .chain(last[2 - own.rank().min(2)..].iter().map(|n| self.batch.len() + n));
        if own == shape && axes.clone().is_sorted() {
            return Ok(side);
        }
        let index = |(own_axis, axis)| {
            if own.axis_len(own_axis) == shape.axis_len(axis) {
                Affine::axis(axis)
            } else {
                Affine::ZERO
            }
        };
        Ok(reindexed(side, shape, &axes.enumerate().map(index).collect::<PerAxis<_>>()))
    }

    /// Both sides have one type.
    fn product(&self, [left, right]: [NodeRef; 2]) -> Result<NodeRef> {
        let (dtype, inner, first) = (left.dtype, self.inner, self.batch.len());
        let shape = self.shape(self.rows.into_iter().chain(self.cols))?;
        let (rows, cols) = (self.rows.unwrap_or(1), self.cols.unwrap_or(1));
        // With one row or column there is no reuse to tile for: it is a reduction.
        let dot = |matrix: NodeRef, vector: NodeRef, axis: usize| {
            let folded = [first + axis].into_iter().collect();
            let sums = reduce(Reducer::Dot, folded, 1, smallvec![matrix, vector]);
            if sums.shape == shape { sums } else { reshape(sums, shape) }
        };
        Ok(if inner == 0 || shape.len() == 0 {
            filled(NAME, dtype, shape, 0.0, &[left, right])
        } else if cols == 1 {
            let column = if self.cols.is_some() { [1, 0] } else { [0, 1] };
            let matrix = self.broadcast(left, [rows, inner], [0, 1])?;
            dot(matrix, self.broadcast(right, [rows, inner], column)?, 1)
        } else if rows == 1 {
            let matrix = self.broadcast(right, [inner, cols], [0, 1])?;
            dot(matrix, self.broadcast(left, [inner, cols], [1, 0])?, 0)
        } else {
            let right = match batch_of(right.shape).iter().product::<usize>() {
                _ if right.shape.rank() == 2 => right,
                1 => reshape(right, Shape::known(&[inner, cols])),
                _ => fit(NAME, right, self.shape([inner, cols])?)?,
            };
            let left = self.broadcast(left, [rows, inner], [0, 1])?;
            let is_symmetric = transposes(&left, &right) || transposes(&right, &left);
            kept(
                NAME,
                Operation::Job(JobKind::Matmul { is_symmetric }),
                dtype,
                shape,
                smallvec![left, right],
            )
        })
    }
}
