//! Random numbers that are made inside the kernel that uses them.

use super::{Expr, Real, VectorExpr};
use crate::ir::{DType, Function, build};

/// A seeded source of lazy random vectors, from the Philox4x32-10 generator. Not for secrets.
///
/// Each call gives a new vector. A vector is a value like any other expression: it holds the same
/// numbers however often, and wherever, it is evaluated.
///
/// Block `b` of the `k`-th vector has the counter `b`, `k` and the seed as its key, each as two 32-bit
/// words with the low one first. It gives four `f32`s or two `f64`s, which lie 256 apart: with `s`
/// values to a block, element `i` is value `i / 256 % s` of block `i / (256 * s) * 256 + i % 256`.
///
/// ```
/// use clfuse::prelude::*;
/// let (mut rng, n) = (ClRng::new(7), 1_000_000);
/// let inside = (rng.uniform::<f32>(n).sqr() + rng.uniform::<f32>(n).sqr()).lt(1.0).count();
/// assert!((4.0 * inside.get()? as f64 / n as f64 - std::f64::consts::PI).abs() < 0.01);
/// # Ok::<(), clfuse::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClRng {
    seed: u64,
    stream: u64,
}

impl ClRng {
    /// Equal seeds give equal sequences of vectors.
    pub fn new(seed: u64) -> Self {
        Self { seed, stream: 0 }
    }

    /// `len` values that are uniform in `[0, 1)`: the top 24 bits of a word, or the top 53 of
    /// two, as a fraction. They are the same on every device.
    pub fn uniform<T: Real>(&mut self, len: usize) -> VectorExpr<T> {
        self.draw(Function::Uniform, len)
    }

    /// `len` normal values with mean 0 and deviation 1. Devices agree on them up to rounding.
    pub fn normal<T: Real>(&mut self, len: usize) -> VectorExpr<T> {
        self.draw(Function::Normal, len)
    }

    fn draw<T: Real>(&mut self, distribution: Function, len: usize) -> VectorExpr<T> {
        let [stream, seed] =
            [self.stream, self.seed].map(|word| build::constant(DType::U64, word.into()));
        self.stream = self.stream.wrapping_add(1);
        let positions = build::cast(build::positions(len), DType::U64);
        Expr::new(build::apply(distribution, T::DTYPE, [positions, stream, seed]))
    }
}
