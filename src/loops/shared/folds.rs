//! Laying out many folds, so that each is a row.

use super::sizes::{CPU_BATCH, SMALL, THIN, work};
use crate::device::{Form, Profile};
use crate::ir::{DType, Reducer};
use crate::kernel::{Access, Axes, CPU_WIDTH, Draft, Grid, ValueId};
use crate::shape::AxisSet;

/// The longest fold that one lane makes alone.
pub(crate) const SHORT: usize = 32;

/// The least elements in a batch that keep a GPU's group busy.
pub(crate) const GPU_BATCH: usize = 1 << 11;

/// The facts that the sizes of a reduction or scan follow from. Each of `rows` is folded along `cols`.
pub(crate) struct Folds {
    pub rows: usize,
    pub cols: usize,
    pub batches: usize,
    /// As [`work`], for the feed.
    pub work: usize,
    /// Whether neighbours in memory belong to different rows.
    pub down: bool,
    /// Whether some arrays lie that way and others along the rows.
    pub is_mixed: bool,
    /// The bytes of each reducer's state, for one lane.
    pub states: Vec<usize>,
}

impl Folds {
    /// The first body is the feed.
    pub fn of(draft: &Draft, bodies: &[&Grid], reducers: &[(Reducer, DType)]) -> Self {
        let ([rows, cols], batches) = (bodies[0].extents(), bodies[0].batches());
        let state = |&(reducer, dtype): &(Reducer, DType)| reducer.state_bytes(dtype, draft.index);
        let (down, states) = (bodies[0].prefers_columns(), reducers.iter().map(state).collect());
        Self {
            rows,
            cols,
            batches,
            work: work(draft, bodies[0]),
            down,
            is_mixed: is_mixed(bodies),
            states,
        }
    }

    /// The elements of all batches.
    pub fn elements(&self) -> usize {
        self.batches * self.rows * self.cols
    }

    /// Whether a CPU should give each fold a lane, rather than run its lanes along a row.
    pub fn suit_cpu_lanes(&self) -> bool {
        let is_large = self.elements() >= SMALL;
        match self.down {
            // That is how they lie in memory, but too few would leave lanes idle.
            true => !is_large || self.rows >= CPU_WIDTH,
            false => is_large && self.cols < THIN,
        }
    }
}

/// Whether some arrays run down the columns and others along the rows.
pub(crate) fn is_mixed(bodies: &[&Grid]) -> bool {
    let all = || bodies.iter().flat_map(|body| body.accesses());
    !bodies[0].extents().contains(&1)
        && all().any(Access::runs_down)
        && all().any(Access::runs_along)
}

/// Whether there are enough folds to fill a device at one to a lane.
pub(crate) fn are_many(folds: usize, len: usize) -> bool {
    folds >= SMALL / 4 && folds * len >= SMALL
}

/// `axes` in the order of the body's largest array, which is the one that moves along the most axes.
/// Two axes stay as they are, since the families weigh both ways of walking those.
pub(crate) fn in_memory_order(body: &Grid, axes: AxisSet) -> Axes {
    let (axes, long) = (axes.iter().collect(), body.long_axes(&body.axes()));
    let still = |&id: &ValueId| long.iter().filter(|&&axis| body.steps_of(id)[axis] == 0).count();
    match body.accesses().map(|access| access.id).min_by_key(still) {
        Some(largest) if long.len() > 2 => body.in_memory_order(largest, axes),
        _ => axes,
    }
}

/// Makes `folded` the columns, and the other axes the rows or, where that is faster, batches of rows.
pub(crate) fn arrange(profile: &Profile, body: &mut Grid, folded: Axes) {
    let kept =
        in_memory_order(body, folded.iter().copied().collect::<AxisSet>().others(body.dims.len()));
    body.arrange(Axes::new(), kept, folded);
    let mut runs = body.runs(&kept);
    let inner = runs.pop().expect("there is a run");
    let (rows, cols) = (body.len_of(&inner), body.len_of(&folded));
    let gains_by_batches = match profile.form {
        // Neighbouring items take neighbouring rows, which should not lie in different runs.
        Form::Gpu => {
            body.prefers_columns() && rows < 32 && cols > 2 * SHORT && rows * cols >= GPU_BATCH
        }
        // Where lanes take neighbouring rows, those must be one run for the loads to be vectors.
        Form::Cpu => (body.prefers_columns() || cols < THIN) && rows * cols >= CPU_BATCH / 2,
    };
    if gains_by_batches {
        body.arrange(runs.into_iter().flatten().collect(), inner, folded);
    }
}
