//! Building Fourier transforms.
//!
//! A loop transforms only lines that fit on chip, and whose lengths have no large prime factor. `passes` cuts
//! longer ones up, and `bluestein` and `real` write the rest as expressions around those.

mod bins;
mod bluestein;
mod convolve;
pub(crate) mod lengths;
mod passes;
mod real;
mod table;

pub(crate) use bins::{frequencies, shift};
pub(crate) use convolve::fft_convolve;
pub(crate) use passes::{Elements, Transform};
pub(crate) use table::{Contents, Table, root};

use super::build::{apply, cast, deferred, number, view};
use super::slicing::axis_set;
use super::{Function, NodeRef};
use crate::error::{Error, Result};

/// One axis to transform.
#[derive(Clone, Copy)]
struct Line {
    axis: usize,
    /// An operand that is shorter is followed by zeros.
    len: usize,
    /// How many of the results are wanted, from the first on.
    results: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    Forward,
    /// A pass does not divide by the length.
    Inverse,
}

impl Line {
    fn whole(axis: usize, len: usize) -> Self {
        Self { axis, len, results: len }
    }

    /// For a real transform, which gives only half of the bins.
    fn halved(axis: usize, len: usize) -> Self {
        Self { axis, len, results: len / 2 + 1 }
    }

    fn transform(self, x: NodeRef, direction: Direction) -> Result<NodeRef> {
        let dtype = x.valid()?.dtype.complex();
        match self.len {
            1 => Ok(cast(x, dtype)),
            len if lengths::is_smooth(len) => {
                passes::transform(cast(x, dtype), self, direction, [Elements::Points; 2])
            }
            _ => bluestein::transform(cast(x, dtype), self, direction),
        }
    }
}

fn scaled(x: NodeRef, factor: f64) -> NodeRef {
    let dtype = x.dtype;
    if factor == 1.0 { x } else { apply(Function::Mul, dtype, [x, number(dtype.real(), factor)]) }
}

/// Of complex values, without the care for infinities that `*` takes. A transform would undo that anyway.
fn product(a: NodeRef, b: NodeRef) -> NodeRef {
    apply(Function::FastMul, a.dtype, [a, b])
}

/// The first `len` along an axis.
fn first(x: NodeRef, axis: usize, len: usize) -> Result<NodeRef> {
    match x.valid()?.shape.axis_len(axis) == len {
        true => Ok(x),
        false => view(x, &|all| all.slice_axis("fft", axis, &(..len))),
    }
}

/// The named axes, whole. `None` names the last.
fn lines(name: &'static str, x: &NodeRef, axes: Option<&[usize]>) -> Result<Vec<Line>> {
    let shape = x.valid()?.shape;
    let last = [shape.rank().saturating_sub(1)];
    let axes = axes.unwrap_or(&last);
    axis_set(name, shape, axes)?;
    let line = |&axis: &usize| match shape.axis_len(axis) {
        0 => Err(Error::argument(name, format!("axis {axis} of {shape} has a length of 0"))),
        len => Ok(Line::whole(axis, len)),
    };
    axes.iter().map(line).collect()
}

/// The last line goes first, and the inverse runs the other way. So where one follows the other, their two
/// middle steps have the same axis and can share a kernel.
fn forward(x: NodeRef, lines: &[Line]) -> Result<NodeRef> {
    lines.iter().rev().try_fold(x, |x, line| line.transform(x, Direction::Forward))
}

/// Each step divides by its own length, so that values do not grow from one to the next.
fn inverse(x: NodeRef, lines: &[Line]) -> Result<NodeRef> {
    lines.iter().try_fold(x, |x, line| {
        Ok(scaled(line.transform(x, Direction::Inverse)?, 1.0 / line.len as f64))
    })
}

pub(crate) fn fft(name: &'static str, x: NodeRef, axes: Option<&[usize]>) -> NodeRef {
    deferred(x.dtype.complex(), || forward(x.clone(), &lines(name, &x, axes)?))
}

pub(crate) fn ifft(name: &'static str, x: NodeRef, axes: Option<&[usize]>) -> NodeRef {
    deferred(x.dtype.complex(), || inverse(x.clone(), &lines(name, &x, axes)?))
}

pub(crate) fn rfft(name: &'static str, x: NodeRef, axes: Option<&[usize]>) -> NodeRef {
    deferred(x.dtype.complex(), || {
        let mut others = lines(name, &x, axes)?;
        let Line { axis, len, .. } = others.pop().expect("an axis is named");
        forward(real::forward(x, Line::halved(axis, len))?, &others)
    })
}

pub(crate) fn irfft(name: &'static str, x: NodeRef, axes: Option<&[usize]>, len: usize) -> NodeRef {
    deferred(x.dtype.real(), || {
        let mut others = lines(name, &x, axes)?;
        let Line { axis, len: bins, .. } = others.pop().expect("an axis is named");
        let (needed, shape) = (len / 2 + 1, x.shape);
        if len == 0 {
            return Err(Error::argument(name, "the result cannot have a length of 0"));
        }
        if bins < needed {
            let reason =
                format!("{len} values need {needed} bins, but axis {axis} of {shape} has {bins}");
            return Err(Error::argument(name, reason));
        }
        let bins = inverse(first(x, axis, needed)?, &others)?;
        real::inverse(bins, Line::whole(axis, len))
    })
}
