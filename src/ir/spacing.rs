//! Evenly spaced values that stay in order, each within two ulps of the true one.
//!
//! `first + i * step` loses every digit where its terms cancel. So values are counted from the
//! *anchor*, the position nearest to zero, whose value the host works out in higher precision.

use super::build::{apply, cast, constant, number, positions};
use super::{DType, Function, NodeRef};

/// One real part of the values.
struct Line {
    ends: [f64; 2],
    anchor: usize,
    /// These two are in units of `scale`. The step is the sum of two numbers.
    at_anchor: f64,
    step: [f64; 2],
    scale: f64,
}

/// `start + i * step`, from the bits of those two.
pub(crate) fn ramp(dtype: DType, len: usize, [start, step]: [u128; 2]) -> NodeRef {
    let at = positions(len);
    // Where the type holds every position, this rounds only once.
    let direct =
        |dtype, start, step| apply(Function::MulAdd, dtype, [cast(at.clone(), dtype), step, start]);
    if !dtype.is_float() {
        return direct(dtype, constant(dtype, start), constant(dtype, step));
    }
    let real = dtype.real();
    by_parts(dtype, [start, step], |start, step| {
        let has_exact_positions = real == DType::F64 || len <= 1 << f32::MANTISSA_DIGITS;
        if has_exact_positions || !(start + step).is_finite() {
            return direct(real, number(real, start), number(real, step));
        }
        let value = |position: usize| step.mul_add(position as f64, start);
        let (ends, anchor) = ([start, value(len - 1)], nearest_zero(start, step, len - 1));
        let line = Line { ends, anchor, at_anchor: value(anchor), step: [step, 0.0], scale: 1.0 };
        line.values(real, &at)
    })
}

/// From exactly one end to exactly the other, given their bits.
pub(crate) fn linspace(dtype: DType, len: usize, ends: [u128; 2]) -> NodeRef {
    let (at, real) = (positions(len), dtype.real());
    by_parts(dtype, ends, |first, last| {
        Line::between(real, [first, last], len.saturating_sub(1).max(1)).values(real, &at)
    })
}

fn by_parts(dtype: DType, numbers: [u128; 2], part: impl Fn(f64, f64) -> NodeRef) -> NodeRef {
    let [a, b] = numbers.map(|bits| dtype.decode(bits));
    match dtype.is_complex() {
        true => apply(Function::Complex, dtype, [part(a.re, b.re), part(a.im, b.im)]),
        false => part(a.re, b.re),
    }
}

fn nearest_zero(start: f64, step: f64, last: usize) -> usize {
    if step == 0.0 { 0 } else { ((-start / step).round() as usize).min(last) }
}

impl Line {
    fn between(dtype: DType, ends: [f64; 2], intervals: usize) -> Self {
        if !ends.iter().all(|end| end.is_finite()) {
            let step = [ends[1] - ends[0], 0.0];
            return Self { ends, anchor: 0, at_anchor: ends[0], step, scale: 1.0 };
        }
        // With the larger end near 1, the step neither overflows nor underflows.
        let least = if dtype == DType::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        let larger = ends[0].abs().max(ends[1].abs()).max(least);
        let scale = f64::from_bits(larger.to_bits() & f64::INFINITY.to_bits());
        let ([first, last], count) = (ends.map(|end| end / scale), intervals as f64);

        let step = divided(exact_sum(last, -first), count);
        let anchor = nearest_zero(first, step[0], intervals);
        let (a, b) =
            (exact_product(first, count - anchor as f64), exact_product(last, anchor as f64));
        let [high, low] = divided(exact_sum(a[0] + b[0], a[1] + b[1]), count);
        Self { ends, anchor, at_anchor: high + low, step: with_one_sign(dtype, step), scale }
    }

    /// No operation here can reverse the order of two positions.
    fn values(&self, dtype: DType, at: &NodeRef) -> NodeRef {
        let real = |value: f64| number(dtype, value);
        let position = |index: usize| constant(at.dtype, index as u128);
        let steps =
            cast(apply(Function::Sub, at.dtype, [at.clone(), position(self.anchor)]), dtype);
        let scaled = self.step.iter().rev().fold(real(self.at_anchor), |sum, &step| {
            apply(Function::MulAdd, dtype, [steps.clone(), real(step), sum])
        });
        let values = apply(Function::Mul, dtype, [scaled, real(self.scale)]);

        let [first, last] = self.ends;
        let replaced = |values: NodeRef, test, operands, end| {
            apply(Function::IfElse, dtype, [apply(test, DType::Bool, operands), end, values])
        };
        // Rounding may carry a value past an end, or leave the end itself a little short.
        let bounds = [(Function::Lt, first.min(last)), (Function::Gt, first.max(last))];
        let values = bounds.into_iter().fold(values, |values, (is_past, end)| {
            let end = real(end);
            replaced(values.clone(), is_past, [values, end.clone()], end)
        });
        let ends = [(at.shape.len().saturating_sub(1), last), (0, first)];
        ends.into_iter().fold(values, |values, (index, end)| {
            replaced(values, Function::EqElem, [at.clone(), position(index)], real(end))
        })
    }
}

/// The same sum, as a number of this type and a small rest that does not pull the other way.
fn with_one_sign(dtype: DType, [high, low]: [f64; 2]) -> [f64; 2] {
    let nearest = dtype.encode(high + low);
    let split = |bits: u128| {
        let part = dtype.decode(bits).re;
        [part, high - part + low]
    };
    let [part, rest] = split(nearest);
    // One less in the bits is the next number toward zero.
    if part * rest < 0.0 { split(nearest - 1) } else { [part, rest] }
}

// Each of these gives a rounded result and what the rounding lost.

fn exact_sum(a: f64, b: f64) -> [f64; 2] {
    let from_b = (a + b) - a;
    [a + b, (a - ((a + b) - from_b)) + (b - from_b)]
}

fn exact_product(a: f64, b: f64) -> [f64; 2] {
    [a * b, a.mul_add(b, -(a * b))]
}

fn divided([high, low]: [f64; 2], divisor: f64) -> [f64; 2] {
    let quotient = high / divisor;
    [quotient, (quotient.mul_add(-divisor, high) + low) / divisor]
}
