//! Functions that move elements about. All of them fuse.

use super::{
    Accepts, Axis, Element, Expr, IndexElement, Integer, IntoExpr, MatrixExpr, Mix, Mixed, Number,
    Rank0, Rank1, Rank2, VectorExpr,
};
use crate::ir::padding::{self, Edge};
use crate::ir::{Function, build, reorder};

function! {
    /// Moves each element `by` places toward higher indices, wrapping around. `by` may be negative.
    fn rotate[](x of Rank1, by: isize) -> VectorExpr<T> where [] {
        reorder::rotate("rotate", x, 0, by)
    }
}

function! {
    /// [`rotate`](crate::rotate()) along one axis: in a matrix, `Axis(0)` moves the rows down. A missing
    /// axis is an error at evaluation.
    fn rotate_axis[](x, axis: Axis, by: isize) -> Expr<T, D> where [] {
        reorder::rotate("rotate_axis", x, axis.0, by)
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
            let len = x.valid()?.shape.len();
            let parts = [len.min(1)..len, 0..len.saturating_sub(1)];
            let [later, earlier] = parts.map(|part| build::view(x.clone(), &|all| all.slice_axis("diff", 0, &part)));
            Ok(build::apply(Function::Sub, T::DTYPE, [later?, earlier?]))
        })
    }
}

function! {
    /// Each element followed by `factor - 1` zeros. A factor of 0 is an error at evaluation.
    fn upsample[](x of Rank1, factor: usize) -> VectorExpr<T> where [] {
        reorder::upsample("upsample", x, 0, factor)
    }
}

function! {
    /// [`upsample`](crate::upsample()) along one axis. A missing axis is an error at evaluation.
    fn upsample_axis[](x, axis: Axis, factor: usize) -> Expr<T, D> where [] {
        reorder::upsample("upsample_axis", x, axis.0, factor)
    }
}

function! {
    /// With more elements at the ends: `widths` has a pair `(before, after)` for each axis, of any size.
    ///
    /// Only [`Edge::Constant`] can pad an empty axis. The others are an error at evaluation there.
    fn pad[const N: usize](x, widths: [(usize, usize); N], edge: Edge<T>) -> Expr<T, D> where [] {
        const { assert!(N == D::AXES, "`pad` takes one pair of widths for each axis") };
        padding::pad(x, &widths, edge.map(|fill| fill.into_expr().node))
    }
}

function! {
    /// The elements of `x`, then those of `y`.
    fn concat[Y: IntoExpr<Rank = Rank1>](x of Rank1, y: Y) -> VectorExpr<Mixed<T, Y::Elem>> where [T: Mix<Y::Elem>] {
        reorder::concat("concat", 0, [x, y.into_expr().node].map(|side| build::cast(side, Mixed::<T, Y::Elem>::DTYPE)))
    }
}

function! {
    /// `x`, then `y`, along one axis. The other axes must be equal, or it is an error at evaluation.
    fn concat_axis[Y: IntoExpr<Rank = D>](x, axis: Axis, y: Y) -> Expr<Mixed<T, Y::Elem>, D> where [T: Mix<Y::Elem>] {
        reorder::concat("concat_axis", axis.0, [x, y.into_expr().node].map(|side| build::cast(side, Mixed::<T, Y::Elem>::DTYPE)))
    }
}

function! {
    /// The elements at `indices`, in the shape of those.
    ///
    /// An index out of range is an error at evaluation, before anything is written. That check waits
    /// for the device, once for each call of this function.
    fn gather[I: IntoExpr<Elem: IndexElement>](x of Rank1, indices: I) -> Expr<T, I::Rank> where [] {
        reorder::gather("gather", x, 0, indices.into_expr().node)
    }
}

function! {
    /// As [`gather`](crate::gather()), with `fill` where an index is out of range, so it never waits. The
    /// indices may be of any integer type, and negative ones are out of range.
    fn gather_or[I: IntoExpr<Elem: Integer>, F: IntoExpr<Rank = Rank0>](x of Rank1, indices: I, fill: F) -> Expr<T, I::Rank>
    where [T: Accepts<F::Elem>] {
        reorder::gather_or(x, indices.into_expr().node, build::cast(fill.into_expr().node, T::DTYPE))
    }
}

function! {
    /// The slices at `indices` along one axis. They are checked as for [`gather`](crate::gather()).
    fn gather_axis[I: IntoExpr<Elem: IndexElement, Rank = Rank1>](x, axis: Axis, indices: I) -> Expr<T, D> where [] {
        reorder::gather("gather_axis", x, axis.0, indices.into_expr().node)
    }
}

function! {
    /// The rows at `indices`, which are checked as for [`gather`](crate::gather()).
    fn gather_rows[I: IntoExpr<Elem: IndexElement, Rank = Rank1>](x of Rank2, indices: I) -> MatrixExpr<T> where [] {
        reorder::gather("gather_rows", x, 0, indices.into_expr().node)
    }
}
