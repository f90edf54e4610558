//! Reductions, scans and products.

use super::element::{IsBool, MixedTotal};
use super::{
    Element, Expr, Float, IntoExpr, MatrixExpr, Mix, Mixed, Multiplies, Number, Ordered, Rank2,
    ScalarExpr, VectorExpr,
};
use crate::error::Error;
use crate::ir::{Along, Node, NodeRef, Reducer, build, collective};

/// An axis of a matrix. Reducing along `Axis(0)` gives one value per column, and along `Axis(1)` one
/// per row. Any other is an error at evaluation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis(pub usize);

impl Axis {
    pub(super) fn fold<U: Element>(
        self,
        name: &'static str,
        fold: impl FnOnce(Along) -> NodeRef,
    ) -> NodeRef {
        match self.0 {
            0 => fold(Along::Columns),
            1 => fold(Along::Rows),
            axis => Node::invalid(
                U::DTYPE,
                Error::OutOfBounds { operation: name, what: format!("axis {axis}"), len: 2 },
            ),
        }
    }
}

/// Defines a reduction over all elements, and its twin along an axis.
macro_rules! reductions {
    ($(
        $(#[$doc:meta])*
        $name:ident($x:ident, $along:ident $(, $parameter:ident: $type:ty)*): $bound:ident -> $result:ty = $body:expr;
    )*) => {$(paste::paste! {
        function! {
            $(#[$doc])*
            fn $name[]($x $(, $parameter: $type)*) -> ScalarExpr<$result> where [T: $bound] {
                let $along = Along::All;
                $body
            }
        }

        function! {
            #[doc = concat!("[`", stringify!($name), "`](crate::", stringify!($name), "()) of each column or row.")]
            fn [<$name _axis>][]($x of Rank2, axis: Axis $(, $parameter: $type)*) -> VectorExpr<$result> where [T: $bound] {
                axis.fold::<$result>(stringify!([<$name _axis>]), |$along| $body)
            }
        }
    })*};
}

reductions! {
    /// The sum, which is 0 for no elements. Integers give `i64`, or `u64` if unsigned.
    sum(x, along): Number -> T::Total = collective::total(Reducer::Sum, along, x);
    /// The product, which is 1 for no elements. Integers give `i64`, or `u64` if unsigned.
    product(x, along): Number -> T::Total = collective::total(Reducer::Product, along, x);
    /// The mean, which is NaN for no elements.
    mean(x, along): Float -> T = collective::mean(along, x);
    /// The least element, or NaN if there is one. No elements is an error at evaluation.
    min(x, along): Ordered -> T = collective::extreme(Reducer::Min, along, x);
    /// The greatest element, or NaN if there is one. No elements is an error at evaluation.
    max(x, along): Ordered -> T = collective::extreme(Reducer::Max, along, x);
    /// The row-major position of the first least element, or of the first NaN. No elements is an
    /// error at evaluation.
    argmin(x, along): Ordered -> u64 = collective::extreme(Reducer::ArgMin, along, x);
    /// The row-major position of the first greatest element, or of the first NaN. No elements is an
    /// error at evaluation.
    argmax(x, along): Ordered -> u64 = collective::extreme(Reducer::ArgMax, along, x);
    /// Whether any element is true.
    any(mask, along): IsBool -> bool = collective::any(along, mask);
    /// Whether no element is false.
    all(mask, along): IsBool -> bool = collective::all(along, mask);
    /// The number of true elements.
    count(mask, along): IsBool -> u64 = collective::count(along, mask);
    /// The sum of the magnitudes. Integers give `u64`.
    norm_l1(x, along): Number -> T::Norm = collective::total(Reducer::Sum, along, collective::magnitudes(x));
    /// The Euclidean norm, without overflow or underflow inside.
    norm_l2(x, along): Float -> T::Real = collective::norm(along, x, false);
    /// The greatest magnitude, which is 0 for no elements. Integers give `u64`.
    norm_max(x, along): Number -> T::Norm = collective::largest_magnitude(along, x);
    /// The root of the mean of the squared magnitudes.
    rms(x, along): Float -> T::Real = collective::norm(along, x, true);
    /// The variance: the squared distances from the mean, summed and divided by `n - ddof`.
    var(x, along, ddof: usize): Float -> T::Real = collective::spread(Reducer::Var, along, x, ddof);
    /// The standard deviation: the root of [`var`](crate::var()).
    std(x, along, ddof: usize): Float -> T::Real = collective::spread(Reducer::Std, along, x, ddof);
}

function! {
    /// The sum of the elementwise products. Neither side is conjugated, and neither stretches: the
    /// shapes are equal, or a vector meets a matrix of as many elements.
    fn dot[Y: IntoExpr](x, y: Y) -> ScalarExpr<MixedTotal<T, Y::Elem>> where [T: Mix<Y::Elem>, Mixed<T, Y::Elem>: Number] {
        collective::dot(Along::All, Mixed::<T, Y::Elem>::DTYPE, [x, y.into_expr().node])
    }
}

function! {
    /// [`dot`](crate::dot()) of each column or row. A single column or row meets each of the other
    /// side's, but the axis that is summed never stretches.
    fn dot_axis[Y: IntoExpr](x of Rank2, y: Y, axis: Axis) -> VectorExpr<MixedTotal<T, Y::Elem>>
    where [T: Mix<Y::Elem>, Mixed<T, Y::Elem>: Number] {
        let dot = |along| collective::dot(along, Mixed::<T, Y::Elem>::DTYPE, [x, y.into_expr().node]);
        axis.fold::<MixedTotal<T, Y::Elem>>("dot_axis", dot)
    }
}

macro_rules! scans {
    ($($name:ident $reducer:ident $what:literal)*) => {$(paste::paste! {
        function! {
            #[doc = concat!("The running ", $what, " of the elements, in row-major order. Integers give `i64`, or `u64` if unsigned.")]
            fn $name[](x) -> VectorExpr<T::Total> where [T: Number] {
                collective::scan(Reducer::$reducer, Along::Rows, build::flatten(x))
            }
        }

        function! {
            #[doc = concat!("The running ", $what, " down each column, or along each row.")]
            fn [<$name _axis>][](x of Rank2, axis: Axis) -> MatrixExpr<T::Total> where [T: Number] {
                axis.fold::<T::Total>(stringify!([<$name _axis>]), |along| collective::scan(Reducer::$reducer, along, x))
            }
        }
    })*};
}
scans!(cumsum Sum "sums" cumprod Product "products");

function! {
    /// The matrix product: matrix by matrix, matrix by vector, or vector by matrix.
    ///
    /// Views and elementwise operations on either side, and whatever is done to the result, join the
    /// product's kernel. Inner dimensions that differ are an error at evaluation. Integers give `i64`,
    /// or `u64` if unsigned.
    #[allow(clippy::multiple_bound_locations, reason = "the macro declares `D`")]
    fn matmul[Y: IntoExpr](x, y: Y) -> Expr<MixedTotal<T, Y::Elem>, <D as Multiplies<Y::Rank>>::Output>
    where [T: Mix<Y::Elem>, Mixed<T, Y::Elem>: Number, D: Multiplies<Y::Rank>] {
        collective::matmul(Mixed::<T, Y::Elem>::DTYPE, [x, y.into_expr().node])
    }
}
