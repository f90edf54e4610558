//! The table of elementwise operations.

use super::DType;

/// Passes the table of public functions to a macro.
///
/// A row is `name(operands): bounds -> result, cost`. The operands are brought to one element type,
/// which must meet the bounds. The result is that `Same` type, its `Real` or `Complex` kin, or a
/// `Mask`. The cost is roughly the instructions for one real value. The OpenCL C is the section of
/// that name in `kernels/`, or else the builtin.
macro_rules! function_table {
    ($callback:ident) => {
        $callback! {
            /// The absolute value; of a complex number, its magnitude.
            abs(x): Number -> Real, 1;
            /// -1, 0 or 1 by the sign; NaN for NaN; `z / |z|` for a complex number, and 0 at 0.
            sgn(x): Number -> Same, 3;
            /// The magnitude of `x` with the sign of `sign`.
            copysign(x, sign): Real -> Same, 2;
            /// Rounds down to an integer.
            floor(x): Real -> Same, 1;
            /// Rounds up to an integer.
            ceil(x): Real -> Same, 1;
            /// Rounds to the nearest integer, and halves away from zero.
            round(x): Real -> Same, 4;
            /// Rounds to the nearest integer, and halves to the even one.
            round_ties_even(x): Real -> Same, 1;
            /// Rounds toward zero.
            trunc(x): Real -> Same, 1;
            /// `x - trunc(x)`, which is negative for negative `x`.
            fract(x): Real -> Same, 2;
            /// The remainder that is never negative, as Rust's `rem_euclid`. An integer modulo 0 is 0.
            rem_euclid(x, modulus): OrderedNumber -> Same, 33;

            /// The square.
            sqr(x): Number -> Same, 1;
            /// The square root.
            sqrt(x): Float -> Same, 8;
            /// `1 / sqrt(x)`.
            rsqrt(x): Float -> Same, 12;
            /// The cube root; of a complex number, the principal one.
            cbrt(x): Float -> Same, 30;
            /// `1 / x`.
            recip(x): Float -> Same, 8;
            /// `x` to the power `exponent`, with `0⁰ = 1`. A small integer from the host becomes
            /// products. Integers wrap, and their negative powers round toward zero.
            pow(x, exponent): Number -> Same, 70;
            /// `sqrt(x² + y²)`, without overflow inside.
            hypot(x, y): Real -> Same, 18;
            /// `x * factor + addend`; for real numbers, with one rounding.
            mul_add(x, factor, addend): Number -> Same, 1;

            /// `eˣ`.
            exp(x): Float -> Same, 16;
            /// `2ˣ`.
            exp2(x): Float -> Same, 16;
            /// `10ˣ`.
            exp10(x): Float -> Same, 18;
            /// `eˣ - 1`, accurate near 0.
            exp_m1(x): Float -> Same, 22;
            /// The natural logarithm.
            ln(x): Float -> Same, 24;
            /// The logarithm to base 2.
            log2(x): Float -> Same, 24;
            /// The logarithm to base 10.
            log10(x): Float -> Same, 24;
            /// `ln(1 + x)`, accurate near 0.
            ln_1p(x): Float -> Same, 30;
            /// The logarithm of `x` to any base.
            log(x, base): Float -> Same, 56;
            /// The error function.
            erf(x): Real -> Same, 30;
            /// `1 - erf(x)`, accurate for large `x`.
            erfc(x): Real -> Same, 50;
            /// The gamma function.
            gamma(x): Real -> Same, 120;
            /// The natural logarithm of the gamma function's magnitude.
            ln_gamma(x): Real -> Same, 120;

            /// The sine, of radians.
            sin(x): Float -> Same, 26;
            /// The cosine, of radians.
            cos(x): Float -> Same, 26;
            /// The tangent, of radians.
            tan(x): Float -> Same, 34;
            /// `1 / tan(x)`.
            cot(x): Float -> Same, 40;
            /// `1 / cos(x)`.
            sec(x): Float -> Same, 34;
            /// `1 / sin(x)`.
            csc(x): Float -> Same, 34;
            /// The inverse sine.
            asin(x): Float -> Same, 30;
            /// The inverse cosine.
            acos(x): Float -> Same, 30;
            /// The inverse tangent.
            atan(x): Float -> Same, 30;
            /// `atan(1 / x)`.
            acot(x): Float -> Same, 38;
            /// `acos(1 / x)`.
            asec(x): Float -> Same, 48;
            /// `asin(1 / x)`.
            acsc(x): Float -> Same, 48;
            /// The hyperbolic sine.
            sinh(x): Float -> Same, 34;
            /// The hyperbolic cosine.
            cosh(x): Float -> Same, 28;
            /// The hyperbolic tangent.
            tanh(x): Float -> Same, 32;
            /// `1 / tanh(x)`.
            coth(x): Float -> Same, 40;
            /// `1 / cosh(x)`.
            sech(x): Float -> Same, 30;
            /// `1 / sinh(x)`.
            csch(x): Float -> Same, 42;
            /// The inverse hyperbolic sine.
            asinh(x): Float -> Same, 50;
            /// The inverse hyperbolic cosine.
            acosh(x): Float -> Same, 44;
            /// The inverse hyperbolic tangent.
            atanh(x): Float -> Same, 40;
            /// `atanh(1 / x)`.
            acoth(x): Float -> Same, 40;
            /// `acosh(1 / x)`.
            asech(x): Float -> Same, 52;
            /// `asinh(1 / x)`.
            acsch(x): Float -> Same, 58;
            /// The angle of the point `(x, y)`, in `[-π, π]`.
            atan2(y, x): Real -> Same, 40;

            /// The real part.
            re(x): Number -> Real, 0;
            /// The imaginary part, which is 0 for a real number.
            im(x): Number -> Real, 0;
            /// The complex conjugate.
            conj(x): Number -> Same, 1;
            /// The angle, in `[-π, π]`.
            arg(x): Float -> Real, 12;
            /// The squared magnitude.
            norm_sqr(x): Number -> Real, 1;
            /// `cos(x) + i sin(x)`.
            cis(x): Real -> Complex, 34;
            /// The complex number with these parts.
            complex(re, im): Real -> Complex, 0;
            /// The complex number with magnitude `r` and angle `theta`.
            from_polar(r, theta): Real -> Complex, 36;

            /// `x < y`.
            lt(x, y): Ordered -> Mask, 1;
            /// `x <= y`.
            le(x, y): Ordered -> Mask, 1;
            /// `x > y`.
            gt(x, y): Ordered -> Mask, 1;
            /// `x >= y`.
            ge(x, y): Ordered -> Mask, 1;
            /// `x == y`.
            eq_elem(x, y): Element -> Mask, 1;
            /// `x != y`.
            ne_elem(x, y): Element -> Mask, 1;
            /// Whether the value, or either part of it, is NaN.
            is_nan(x): Float -> Mask, 1;
            /// Whether no part of the value is infinite or NaN.
            is_finite(x): Float -> Mask, 2;
            /// The smaller of the two; NaN if either is.
            minimum(x, y): Ordered -> Same, 3;
            /// The larger of the two; NaN if either is.
            maximum(x, y): Ordered -> Same, 3;
            /// `minimum(maximum(x, low), high)`.
            clamp(x, low, high): Ordered -> Same, 6;
        }
    };
}
pub(crate) use function_table;

macro_rules! define_function {
    ($($(#[$doc:meta])* $name:ident $operands:tt: $bound:ident -> $result:ident, $cost:literal;)*) => {
        define_function! {
            $($name $cost)*
            // Operators, and the steps that other calls are made of.
            add 1 sub 1 mul 1 div 8 rem 30 neg 1 bitand 1 bitor 1 bitxor 1 not 1 shl 2 shr 2
            if_else 1 cast 1 fast_mul 1 quotient 4 uniform 20 normal 50 integers 50
        }
    };
    ($($name:ident $cost:literal)*) => {
        paste::paste! {
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub(crate) enum Function { $([<$name:camel>]),* }

            impl Function {
                pub fn name(self) -> &'static str {
                    match self { $(Self::[<$name:camel>] => stringify!($name)),* }
                }

                pub fn real_cost(self) -> usize {
                    match self { $(Self::[<$name:camel>] => $cost),* }
                }
            }
        }
    };
}
function_table!(define_function);

impl Function {
    /// Whether it draws random numbers. The operands are a position, a stream, a seed and, for
    /// integers, how many values there are to choose from.
    pub fn is_random(self) -> bool {
        matches!(self, Self::Uniform | Self::Normal | Self::Integers)
    }

    /// Whether a real operand stays real beside a complex one. Giving it an imaginary zero would
    /// cost work, lose signed zeros and turn infinities into NaN.
    pub fn mixes_real_and_complex(self) -> bool {
        matches!(self, Self::Add | Self::Sub | Self::Mul | Self::Div)
    }
}

/// The other two operands of [`Function::Quotient`], which divides a non-negative index by
/// `divisor`. For 32-bit indices it is a multiplication and a shift.
pub(crate) fn reciprocal(divisor: usize, index: DType) -> [u128; 2] {
    let divisor = divisor as u128;
    if index == DType::I64 {
        return [divisor, 0];
    }
    let shift = 31 + divisor.next_power_of_two().ilog2();
    [(1_u128 << shift).div_ceil(divisor), shift.into()]
}

/// A user's function, in OpenCL C.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Custom {
    pub parameters: Vec<(String, DType)>,
    pub result: DType,
    pub body: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reciprocals_divide_every_32_bit_index() {
        for divisor in [1, 2, 3, 7, 10, 641, 65_537, (1 << 29) + 1, (1 << 30) - 1] {
            let [factor, shift] = reciprocal(divisor, DType::I32);
            assert!(factor <= u32::MAX.into());
            let (divisor, top) = (divisor as u128, i32::MAX as u128);
            let last_multiple = top / divisor * divisor;
            for index in [0, 1, divisor - 1, divisor, last_multiple - 1, last_multiple, top] {
                assert_eq!((index * factor) >> shift, index / divisor);
            }
        }
    }
}
