//! Where each body finds the lines of a chain. Both forms of the loop share this.

use super::Chain;
use super::outline::{COLS, Outline, Place, Visit, Walk};
use crate::device::Form;
use crate::ir::fourier::{Elements, Transform};
use crate::kernel::{Axes, CPU_WIDTH, Grid};

/// With fewer lines side by side, a GPU does better to run along each.
const LEAST_ABREAST: usize = 4;

pub(super) struct Lines {
    pub outline: Outline,
    /// Those of one batch, or if they are folded, their parts.
    pub count: usize,
    /// How many lines in a row lie side by side, in each body that does not walk along them.
    pub abreast: usize,
    pub sizes: Vec<(&'static str, usize)>,
}

/// All axes of a body but that of its lines, and those in `batch`.
fn other_axes(body: &Grid, axis: usize, batch: &Axes) -> Axes {
    body.axes().into_iter().filter(|own| *own != axis && !batch.contains(own)).collect()
}

/// The rows that lie side by side: those along the axes behind the transforms', or else along the last other
/// axis, where a transposed array has them.
struct Inner {
    /// Those of the first body.
    axes: Axes,
    /// For each body, whether it is best walked from row to row.
    go_down: Vec<bool>,
    /// How many are numbered together. It is 1 where that gains nothing.
    len: usize,
}

impl Inner {
    fn find(chain: &Chain, form: Form, bodies: &[&mut Grid]) -> Self {
        let ([first, last], feed) = (chain.ends(), &bodies[0]);
        let mut axes = feed.long_axes(&feed.axes()[first.axis + 1..]);
        let is_behind = !axes.is_empty();
        if !is_behind && !chain.is_paired() && last.hop.is_none() && chain.parts.is_none() {
            axes.extend(feed.long_axes(&feed.rows).last().copied());
        }
        let least = if form == Form::Cpu { CPU_WIDTH } else { LEAST_ABREAST };
        let fills_no_vector = form == Form::Cpu && first.len * first.pieces < CPU_WIDTH;
        let goes_down = |body: &&mut Grid| {
            feed.len_of(&axes) >= least && (fills_no_vector || body.prefers_columns())
        };
        let go_down: Vec<_> = bodies.iter().map(goes_down).collect();
        // Blocks are numbered as pieces are, so the rows behind them must be counted.
        let is_counted =
            go_down.contains(&true) || is_behind && (form == Form::Gpu || last.hop.is_some());
        Self { len: if is_counted { feed.len_of(&axes) } else { 1 }, axes, go_down }
    }
}

impl Visit {
    /// For body `n` of a chain, whose rows have `cols` elements.
    fn of(chain: &Chain, n: usize, cols: usize, inner: &Inner) -> Self {
        let (last, next) = (chain.ends()[1], chain.transforms.get(n));
        let elements = next.map_or(last.writes, |next| next.reads);
        let place = match next {
            None if last.hop.is_some() => Place::Blocks,
            _ if last.pieces == 1 => Place::Whole,
            None if last.done < last.pieces => Place::Runs,
            _ => Place::Spread,
        };
        let walk = match place {
            _ if inner.go_down[n] => Walk::Down,
            Place::Whole | Place::Blocks => Walk::Along,
            Place::Runs if last.done == 1 => Walk::Along,
            // The lines of a group are then rows, so a CPU's lanes cannot be pieces.
            _ if inner.go_down.contains(&true) => Walk::Down,
            _ => Walk::Across,
        };
        let whole =
            last.len * last.pieces * elements.parts() + usize::from(elements == Elements::Bins);
        Self { elements, place, walk, is_short: place == Place::Blocks || cols < whole }
    }
}

impl Lines {
    /// Makes the axis of the transforms each body's columns. Where a CPU walks down, that axis is the
    /// last of the rows instead, since its lanes must be columns.
    pub fn arrange(chain: &Chain, form: Form, bodies: &mut [&mut Grid]) -> Self {
        let [first @ Transform { axis, pieces, .. }, last] = chain.ends();
        // A main body that joins blocks has one axis fewer before its own.
        let joined = |n: usize| usize::from(n == chain.transforms.len() && last.hop.is_some());
        let batch: Axes = (0..axis).filter(|&n| chain.parts.is_some_and(|x| x.axis != n)).collect();
        for (n, body) in bodies.iter_mut().enumerate() {
            let own = axis - joined(n);
            body.arrange(batch, other_axes(body, own, &batch), [own].into_iter().collect());
        }
        let (inner, rows) = (Inner::find(chain, form, bodies), bodies[0].extents()[0]);
        let cols: Vec<_> = bodies.iter().map(|body| body.extents()[1]).collect();
        let visits: Vec<_> =
            (0..).zip(&cols).map(|(n, &cols)| Visit::of(chain, n, cols, &inner)).collect();
        for (n, body) in bodies.iter_mut().enumerate() {
            if form == Form::Cpu && visits[n].walk == Walk::Down {
                let (own, lanes) =
                    (axis - joined(n), inner.axes.iter().map(|x| x - joined(n)).collect());
                body.arrange(
                    batch,
                    other_axes(body, own, &lanes).into_iter().chain([own]).collect(),
                    lanes,
                );
            }
        }

        let turns = chain.parts.map_or(1, |parts| parts.turns);
        let count = (rows * pieces).div_ceil(turns);
        let mut sizes = vec![
            ("lines", count),
            ("inner", inner.len),
            ("pieces", last.hop.map_or(pieces, |_| bodies[0].dims[axis - 1])),
            ("done", first.done),
            ("run", last.hop.unwrap_or(last.done)),
        ];
        sizes.extend(COLS.into_iter().zip(cols));
        sizes.extend(chain.parts.iter().flat_map(|_| [("rows", rows), ("turns", turns)]));
        let abreast = match (pieces, last.done) {
            _ if inner.go_down.contains(&true) => inner.len,
            (1, _) => count,
            (pieces, 1) => pieces,
            (_, run) => run,
        };
        let outline = Outline {
            dtype: chain.dtype,
            len: first.len,
            directions: chain.transforms.iter().map(|transform| transform.direction).collect(),
            visits,
            twists: first.done > 1,
            folds: chain.parts.is_some(),
            is_paired: chain.is_paired(),
        };
        Self { outline, count, abreast, sizes }
    }
}
