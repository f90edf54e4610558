//! Tables of constants, which the host computes in `f64` and the device keeps.

use super::lengths::prime_factors;
use crate::ir::build::node;
use crate::ir::{DType, NodeRef, Operation};
use crate::shape::Shape;
use num_complex::Complex64;
use smallvec::smallvec;
use std::f64::consts::FRAC_PI_2;
use std::sync::Arc;

/// A vector may be loaded from any entry of a CPU's twiddles.
const SPARE_ENTRIES: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Table {
    /// A complex type. With a real one, all real parts come first and then all imaginary ones.
    pub dtype: DType,
    pub contents: Contents,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Contents {
    /// First the weights for this many `bins` of a real transform. Then for each `[done, radix]`, the
    /// root `q * k` of `done * radix`, at `(q - 1) * done + k`.
    Twiddles { bins: usize, levels: Vec<[usize; 2]> },
    /// Bluestein's `exp(-πi k² / len)`.
    Chirp { len: usize },
    /// The transform of the chirp's conjugate, from `1 - inputs` to `results - 1` round a circle of
    /// `padded` points, and divided by that many.
    ChirpSpectrum { len: usize, inputs: usize, results: usize, padded: usize },
}

/// `exp(-2πi k / n)`. Whole quarter turns are taken off as integers, so that the angle loses no digits.
pub(crate) fn root(k: usize, n: usize) -> Complex64 {
    let (k, n) = ((k % n) as i64, n as i64);
    let quarters = (8 * k + n) / (2 * n);
    let (sine, cosine) = (FRAC_PI_2 * ((4 * k - quarters * n) as f64 / n as f64)).sin_cos();
    (0..quarters).fold(Complex64::new(cosine, -sine), |z, _| Complex64::new(z.im, -z.re))
}

fn chirp(k: usize, len: usize) -> Complex64 {
    root(((k as u64).pow(2) % (2 * len as u64)) as usize, 2 * len)
}

/// The transform of `values`, in a pass for each prime factor, as `passes` describes them.
fn transformed(mut values: Vec<Complex64>) -> Vec<Complex64> {
    let (len, mut done) = (values.len(), 1);
    let roots: Vec<_> = (0..len).map(|k| root(k, len)).collect();
    for radix in prime_factors(len) {
        let (pieces, block) = (len / radix, done * radix);
        let point = |at: usize| {
            let (line, k) = (at / block * done + at % done, at % block);
            (0..radix)
                .map(|p| values[line + p * pieces] * roots[p * k % block * (len / block)])
                .sum()
        };
        (values, done) = ((0..len).map(point).collect(), block);
    }
    values
}

impl Contents {
    pub fn len(&self) -> usize {
        match *self {
            Self::Twiddles { bins, ref levels } => {
                let entries = levels.iter().map(|[done, radix]| done * (radix - 1));
                bins + entries.sum::<usize>() + SPARE_ENTRIES
            }
            Self::Chirp { len } | Self::ChirpSpectrum { padded: len, .. } => len,
        }
    }

    fn values(&self) -> Vec<Complex64> {
        match *self {
            Self::Twiddles { bins, ref levels } => {
                let weight = |k| (1.0 - Complex64::I * root(k, 2 * (bins - 1))) / 2.0;
                let twiddles = levels.iter().flat_map(|&[done, radix]| {
                    (1..radix).flat_map(move |q| (0..done).map(move |k| root(q * k, done * radix)))
                });
                (0..bins)
                    .map(weight)
                    .chain(twiddles)
                    .chain([Complex64::ONE; SPARE_ENTRIES])
                    .collect()
            }
            Self::Chirp { len } => (0..len).map(|k| chirp(k, len)).collect(),
            Self::ChirpSpectrum { len, inputs, results, padded } => {
                let tap = |k: usize| match k {
                    _ if k < results => chirp(k, len),
                    _ if padded - k < inputs => chirp(padded - k, len),
                    _ => Complex64::ZERO,
                };
                transformed((0..padded).map(|k| tap(k).conj() / padded as f64).collect())
            }
        }
    }
}

impl Table {
    /// A vector that reads it.
    pub(super) fn node(self) -> NodeRef {
        let (dtype, shape) = (self.dtype, Shape::vector(self.contents.len()));
        node("fft", Operation::Table(Arc::new(self)), dtype, shape, smallvec![])
    }

    /// The real numbers that it is made of, in their order in memory.
    pub fn parts(&self) -> Vec<f64> {
        let values = self.contents.values();
        match self.dtype.is_complex() {
            true => values.iter().flat_map(|z| [z.re, z.im]).collect(),
            false => values.iter().map(|z| z.re).chain(values.iter().map(|z| z.im)).collect(),
        }
    }
}
