//! The row-major elements in another shape.
//!
//! An array is dense, so these are views of it. The elements of anything else may not lie evenly, so
//! there they are expressions.

use super::slicing::method;
use super::{Array, VectorView, View, ViewMut};
use crate::error::{Result, or_panic};
use crate::expr::{AtLeastMatrix, Dims, Element, Expr, MatrixExpr, Rank, Rank1, Rank2, VectorExpr};
use crate::ir::{Layout, Node, build};
use crate::shape::Shape;
use std::ops::RangeBounds;

fn flat(array: Layout) -> Layout {
    Layout::dense(Shape::vector(array.shape.len()))
}

/// Defines views of arrays alone, each with `_mut` and `try_` twins.
macro_rules! array_views {
    ($($(#[$doc:meta])* [$($ranks:tt)*] $name:ident $generics:tt $parameters:tt: $to:ty = $slice:expr, fails $when:literal;)*) => {$(paste::paste! {
        array_views!(@one panics $(#[$doc])* #[doc = concat!("\n# Panics\n", $when)] [$($ranks)*] $name [<$name _mut>] { $generics $parameters: D => $to = $slice });
        array_views!(@one returns $(#[$doc])* #[doc = concat!("\n# Errors\n", $when)] [$($ranks)*] [<try_ $name>] [<try_ $name _mut>] { $generics $parameters: D => $to = $slice });
    })*};
    (@one $how:ident $(#[$doc:meta])* [$($ranks:tt)*] $name:ident $name_mut:ident { $($rest:tt)* }) => {
        method!([array] $how { $(#[$doc])* [$($ranks)*] $name $($rest)* });
        method!([array_mut] $how { #[doc = "To assign to."] $(#[$doc])* [$($ranks)*] $name_mut $($rest)* });
    };
}

array_views! {
    /// The row-major elements in a shape of any rank.
    [D: Rank] to_shape[S: Dims](dims: S): S::Rank = |x| x.reshape("to_shape", dims.as_ref()),
        fails "If that shape has another number of elements.";
    /// A range of the row-major elements.
    [D: AtLeastMatrix] select[](range: impl RangeBounds<usize>): Rank1 = |x| flat(x).slice_axis("select", 0, &range),
        fails "If the range is out of bounds.";
    /// The row-major elements as a matrix.
    [D: AtLeastMatrix] reshape[](rows: usize, cols: usize): Rank2 = |x| x.reshape("reshape", &[rows, cols]),
        fails "If there are not `rows * cols` of them.";
}

impl<T: Element, D: AtLeastMatrix> Array<T, D> {
    /// The elements in row-major order.
    pub fn flatten(&self) -> VectorView<'_, T> {
        View::new(&self.node, flat(self.view().layout))
    }
}

method!([array_mut] panics {
    /// The elements in row-major order, to assign to.
    [D: AtLeastMatrix] flatten_mut[](): D => Rank1 = |x| Ok(flat(x))
});

impl<T: Element, D: Rank> Expr<T, D> {
    fn reshaped<E>(&self, operation: &'static str, dims: &[usize]) -> Result<Expr<T, E>> {
        Ok(Expr::new(match self.node.valid() {
            Ok(node) => {
                build::reshape(self.node.clone(), node.shape.with_same_len(operation, dims)?)
            }
            Err(error) => Node::invalid(T::DTYPE, error),
        }))
    }
}

macro_rules! lazily {
    ($($type:ty),*) => {$(
        impl<T: Element, D: Rank> $type {
            /// The row-major elements in a shape of any rank.
            ///
            /// # Panics
            /// If that shape has another number of elements.
            #[track_caller]
            pub fn to_shape<S: Dims>(&self, dims: S) -> Expr<T, S::Rank> {
                or_panic(self.try_to_shape(dims))
            }

            /// The row-major elements in a shape of any rank.
            ///
            /// # Errors
            /// If that shape has another number of elements.
            pub fn try_to_shape<S: Dims>(&self, dims: S) -> Result<Expr<T, S::Rank>> {
                self.expr().reshaped("to_shape", dims.as_ref())
            }
        }

        impl<T: Element, D: AtLeastMatrix> $type {
            /// The elements in row-major order.
            pub fn flatten(&self) -> VectorExpr<T> {
                Expr::new(build::flatten(self.expr().node))
            }

            /// A range of the row-major elements.
            ///
            /// # Panics
            /// If the range is out of bounds.
            #[track_caller]
            pub fn select(&self, range: impl RangeBounds<usize>) -> VectorExpr<T> {
                self.flatten().select(range)
            }

            /// A range of the row-major elements.
            ///
            /// # Errors
            /// If the range is out of bounds.
            pub fn try_select(&self, range: impl RangeBounds<usize>) -> Result<VectorExpr<T>> {
                self.flatten().try_select(range)
            }

            /// The row-major elements as a matrix.
            ///
            /// # Panics
            /// If there are not `rows * cols` of them.
            #[track_caller]
            pub fn reshape(&self, rows: usize, cols: usize) -> MatrixExpr<T> {
                or_panic(self.try_reshape(rows, cols))
            }

            /// The row-major elements as a matrix.
            ///
            /// # Errors
            /// If there are not `rows * cols` of them.
            pub fn try_reshape(&self, rows: usize, cols: usize) -> Result<MatrixExpr<T>> {
                self.expr().reshaped("reshape", &[rows, cols])
            }
        }
    )*};
}
lazily!(View<'_, T, D>, ViewMut<'_, T, D>, Expr<T, D>);
