//! The job that transforms lines on chip, and longer transforms as several passes of it.
//!
//! The passes are Stockham's, which need no reordering. A row of `pieces * len` points is taken as `pieces`
//! interleaved lines. If the passes before made transforms of `done` points, then line `c`, with `k = c % done`,
//!
//! - reads point `p` from `c + p * pieces`, and turns it by `k * p / (done * len)` of a circle;
//! - is transformed;
//! - and writes point `p` to `(c - k) * len + k + p * done`.

use super::lengths::balanced;
use super::{Direction, Line};
use crate::device::Form;
use crate::error::Result;
use crate::ir::build::node;
use crate::ir::collective::kept;
use crate::ir::{JobKind, Kind, Node, NodeRef, Operation};
use crate::shape::Shape;
use smallvec::smallvec;
use std::sync::Arc;

/// What every GPU has, which an expression that is not yet tied to a device must do with.
const LEAST_LOCAL_BYTES: usize = 32 << 10;

/// The most points that one item of a GPU holds.
const ITEM_POINTS: usize = 32;

/// The bytes of the lines that a CPU's core works on at once, which stay in its caches.
const CPU_BYTES: usize = 512 << 10;

/// One pass over rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Transform {
    /// That of the operand. Zeros follow a row that is too short, and the result's rows may end early too.
    pub axis: usize,
    /// The complex points of a line.
    pub len: usize,
    pub pieces: usize,
    pub done: usize,
    pub direction: Direction,
    pub reads: Elements,
    pub writes: Elements,
    /// If there is one, the axis before counts blocks. The result joins this many elements of each into one axis.
    pub hop: Option<usize>,
}

/// What the elements of a row have to do with the complex points that are transformed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Elements {
    Points,
    /// Each two real neighbours are the parts of a point.
    Pairs,
    /// The spectrum of such pairs, taken as real values. It has one bin more than there are points.
    Bins,
}

impl Transform {
    pub fn on_chip(axis: usize, len: usize, direction: Direction, ends: [Elements; 2]) -> Self {
        let [reads, writes] = ends;
        Self { axis, len, pieces: 1, done: 1, direction, reads, writes, hop: None }
    }

    /// Whether `next` can begin with the lines that this one leaves on chip.
    pub fn leads_to(&self, next: &Self) -> bool {
        (self.axis, self.len, self.pieces, self.writes)
            == (next.axis, next.len, next.pieces, next.reads)
            && (self.done, next.done, self.hop) == (self.pieces, 1, None)
    }

    /// The pass over `x`, whose result has this shape. Only the last of several needs a cell.
    pub(super) fn of(self, x: NodeRef, shape: Shape) -> NodeRef {
        let dtype = if self.writes == Elements::Pairs { x.dtype.real() } else { x.dtype.complex() };
        let build = if self.done == self.pieces { kept } else { node };
        build("fft", Operation::Job(JobKind::Fourier(Arc::new(self))), dtype, shape, smallvec![x])
    }
}

/// How many points fit on the chip that will transform a value.
pub(super) struct Room {
    points: usize,
    /// The lines that a pass should take side by side, if their points lie far apart.
    abreast: usize,
    /// Those that it must take along this axis.
    least: usize,
    /// Whether a pass can take each line together with the one that has its opposite points.
    pairs_lines: bool,
}

impl Room {
    pub fn for_axis(x: &Node, axis: usize) -> Self {
        let (profile, size) = (x.device.map(|device| device.profile()), x.dtype.complex().size());
        // A GPU exchanges one part of the points at a time, with some slots to spare.
        let in_local_memory = |bytes: usize| bytes / (size / 2) * 29 / 32;
        let (points, abreast, least) = match profile {
            Some(cpu) if cpu.form == Form::Cpu => (CPU_BYTES / size, 128 / size, 128 / size),
            Some(gpu) => {
                let points = in_local_memory(gpu.local_bytes.min(48 << 10));
                (points.min(gpu.max_group * ITEM_POINTS), 64 / size, 32 / size)
            }
            None => (in_local_memory(LEAST_LOCAL_BYTES), 64 / size, 32 / size),
        };
        let (rows, is_gpu) =
            (side_by_side(x, axis), profile.is_some_and(|own| own.form == Form::Gpu));
        let is_last = x.shape.lens()[axis + 1..].iter().all(|&len| len == 1);
        Self { points, abreast, least: least.min(rows), pairs_lines: is_gpu && is_last }
    }

    /// The longest row that takes one pass.
    pub fn longest(&self) -> usize {
        self.points / self.least
    }

    /// Whether the passes over this many points can read or write `Bins`.
    pub fn has_bins(&self, len: usize) -> bool {
        let pieces = len / self.passes(len).pop().expect("there is a pass");
        pieces == 1 || self.pairs_lines && pieces.is_multiple_of(2)
    }

    /// The length of each pass's lines.
    fn passes(&self, len: usize) -> Vec<usize> {
        if len <= self.longest() { vec![len] } else { balanced(len, self.points / self.abreast) }
    }
}

/// How many rows along `axis` are likely to interleave in memory.
fn side_by_side(x: &Node, axis: usize) -> usize {
    let behind: usize = x.shape.lens()[axis + 1..].iter().product();
    let step = if let Kind::Leaf(leaf) = &x.kind { leaf.steps[axis].unsigned_abs() } else { 1 };
    behind.max((step as usize).min(x.shape.len() / x.shape.axis_len(axis))).max(1)
}

/// `line.len` counts complex points, and is smooth. `ends` says what the first pass reads and the last one
/// writes.
pub(super) fn transform(
    mut x: NodeRef,
    line: Line,
    direction: Direction,
    [reads, writes]: [Elements; 2],
) -> Result<NodeRef> {
    let (mut lens, mut done) = (Room::for_axis(x.valid()?, line.axis).passes(line.len), 1);
    // The inverse begins with the lines that a forward transform ends with.
    if direction == Direction::Inverse {
        lens.reverse();
    }
    for len in lens {
        let (pieces, mut dims) = (line.len / len, x.valid()?.shape.lens());
        let is_last = done == pieces;
        dims[line.axis] = if is_last { line.results } else { line.len };
        let ends = [(done == 1, reads), (is_last, writes)]
            .map(|(is_end, own)| if is_end { own } else { Elements::Points });
        let pass =
            Transform { pieces, done, ..Transform::on_chip(line.axis, len, direction, ends) };
        (x, done) = (pass.of(x, Shape::new(&dims)?), done * len);
    }
    Ok(x)
}
