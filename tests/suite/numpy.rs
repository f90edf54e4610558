//! Each row of the table in docs/numpy.md, run on real data.

use crate::common::*;
use clfuse::prelude::*;
use ndarray::Array2;
use ndarray_npy::read_npy;
use std::f32::consts::FRAC_PI_2;

const A: [f32; 4] = [2.0, -9.0, 4.0, 1.0];
const B: [f32; 4] = [1.0, 3.0, 2.0, 4.0];

macro_rules! check {
    ($call:expr, $result:expr, $want:expr) => {
        let want = $want.map(|x| Complex64::from(f64::from(x)));
        assert_near($call, &$result.cast::<f32>().to_vec()?, &want, |n| 1e-6 * want[n].norm());
    };
}

#[test]
#[allow(clippy::let_unit_value, reason = "some spellings have no value")]
fn every_row_of_the_table() -> Outcome {
    let (n, mut rng, p) = (4, ClRng::new(1), matrix(2, 2, &[5.0_f32, 6.0, 7.0, 8.0]));
    let (i, mask) = (vector(&[1_u64, 0]), vector(&[true, false, false, true]));
    let x = ClArray3::from_slice([2, 2, 2], &[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0])?;
    let z = vector(&[Complex32::new(3.0, 4.0), Complex32::new(0.0, -2.0)]);
    // Written by `np.save(path, np.array([[1.0, 2], [3, 4]]))`.
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, include_bytes!("../data/saved.npy"))?;
    let path = file.path();
    let tested = rows! {
        let (mut a, mut b, mut m) = (vector(&A), vector(&B), matrix(2, 2, &[1.0_f32, 2.0, 3.0, 4.0]));
        check |r|
        "np.array([1, 2], np.float32)": { ClVector::from_slice(&[1.0_f32, 2.0])? } r => [1, 2];
        "np.zeros((2, 3))": { ClMatrix::<f32>::zeros(2, 3)? } r => [0; 6];
        "np.ones(n)": { full(n, 1.0_f32) } r => [1; 4];
        "np.eye(2)": { eye::<f32>(2) } r => [1, 0, 0, 1];
        "np.arange(5, 5 + 2 * n, 2)": { ramp(n, 5_u64, 2) } r => [5, 7, 9, 11];
        "np.linspace(0, 6, n)": { linspace(0.0_f32, 6.0, n) } r => [0, 2, 4, 6];
        "np.stack((a, b), axis=1)": { a.concat(&b).reshape(2, n).t() } r => [2, 1, -9, 3, 4, 2, 1, 4];
        "np.vstack((m, p))": { m.concat_axis(Axis(0), &p) } r => [1, 2, 3, 4, 5, 6, 7, 8];
        "a[:, None] - b": { a.as_col() - b.as_row() } r.block(..2, ..) => [1, -1, 0, -2, -10, -12, -11, -13];
        "np.add(*np.meshgrid(a, b))": { a.as_row() + b.as_col() } r.block(..2, ..) => [3, -8, 5, 2, 5, -6, 7, 4];
        "rng.random(n)": { rng.uniform::<f32>(n) } r.ge(0.0) & r.lt(1.0) => [1; 4];
        "rng.standard_normal((300, 200))": { rng.normal::<f32>(300 * 200).reshape(300, 200) } (r.mean() * 20.0).round().abs() + (r.std(0) * 20.0).round() => [20];
        "rng.integers(1, 7, size=600)": { rng.integers(600, 1..7_i64) } r.min() => [1], r.max() => [6];
        "np.load(path)": { ClMatrix::from_ndarray(&read_npy::<_, Array2<f64>>(path)?)? } vector(&r.to_ndarray()?.mapv(|x| x as f32).into_raw_vec_and_offset().0) => [1, 2, 3, 4];
        "a.copy()": { a.clone() } r => A;
        "(a / 2).astype(np.int32)": { (&a / 2.0).cast::<i32>() } r => [1, -4, 2, 0];
        "m.shape": { m.shape() } vector(&[r.0 as u64, r.1 as u64]) => [2, 2];
        "a[1:3]": { a.select(1..3) } r => [-9, 4];
        "a[:-1]": { a.select(..n - 1) } r => [2, -9, 4];
        "a[::2]": { a.step_by(2) } r => [2, 4];
        "a[::-1]": { a.rev() } r => [1, 4, -9, 2];
        "m[1]": { m.row(1) } r => [3, 4];
        "m[:, 1]": { m.col(1) } r => [2, 4];
        "m[0:2, 1:]": { m.block(0..2, 1..) } r => [2, 4];
        "m.T": { m.t() } r => [1, 3, 2, 4];
        "np.diag(m)": { m.diag() } r => [1, 4];
        "a[2]": { a.at(2) } r => [4];
        "m[1, 0].item()": { m.at(1, 0).get()? } vector(&[r]) => [3];
        "a[None, :]": { a.as_row() } r.row(0) => A;
        "a[:, None]": { a.as_col() } r.col(0) => A;
        "m.ravel()": { m.flatten() } r.select(1..) => [2, 3, 4];
        "a.reshape(2, 2)": { a.reshape(2, 2) } r.row(1) => [4, 1];
        "a[:] = b": { a.assign(&b)? } a => [1, 3, 2, 4];
        "a[1:3] = 0": { a.select_mut(1..3).assign(0.0)? } a => [2, 0, 0, 1];
        "m[1] += a[:2]": { m.row_mut(1).add_mut(a.select(..2))? } m => [1, 2, 5, -5];
        "a[1:] = 2 * a[:-1]": { (2.0 * a.select(..n - 1)).assign_to(a.select_mut(1..))? } a => [2, 4, -18, 8];
        "a, b = a + b, a - b": { (&a + &b, &a - &b).assign_to((&mut a, &mut b))? } a => [3, -6, 6, 5], b => [1, -12, 2, -3];
        "a[i]": { a.gather(&i) } r => [-9, 2];
        "m[i]": { m.gather_rows(&i) } r => [3, 4, 1, 2];
        "a[i] = b[:2]": { a.scatter(&i, b.select(..2))? } a => [3, 1, 4, 1];
        "m[np.arange(2), i]": { m.flatten().gather(ramp(2, 0, m.cols() as u64) + &i) } r => [2, 3];
        "np.eye(3)[i]": { eye::<f32>(3).gather_rows(&i) } r => [0, 1, 0, 1, 0, 0];
        "np.fill_diagonal(m, 0)": { m.diag_mut().assign(0.0)? } m => [0, 2, 3, 0];
        "a > 0": { a.gt(0.0) } r => [1, 0, 1, 1];
        "a == 2 * b": { a.eq_elem(2.0 * &b) } r => [1, 0, 1, 0];
        "~mask": { !&mask } r => [0, 1, 1, 0];
        "np.where(mask, a, b)": { if_else(&mask, &a, &b) } r => [2, 3, 2, 1];
        "a[mask] = 0": { a.assign(if_else(&mask, 0.0, &a))? } a => [0, -9, 4, 0];
        "a[mask].sum()": { if_else(&mask, &a, 0.0).sum() } r => [3];
        "mask.sum()": { mask.count() } r => [2];
        "mask.mean()": { mask.cast::<f32>().mean() } r => [0.5];
        "a ** 2": { a.sqr() } r => [4, 81, 16, 1];
        "a ** b": { a.pow(&b) } r => [2, -729, 16, 1];
        "np.clip(a, 0, 3)": { a.clamp(0.0, 3.0) } r => [2, 0, 3, 1];
        "np.sign(a)": { a.sgn() } r => [1, -1, 1, 1];
        "np.maximum(a, 0)": { a.maximum(0.0) } r => [2, 0, 4, 1];
        "np.log(b)": { b.ln() } r => B.map(f32::ln);
        "np.log1p(b)": { b.ln_1p() } r => B.map(f32::ln_1p);
        "np.expm1(b)": { b.exp_m1() } r => B.map(f32::exp_m1);
        "np.arcsin(b / 8)": { (&b / 8.0).asin() } r => B.map(|b| (b / 8.0).asin());
        "np.arctan2(a, b)": { a.atan2(&b) } r => [0, 1, 2, 3].map(|n| A[n].atan2(B[n]));
        "np.fmod(a, 4)": { &a % 4.0 } r => [2, -1, 0, 1];
        "a % 4": { a.rem_euclid(4.0) } r => [2, 3, 0, 1];
        "a % -4": { -(-&a).rem_euclid(4.0) } r => [-2, -1, 0, -3];
        "np.round(a * 0.5)": { (&a * 0.5).round_ties_even() } r => [1, -4, 2, 0];
        "z.real": { z.re() } r => [3, 0];
        "np.angle(z)": { z.arg() } r => [4_f32.atan2(3.0), -FRAC_PI_2];
        "a + 1j * b": { complex(&a, &b) } r.re() => A, r.im() => B;
        "np.exp(1j * a)": { cis(&a) } r.re() => A.map(f32::cos), r.im() => A.map(f32::sin);
        "np.roll(a, 1)": { a.rotate(1) } r => [1, 2, -9, 4];
        "np.roll(m, 1, axis=1)": { m.rotate_axis(Axis(1), 1) } r => [2, 1, 4, 3];
        "np.diff(a)": { a.diff() } r => [-11, 13, -3];
        "np.concatenate((a, b))": { a.concat(&b) } r => [2, -9, 4, 1, 1, 3, 2, 4];
        "sum([a, b])": { [&a, &b].into_iter().sum::<VectorExpr<f32>>() } r => [3, -6, 6, 5];
        "a.sum()": { a.sum() } r => [-2];
        "a.std(ddof=1)": { a.std(1) } r => [(101.0_f32 / 3.0).sqrt()];
        "np.linalg.norm(a)": { a.norm_l2() } r => [102_f32.sqrt()];
        "m.sum(axis=0)": { m.sum_axis(Axis(0)) } r => [4, 6];
        "m.argmax(axis=1)": { m.argmax_axis(Axis(1)) } r => [1, 1];
        "m.max(axis=1, keepdims=True)": { m.max_axis(Axis(1)).as_col() } r.col(0) => [2, 4];
        "np.cumsum(a)": { a.cumsum() } r => [2, -7, -3, -2];
        "np.cumsum(m, axis=0)": { m.cumsum_axis(Axis(0)) } r => [1, 2, 4, 6];
        "a @ b": { a.dot(&b) } r => [-13];
        "np.vdot(z, z)": { z.conj().dot(&z) } r.re() => [29], r.im() => [0];
        "m @ a[:2]": { m.matmul(a.select(..2)) } r => [-16, -30];
        "m @ p": { m.matmul(&p) } r => [19, 22, 43, 50];
        "np.outer(a, b)": { a.as_col() * b.as_row() } r.block(..2, ..) => [2, 6, 4, 8, -9, -27, -18, -36];
        "x.shape": { x.dims() } vector(&r.map(|len| len as u32)) => [2, 2, 2];
        "a.reshape(2, 1, 2)": { a.to_shape([2, 1, 2]) } r.sum_axis(Axis(0)) => [6, -8];
        "x[1:, ::-1, 0]": { x.slice(s![1.., ..;-1, 0]) } r => [7, 5];
        "x[..., 1]": { x.index_axis(Axis(2), 1) } r => [2, 4, 6, 8];
        "x.transpose(2, 0, 1)": { x.permute([2, 0, 1]) } r => [1, 3, 5, 7, 2, 4, 6, 8];
        "x.mT": { x.swap_axes(Axis(1), Axis(2)) } r => [1, 3, 2, 4, 5, 7, 6, 8];
        "np.flip(x, 1)": { x.rev_axis(Axis(1)) } r => [3, 4, 1, 2, 7, 8, 5, 6];
        "x - m": { &x - m.insert_axis(Axis(0)) } r => [0, 0, 0, 0, 4, 4, 4, 4];
        "np.broadcast_to(m, (2, 2, 2))": { m.broadcast([2, 2, 2]) } r => [1, 2, 3, 4, 1, 2, 3, 4];
        "np.stack((m, p), axis=2)": { m.insert_axis(Axis(2)).concat_axis(Axis(2), p.insert_axis(Axis(2))) } r => [1, 5, 2, 6, 3, 7, 4, 8];
        "x.take(i, axis=2)": { x.gather_axis(Axis(2), &i) } r => [2, 1, 4, 3, 6, 5, 8, 7];
        "x.mean(axis=(0, 2))": { x.mean_axis([Axis(0), Axis(2)]) } r => [3.5, 5.5];
        "x.max(axis=1, keepdims=True)": { x.max_axis(Axis(1)).insert_axis(Axis(1)) } r.index_axis(Axis(1), 0) => [3, 4, 7, 8];
        "x @ p": { x.matmul(&p) } r => [19, 22, 43, 50, 67, 78, 91, 106];
        "np.pad(a, (1, 2), 'reflect')": { a.pad([(1, 2)], Edge::Reflect) } r => [-9, 2, -9, 4, 1, 4, -9];
        "np.convolve(a, b[:2])": { a.convolve(b.select(..2), Mode::Full) } r => [2, -3, -23, 13, 3];
        "signal.lfilter(b[:2], 1, a)": { a.convolve(b.select(..2), Mode::Full).select(..n) } r => [2, -3, -23, 13];
        "signal.lfilter([1], [1, -0.5], a)": { linear_scan(0.5, &a) } r => [2, -8, 0, 1];
        "sliding_window_view(a, 2).mean(axis=1)": { a.windows(2, 1).mean_axis(Axis(1)) } r => [-3.5, -2.5, 2.5];
        "np.maximum.accumulate(a)": { a.cummax() } r => [2, 2, 4, 4];
        "np.fft.fft(a)": { a.fft() } r.re() => [-2, -2, 14, -2], r.im() => [0, 10, 0, -10];
        "np.fft.irfft(np.fft.rfft(a), 4)": { a.rfft().irfft(4) } r => [2, -9, 4, 1];
        "np.fft.fft2(m)": { m.fft_axis([Axis(0), Axis(1)]) } r.re() => [10, -2, -4, 0];
        "np.fft.fftshift(np.fft.fftfreq(4, 0.25))": { fft_freq(4, 0.25_f32).fft_shift() } r => [-2, -1, 0, 1];
        "np.hanning(3)": { hanning::<f32>(3) } r => [0, 1, 0];
        "i << 3": { &i << 3 } r => [8, 0];
        "(a / 3).astype(np.float16)": { (&a / 3.0).cast::<f16>() } r => A.map(|a| f16::from_f32(a / 3.0).to_f32());
    };
    assert_lists_rows(include_str!("../../docs/numpy.md"), &tested);
    Ok(())
}
