//! What each axis of a convolution is to its loop. `kernels/convolve/turns.cl` has a sketch.

use crate::device::Form;
use crate::kernel::Axes;
use num_integer::gcd;

/// A CPU's lanes run along the innermost axis, with or without taps, if it is this long.
const LEAST_CPU_LINE: usize = 12;

/// A tile holds the lines that a step skips too, so a side axis has no longer steps.
const MOST_SIDE_STEP: usize = 4;

/// Result `r` sums `taps[k] * data[first + r * step + k]`, where each of the `len` elements of the data is
/// followed by `factor - 1` zeros.
#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    pub len: usize,
    pub results: usize,
    pub taps: usize,
    pub first: i64,
    pub step: usize,
    pub factor: usize,
}

impl Axis {
    pub fn plain(len: usize) -> Self {
        Self { len, results: len, taps: 1, first: 0, step: 1, factor: 1 }
    }

    /// Whether each result has an element of its own.
    pub fn is_plain(&self) -> bool {
        self.taps == 1 && self.factor == 1
    }

    /// After this many results, the same taps meet the data again.
    pub fn period(&self) -> usize {
        self.factor / gcd(self.factor, self.step)
    }

    /// The elements by which a period moves on.
    pub fn advance(&self) -> usize {
        self.step / gcd(self.factor, self.step)
    }

    pub fn periods(&self) -> usize {
        self.results.div_ceil(self.period())
    }

    /// The most taps that meet elements rather than zeros, for one result.
    pub fn live_taps(&self) -> usize {
        self.taps.div_ceil(self.factor)
    }

    pub fn resamples(&self) -> bool {
        self.factor > 1 || self.step > 1
    }
}

/// The axes by their roles. The rows of every grid are the outer axes, the side and the inner ones.
pub(super) struct Roles {
    pub rows: Axes,
    pub cols: Axes,
    pub line: Axis,
    pub side: Axis,
    /// The lines from one index of the side to the next.
    pub inner: usize,
    /// Innermost first.
    pub outer: Vec<Axis>,
    /// How many lines lie closer together in memory than the neighbours within one.
    pub interleaved: usize,
}

impl Roles {
    /// `order` lists the axes as they lie in memory. A tile must have room for `most_inner` lines.
    pub fn of(form: Form, axes: &[Axis], order: Axes, most_inner: usize) -> Self {
        let long: Axes =
            order.into_iter().filter(|&n| axes[n].results > 1 || !axes[n].is_plain()).collect();
        let innermost = *long.last().or(order.last()).expect("there is an axis");
        let most_taps = long.into_iter().max_by_key(|&n| (axes[n].factor > 1, axes[n].taps));
        let line = match form {
            Form::Cpu if axes[innermost].results >= LEAST_CPU_LINE => innermost,
            _ => most_taps.unwrap_or(innermost),
        };
        let results =
            |axes_of: &[usize]| axes_of.iter().map(|&n| axes[n].results).product::<usize>();
        let interleaved = results(long.split(|&n| n == line).nth(1).unwrap_or(&[]));

        let mut others: Vec<_> = long.into_iter().filter(|&n| n != line).map(|n| axes[n]).collect();
        let plain: usize =
            std::iter::from_fn(|| others.pop_if(|axis| axis.is_plain())).map(|x| x.len).product();
        let suits = |side: &mut Axis| {
            plain <= most_inner && side.factor == 1 && side.step <= MOST_SIDE_STEP
        };
        let (side, inner) = match others.pop_if(suits) {
            Some(side) => (side, plain),
            // A band should not part a few channels that share their cache lines.
            None if interleaved <= most_inner && plain.is_multiple_of(interleaved) => {
                (Axis::plain(plain / interleaved), interleaved)
            }
            None => (Axis::plain(plain), 1),
        };
        others.reverse();
        let rows = order.into_iter().filter(|&n| n != line).collect();
        Self {
            rows,
            cols: [line].into_iter().collect(),
            line: axes[line],
            side,
            inner,
            outer: others,
            interleaved,
        }
    }

    /// The results along all outer axes.
    pub fn planes(&self) -> usize {
        self.outer.iter().map(|axis| axis.results).product()
    }

    pub fn outer_taps(&self) -> usize {
        self.outer.iter().map(|axis| axis.taps).product()
    }
}
