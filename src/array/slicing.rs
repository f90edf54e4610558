//! Views: the same calls on arrays, on views and, lazily, on expressions.
//!
//! Each is a function of a layout from `ir::slicing`, which checks the bounds.

use super::{Array, View, ViewMut};
use crate::error::{Error, Result, or_panic};
use crate::exec::Target;
use crate::expr::{
    AtLeastMatrix, Axis, Dims, Element, Expr, Rank, Rank0, Rank1, Rank2, Rank3, Rank4, Rank5,
    Rank6, ScalarExpr,
};
use crate::ir::{Layout, build};
use crate::shape::Shape;
use std::ops::RangeBounds;

impl<'a, T: Element, D: Rank> View<'a, T, D> {
    pub(super) fn through<E: Rank>(
        &self,
        slice: impl Fn(Layout) -> Result<Layout>,
    ) -> Result<View<'a, T, E>> {
        Ok(View::new(self.array, slice(self.layout)?))
    }
}

impl<'a, T: Element, D: Rank> ViewMut<'a, T, D> {
    pub(super) fn through<E: Rank>(
        self,
        slice: impl Fn(Layout) -> Result<Layout>,
    ) -> Result<ViewMut<'a, T, E>> {
        let Target { array, layout } = self.target;
        Ok(ViewMut::new(Target { array, layout: slice(layout)? }))
    }
}

impl<T: Element, D: Rank> Expr<T, D> {
    /// An expression that already holds an error passes it on, to be reported at evaluation.
    pub(super) fn through<E: Rank>(
        &self,
        slice: impl Fn(Layout) -> Result<Layout>,
    ) -> Result<Expr<T, E>> {
        build::view(self.node.clone(), &slice).map(Expr::new)
    }
}

/// Defines one method on the listed kinds of receiver. With `panics` it unwraps the outcome, and with
/// `returns` it hands it on.
macro_rules! method {
    ([$($receiver:ident)*] $how:ident $rest:tt) => { $(method!(@$receiver $how $rest);)* };
    (@array $how:ident $rest:tt) => { method!(@define $how $rest [] Array<T,; this: &Self => this.view(); View<'_, T,); };
    (@view $how:ident $rest:tt) => { method!(@define $how $rest ['a,] View<'a, T,; this: &Self => this; View<'a, T,); };
    (@expr $how:ident $rest:tt) => { method!(@define $how $rest [] Expr<T,; this: &Self => this; Expr<T,); };
    (@array_mut $how:ident $rest:tt) => { method!(@define $how $rest [] Array<T,; this: &mut Self => this.view_mut(); ViewMut<'_, T,); };
    (@view_mut $how:ident $rest:tt) => { method!(@define $how $rest ['a,] ViewMut<'a, T,; this: Self => this; ViewMut<'a, T,); };
    (
        @define $how:ident
        { $(#[$doc:meta])* [$($ranks:tt)*] $name:ident[$($generics:tt)*]($($parameter:ident: $type:ty),*): $from:ty => $to:ty = $slice:expr }
        [$($lifetime:tt)*] $on:ident<$($on_lifetime:lifetime,)? T,; $this:ident: $receiver:ty => $source:expr; $result:ident<$($result_lifetime:lifetime,)? T,
    ) => {
        impl<$($lifetime)* T: Element, $($ranks)*> $on<$($on_lifetime,)? T, $from> {
            $(#[$doc])*
            #[track_caller]
            #[allow(clippy::needless_arbitrary_self_type, reason = "the macro has three receivers")]
            pub fn $name<$($generics)*>(self: $receiver $(, $parameter: $type)*) -> method!(@type $how $result<$($result_lifetime,)? T, $to>) {
                let $this = self;
                method!(@outcome $how $source.through($slice))
            }
        }
    };
    (@type panics $type:ty) => { $type };
    (@type returns $type:ty) => { Result<$type> };
    (@outcome panics $outcome:expr) => { or_panic($outcome) };
    (@outcome returns $outcome:expr) => { $outcome };
}
pub(super) use method;

/// Defines views, each with a `_mut` twin. One that says when it `fails` also gets `try_` twins.
///
/// On a mutable view, each consumes that view and stays mutable, with or without `_mut`.
macro_rules! views {
    ($($(#[$doc:meta])* [$($ranks:tt)*] $name:ident $generics:tt $parameters:tt: $from:ty => $to:ty = $slice:expr $(, fails $when:literal)?;)*) => {$(
        views!(@row $(#[$doc])* $name $($when)? { [$($ranks)*] } { $generics $parameters: $from => $to = $slice });
    )*};
    (@row $(#[$doc:meta])* $name:ident $when:literal $ranks:tt $rest:tt) => {
        views!(@twins panics $(#[$doc])* #[doc = concat!("\n# Panics\n", $when)] $name $ranks $rest);
        paste::paste!(views!(@twins returns $(#[$doc])* #[doc = concat!("\n# Errors\n", $when)] [<try_ $name>] $ranks $rest););
    };
    (@row $(#[$doc:meta])* $name:ident $ranks:tt $rest:tt) => {
        views!(@twins panics $(#[$doc])* $name $ranks $rest);
    };
    (@twins $how:ident $(#[$doc:meta])* $name:ident { $ranks:tt } { $($rest:tt)* }) => {
        method!([array view view_mut expr] $how { $(#[$doc])* $ranks $name $($rest)* });
        paste::paste!(method!([array_mut view_mut] $how { #[doc = "To assign to."] $(#[$doc])* $ranks [<$name _mut>] $($rest)* }););
    };
}
#[cfg(feature = "ndarray")]
pub(super) use views;

views! {
    /// The elements in a range.
    [] select[](range: impl RangeBounds<usize>): Rank1 => Rank1 = |v| v.slice_axis("select", 0, &range),
        fails "If the range is out of bounds.";
    /// Every `step`-th element, from the first on.
    [] step_by[](step: usize): Rank1 => Rank1 = |v| v.step_by_axis("step_by", 0, step),
        fails "If `step` is 0.";
    /// The elements in reverse order.
    [] rev[](): Rank1 => Rank1 = |v| v.rev_axis("rev", 0);
    /// The elements as a row-major matrix.
    [] reshape[](rows: usize, cols: usize): Rank1 => Rank2 = |v| v.reshape("reshape", &[rows, cols]),
        fails "If there are not `rows * cols` of them.";
    /// A matrix of one row, which is broadcast down to meet a taller one.
    [] as_row[](): Rank1 => Rank2 = |v| v.insert_axis("as_row", 0);
    /// A matrix of one column, which is broadcast to meet a wider one.
    [] as_col[](): Rank1 => Rank2 = |v| v.insert_axis("as_col", 1);

    /// One row.
    [] row[](row: usize): Rank2 => Rank1 = |m| m.index_axis("row", 0, row),
        fails "If the row is out of bounds.";
    /// One column.
    [] col[](col: usize): Rank2 => Rank1 = |m| m.index_axis("col", 1, col),
        fails "If the column is out of bounds.";
    /// The main diagonal.
    [] diag[](): Rank2 => Rank1 = Layout::diag;
    /// The elements in a range of rows and a range of columns.
    [] block[](rows: impl RangeBounds<usize>, cols: impl RangeBounds<usize>): Rank2 => Rank2
        = |m| m.block(&rows, &cols),
        fails "If a range is out of bounds.";
    /// The transpose: the axes in reverse order. To transpose each matrix of a batch, use `swap_axes`.
    [D: AtLeastMatrix] t[](): D => D = Layout::reversed_axes;

    /// The axes in another order: axis `n` of the result is axis `order[n]`.
    [D: Rank] permute[](order: D::Dims): D => D = |x| x.permute("permute", order.as_ref()),
        fails "If `order` does not name each axis once.";
    /// The two axes in each other's place.
    [D: Rank] swap_axes[](a: Axis, b: Axis): D => D = |x| x.swap_axes([a.0, b.0]),
        fails "If there is no such axis.";
    /// With one more axis, of length 1, which is then `axis`.
    [D: Rank] insert_axis[](axis: Axis): D => D::Larger = |x| x.insert_axis("insert_axis", axis.0),
        fails "If `axis` is beyond the rank, or there are six axes already.";
    /// The elements at one index of an axis, which is dropped.
    [D: Rank] index_axis[](axis: Axis, index: usize): D => D::Smaller = |x| x.index_axis("index_axis", axis.0, index),
        fails "If there is no such axis, or the index is out of bounds.";
    /// The elements in a range along an axis.
    [D: Rank] slice_axis[](axis: Axis, range: impl RangeBounds<usize>): D => D = |x| x.slice_axis("slice_axis", axis.0, &range),
        fails "If there is no such axis, or the range is out of bounds.";
    /// Every `step`-th index along an axis, from the first on.
    [D: Rank] step_by_axis[](axis: Axis, step: usize): D => D = |x| x.step_by_axis("step_by_axis", axis.0, step),
        fails "If there is no such axis, or `step` is 0.";
    /// One axis in reverse order.
    [D: Rank] rev_axis[](axis: Axis): D => D = |x| x.rev_axis("rev_axis", axis.0),
        fails "If there is no such axis.";
}

fn broadcast(layout: Layout, dims: &[usize]) -> Result<Layout> {
    let shape = Shape::new(dims)?;
    layout.broadcast(shape).ok_or_else(|| Error::shapes("broadcast", layout.shape, shape))
}

/// Defines views whose elements repeat, so that they cannot be assigned to, each with a `try_` twin.
macro_rules! repeating_views {
    ($($(#[$doc:meta])* [$($ranks:tt)*] $name:ident $generics:tt $parameters:tt: $from:ty => $to:ty = $slice:expr, fails $when:literal;)*) => {$(paste::paste! {
        method!([array view expr] panics {
            $(#[$doc])* #[doc = concat!("\n# Panics\n", $when)] [$($ranks)*] $name $generics $parameters: $from => $to = $slice
        });
        method!([array view expr] returns {
            $(#[$doc])* #[doc = concat!("\n# Errors\n", $when)] [$($ranks)*] [<try_ $name>] $generics $parameters: $from => $to = $slice
        });
    })*};
}

repeating_views! {
    /// Repeats each axis of length 1 to have these lengths. Any new axes come first, as in NumPy.
    [D: Rank] broadcast[S: Dims](dims: S): D => S::Rank = |x| broadcast(x, dims.as_ref()),
        fails "If another axis would change its length, or there would be too many elements.";
    /// A row for each window of `len` elements. They start `hop` apart, and only whole ones count.
    ///
    /// So `v.windows(250, 1).mean_axis(Axis(1))` is a rolling mean, whose time does not grow with the window.
    [] windows[](len: usize, hop: usize): Rank1 => Rank2 = |v| v.windows("windows", 0, len, hop),
        fails "If `len` or `hop` is 0, or there would be too many elements.";
    /// Windows along an axis, which then counts them. A new last axis runs within each.
    [D: Rank] windows_axis[](axis: Axis, len: usize, hop: usize): D => D::Larger
        = |x| x.windows("windows_axis", axis.0, len, hop),
        fails "If there is no such axis, `len` or `hop` is 0, or there would be too many axes or elements.";
}

macro_rules! at {
    ($($rank:ident($($index:ident),*);)*) => {$(
        method!([array_mut view_mut] panics {
            /// One element, to assign to.
            ///
            /// # Panics
            /// If an index is out of bounds.
            [] at_mut[]($($index: usize),*): $rank => Rank0 = |x| x.at(&[$($index),*])
        });

        method!([array_mut view_mut] returns {
            /// One element, to assign to.
            ///
            /// # Errors
            /// If an index is out of bounds.
            [] try_at_mut[]($($index: usize),*): $rank => Rank0 = |x| x.at(&[$($index),*])
        });

        methods! {
            [] $rank;
            /// One element, which stays on the device.
            ///
            /// # Errors
            /// If an index is out of bounds.
            pub fn try_at(&self $(, $index: usize)*) -> Result<ScalarExpr<T>> {
                Ok(self.view().through(|x| x.at(&[$($index),*]))?.expr())
            }

            /// One element, which stays on the device.
            ///
            /// # Panics
            /// If an index is out of bounds.
            #[track_caller]
            pub fn at(&self $(, $index: usize)*) -> ScalarExpr<T> {
                or_panic(self.try_at($($index),*))
            }
        }
    )*};
}
at! {
    Rank1(index);
    Rank2(row, col);
    Rank3(i, j, k);
    Rank4(i, j, k, l);
    Rank5(i, j, k, l, m);
    Rank6(i, j, k, l, m, n);
}
