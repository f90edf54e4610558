//! Reductions, scans and products.

use super::element::{IsBool, MixedTotal};
use super::{
    Axes, Axis, Element, Expr, Float, IntoExpr, Joins, Mix, Mixed, Multiplies, Number, Ordered,
    ScalarExpr, VectorExpr,
};
use crate::ir::{DType, NodeRef, Reducer, build, collective, slicing};
use crate::shape::{AxisSet, PerAxis};

/// Applies `fold` to an operand and the set of `axes`, if it has each of them once.
fn along(
    name: &'static str,
    result: DType,
    operand: NodeRef,
    axes: &[Axis],
    fold: impl FnOnce(NodeRef, AxisSet) -> NodeRef,
) -> NodeRef {
    build::deferred(result, || {
        let axes: PerAxis<_> = axes.iter().map(|axis| axis.0).collect();
        let axes = slicing::axis_set(name, operand.valid()?.shape, &axes)?;
        Ok(fold(operand, axes))
    })
}

/// Defines a reduction over all elements, and its twin over some axes.
macro_rules! reductions {
    ($(
        $(#[$doc:meta])*
        $name:ident($x:ident, $folded:ident $(, $parameter:ident: $type:ty)*): $bound:ident -> $result:ty = $body:expr;
    )*) => {$(paste::paste! {
        function! {
            $(#[$doc])*
            fn $name[]($x $(, $parameter: $type)*) -> ScalarExpr<$result> where [T: $bound] {
                let $folded = $x.shape.all_axes();
                $body
            }
        }

        function! {
            #[doc = concat!("[`", stringify!($name), "`](crate::", stringify!($name), "()) over one axis or an array of them, which are dropped.")]
            ///
            /// An axis that is missing or repeated is an error at evaluation.
            fn [<$name _axis>][A: Axes<D>]($x, axes: A $(, $parameter: $type)*) -> Expr<$result, A::Rest> where [T: $bound] {
                along(stringify!([<$name _axis>]), <$result>::DTYPE, $x, axes.as_slice(), |$x, $folded| $body)
            }
        }
    })*};
}

reductions! {
    /// The sum, which is 0 for no elements. Integers give `i64`, or `u64` if unsigned.
    sum(x, folded): Number -> T::Total = collective::total(Reducer::Sum, folded, x);
    /// The product, which is 1 for no elements. Integers give `i64`, or `u64` if unsigned.
    product(x, folded): Number -> T::Total = collective::total(Reducer::Product, folded, x);
    /// The mean, which is NaN for no elements.
    mean(x, folded): Float -> T = by_pointer!(collective::mean, folded, x);
    /// The least element, or NaN if there is one. No elements is an error at evaluation.
    min(x, folded): Ordered -> T = collective::extreme(Reducer::Min, folded, x);
    /// The greatest element, or NaN if there is one. No elements is an error at evaluation.
    max(x, folded): Ordered -> T = collective::extreme(Reducer::Max, folded, x);
    /// The row-major position of the first least element, or of the first NaN. No elements is an
    /// error at evaluation.
    argmin(x, folded): Ordered -> u64 = collective::extreme(Reducer::ArgMin, folded, x);
    /// The row-major position of the first greatest element, or of the first NaN. No elements is an
    /// error at evaluation.
    argmax(x, folded): Ordered -> u64 = collective::extreme(Reducer::ArgMax, folded, x);
    /// Whether any element is true.
    any(mask, folded): IsBool -> bool = collective::any(folded, mask);
    /// Whether no element is false.
    all(mask, folded): IsBool -> bool = collective::all(folded, mask);
    /// The number of true elements.
    count(mask, folded): IsBool -> u64 = collective::count(folded, mask);
    /// The sum of the magnitudes. Integers give `u64`.
    norm_l1(x, folded): Number -> T::Norm = collective::total(Reducer::Sum, folded, collective::magnitudes(x));
    /// The Euclidean norm, without overflow or underflow inside.
    norm_l2(x, folded): Float -> T::Real = by_pointer!(collective::norm, folded, x, false);
    /// The greatest magnitude, which is 0 for no elements. Integers give `u64`.
    norm_max(x, folded): Number -> T::Norm = collective::largest_magnitude(folded, x);
    /// The root of the mean of the squared magnitudes.
    rms(x, folded): Float -> T::Real = by_pointer!(collective::norm, folded, x, true);
    /// The variance: the squared distances from the mean, summed and divided by `n - ddof`.
    var(x, folded, ddof: usize): Float -> T::Real = by_pointer!(collective::spread, Reducer::Var, folded, x, ddof);
    /// The standard deviation: the root of [`var`](crate::var()).
    std(x, folded, ddof: usize): Float -> T::Real = by_pointer!(collective::spread, Reducer::Std, folded, x, ddof);
}

function! {
    /// The sum of the elementwise products. Neither side is conjugated, and neither is broadcast: the
    /// shapes are equal, or a vector meets a matrix of as many elements.
    fn dot[Y: IntoExpr](x, y: Y) -> ScalarExpr<MixedTotal<T, Y::Elem>> where [T: Mix<Y::Elem>, Mixed<T, Y::Elem>: Number] {
        ranks_meet!(D, Y::Rank);
        collective::dot(None, Mixed::<T, Y::Elem>::DTYPE, [x, y.into_expr().node])
    }
}

function! {
    /// [`dot`](crate::dot()) over one axis or an array of them, which are dropped. The other axes are
    /// broadcast, but those that are summed never are.
    fn dot_axis[Y: IntoExpr, A: Axes<D>](x, y: Y, axes: A) -> Expr<MixedTotal<T, Y::Elem>, A::Rest>
    where [T: Mix<Y::Elem>, Mixed<T, Y::Elem>: Number] {
        const { assert!(D::AXES >= Y::Rank::AXES, "`dot_axis` takes the operand with more axes first") };
        ranks_meet!(D, Y::Rank);
        let dot = |x, folded| collective::dot(Some(folded), Mixed::<T, Y::Elem>::DTYPE, [x, y.into_expr().node]);
        along("dot_axis", MixedTotal::<T, Y::Elem>::DTYPE, x, axes.as_slice(), dot)
    }
}

macro_rules! scans {
    ($($name:ident: $bound:ident -> $result:ty = $scan:ident($reducer:ident), $what:literal, $note:literal;)*) => {$(paste::paste! {
        function! {
            #[doc = concat!("The running ", $what, " of the elements, in row-major order. ", $note)]
            fn $name[](x) -> VectorExpr<$result> where [T: $bound] {
                collective::$scan(Reducer::$reducer, 0, build::flatten(x))
            }
        }

        function! {
            #[doc = concat!("The running ", $what, " along one axis. A missing axis is an error at evaluation.")]
            fn [<$name _axis>][](x, axis: Axis) -> Expr<$result, D> where [T: $bound] {
                along(stringify!([<$name _axis>]), <$result>::DTYPE, x, &[axis], |x, _| collective::$scan(Reducer::$reducer, axis.0, x))
            }
        }
    })*};
}

scans! {
    cumsum: Number -> T::Total = running_total(Sum), "sums", "Integers give `i64`, or `u64` if unsigned.";
    cumprod: Number -> T::Total = running_total(Product), "products", "Integers give `i64`, or `u64` if unsigned.";
    cummin: Ordered -> T = running_extreme(Min), "minima", "All from the first NaN on are NaN.";
    cummax: Ordered -> T = running_extreme(Max), "maxima", "All from the first NaN on are NaN.";
}

function! {
    /// The matrix product: matrix by matrix, matrix by vector, or vector by matrix.
    ///
    /// Any axes before the last two are a batch of matrices. Two batches have equal ranks, and their
    /// axes of length 1 are broadcast. A single matrix or vector meets every matrix of a batch.
    ///
    /// Views and elementwise operations on either side, and whatever is done to the result, join the
    /// product's kernel. Inner dimensions that differ are an error at evaluation. Integers give `i64`,
    /// or `u64` if unsigned.
    #[allow(clippy::multiple_bound_locations, reason = "the macro declares `D`")]
    fn matmul[Y: IntoExpr](x, y: Y) -> Expr<MixedTotal<T, Y::Elem>, <D as Multiplies<Y::Rank>>::Output>
    where [T: Mix<Y::Elem>, Mixed<T, Y::Elem>: Number, D: Multiplies<Y::Rank>] {
        crate::ir::matmul::matmul(Mixed::<T, Y::Elem>::DTYPE, [x, y.into_expr().node])
    }
}
