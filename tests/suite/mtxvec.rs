//! Each row of the table in docs/mtxvec.md, run on real data.

use crate::common::*;
use clfuse::prelude::*;

const Y: [f32; 4] = [4.0, -2.0, 0.0, 8.0];
const A: [f32; 4] = [2.0, 9.0, -4.0, 1.0];
const B: [f32; 4] = [1.0, 3.0, 2.0, 0.0];
const INF: f32 = f32::INFINITY;

const fn c(re: f32, im: f32) -> Complex32 {
    Complex32::new(re, im)
}

macro_rules! check {
    ($call:expr, $result:expr, $want:expr) => {
        let want: Vec<_> = $want.into_iter().map(Sample::widen).collect();
        let got: Vec<_> = $result.to_vec()?.into_iter().map(Sample::widen).collect();
        assert_each($call, &got, &want, |_, got, want| got == want || (got - want).norm() < 1e-6);
    };
}

#[test]
#[allow(clippy::let_unit_value, reason = "some spellings have no value")]
fn every_row_of_the_table() -> Outcome {
    use std::f32::consts::{FRAC_PI_2, PI};
    let (i, ia, ib, n, s, k) = (1, 2, 0, 2, 2.0_f32, c(1.0, 1.0));
    let (start, step, stop, low, high) = (1, 2, 3, -1.0_f32, 5.0_f32);
    let (sines, cosines) = (B.map(f32::sin), B.map(f32::cos));
    let tested = rows! {
        let (mut y, mut a, b, m, p, mut z, w) = (
            vector(&Y), vector(&A), vector(&B), matrix(2, 2, &A), matrix(2, 2, &B),
            vector(&[c(3.0, 4.0), c(0.0, -2.0)]), vector(&[c(0.0, 1.0), c(-2.0, 0.0)]),
        );
        check |r|
        "y.Divide(a)": { y.div_mut(&a)? } r => [2.0, -2.0 / 9.0, 0.0, 8.0_f32];
        "y.Divide(a, ia, i, n)": { y.select_mut(i..i + n).div_mut(a.select(ia..ia + n))? } y => [4.0, 0.5, 0.0, 8.0_f32];
        "y.Divide(a, b)": { y.set(&a / &b)? } r => [2.0, 3.0, -2.0, INF];
        "y.Divide(a, b, ia, ib, i, n)": { y.select_mut(i..i + n).assign(a.select(ia..ia + n) / b.select(ib..ib + n))? } y => [4.0, -4.0, 1.0 / 3.0, 8.0_f32];
        "k / m": { k / &m } r => A.map(|x| c(1.0 / x, 1.0 / x));
        "y / m": { &y / &m } r => [2.0, -2.0 / 9.0, 0.0, 8.0_f32];
        "m / k": { &m / k } r => A.map(|x| c(x / 2.0, -x / 2.0));
        "m / b": { &m / &b } r => [2.0, 3.0, -2.0, INF];
        "m / p": { &m / &p } r => [2.0, 3.0, -2.0, INF];
        "m / s": { &m / s } r => [1.0, 4.5, -2.0, 0.5_f32];
        "s / m": { s / &m } r => [1.0, 2.0 / 9.0, -0.5, 2.0_f32];
        "Select(m, start, stop)": { m.select(start..=stop) } r => [9.0, -4.0, 1.0_f32];
        "Select(m, start, step, stop)": { m.select(start..=stop).step_by(step) } r => [9.0, 1.0_f32];
        "Select(y, start, stop)": { y.select(start..=stop) } r => [-2.0, 0.0, 8.0_f32];
        "Select(y, start, step, stop)": { y.select(start..=stop).step_by(step) } r => [-2.0, 8.0_f32];
        "y.Sgn()": { y.sgn_mut()? } r => [1.0, -1.0, 0.0, 1.0_f32];
        "y.Sgn(i, n)": { y.select_mut(i..i + n).sgn_mut()? } y => [4.0, -1.0, 0.0, 8.0_f32];
        "y.Sgn(a)": { y.set(sgn(&a))? } r => [1.0, 1.0, -1.0, 1.0_f32];
        "y.Sgn(a, ia, i, n)": { y.select_mut(i..i + n).assign(sgn(a.select(ia..ia + n)))? } y => [4.0, -1.0, 1.0, 8.0_f32];
        "z.Sub(k)": { z.sub_mut(k)? } r => [c(2.0, 3.0), c(-1.0, -3.0)];
        "z.Sub(k, i, 1)": { z.select_mut(i..i + 1).sub_mut(k)? } z => [c(3.0, 4.0), c(-1.0, -3.0)];
        "y.Sub(a)": { y.sub_mut(&a)? } r => [2.0, -11.0, 4.0, 7.0_f32];
        "y.Sub(a, ia, i, n)": { y.select_mut(i..i + n).sub_mut(a.select(ia..ia + n))? } y => [4.0, 2.0, -1.0, 8.0_f32];
        "z.Sub(a, k)": { z.set(&a - k)? } r => A.map(|x| c(x - 1.0, -1.0));
        "z.Sub(a, k, ia, i, 1)": { z.select_mut(i..i + 1).assign(a.select(ia..ia + 1) - k)? } z => [c(3.0, 4.0), c(-5.0, -1.0)];
        "y.Sub(a, b)": { y.set(&a - &b)? } r => [1.0, 6.0, -6.0, 1.0_f32];
        "y.Sub(a, b, ia, ib, i, n)": { y.select_mut(i..i + n).assign(a.select(ia..ia + n) - b.select(ib..ib + n))? } y => [4.0, -5.0, -2.0, 8.0_f32];
        "y.Sub(a, s)": { y.set(&a - s)? } r => [0.0, 7.0, -6.0, -1.0_f32];
        "y.Sub(a, s, ia, i, n)": { y.select_mut(i..i + n).assign(a.select(ia..ia + n) - s)? } y => [4.0, -6.0, -1.0, 8.0_f32];
        "y.Sub(s)": { y.sub_mut(s)? } r => [2.0, -4.0, -2.0, 6.0_f32];
        "y.Sub(s, i, n)": { y.select_mut(i..i + n).sub_mut(s)? } y => [4.0, -4.0, -2.0, 8.0_f32];
        "y.SubFrom(s)": { y.assign(s - &y)? } r => [-2.0, 4.0, 2.0, -6.0_f32];
        "y.DivideBy(s)": { y.assign(s / &y)? } r => [0.5, -1.0, INF, 0.25];
        "y.Sign()": { y.neg_mut()? } r => [-4.0, 2.0, 0.0, -8.0_f32];
        "y.Norm(z)": { y.set(norm_sqr(&z))? } r => [25.0, 4.0_f32];
        "y.AddScaled(a, s)": { y.add_mut(&a * s)? } r => [8.0, 16.0, -8.0, 10.0_f32];
        "y.AddProduct(a, b)": { y.add_mut(&a * &b)? } r => [6.0, 25.0, -8.0, 8.0_f32];
        "y.Normalize(a, low, s)": { y.set((&a - low) / s)? } r => [1.5, 5.0, -1.5, 1.0_f32];
        "z.ConjMul(w)": { z.mul_mut(conj(&w))? } r => [c(4.0, -3.0), c(0.0, 4.0)];
        "z.MulI()": { z.mul_mut(Complex32::I)? } r => [c(-4.0, 3.0), c(2.0, 0.0)];
        "z.Flip()": { z.assign(complex(z.im(), z.re()))? } r => [c(4.0, 3.0), c(-2.0, 0.0)];
        "z.Expj(b)": { z.set(cis(&b))? } r => B.map(Complex32::cis);
        "y.SgnMul(a)": { y.mul_mut(sgn(&a))? } r => [4.0, -2.0, 0.0, 8.0_f32];
        "y.ThreshBottom(low)": { y.maximum_mut(low)? } r => [4.0, -1.0, 0.0, 8.0_f32];
        "y.ThreshTop(high)": { y.minimum_mut(high)? } r => [4.0, -2.0, 0.0, 5.0_f32];
        "y.ThresholdLT(low, s)": { y.assign(if_else(y.lt(low), s, &y))? } r => [4.0, 2.0, 0.0, 8.0_f32];
        "y.ThresholdGT(high, s)": { y.assign(if_else(y.gt(high), s, &y))? } r => [4.0, -2.0, 0.0, 2.0_f32];
        "y.ThresholdGT_LT(high, s, low, -s)": { y.assign(if_else(y.gt(high), s, if_else(y.lt(low), -s, &y)))? } r => [4.0, -2.0, 0.0, 2.0_f32];
        "a.ThreshAbsLT(s)": { a.assign(copysign(maximum(abs(&a), s), &a))? } r => [2.0, 9.0, -4.0, 2.0_f32];
        "a.ThreshAbsGT(s)": { a.clamp_mut(-s, s)? } r => [2.0, 2.0, -2.0, 1.0_f32];
        "w.CartToPolar(amplitude, phase)": { (abs(&w), arg(&w)).eval()? } r.0 => [1.0, 2.0_f32], r.1 => [FRAC_PI_2, PI];
        "z.PolarToCart(a, b)": { z.set(from_polar(&a, &b))? } r => [0, 1, 2, 3].map(|n| Complex32::from_polar(A[n], B[n]));
        "y.PhaseSpectrum(w)": { y.set(arg(&w))? } r => [FRAC_PI_2, PI];
        "y.PowerSpectrum(w)": { y.set(norm_sqr(&w))? } r => [1.0, 4.0_f32];
        "b.SinCos(y, a)": { (sin(&b), cos(&b)).assign_to((&mut y, &mut a))? } y => sines, a => cosines;
    };
    assert_lists_rows(include_str!("../../docs/mtxvec.md"), &tested);
    Ok(())
}
