//! Which way a reduction or a scan walks its operand.

use super::across_gpu::Columns;
use super::layout::{is_mixed, prefers_columns};
use super::{SMALL, Schedule, THIN, fold_cpu, fold_gpu};
use crate::device::Form;
use crate::fuse::kernel::{CPU_WIDTH, Skeleton};
use crate::fuse::loops::Loop;
use crate::fuse::stage::{Draft, Fold};
use crate::ir::Along;

/// A fold of each of `rows` rows, `cols` long.
pub(super) struct Job {
    pub extents: [usize; 2],
    pub scan: bool,
    /// Whether all rows have one result.
    pub whole: bool,
    /// Whether neighbours in memory belong to different rows.
    pub down: bool,
    /// The bytes of each fold's state, for one lane.
    pub states: Vec<usize>,
}

impl Job {
    pub fn skeleton(&self) -> Skeleton {
        if self.scan { Skeleton::Scan } else { Skeleton::Reduce { whole: self.whole } }
    }
}

pub(super) fn schedule(
    draft: &mut Draft,
    scan: bool,
    along: Along,
    folds: &[Fold],
    main: &mut Loop,
    feed: &mut Loop,
) -> Schedule {
    let (form, is_large) = (draft.profile.form, feed.len() >= SMALL);
    let whole = along == Along::All && !scan && !feed.is_flat(draft);
    // A scan's results are indexed as its operand is; a reduction's form one row.
    let mut bodies = if scan {
        vec![feed, &mut *main]
    } else {
        main.flatten(draft);
        vec![feed]
    };
    let transpose = |draft: &mut Draft, bodies: &mut [&mut Loop]| {
        bodies.iter_mut().for_each(|body| body.transpose(draft));
    };
    match along {
        Along::Rows => {}
        Along::Columns => transpose(draft, &mut bodies),
        Along::All if whole => {
            let down = prefers_columns(draft, bodies[0]);
            let thin = if form == Form::Gpu { 64 } else { THIN };
            let [rows, cols] = bodies[0].extents;
            // The rows should be long, and where there is a choice, packed.
            let flips = match is_mixed(draft, &[bodies[0]]) {
                true => rows > cols,
                false => down != (is_large && if down { rows } else { cols } < thin),
            };
            if flips {
                transpose(draft, &mut bodies);
            }
        }
        Along::All => bodies[0].flatten(draft),
    }

    let (extents @ [rows, cols], down) = (bodies[0].extents, prefers_columns(draft, bodies[0]));
    let states = folds.iter().map(|f| f.reducer.state_bytes(f.dtype, draft.index)).collect();
    let job = Job { extents, scan, whole, down, states };
    if form == Form::Gpu {
        if !whole && let Some(columns) = Columns::of(draft, &bodies) {
            let schedule = columns.schedule(draft, Skeleton::Across { scan }, &mut bodies);
            main.width = bodies[0].width;
            return schedule;
        }
        return match &mut bodies[..] {
            [feed, main] => fold_gpu::scan(draft, &job, folds[0].dtype, feed, main),
            bodies => fold_gpu::reduce(draft, &job, bodies[0]),
        };
    }
    let across = if down { !(is_large && rows < CPU_WIDTH) } else { is_large && cols < THIN };
    if across && !whole {
        transpose(draft, &mut bodies);
        return fold_cpu::across(draft.profile, &job);
    }
    fold_cpu::along(draft.profile, &job)
}
