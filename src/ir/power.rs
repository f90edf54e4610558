//! Integer powers.

use super::build::{apply, constant, filled, number};
use super::{DType, Function, NodeRef};
use std::ops::RangeInclusive;

/// The powers whose products stay within the error limit of `pow`.
fn by_products(dtype: DType) -> RangeInclusive<i32> {
    if dtype.is_complex() { -4..=8 } else { -8..=16 }
}

/// A floating constant as an exponent that becomes products, if it is one.
pub(crate) fn small_exponent(dtype: DType, bits: u128) -> Option<i32> {
    let is_equal = |&exponent: &i32| dtype.encode(exponent.into()) == bits;
    if dtype.is_float() { by_products(dtype.real()).find(is_equal) } else { None }
}

pub(crate) fn integer(base: NodeRef, exponent: i32) -> NodeRef {
    let dtype = base.dtype;
    let pow = |exponent: NodeRef| apply(Function::Pow, dtype, [base.clone(), exponent]);
    match (exponent, dtype.is_float()) {
        (0, _) => filled("pow", dtype, base.shape, 1.0, &[base]),
        (1.., false) => products(base, exponent.unsigned_abs()),
        // A negative power of an integer is 1 / x, or its square.
        (_, false) => {
            let inverse = apply(Function::Div, dtype, [constant(dtype, 1), base]);
            products(inverse, 2 - exponent.unsigned_abs() % 2)
        }
        (1.., true) if by_products(dtype).contains(&exponent) => {
            products(base, exponent.unsigned_abs())
        }
        // Inverting first cannot overflow on the way to a tiny result.
        _ if by_products(dtype).contains(&exponent) => {
            products(apply(Function::Recip, dtype, [base]), exponent.unsigned_abs())
        }
        _ if exponent.unsigned_abs() <= 1 << 24 => pow(number(dtype, exponent.into())),
        // An `f32` cannot hold this exponent, but it can hold two parts of it.
        _ => {
            let parts = [exponent - exponent % 256, exponent % 256];
            apply(Function::Mul, dtype, parts.map(|part| pow(number(dtype, part.into()))))
        }
    }
}

/// By repeated squaring; `exponent` is not 0.
fn products(base: NodeRef, exponent: u32) -> NodeRef {
    (0..exponent.ilog2()).rev().fold(base.clone(), |power, bit| {
        let square = apply(Function::Sqr, base.dtype, [power]);
        if exponent >> bit & 1 == 0 {
            square
        } else {
            apply(Function::Mul, base.dtype, [square, base.clone()])
        }
    })
}
