//! Window functions, as NumPy's. They are called tapers here, since `windows` are views.

use super::build::{apply, cast, deferred, filled, number, positions};
use super::reorder::with;
use super::{DType, Function, NodeRef};
use crate::error::{Error, Result};
use crate::shape::Shape;
use std::f64::consts::FRAC_PI_2;

/// Beyond this, the Bessel function of Kaiser's window overflows an `f64`.
const LARGEST_BETA: f64 = 700.0;

/// `shape` gets each element's distance from the nearer end, which is 1 in the middle. So the two halves have
/// the same bits, and the ends lose no digits.
fn taper(dtype: DType, len: usize, shape: impl FnOnce(NodeRef) -> NodeRef) -> Result<NodeRef> {
    let whole = Shape::new(&[len])?;
    if len <= 1 {
        return Ok(filled("taper", dtype, whole, 1.0, &[]));
    }
    let at = positions(len);
    let from_end = apply(Function::Abs, at.dtype, [with(Function::Sub, &at, len as i64 - 1)]);
    let nearer = cast(apply(Function::Minimum, at.dtype, [at, from_end]), dtype);
    Ok(shape(apply(Function::Div, dtype, [nearer, number(dtype, (len - 1) as f64 / 2.0)])))
}

/// The constant comes first.
fn polynomial(x: NodeRef, coefficients: &[f64]) -> NodeRef {
    let terms = coefficients.iter().rev().map(|&coefficient| number(x.dtype, coefficient));
    let step = |sum, term| apply(Function::MulAdd, x.dtype, [sum, x.clone(), term]);
    terms.reduce(step).expect("there is a constant")
}

pub(crate) fn triangle(dtype: DType, len: usize) -> NodeRef {
    deferred(dtype, || taper(dtype, len, |distance| distance))
}

/// Any sum of cosines is a polynomial in Hann's window, which is the square of a sine.
pub(crate) fn cosines(dtype: DType, len: usize, coefficients: &[f64]) -> NodeRef {
    let shape = |distance| {
        let angle = apply(Function::Mul, dtype, [distance, number(dtype, FRAC_PI_2)]);
        polynomial(
            apply(Function::Sqr, dtype, [apply(Function::Sin, dtype, [angle])]),
            coefficients,
        )
    };
    deferred(dtype, || taper(dtype, len, shape))
}

/// `I₀(beta √u) / I₀(beta)`, by its series in `u = distance * (2 - distance)`. All terms are positive.
pub(crate) fn kaiser(dtype: DType, len: usize, beta: f64) -> NodeRef {
    deferred(dtype, || {
        if beta.is_nan() || beta.abs() > LARGEST_BETA {
            let reason = format!("beta is {beta}, but must lie within ±{LARGEST_BETA}");
            return Err(Error::argument("kaiser", reason));
        }
        let (mut terms, mut total, mut term) = (vec![1.0], 1.0, 1.0);
        // Terms come eight at a time, so that nearby values of beta share a kernel.
        while term > total * f64::EPSILON / 4.0 || !terms.len().is_multiple_of(8) {
            term *= (beta / (2 * terms.len()) as f64).powi(2);
            total += term;
            terms.push(term);
        }
        terms.iter_mut().for_each(|term| *term /= total);
        taper(dtype, len, |distance| {
            let rest = apply(Function::Sub, dtype, [number(dtype, 2.0), distance.clone()]);
            polynomial(apply(Function::Mul, dtype, [distance, rest]), &terms)
        })
    })
}
