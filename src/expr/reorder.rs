//! Functions that move elements about. All of them fuse.

use super::reductions::Axis;
use super::{
    Accepts, Element, IndexElement, IntoExpr, MatrixExpr, Mix, Mixed, Number, Rank0, Rank1, Rank2,
    VectorExpr,
};
use crate::ir::{Along, Function, build, reorder, window};

function! {
    /// Moves each element `by` places toward higher indices, wrapping around. `by` may be negative.
    fn rotate[](x of Rank1, by: isize) -> VectorExpr<T> where [] {
        reorder::rotate(x, by)
    }
}

function! {
    /// [`rotate`](crate::rotate()) of each column or row: `Axis(0)` moves the rows down, and `Axis(1)`
    /// moves the columns to the right.
    fn rotate_axis[](x of Rank2, axis: Axis, by: isize) -> MatrixExpr<T> where [] {
        axis.fold::<T>("rotate_axis", |along| match along {
            Along::Columns => reorder::rotate(x, by),
            _ => MatrixExpr::<T>::new(reorder::rotate(MatrixExpr::<T>::new(x).t().node, by)).t().node,
        })
    }
}

function! {
    /// Moves each element `by` places toward higher indices, and puts `fill` where none arrives.
    /// `by` may be negative.
    fn shift[F: IntoExpr<Rank = Rank0>](x of Rank1, by: isize, fill: F) -> VectorExpr<T> where [T: Accepts<F::Elem>] {
        reorder::shift(x, by, build::cast(fill.into_expr().node, T::DTYPE))
    }
}

function! {
    /// Each element's successor less the element: one fewer values, or none.
    fn diff[](x of Rank1) -> VectorExpr<T> where [T: Number] {
        build::deferred(T::DTYPE, || {
            let len = x.valid()?.shape.cols;
            let [later, earlier] = [len.min(1)..len, 0..len.saturating_sub(1)].map(|part| window::select(x.shape, part));
            Ok(build::apply(Function::Sub, T::DTYPE, [build::view(x.clone(), later?), build::view(x, earlier?)]))
        })
    }
}

function! {
    /// Each element followed by `factor - 1` zeros. A factor of 0 is an error at evaluation.
    fn upsample[](x of Rank1, factor: usize) -> VectorExpr<T> where [] {
        reorder::upsample(x, factor)
    }
}

function! {
    /// The elements of `x`, then those of `y`.
    fn concat[Y: IntoExpr<Rank = Rank1>](x of Rank1, y: Y) -> VectorExpr<Mixed<T, Y::Elem>> where [T: Mix<Y::Elem>] {
        let [left, right] = [x, y.into_expr().node].map(|side| build::cast(side, Mixed::<T, Y::Elem>::DTYPE));
        reorder::concat(left, right)
    }
}

function! {
    /// The elements at `indices`.
    ///
    /// An index out of range is an error at evaluation, before anything is written. That check waits
    /// for the device, once for each call of this function.
    fn gather[I: IntoExpr<Elem: IndexElement, Rank = Rank1>](x of Rank1, indices: I) -> VectorExpr<T> where [] {
        reorder::gather("gather", x, indices.into_expr().node)
    }
}

function! {
    /// The rows at `indices`, which are checked as for [`gather`](crate::gather()).
    fn gather_rows[I: IntoExpr<Elem: IndexElement, Rank = Rank1>](x of Rank2, indices: I) -> MatrixExpr<T> where [] {
        reorder::gather("gather_rows", x, indices.into_expr().node)
    }
}
