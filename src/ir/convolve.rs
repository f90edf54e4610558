//! Building convolutions: the modes, and what the loop is told of each axis.

use super::build::{apply, cast, common_device, deferred, filled, view};
use super::collective::{accumulator, kept};
use super::{DType, Function, JobKind, Kind, NodeRef, Operation, Purpose};
use crate::error::{Error, Result};
use crate::shape::{Dims, Shape};
use smallvec::smallvec;
use std::sync::Arc;

/// A kernel this many times the size of the data changes places with it, or most taps would meet only zeros.
const SWAP_RATIO: usize = 4;

/// How many casts and factors are looked through to find an `upsample`.
const MOST_SCALINGS: usize = 4;

/// Which results [`convolve`](crate::convolve()) and [`correlate`](crate::correlate()) give, as in
/// `scipy.signal`. The lengths are for an axis with `n` elements and `k` taps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// All at which the two overlap: `n + k - 1`.
    Full,
    /// The middle `n` of those, from `(k - 1) / 2` on.
    Same,
    /// Those at which one lies wholly within the other: `|n - k| + 1`.
    Valid,
}

/// Along each axis, result `r` sums `taps[k] * data[r + start + k - (taps.len() - 1)]`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Convolution {
    /// Where the results begin among those of [`Mode::Full`].
    pub starts: Dims,
    /// The data stands for each of its elements followed by this many, less one, zeros.
    pub factors: Dims,
    /// Whether the taps are the user's data. A NaN among them must then not meet the zeros outside.
    pub is_swapped: bool,
}

impl Mode {
    /// Along each axis, the first result's place among all. Then the shape of the results.
    pub(super) fn results(
        self,
        name: &'static str,
        data: Shape,
        kernel: Shape,
    ) -> Result<(Dims, Shape)> {
        self.check(name, data, kernel)?;
        let along = |axis| self.along_axis(data.axis_len(axis), kernel.axis_len(axis));
        let (starts, dims): (Dims, Dims) = (0..data.rank()).map(along).unzip();
        Ok((starts, Shape::new(&dims)?))
    }

    fn along_axis(self, len: usize, taps: usize) -> (usize, usize) {
        match self {
            _ if len == 0 => (0, 0),
            Self::Full => (0, len + taps - 1),
            Self::Same => ((taps - 1) / 2, len),
            Self::Valid => (len.min(taps) - 1, len.abs_diff(taps) + 1),
        }
    }

    fn check(self, name: &'static str, data: Shape, kernel: Shape) -> Result<()> {
        if kernel.len() == 0 {
            return Err(Error::argument(name, format!("the kernel, {kernel}, is empty")));
        }
        let is_longer = |ours: Shape, theirs: Shape| {
            (0..ours.rank()).any(|axis| (2..ours.axis_len(axis)).contains(&theirs.axis_len(axis)))
        };
        if self == Self::Valid && is_longer(data, kernel) && is_longer(kernel, data) {
            let hint =
                "; for `Mode::Valid`, one must be at least as long as the other along every axis";
            return Err(Error::ShapeMismatch { operation: name, left: data, right: kernel, hint });
        }
        Ok(())
    }
}

fn reversed(operand: NodeRef) -> Result<NodeRef> {
    let rank = operand.valid()?.shape.rank();
    view(operand, &|all| (0..rank).try_fold(all, |all, axis| all.rev_axis("convolve", axis)))
}

/// The two have equal ranks, and their elements mix to `dtype`.
pub(crate) fn convolve(dtype: DType, data: NodeRef, kernel: NodeRef, mode: Mode) -> NodeRef {
    deferred(dtype.total(), || build("convolve", dtype, data, kernel, mode))
}

/// As [`convolve`].
pub(crate) fn correlate(dtype: DType, data: NodeRef, kernel: NodeRef, mode: Mode) -> NodeRef {
    deferred(dtype.total(), || {
        let kernel = match kernel.dtype.is_complex() {
            true => apply(Function::Conj, kernel.dtype, [kernel]),
            false => kernel,
        };
        build("correlate", dtype, data, reversed(kernel)?, mode)
    })
}

fn build(
    name: &'static str,
    dtype: DType,
    data: NodeRef,
    kernel: NodeRef,
    mode: Mode,
) -> Result<NodeRef> {
    let (own, taps) = (data.valid()?.shape, kernel.valid()?.shape);
    common_device(name, data.device, kernel.device)?;
    let (starts, shape) = mode.results(name, own, taps)?;
    if shape.len() == 0 {
        return Ok(filled(name, dtype.total(), shape, 0.0, &[data, kernel]));
    }
    let samples = without_zeros(&data, MOST_SCALINGS).unwrap_or(data);
    let factors = (0..own.rank()).map(|n| own.axis_len(n) / samples.shape.axis_len(n)).collect();
    let is_swapped = samples.shape == own && taps.len() >= SWAP_RATIO * own.len();
    let (samples, kernel) = if is_swapped { (kernel, samples) } else { (samples, kernel) };

    let working = accumulator(dtype, kernel.shape.len(), 2);
    // Real taps stay real, which halves the work.
    let tap_type = if kernel.dtype.is_complex() { working } else { working.real() };
    let operands = smallvec![cast(samples, working), cast(reversed(kernel)?, tap_type)];
    let job = JobKind::Convolve(Arc::new(Convolution { starts, factors, is_swapped }));
    Ok(cast(kept(name, Operation::Job(job), working, shape, operands), dtype.total()))
}

/// What `value` is an `upsample` of, along any axes. It may since have been cast or scaled.
fn without_zeros(value: &NodeRef, scalings: usize) -> Option<NodeRef> {
    let Kind::Compute(Operation::Apply(function), operands) = &value.kind else { return None };
    let inner = |operand: &NodeRef| without_zeros(operand, scalings.checked_sub(1)?);
    let keeps_zeros = |factor: &NodeRef| match factor.kind {
        Kind::Constant(_) if factor.shape.rank() > 0 => false,
        Kind::Constant(bits) if factor.dtype.is_float() => {
            factor.dtype.decode(u128::from_le_bytes(bits)).norm().is_normal()
        }
        Kind::Constant(_) => true,
        _ => false,
    };
    let is_upsampled = |taken: &NodeRef| {
        matches!(taken.kind, Kind::Compute(Operation::Take { purpose: Purpose::Upsample, .. }, _))
    };
    Some(match (function, &operands[..]) {
        (Function::IfElse, [_, taken, _]) if is_upsampled(taken) => {
            let source = &taken.operands()[0];
            inner(source).unwrap_or_else(|| source.clone())
        }
        (Function::Cast, [operand]) => apply(Function::Cast, value.dtype, [inner(operand)?]),
        (Function::Mul | Function::Div, [operand, factor]) if keeps_zeros(factor) => {
            apply(*function, value.dtype, [inner(operand)?, factor.clone()])
        }
        (Function::Mul, [factor, operand]) if keeps_zeros(factor) => {
            apply(Function::Mul, value.dtype, [factor.clone(), inner(operand)?])
        }
        _ => return None,
    })
}
