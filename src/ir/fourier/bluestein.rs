//! Lengths with a large prime factor, as a convolution with a chirp (Bluestein, 1968).
//!
//! Since `2jk = j² + k² - (k - j)²`, the transform is `chirp * convolve(chirp * x, conj(chirp))`. The
//! convolution may be padded to any length, and its two transforms share a kernel.

use super::{Contents, Direction, Line, Table, first, lengths, product, scaled};
use crate::error::Result;
use crate::ir::build::{along_axis, apply, cast, positions};
use crate::ir::reorder::{choose, integer, with};
use crate::ir::{DType, Function, NodeRef};
use std::f64::consts::PI;

/// A longer chirp would take the host too long, and too much room to keep. The device computes it each time.
const LONGEST_TABLE: usize = 1 << 18;

/// `exp(-πi k² / len)`, for each of these `k`. None is greater than `len`.
fn computed_chirp(dtype: DType, k: NodeRef, len: usize) -> NodeRef {
    // The square may be too large for any integer, so the high half of one factor goes first.
    let (k, period) = (cast(k, DType::I64), 2 * len as i64);
    let times_k = |factor| apply(Function::Mul, DType::I64, [k.clone(), factor]);
    let high = with(Function::Rem, &times_k(with(Function::Shr, &k, 20)), period);
    let low = times_k(with(Function::Bitand, &k, (1 << 20) - 1));
    let square = apply(Function::Add, DType::I64, [with(Function::Shl, &high, 20), low]);
    // An angle between -π and π loses the least in rounding.
    let moved = with(Function::Rem, &with(Function::Add, &square, len as i64), period);
    let angle = cast(with(Function::Sub, &moved, len as i64), dtype.real());
    apply(Function::Cis, dtype, [scaled(angle, -PI / len as f64)])
}

/// The chirp, and the spectrum that [`Contents::ChirpSpectrum`] describes.
fn chirps(dtype: DType, line: Line, inputs: usize, padded: usize) -> Result<[NodeRef; 2]> {
    let Line { len, results, .. } = line;
    if padded <= LONGEST_TABLE {
        let both =
            [Contents::Chirp { len }, Contents::ChirpSpectrum { len, inputs, results, padded }];
        return Ok(both.map(|contents| Table { dtype, contents }.node()));
    }
    let at = positions(padded);
    let behind = apply(Function::Sub, at.dtype, [integer(&at, padded as i64), at.clone()]);
    // No result depends on the taps between the two ends.
    let behind = with(Function::Minimum, &behind, len as i64);
    let distance = choose(Function::Lt, &at, integer(&at, results as i64), at.clone(), behind);
    let taps = apply(Function::Conj, dtype, [computed_chirp(dtype, distance, len)]);
    let taps = scaled(taps, 1.0 / padded as f64);
    let spectrum = Line::whole(0, padded).transform(taps, Direction::Forward)?;
    Ok([computed_chirp(dtype, positions(len), len), spectrum])
}

/// `x` is complex.
pub(super) fn transform(x: NodeRef, line: Line, direction: Direction) -> Result<NodeRef> {
    let (dtype, axis, inputs) = (x.dtype, line.axis, x.shape.axis_len(line.axis));
    let padded = lengths::padded(inputs + line.results - 1);
    let [chirp, spectrum] = chirps(dtype, line, inputs, padded)?;
    let times = |x: NodeRef, vector: &NodeRef| -> Result<NodeRef> {
        let shape = x.valid()?.shape;
        Ok(product(x, along_axis(first(vector.clone(), 0, shape.axis_len(axis))?, axis, shape)))
    };
    // The inverse is the forward transform between two conjugations.
    let oriented = |x: NodeRef| match direction {
        Direction::Forward => x,
        Direction::Inverse => apply(Function::Conj, dtype, [x]),
    };
    let x = Line::whole(axis, padded).transform(times(oriented(x), &chirp)?, Direction::Forward)?;
    let x = Line { len: padded, ..line }.transform(times(x, &spectrum)?, Direction::Inverse)?;
    Ok(oriented(times(x, &chirp)?))
}
