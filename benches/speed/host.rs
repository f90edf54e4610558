//! The workloads as one would fuse them by hand with ndarray's `Zip` and rayon. They are the peer on
//! a CPU, and the reference that results are checked against.

use clfuse::Complex32;
use ndarray::parallel::prelude::*;
use ndarray::{Array1, ArrayView1, ArrayView2, ArrayViewMut1, Axis, Zip, s};
use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

/// Reductions go block by block, and add the blocks in `f64`.
const BLOCK: usize = 4096;

pub struct Inputs {
    pub real: [Array1<f32>; 3],
    pub complex: [Array1<Complex32>; 2],
    pub side: usize,
}

impl Inputs {
    fn matrix(&self, n: usize) -> ArrayView2<'_, f32> {
        self.real[n]
            .slice(s![..self.side * self.side])
            .into_shape_with_order((self.side, self.side))
            .unwrap()
    }
}

type Output<'a> = ArrayViewMut1<'a, f32>;

fn pairs(x: &Inputs, y: Output, f: impl Fn(f32, f32) -> f32 + Sync) {
    Zip::from(y).and(&x.real[0]).and(&x.real[1]).par_for_each(|y, &a, &b| *y = f(a, b));
}

pub fn headline(x: &Inputs, y: Output) {
    pairs(x, y, |a, b| a / b - 2.0);
}

pub fn maxwell(x: &Inputs, y: Output) {
    pairs(x, y, |a, b| (FRAC_2_PI * a).sqrt() * a * b * b * (-0.5 * a * b * b).exp());
}

pub fn sines(x: &Inputs, y: Output) {
    pairs(x, y, |a, b| a.sin() + b.sin());
}

pub fn options(x: &Inputs, y: Output) {
    let normal = |d: f32| 0.5 + 0.5 * libm::erff(d * FRAC_1_SQRT_2);
    let ((calls, puts), [spot, strike, time]) = (y.split_at(Axis(0), x.real[0].len()), &x.real);
    Zip::from(calls).and(puts).and(spot).and(strike).and(time).par_for_each(
        |call, put, &s, &k, &t| {
            let (spread, paid) = (0.3 * t.sqrt(), k * (-0.02 * t).exp());
            let d = ((s / k).ln() + 0.065 * t) / spread;
            *call = s * normal(d) - paid * normal(d - spread);
            *put = *call - s + paid;
        },
    );
}

pub fn complex(x: &Inputs, mut y: Output) {
    let y = y.as_slice_mut().unwrap().as_chunks_mut::<2>().0;
    Zip::from(y).and(&x.complex[0]).and(&x.complex[1]).par_for_each(|y, &z, &w| {
        let value = (z * w + Complex32::new(1.0, 2.0)) / (z + w.conj());
        *y = [value.re, value.im];
    });
}

pub fn shifted(x: &Inputs, y: Output) {
    Zip::from(y)
        .and(x.real[0].slice(s![1..]))
        .and(x.real[0].slice(s![..-1]))
        .par_for_each(|y, a, b| *y = a - b);
}

pub fn strided(x: &Inputs, y: Output) {
    Zip::from(y)
        .and(x.real[0].slice(s![..;2]))
        .and(x.real[1].slice(s![..;-2]))
        .par_for_each(|y, a, b| *y = a - b);
}

#[allow(clippy::reversed_empty_ranges, reason = "ndarray counts negative bounds from the end")]
pub fn stencil(x: &Inputs, y: Output) {
    let (m, mut y) = (x.matrix(0), y.into_shape_with_order((x.side, x.side)).unwrap());
    let sides = Zip::from(y.slice_mut(s![1..-1, 1..-1]))
        .and(m.slice(s![..-2, 1..-1]))
        .and(m.slice(s![2.., 1..-1]));
    sides
        .and(m.slice(s![1..-1, ..-2]))
        .and(m.slice(s![1..-1, 2..]))
        .par_for_each(|y, a, b, c, d| *y = (a + b + c + d) * 0.25);
}

pub fn transposed(x: &Inputs, y: Output) {
    let y = y.into_shape_with_order((x.side, x.side)).unwrap();
    Zip::from(y).and(x.matrix(0)).and(x.matrix(1).t()).par_for_each(|y, a, b| *y = a + b);
}

/// Eight running sums, so that the compiler can use vectors.
fn block_sum(a: ArrayView1<f32>, b: ArrayView1<f32>, term: &impl Fn(f32, f32) -> f32) -> f64 {
    let mut sums = [0.0; 8];
    let [a, b] = [a, b].map(|side| side.to_slice().unwrap().as_chunks::<8>().0);
    a.iter().zip(b).for_each(|(a, b)| (0..8).for_each(|lane| sums[lane] += term(a[lane], b[lane])));
    sums.into_iter().map(f64::from).sum()
}

fn total(a: &Array1<f32>, b: &Array1<f32>, term: impl Fn(f32, f32) -> f32 + Sync) -> f64 {
    let [a, b] = [a, b].map(|side| side.axis_chunks_iter(Axis(0), BLOCK).into_par_iter());
    a.zip(b).map(|(a, b)| block_sum(a, b, &term)).sum()
}

pub fn distance(x: &Inputs, mut y: Output) {
    y[0] = total(&x.real[0], &x.real[1], |a, b| (a - b) * (a - b)) as f32;
}

pub fn standardize(x: &Inputs, y: Output) {
    let (a, n) = (&x.real[0], x.real[0].len() as f64);
    let mean = (total(a, a, |a, _| a) / n) as f32;
    let deviation = (total(a, a, |a, _| (a - mean) * (a - mean)) / (n - 1.0)).sqrt() as f32;
    Zip::from(y).and(a).par_for_each(|y, &a| *y = (a - mean) / deviation);
}

pub fn column_sums(x: &Inputs, mut y: Output) {
    let m = x.matrix(0);
    let bands = m.axis_chunks_iter(Axis(0), 64).into_par_iter().map(|band| {
        let mut sums = Array1::<f32>::zeros(x.side);
        band.rows()
            .into_iter()
            .for_each(|row| Zip::from(&mut sums).and(row).for_each(|sum, a| *sum += a * a));
        sums
    });
    y.assign(&bands.reduce_with(|a, b| a + b).unwrap());
}

pub fn softmax(x: &Inputs, y: Output) {
    let (m, mut y) = (x.matrix(0), y.into_shape_with_order((x.side, x.side)).unwrap());
    Zip::from(y.rows_mut()).and(m.rows()).par_for_each(|mut y, row| {
        let most = row.fold(f32::NEG_INFINITY, |most, &a| most.max(a));
        Zip::from(&mut y).and(row).for_each(|y, a| *y = (a - most).exp());
        y /= y.sum();
    });
}

/// A scan is serial under `Zip`. The running sum is an `f64`, or it would stall at 2^24.
pub fn cumsum(x: &Inputs, y: Output) {
    let mut sum = 0.0;
    Zip::from(y).and(&x.real[0]).and(&x.real[1]).for_each(|y, a, b| {
        sum += f64::from(a * b);
        *y = sum as f32;
    });
}
