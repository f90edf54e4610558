//! Fourier transforms on the host, by `rustfft` in `f64`, and the bound on the device's error.

use crate::common::*;
use clfuse::prelude::*;
use ndarray::{ArrayD, IxDyn, Slice};
use rustfft::FftDirection;

pub type Host = ArrayD<Complex64>;

/// Noise on the device, and the same values on the host.
pub fn both<T: Sample, S: Dims>(dims: S, seed: u64) -> (Expr<T, S::Rank>, Host) {
    let values = noise::<T>(dims.as_ref().iter().product(), seed);
    (vector(&values).expr().to_shape(dims), host(dims.as_ref(), &values))
}

pub fn host<T: Sample>(dims: &[usize], values: &[T]) -> Host {
    Host::from_shape_vec(IxDyn(dims), values.iter().map(|x| x.widen()).collect()).unwrap()
}

fn transformed(x: &Host, axes: &[usize], direction: FftDirection) -> Host {
    let mut x = x.clone();
    for &axis in axes {
        let plan = rustfft::FftPlanner::new().plan_fft(x.len_of(Axis(axis)), direction);
        for mut lane in x.lanes_mut(Axis(axis)) {
            let mut line = lane.to_vec();
            plan.process(&mut line);
            lane.assign(&ndarray::aview1(&line));
        }
    }
    x
}

pub fn forward(x: &Host, axes: &[usize]) -> Host {
    transformed(x, axes, FftDirection::Forward)
}

pub fn inverse(x: &Host, axes: &[usize]) -> Host {
    let len: usize = axes.iter().map(|&axis| x.len_of(Axis(axis))).product();
    transformed(x, axes, FftDirection::Inverse).mapv(|z| z / len as f64)
}

/// The last of `axes` is halved.
pub fn real_forward(x: &Host, axes: &[usize]) -> Host {
    let halved = Axis(axes[axes.len() - 1]);
    forward(x, axes).slice_axis(halved, Slice::from(..x.len_of(halved) / 2 + 1)).to_owned()
}

pub fn real_inverse(bins: &Host, axes: &[usize], len: usize) -> Host {
    let (&halved, others) = axes.split_last().unwrap();
    let (bins, mut dims) = (inverse(bins, others), bins.raw_dim());
    dims[halved] = len;
    let whole = Host::from_shape_fn(dims, |mut index| {
        let k = index[halved];
        index[halved] = k.min(len - k);
        match 2 * k {
            twice if twice % len == 0 => bins[index].re.into(),
            twice if twice < len => bins[index],
            _ => bins[index].conj(),
        }
    });
    inverse(&whole, &[halved]).mapv(|z| z.re.into())
}

/// The documented bound on the relative error of a transform over axes of these lengths.
pub fn bound<T: Sample>(lens: &[usize]) -> f64 {
    let without_small_primes = |&len: &usize| {
        (2..=31).fold(len, |len, p| {
            (0..64).fold(len, |len, _| if len % p == 0 { len / p } else { len })
        })
    };
    let factor = if lens.iter().map(without_small_primes).any(|rest| rest > 1) { 6.0 } else { 2.0 };
    factor * T::EPSILON * (1.0 + (lens.iter().product::<usize>() as f64).log2()).sqrt()
}

/// In the L2 norm, over all elements.
pub fn relative_error<T: Sample, D: Rank>(got: &Expr<T, D>, want: &Host) -> f64 {
    assert_eq!(got.dims().unwrap().as_ref(), want.shape());
    let got = got.to_vec().unwrap();
    let errors: f64 = got.iter().zip(want).map(|(a, b)| (a.widen() - b).norm_sqr()).sum();
    let norm: f64 = want.iter().map(|z| z.norm_sqr()).sum();
    if errors == 0.0 { 0.0 } else { (errors / norm).sqrt() }
}

#[track_caller]
pub fn assert_within<T: Sample, D: Rank>(what: &str, got: Expr<T, D>, want: &Host, bound: f64) {
    let (error, name) = (relative_error(&got, want), std::any::type_name::<T>());
    assert!(
        error <= bound,
        "{what}, {:?} of {name}: the error is {error:e}, over {bound:e}",
        want.shape()
    );
}

/// The four transforms. Each compiles a kernel for each length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Fft,
    Ifft,
    Rfft,
    Irfft,
}

pub const KINDS: [Kind; 4] = [Kind::Fft, Kind::Ifft, Kind::Rfft, Kind::Irfft];

/// Asserts the bound for one transform of noise, and gives the error in units of epsilon. `dims` are those in time.
#[track_caller]
pub fn check<T, S>(kind: Kind, mut dims: S, axis: usize) -> f64
where
    T: Sample + Real<Complex: Sample>,
    S: Dims,
{
    let (len, along, shape) = (dims.as_ref()[axis], Axis(axis), dims);
    let error = match kind {
        Kind::Fft => {
            let (z, host) = both::<T::Complex, S>(dims, 1);
            relative_error(&z.fft_axis(along), &forward(&host, &[axis]))
        }
        Kind::Ifft => {
            let (z, host) = both::<T::Complex, S>(dims, 2);
            relative_error(&z.ifft_axis(along), &inverse(&host, &[axis]))
        }
        Kind::Rfft => {
            let (x, host) = both::<T, S>(dims, 3);
            relative_error(&x.rfft_axis(along), &real_forward(&host, &[axis]))
        }
        Kind::Irfft => {
            dims.as_mut()[axis] = len / 2 + 1;
            let (z, host) = both::<T::Complex, S>(dims, 4);
            relative_error(&z.irfft_axis(along, len), &real_inverse(&host, &[axis], len))
        }
    };
    let (bound, name) = (bound::<T>(&[len]), std::any::type_name::<T>());
    assert!(
        error <= bound,
        "{kind:?} along {axis} of {shape:?} in {name}: {error:e} is over {bound:e}"
    );
    error / T::EPSILON
}

/// Whether `CLFUSE_TEST_SCALE` asks for more than the quick tests.
pub fn is_thorough() -> bool {
    cases(1).cases > 1
}
