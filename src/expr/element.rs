//! Element types, and how they mix.

use super::operators::OnTheLeft;
use crate::device::Plain;
use crate::ir::{DType, element_table};
use num_complex::Complex;
use std::fmt::{Debug, Display};
use std::ops::Neg;

/// A type that arrays hold: `f32`, `f64`, `Complex32`, `Complex64`, a signed or unsigned integer of 8
/// to 64 bits, `bool`, or [`f16`](half::f16), which is only stored and cast.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an element type or operand",
    note = "the element types are f32, f64, Complex32, Complex64, integers of 8 to 64 bits, bool and f16",
    note = "an operand is one of those, an array, a view or an expression; a `Result` needs a `?` first"
)]
pub trait Element:
    Plain
    + Mix<Self, Output = Self>
    + Accepts<Self>
    + Debug
    + Display
    + Default
    + PartialEq
    + Send
    + Sync
    + 'static
{
    #[doc(hidden)]
    const DTYPE: DType;

    #[doc(hidden)]
    type Kind: kind::Becomes<Self::Kind> + kind::Becomes<kind::Complex>;

    /// The value as a kernel argument.
    #[doc(hidden)]
    fn to_argument(self) -> u128;
}

/// Every element type but `bool` and `f16`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number",
    label = "this needs numbers; convert a mask or `f16` values with `.cast::<f32>()`"
)]
pub trait Number: Element {
    /// The type of a magnitude: `f32` for `Complex32`, `f64` for `Complex64`, otherwise the same.
    type Magnitude: Number<Magnitude = Self::Magnitude> + Ordered;

    /// The type of a sum or product of many: `i64` for signed integers, `u64` for unsigned ones,
    /// otherwise the same.
    type Total: Number<Total = Self::Total>;

    /// The type of a norm: `u64` for integers, otherwise that of a magnitude.
    type Norm: Number + Ordered;
}

/// Every element type but the complex ones and `f16`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` values have no order",
    label = "compare `abs()`, `re()` or `im()` of complex values, and `.cast::<f32>()` of `f16`"
)]
pub trait Ordered: Element + PartialOrd {}

/// The integer and real floating types. Generic code may name it as `Number + Ordered`.
pub trait OrderedNumber: Number + Ordered {}
impl<T: Number + Ordered> OrderedNumber for T {}

/// The integer types and `bool`.
#[diagnostic::on_unimplemented(
    message = "bit operators need `bool` or integer elements, not `{Self}`"
)]
pub trait Bits: Ordered {}

/// The integer types.
#[diagnostic::on_unimplemented(message = "shifts need integer elements, not `{Self}`")]
pub trait Integer: Number + Bits {}

/// The types of indices: `u32` and `u64`.
#[diagnostic::on_unimplemented(
    message = "indices are `u32` or `u64`, not `{Self}`",
    label = "a mask is no list of indices: to keep the elements where it is true, write `if_else(mask, &a, 0.0)`",
    note = "positions held in another number type convert with `.cast::<u64>()`"
)]
pub trait IndexElement: Number + Bits {}

/// `f32`, `f64`, `Complex32` and `Complex64`.
///
/// This one bound gives a generic function host arithmetic, every function of floating arrays, and
/// a `T` on either side of an operator.
///
/// ```
/// use clfuse::prelude::*;
///
/// fn damped<T: Float>(x: &ClVector<T>, rate: T) -> VectorExpr<T> {
///     T::from_f64(2.0) * exp(-rate * x) * x.abs()
/// }
/// let x = ClVector::from_slice(&[Complex32::new(0.0, 3.0)])?;
/// assert_eq!(damped(&x, Complex32::new(0.0, 0.0)).to_vec()?, [Complex32::new(6.0, 0.0)]);
/// # Ok::<(), clfuse::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a floating type",
    label = "this needs f32, f64, Complex32 or Complex64; try `.cast::<f32>()`"
)]
pub trait Float:
    Number<Magnitude = <Self as Float>::Real, Total = Self, Norm = <Self as Float>::Real>
    + Mix<<Self as Float>::Real, Output = Self>
    + Mix<<Self as Float>::Complex, Output = <Self as Float>::Complex>
    + Accepts<<Self as Float>::Real>
    + num_traits::NumAssign
    + Neg<Output = Self>
    + std::iter::Sum
    + OnTheLeft
{
    /// The real type of the same precision.
    type Real: Real<Complex = Self::Complex> + Mix<Self, Output = Self>;

    /// The complex type of the same precision.
    type Complex: Float<Real = Self::Real, Complex = Self::Complex>
        + Element<Kind = kind::Complex>
        + Mix<Self, Output = Self::Complex>
        + Accepts<Self>;

    /// The nearest value of this type.
    fn from_f64(value: f64) -> Self;
}

/// `f32` and `f64`. As [`Float`], with order and the host's own functions.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a real floating type",
    label = "this needs f32 or f64; try `.cast::<f32>()`, or `re()` or `abs()` of complex values"
)]
pub trait Real:
    Float<Real = Self> + Ordered + Element<Kind = kind::Ordered> + num_traits::Float + Into<f64>
{
}

/// Element types that may meet in one operation: equal ones, or real and complex of one precision.
#[diagnostic::on_unimplemented(
    message = "cannot mix `{Self}` and `{Other}` elements",
    label = "convert an array with `.cast::<T>()` and a host number with `as`; a `Result` needs a `?`"
)]
pub trait Mix<Other> {
    /// The type of the result.
    type Output: Element;
}

/// The element type of an operation on `A` and `B`.
pub type Mixed<A, B> = <A as Mix<B>>::Output;

/// The element type of a sum of products of `A` and `B`.
pub(super) type MixedTotal<A, B> = <Mixed<A, B> as Number>::Total;

/// Element types that may be assigned values of another: equal ones, or complex from real.
#[diagnostic::on_unimplemented(
    message = "cannot store `{Value}` values in an array of `{Self}`",
    label = "convert with `.cast::<T>()`, or take `re()` or `abs()` of complex values"
)]
pub trait Accepts<Value> {}

/// Element types that [`cast`](super::Expr::cast) can turn into `U`.
///
/// ```
/// use clfuse::prelude::*;
///
/// fn average<T: CastsTo<f32>>(x: &ClVector<T>) -> ScalarExpr<f32> {
///     x.cast::<f32>().mean()
/// }
/// assert_eq!(average(&ClVector::from_slice(&[200_u8, 100])?).get()?, 150.0);
/// assert_eq!(average(&ClVector::from_slice(&[true, false])?).get()?, 0.5);
/// # Ok::<(), clfuse::Error>(())
/// ```
pub trait CastsTo<U: Element>: Element {}
impl<T: Element<Kind: kind::Becomes<U::Kind>>, U: Element> CastsTo<U> for T {}

/// What [`cast`](super::Expr::cast) tells apart: masks, real numbers and complex numbers.
pub mod kind {
    pub enum Mask {}
    pub enum Ordered {}
    pub enum Complex {}

    /// A cast never drops an imaginary part or makes a mask.
    #[diagnostic::on_unimplemented(
        message = "`cast` cannot turn complex into real, or numbers into `bool`",
        label = "take `re()` or `abs()` of complex values, and compare numbers to get a mask"
    )]
    pub trait Becomes<Target> {}

    impl<Target> Becomes<Target> for Mask {}
    impl Becomes<Ordered> for Ordered {}
    impl Becomes<Complex> for Ordered {}
    impl Becomes<Complex> for Complex {}
}

/// The impls of each row of the table, by its class.
macro_rules! element {
    ($($dtype:ident: $type:ty, $class:ident, $register:literal;)*) => {
        $(element!($class $dtype $type);)*
    };
    (Real $dtype:ident $type:ty) => {
        element!(@any $dtype $type, Ordered, |x| x.to_bits().into());
        element!(@number $type, $type, $type, $type);
        impl Ordered for $type {}
        impl Real for $type {}

        impl Float for $type {
            type Real = $type;
            type Complex = Complex<$type>;

            fn from_f64(value: f64) -> Self {
                value as $type
            }
        }

        element!(@number Complex<$type>, $type, Self, $type);

        impl Float for Complex<$type> {
            type Real = $type;
            type Complex = Self;

            fn from_f64(value: f64) -> Self {
                Self::new(value as $type, 0.0)
            }
        }

        #[diagnostic::do_not_recommend]
        impl Mix<Complex<$type>> for $type {
            type Output = Complex<$type>;
        }

        #[diagnostic::do_not_recommend]
        impl Mix<$type> for Complex<$type> {
            type Output = Self;
        }

        #[diagnostic::do_not_recommend]
        impl Accepts<$type> for Complex<$type> {}
    };
    (Complex $dtype:ident $type:ty) => {
        element!(@any $dtype $type, Complex, |z| z.re.to_argument() | z.im.to_argument() << (8 * size_of_val(&z.re)));
    };
    (Signed $dtype:ident $type:ty) => {
        element!(@integer $dtype $type, i64);
    };
    (Unsigned $dtype:ident $type:ty) => {
        element!(@integer $dtype $type, u64);
    };
    (Half $dtype:ident $type:ty) => {
        element!(@any $dtype $type, Ordered, |x| x.to_bits().into());
    };
    (Mask $dtype:ident $type:ty) => {
        element!(@any $dtype $type, Mask, |x| x.into());
        impl Ordered for $type {}
        impl Bits for $type {}
    };
    (@integer $dtype:ident $type:ty, $total:ty) => {
        element!(@any $dtype $type, Ordered, |x| x as u128);
        element!(@number $type, $type, $total, u64);
        impl Integer for $type {}
        impl Ordered for $type {}
        impl Bits for $type {}
    };
    (@number $type:ty, $magnitude:ty, $total:ty, $norm:ty) => {
        impl Number for $type {
            type Magnitude = $magnitude;
            type Total = $total;
            type Norm = $norm;
        }
    };
    (@any $dtype:ident $type:ty, $kind:ident, |$value:ident| $bits:expr) => {
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
            type Kind = kind::$kind;

            fn to_argument(self) -> u128 {
                let $value = self;
                $bits
            }
        }

        #[diagnostic::do_not_recommend]
        impl Mix<$type> for $type {
            type Output = $type;
        }

        #[diagnostic::do_not_recommend]
        impl Accepts<$type> for $type {}
    };
}
element_table!(element);

impl IndexElement for u32 {}
impl IndexElement for u64 {}

/// `bool` alone, for the methods that only masks have.
#[diagnostic::on_unimplemented(
    message = "this needs a mask of `bool`, not `{Self}` elements",
    label = "compare first, as in `x.gt(0.0)`"
)]
pub trait IsBool: Element {}
impl IsBool for bool {}
