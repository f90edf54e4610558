//! Fourier transforms of lines that fit on chip. `kernels/fourier/lines.cl` says how.
//!
//! A kernel runs a *chain* of them, with a body before the first, between each two, and after the last.

mod banks;
mod butterfly;
mod cpu;
mod gpu;
mod levels;
mod lines;
mod outline;
#[cfg(test)]
mod tests;

use super::shared::Schedule;
use crate::codegen::{Library, templates};
use crate::device::{Form, Profile};
use crate::ir::DType;
use crate::ir::fourier::{Elements, Transform};
use crate::kernel::{Draft, Grid};
use crate::shape::{AxisSet, Dims};
use lines::Lines;
use outline::COLS;
use std::sync::LazyLock;

static TEMPLATES: LazyLock<Library> =
    templates!["fourier/lines.cl", "fourier/gpu.cl", "fourier/cpu.cl"];

/// The least and the most rows that are folded into one part. They are added one after another, and
/// `mean_add_to_part` counts on the second number.
const TURNS: [usize; 2] = [4, 32];

/// The points for each of a device's units that keep it busy.
const BUSY_POINTS: usize = 1 << 15;

/// The least points that make up for a batch.
const BATCH_POINTS: usize = 1 << 12;

pub(crate) struct Chain {
    /// In the order in which they run.
    transforms: Vec<Transform>,
    /// Their complex type.
    dtype: DType,
    parts: Option<Parts>,
}

/// The main body folds each `turns` neighbours along `axis` into a part, for another kernel to merge.
#[derive(Clone, Copy)]
pub(crate) struct Parts {
    axis: usize,
    turns: usize,
}

impl Parts {
    /// For a reduction over the `folded` axes of a transform's results. It must run along one axis other than
    /// the transform's, which is the last.
    pub fn of(
        profile: &Profile,
        transform: &Transform,
        dims: &[usize],
        folded: AxisSet,
    ) -> Option<Self> {
        let mut others = folded.iter().filter(|&axis| axis != transform.axis);
        let (Some(axis), None) = (others.next(), others.next()) else { return None };
        let is_plain =
            (transform.pieces, transform.hop) == (1, None) && transform.axis + 1 == dims.len();
        let lines: usize = dims[..dims.len() - 1].iter().product();
        let turns =
            (lines * transform.len).div_ceil(BUSY_POINTS * profile.units).clamp(TURNS[0], TURNS[1]);
        // Each index of the axes that are kept is a batch, with groups and scratch of its own.
        let fills_batches =
            dims[axis] * transform.len >= BATCH_POINTS || lines / dims[axis] <= profile.units;
        (is_plain && fills_batches && dims[axis] >= 2 * TURNS[0])
            .then_some(Self { axis, turns: turns.min(dims[axis]) })
    }

    /// From those of the results.
    pub fn dims(&self, mut dims: Dims) -> Dims {
        dims[self.axis] = dims[self.axis].div_ceil(self.turns);
        dims
    }
}

impl Chain {
    /// One that has no transforms yet.
    pub fn new(dtype: DType, parts: Option<Parts>) -> Self {
        Self { transforms: Vec::new(), dtype, parts }
    }

    /// Whether the whole chain can run after this transform, in its kernel.
    pub fn can_follow(&self, transform: &Transform, dtype: DType) -> bool {
        let has_room = self.transforms.len() + 1 < COLS.len();
        has_room && self.dtype == dtype && transform.leads_to(&self.transforms[0])
    }

    pub fn prepend(&mut self, transform: Transform) {
        self.transforms.insert(0, transform);
    }

    /// The first transform and the last.
    fn ends(&self) -> [Transform; 2] {
        [self.transforms[0], self.transforms[self.transforms.len() - 1]]
    }

    /// As in `Outline`.
    fn is_paired(&self) -> bool {
        let first = self.transforms[0];
        first.pieces > 1 && [first.reads, first.writes].contains(&Elements::Bins)
    }

    /// `feeds` has the last transform's first.
    pub fn schedule(&self, draft: &Draft, main: &mut Grid, feeds: &mut [Grid]) -> Schedule {
        let mut bodies: Vec<_> = feeds.iter_mut().rev().chain([main]).collect();
        let lines = Lines::arrange(self, draft.profile.form, &mut bodies);
        match draft.profile.form {
            Form::Gpu => gpu::schedule(draft, lines, &mut bodies),
            Form::Cpu => cpu::schedule(draft, lines, &mut bodies),
        }
    }
}
