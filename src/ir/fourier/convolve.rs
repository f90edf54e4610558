//! Convolution as a product of spectra.
//!
//! That convolution is circular. The kernel is rotated so that the results that are wanted come first, and the
//! last transform then leaves out the others. A long signal is cut into blocks that overlap (overlap-save).

use super::passes::{Room, Transform};
use super::{Direction, Elements, Line, first, inverse, lengths, product, real, scaled};
use crate::error::Result;
use crate::ir::build::{
    apply, cast, common_device, constant, deferred, filled, reindexed, reshape, view,
};
use crate::ir::convolve::Mode;
use crate::ir::padding::{Edge, pad};
use crate::ir::reorder::rotate;
use crate::ir::{Affine, DType, Function, NodeRef};
use crate::shape::{Dims, MAX_RANK, Shape};

const NAME: &str = "fft_convolve";

/// A block is this many times as long as the kernel, if that fits on chip. Longer ones gain little.
const KERNELS_IN_A_BLOCK: usize = 8;

/// Shorter blocks are no quicker for each point.
const SHORTEST_BLOCK: usize = 512;

/// Along one axis, `count` results from `start` on, among those of [`Mode::Full`].
#[derive(Clone, Copy)]
struct Wanted {
    axis: usize,
    start: usize,
    count: usize,
}

/// The two have equal ranks, and their elements mix to `dtype`.
pub(crate) fn fft_convolve(dtype: DType, data: NodeRef, kernel: NodeRef, mode: Mode) -> NodeRef {
    deferred(dtype, || {
        let (own, taps) = (data.valid()?.shape, kernel.valid()?.shape);
        common_device(NAME, data.device, kernel.device)?;
        let (starts, shape) = mode.results(NAME, own, taps)?;
        if shape.len() == 0 {
            return Ok(filled(NAME, dtype, shape, 0.0, &[data, kernel]));
        }
        let [data, kernel] = [data, kernel].map(|side| cast(side, dtype));
        let axes = (0..own.rank()).filter(|&axis| taps.axis_len(axis) > 1);
        let wanted = |axis| Wanted { axis, start: starts[axis], count: shape.axis_len(axis) };
        match axes.map(wanted).collect::<Vec<_>>()[..] {
            [] => {
                let tap = reindexed(kernel, shape, &[Affine::ZERO; MAX_RANK][..own.rank()]);
                Ok(apply(Function::Mul, dtype, [data, tap]))
            }
            [wanted] if taps.axis_len(wanted.axis) > own.axis_len(wanted.axis) => {
                along_one_axis(kernel, data, wanted)
            }
            [wanted] => along_one_axis(data, kernel, wanted),
            ref wanted => at_once(data, kernel, wanted),
        }
    })
}

fn padded(x: NodeRef, axis: usize, widths: (usize, usize)) -> NodeRef {
    let (mut all, zero) = (vec![(0, 0); x.shape.rank()], constant(x.dtype, 0));
    all[axis] = widths;
    pad(x, &all, Edge::Constant(zero))
}

/// The spectrum over these lines, of which real values have the last halved. With `starts`, those elements are
/// first along each. An axis is padded only when its turn comes, so that no rows of zeros are transformed.
fn spectrum(mut x: NodeRef, lines: &[Line], starts: &[usize]) -> Result<NodeRef> {
    for (n, &Line { axis, len, .. }) in lines.iter().enumerate().rev() {
        if let Some(&start) = starts.get(n).filter(|&&start| start > 0) {
            let zeros = len - x.valid()?.shape.axis_len(axis);
            x = rotate(NAME, padded(x, axis, (0, zeros)), axis, -(start as isize));
        }
        x = match x.dtype.is_complex() {
            true => Line::whole(axis, len).transform(x, Direction::Forward)?,
            false => real::forward(x, Line::halved(axis, len))?,
        };
    }
    Ok(x)
}

/// The results of the circular convolution over these lines, from `starts` on.
fn circular(data: NodeRef, kernel: NodeRef, lines: &[Line], starts: &[usize]) -> Result<NodeRef> {
    let is_real = !data.dtype.is_complex();
    let both = product(spectrum(data, lines, &[])?, spectrum(kernel, lines, starts)?);
    match lines.split_last() {
        Some((&last, others)) if is_real => real::inverse(inverse(both, others)?, last),
        _ => inverse(both, lines),
    }
}

fn at_once(data: NodeRef, kernel: NodeRef, wanted: &[Wanted]) -> Result<NodeRef> {
    let line = |&Wanted { axis, start, count }: &Wanted| {
        let [own, taps] = [&data, &kernel].map(|side| side.shape.axis_len(axis));
        // What wraps round must not reach the results that are wanted.
        let least = (own + taps - 1 - start).max(start + count).max(own).max(taps);
        (Line { axis, len: 2 * lengths::padded(least.div_ceil(2)), results: count }, start)
    };
    let (lines, starts): (Vec<_>, Vec<_>) = wanted.iter().map(line).unzip();
    circular(data, kernel, &lines, &starts)
}

/// `kernel` is the shorter along that axis.
fn along_one_axis(data: NodeRef, kernel: NodeRef, wanted: Wanted) -> Result<NodeRef> {
    let Wanted { axis, start, count } = wanted;
    let (taps, rank) = (kernel.shape.axis_len(axis), data.shape.rank());
    // Where the user's kernel is the data here, few of the results may be wanted.
    let needed = start.saturating_sub(taps - 1)..data.shape.axis_len(axis).min(start + count);
    let (own, start) = (needed.len(), start - needed.start);
    let data = view(data, &|all| all.slice_axis(NAME, axis, &needed))?;
    let parts = if data.dtype.is_complex() { 1 } else { 2 };
    let longest = parts << Room::for_axis(&data, axis).longest().ilog2();
    let ample = (KERNELS_IN_A_BLOCK * taps).next_power_of_two().max(SHORTEST_BLOCK);
    // Passes through memory take about three times as long, so a block stays on chip while a third of it is new.
    let len = if 3 * taps <= 2 * longest { ample.min(longest) } else { ample };
    if 2 * own <= 3 * len || rank == MAX_RANK {
        return at_once(data, kernel, &[Wanted { start, ..wanted }]);
    }
    // An even hop keeps the pairs of real values whole.
    let hop = (len - taps).next_multiple_of(2);
    let (before, blocks) = (taps - 1 - start, count.div_ceil(hop));
    let covered = (blocks - 1) * hop + len;
    let data = padded(data, axis, (before, covered.saturating_sub(before + own)));
    let order: Dims = (0..=axis).chain([rank]).chain(axis + 1..rank).collect();
    let data = view(first(data, axis, covered)?, &|all| {
        all.windows(NAME, axis, len, hop)?.permute(NAME, &order)
    })?;
    let kernel = view(kernel, &|all| all.insert_axis(NAME, axis))?;
    let line = Line { axis: axis + 1, len, results: hop };
    if len > longest {
        let results = circular(data, kernel, &[line], &[taps - 1])?;
        let shape = joined(results.valid()?.shape, axis, blocks * hop)?;
        return first(reshape(results, shape), axis, count);
    }
    let kernel = scaled(spectrum(kernel, &[line], &[taps - 1])?, parts as f64 / len as f64);
    let both = product(spectrum(data, &[line], &[])?, kernel);
    let ends = if parts == 1 { [Elements::Points; 2] } else { [Elements::Bins, Elements::Pairs] };
    let last = Transform::on_chip(line.axis, len / parts, Direction::Inverse, ends);
    let shape = joined(both.valid()?.shape, axis, count)?;
    Ok(Transform { hop: Some(hop), ..last }.of(both, shape))
}

/// With one axis of `len` in place of `axis` and the next.
fn joined(shape: Shape, axis: usize, len: usize) -> Result<Shape> {
    let mut dims = shape.lens();
    dims.remove(axis);
    dims[axis] = len;
    Shape::new(&dims)
}
