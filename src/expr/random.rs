//! Random numbers that are made inside the kernel that uses them.

use super::{Bits, Expr, Number, Real, VectorExpr};
use crate::error::Error;
use crate::ir::{DType, Function, Node, NodeRef, Streams, build};
use std::fmt;
use std::ops::{Bound, RangeBounds};

/// A seeded source of lazy random vectors, from the Philox4x32-10 generator. Not for secrets.
///
/// Each call gives a new vector. A vector is a value like any other expression: it holds the same
/// numbers however often, and wherever, it is evaluated.
///
/// Block `b` of the `k`-th vector has the counter `b`, `k` and the seed as its key, each as two 32-bit
/// words with the low one first. It gives four `f32`s, or two `f64`s or integers, which lie 256
/// apart: with `s` values to a block, element `i` is value `i / 256 % s` of block
/// `i / (256 * s) * 256 + i % 256`.
///
/// ```
/// use clfuse::prelude::*;
/// let (mut rng, n) = (ClRng::new(7), 1_000_000);
/// let inside = (rng.uniform::<f32>(n).sqr() + rng.uniform::<f32>(n).sqr()).lt(1.0).count();
/// assert!((4.0 * inside.get()? as f64 / n as f64 - std::f64::consts::PI).abs() < 0.01);
/// # Ok::<(), clfuse::Error>(())
/// ```
#[derive(Clone)]
pub struct ClRng {
    seed: u64,
    streams: Streams,
}

impl PartialEq for ClRng {
    fn eq(&self, other: &Self) -> bool {
        (self.seed, self.streams.next_number()) == (other.seed, other.streams.next_number())
    }
}

impl Eq for ClRng {}

impl fmt::Debug for ClRng {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stream = self.streams.next_number();
        f.debug_struct("ClRng").field("seed", &self.seed).field("stream", &stream).finish()
    }
}

impl ClRng {
    /// Equal seeds give equal sequences of vectors.
    pub fn new(seed: u64) -> Self {
        Self { seed, streams: Streams::new() }
    }

    /// `len` values that are uniform in `[0, 1)`: the top 24 bits of a word, or the top 53 of
    /// two, as a fraction. They are the same on every device.
    pub fn uniform<T: Real>(&mut self, len: usize) -> VectorExpr<T> {
        Expr::new(build::apply(Function::Uniform, T::DTYPE, self.next_stream(len)))
    }

    /// `len` normal values with mean 0 and deviation 1. Devices agree on them up to rounding.
    pub fn normal<T: Real>(&mut self, len: usize) -> VectorExpr<T> {
        Expr::new(build::apply(Function::Normal, T::DTYPE, self.next_stream(len)))
    }

    /// `len` integers from `range`, each exactly as likely as any other. They are the same on every
    /// device. An empty range is an error at evaluation.
    ///
    /// ```
    /// use clfuse::prelude::*;
    /// let dice = ClRng::new(7).integers(600, 1..=6_u8);
    /// assert_eq!((dice.min().get()?, dice.max().get()?), (1, 6));
    /// # Ok::<(), clfuse::Error>(())
    /// ```
    pub fn integers<T: Number + Bits>(
        &mut self,
        len: usize,
        range: impl RangeBounds<T>,
    ) -> VectorExpr<T> {
        let value = |bound: Bound<&T>, whole_type: i128, inward: i128| match bound {
            Bound::Included(end) => end.to_argument() as i128,
            Bound::Excluded(end) => end.to_argument() as i128 + inward,
            Bound::Unbounded => whole_type,
        };
        let [least, greatest] = T::DTYPE.bounds();
        let low = value(range.start_bound(), least, 1);
        let high = value(range.end_bound(), greatest, -1);
        let [positions, stream, seed] = self.next_stream(len);
        if high < low {
            let reason = format!("the range {low}..{} is empty", high + 1);
            return Expr::new(Node::invalid(T::DTYPE, Error::argument("integers", reason)));
        }
        let word = |value: i128| build::constant(DType::U64, (value as u64).into());
        let operands = [positions, stream, seed, word(high - low + 1)];
        let above_low = build::apply(Function::Integers, DType::U64, operands);
        let drawn = build::apply(Function::Add, DType::U64, [above_low, word(low)]);
        Expr::new(build::cast(drawn, T::DTYPE))
    }

    /// The positions, stream and seed of the next vector.
    fn next_stream(&mut self, len: usize) -> [NodeRef; 3] {
        let seed = build::constant(DType::U64, self.seed.into());
        [build::cast(build::positions(len), DType::U64), self.streams.take(), seed]
    }
}
