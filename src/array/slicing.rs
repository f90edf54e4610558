//! Views: the same calls on arrays, on views and, lazily, on expressions.
//!
//! Each takes a window from `ir::window`, which checks the bounds.

use super::{Array, ClMatrix, MatrixView, MatrixViewMut, VectorView, VectorViewMut, View, ViewMut};
use crate::error::{Result, or_panic};
use crate::exec::Target;
use crate::expr::{Element, Expr, MatrixExpr, Rank, Rank0, Rank1, Rank2, ScalarExpr, VectorExpr};
use crate::ir::window::{self, Window};
use crate::ir::{Layout, build};
use crate::shape::Shape;
use std::ops::RangeBounds;

impl<'a, T: Element, D: Rank> View<'a, T, D> {
    fn through<E: Rank>(
        self,
        window: impl FnOnce(Shape) -> Result<Window>,
    ) -> Result<View<'a, T, E>> {
        Ok(View::new(self.array, window(self.layout.shape)?.apply(&self.layout)))
    }
}

impl<'a, T: Element, D: Rank> ViewMut<'a, T, D> {
    fn through<E: Rank>(
        self,
        window: impl FnOnce(Shape) -> Result<Window>,
    ) -> Result<ViewMut<'a, T, E>> {
        let Target { array, layout } = self.target;
        Ok(ViewMut::new(Target { array, layout: window(layout.shape)?.apply(&layout) }))
    }
}

impl<T: Element, D: Rank> Expr<T, D> {
    /// An expression that already holds an error passes it on, to be reported at evaluation.
    fn through<E: Rank>(&self, window: impl FnOnce(Shape) -> Result<Window>) -> Result<Expr<T, E>> {
        if self.node.valid().is_err() {
            return Ok(Expr::new(self.node.clone()));
        }
        Ok(Expr::new(build::view(self.node.clone(), window(self.node.shape)?)))
    }
}

/// Defines one call on arrays, views, mutable views and expressions. `wrap` is `or_panic` or
/// `identity`, and `outcome` the matching return type.
macro_rules! view {
    ($(#[$doc:meta])* $name:ident($($parameter:ident: $type:ty),*): $from:ident -> $to:ident, $wrap:path, $outcome:ident, $window:expr) => {
        impl<T: Element> Array<T, $from> {
            $(#[$doc])*
            #[track_caller]
            pub fn $name(&self $(, $parameter: $type)*) -> $outcome<View<'_, T, $to>> {
                self.view().$name($($parameter),*)
            }
        }

        impl<'a, T: Element> View<'a, T, $from> {
            $(#[$doc])*
            #[track_caller]
            pub fn $name(&self $(, $parameter: $type)*) -> $outcome<View<'a, T, $to>> {
                $wrap(self.through($window))
            }
        }

        impl<T: Element> Expr<T, $from> {
            $(#[$doc])*
            #[track_caller]
            pub fn $name(&self $(, $parameter: $type)*) -> $outcome<Expr<T, $to>> {
                $wrap(self.through($window))
            }
        }
    };
}

/// The `_mut` twin of a call that picks a part.
macro_rules! mutable {
    ($name:ident($($parameter:ident: $type:ty),*): $from:ident -> $to:ident, $wrap:path, $outcome:ident, $window:expr) => {
        paste::paste! {
            impl<T: Element> Array<T, $from> {
                #[doc = concat!("As [`", stringify!($name), "`](Self::", stringify!($name), "), which says when it fails, but to assign to.")]
                #[track_caller]
                pub fn [<$name _mut>](&mut self $(, $parameter: $type)*) -> $outcome<ViewMut<'_, T, $to>> {
                    self.view_mut().[<$name _mut>]($($parameter),*)
                }
            }

            impl<'a, T: Element> ViewMut<'a, T, $from> {
                #[doc = concat!("As [`View::", stringify!($name), "`], which says when it fails, but to assign to.")]
                #[track_caller]
                pub fn [<$name _mut>](self $(, $parameter: $type)*) -> $outcome<ViewMut<'a, T, $to>> {
                    $wrap(self.through($window))
                }
            }
        }
    };
}

type Plain<V> = V;

/// Every view. On a mutable view it consumes that view and stays mutable, with or without `_mut`.
macro_rules! views {
    ($($(#[$doc:meta])* $name:ident($($parameter:ident: $type:ty),*): $from:ident -> $to:ident, $wrap:path, $outcome:ident, $window:expr;)*) => {$(
        view!($(#[$doc])* $name($($parameter: $type),*): $from -> $to, $wrap, $outcome, $window);
        mutable!($name($($parameter: $type),*): $from -> $to, $wrap, $outcome, $window);

        impl<'a, T: Element> ViewMut<'a, T, $from> {
            $(#[$doc])*
            #[track_caller]
            pub fn $name(self $(, $parameter: $type)*) -> $outcome<ViewMut<'a, T, $to>> {
                $wrap(self.through($window))
            }
        }
    )*};
}

views! {
    /// The elements in a range.
    ///
    /// # Panics
    /// If the range is out of bounds.
    select(range: impl RangeBounds<usize>): Rank1 -> Rank1, or_panic, Plain, |v| window::select(v, range);
    /// The elements in a range.
    ///
    /// # Errors
    /// If the range is out of bounds.
    try_select(range: impl RangeBounds<usize>): Rank1 -> Rank1, std::convert::identity, Result, |v| window::select(v, range);
    /// Every `step`-th element, from the first on.
    ///
    /// # Panics
    /// If `step` is 0.
    step_by(step: usize): Rank1 -> Rank1, or_panic, Plain, |v| window::step_by(v, step);
    /// The elements in reverse order.
    rev(): Rank1 -> Rank1, or_panic, Plain, window::rev;
    /// The elements as a row-major matrix.
    ///
    /// # Panics
    /// If there are not `rows * cols` of them.
    reshape(rows: usize, cols: usize): Rank1 -> Rank2, or_panic, Plain, |v| window::reshape(v, Shape::matrix(rows, cols));
    /// The elements as a row-major matrix.
    ///
    /// # Errors
    /// If there are not `rows * cols` of them.
    try_reshape(rows: usize, cols: usize): Rank1 -> Rank2, std::convert::identity, Result, |v| window::reshape(v, Shape::matrix(rows, cols));
    /// A matrix of one row, which stretches down to meet a taller one.
    as_row(): Rank1 -> Rank2, or_panic, Plain, window::as_row;
    /// A matrix of one column, which stretches across to meet a wider one.
    as_col(): Rank1 -> Rank2, or_panic, Plain, window::as_col;
    /// One row.
    ///
    /// # Panics
    /// If the row is out of bounds.
    row(row: usize): Rank2 -> Rank1, or_panic, Plain, |m| window::row(m, row);
    /// One column.
    ///
    /// # Panics
    /// If the column is out of bounds.
    col(col: usize): Rank2 -> Rank1, or_panic, Plain, |m| window::col(m, col);
    /// The main diagonal.
    diag(): Rank2 -> Rank1, or_panic, Plain, window::diag;
    /// The elements in a range of rows and a range of columns.
    ///
    /// # Panics
    /// If a range is out of bounds.
    block(rows: impl RangeBounds<usize>, cols: impl RangeBounds<usize>): Rank2 -> Rank2, or_panic, Plain, |m| window::block(m, rows, cols);
    /// The elements in a range of rows and a range of columns.
    ///
    /// # Errors
    /// If a range is out of bounds.
    try_block(rows: impl RangeBounds<usize>, cols: impl RangeBounds<usize>): Rank2 -> Rank2, std::convert::identity, Result, |m| window::block(m, rows, cols);
    /// The transpose.
    t(): Rank2 -> Rank2, or_panic, Plain, window::transpose;
}

mutable!(at(index: usize): Rank1 -> Rank0, or_panic, Plain, |v| window::element(v, index));
mutable!(at(row: usize, col: usize): Rank2 -> Rank0, or_panic, Plain, |m| window::entry(m, row, col));

macro_rules! at {
    ($rank:ident($($index:ident),*) $window:path) => {
        stored_methods! {
            [] $rank;
            /// One element, which stays on the device.
            ///
            /// # Panics
            /// If an index is out of bounds.
            #[track_caller]
            pub fn at(&self $(, $index: usize)*) -> ScalarExpr<T> {
                or_panic(self.view().through(|shape| $window(shape $(, $index)*))).expr()
            }
        }

        impl<T: Element> Expr<T, $rank> {
            /// One element, which stays on the device.
            ///
            /// # Panics
            /// If an index is out of bounds.
            #[track_caller]
            pub fn at(&self $(, $index: usize)*) -> ScalarExpr<T> {
                or_panic(self.through(|shape| $window(shape $(, $index)*)))
            }
        }
    };
}
at!(Rank1(index) window::element);
at!(Rank2(row, col) window::entry);

/// A whole matrix is dense, so its elements are a vector too.
impl<T: Element> ClMatrix<T> {
    /// The elements in row-major order.
    pub fn flatten(&self) -> VectorView<'_, T> {
        View::new(&self.node, Layout::dense(Shape::vector(self.len())))
    }

    /// The elements in row-major order, to assign to.
    pub fn flatten_mut(&mut self) -> VectorViewMut<'_, T> {
        let layout = self.flatten().layout;
        ViewMut::new(Target { array: &mut self.node, layout })
    }

    /// A range of the row-major elements.
    ///
    /// # Panics
    /// If the range is out of bounds.
    #[track_caller]
    pub fn select(&self, range: impl RangeBounds<usize>) -> VectorView<'_, T> {
        self.flatten().select(range)
    }

    /// A range of the row-major elements.
    ///
    /// # Errors
    /// If the range is out of bounds.
    pub fn try_select(&self, range: impl RangeBounds<usize>) -> Result<VectorView<'_, T>> {
        self.flatten().try_select(range)
    }

    /// A range of the row-major elements, to assign to.
    ///
    /// # Panics
    /// If the range is out of bounds.
    #[track_caller]
    pub fn select_mut(&mut self, range: impl RangeBounds<usize>) -> VectorViewMut<'_, T> {
        self.flatten_mut().select(range)
    }

    /// A range of the row-major elements, to assign to.
    ///
    /// # Errors
    /// If the range is out of bounds.
    pub fn try_select_mut(
        &mut self,
        range: impl RangeBounds<usize>,
    ) -> Result<VectorViewMut<'_, T>> {
        self.flatten_mut().try_select(range)
    }

    /// The row-major elements in another shape.
    ///
    /// # Panics
    /// If there are not `rows * cols` of them.
    #[track_caller]
    pub fn reshape(&self, rows: usize, cols: usize) -> MatrixView<'_, T> {
        self.flatten().reshape(rows, cols)
    }

    /// The row-major elements in another shape.
    ///
    /// # Errors
    /// If there are not `rows * cols` of them.
    pub fn try_reshape(&self, rows: usize, cols: usize) -> Result<MatrixView<'_, T>> {
        self.flatten().try_reshape(rows, cols)
    }
}

/// The elements of other matrices may have no single stride, so flattening them is lazy.
macro_rules! lazily_flat {
    ($($matrix:ty),*) => {$(
        impl<T: Element> $matrix {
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

            /// The row-major elements in another shape.
            ///
            /// # Panics
            /// If there are not `rows * cols` of them.
            #[track_caller]
            pub fn reshape(&self, rows: usize, cols: usize) -> MatrixExpr<T> {
                self.flatten().reshape(rows, cols)
            }

            /// The row-major elements in another shape.
            ///
            /// # Errors
            /// If there are not `rows * cols` of them.
            pub fn try_reshape(&self, rows: usize, cols: usize) -> Result<MatrixExpr<T>> {
                self.flatten().try_reshape(rows, cols)
            }
        }
    )*};
}
lazily_flat!(MatrixView<'_, T>, MatrixViewMut<'_, T>, MatrixExpr<T>);
