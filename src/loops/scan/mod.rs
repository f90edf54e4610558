//! Running sums and products along one axis.

mod gpu;
#[cfg(test)]
mod tests;

use super::shared::across::{self, Tiles};
use super::shared::folds::{self, Folds};
use super::shared::sizes::gpu_group;
use super::shared::splits::{self, Results};
use super::shared::{Feed, Job, Schedule};
use crate::codegen::{
    Ahead, Argument, Config, Expander, Lanes, Library, Scope, Style, name, templates,
};
use crate::device::{Form, Profile};
use crate::ir::{DType, Reducer};
use crate::kernel::{CPU_WIDTH, Draft, Grid};
use crate::shape::Dims;
use std::sync::LazyLock;

static TEMPLATES: LazyLock<Library> = templates!["scan/gpu.cl", "scan/cpu.cl"];

pub(super) struct Scan {
    pub reducer: Reducer,
    pub dtype: DType,
    pub dims: Dims,
    pub axis: usize,
}

#[derive(Clone, Copy, Debug)]
enum Walk {
    /// The lanes run along each row. A GPU's item scans `share` neighbours, and with `single_row` its
    /// group has only one row.
    Along { share: usize, single_row: bool },
    /// Each lane scans a column; see [`across::statements`].
    Across { held: usize },
}

impl Job for Scan {
    fn feeds(&self) -> Vec<Feed> {
        vec![Feed { is_folded_in_step: true, ..Feed::over(self.dims) }]
    }

    fn schedule(&self, draft: &Draft, main: &mut Grid, feeds: &mut [Grid]) -> Schedule {
        let (profile, feed, reducers) =
            (draft.profile, &mut feeds[0], vec![(self.reducer, self.dtype)]);
        folds::arrange(profile, feed, [self.axis].into_iter().collect());
        main.arrange(feed.batch, feed.rows, feed.cols);
        let folds = Folds::of(draft, &[feed, main], &reducers);
        let schedule = match profile.form {
            Form::Gpu => match Tiles::of(draft, &[feed, main]) {
                Some(tiles) => {
                    let launch = tiles.launch(draft, &mut [feed, main], false);
                    Schedule::new(
                        Walk::Across { held: tiles.len },
                        gpu_group(profile),
                        vec![launch],
                    )
                }
                None => gpu::along(draft, &folds, self.dtype, feed, main),
            },
            Form::Cpu => cpu(profile, &folds, feed, main),
        };
        Schedule { folds: reducers, ..schedule }
    }
}

fn cpu(profile: &Profile, folds: &Folds, feed: &mut Grid, main: &mut Grid) -> Schedule {
    (feed.width, main.width) = (CPU_WIDTH, CPU_WIDTH);
    if folds.suit_cpu_lanes() {
        feed.transpose();
        main.transpose();
        let (splits, held) = splits::across(profile, folds, Results::Running);
        return Schedule {
            scratch: splits.scratch,
            ..Schedule::new(Walk::Across { held }, 1, splits.launches)
        };
    }
    let splits = splits::along(profile, folds, Results::Running, CPU_WIDTH);
    let config = Walk::Along { share: 0, single_row: false };
    Schedule {
        scratch: splits.scratch,
        stores_whole_rows: true,
        ..Schedule::new(config, 1, splits.launches)
    }
}

impl Config for Walk {
    fn family(&self) -> &'static str {
        "scan"
    }

    fn style(&self) -> Style {
        let lanes = if matches!(self, Self::Across { .. }) { Lanes::Across } else { Lanes::Along };
        Style { library: &TEMPLATES, lanes }
    }

    fn statements(&self, expander: &mut Expander) -> String {
        let (share, single_row) = match *self {
            Self::Across { held } => return across::statements(expander, held, true),
            Self::Along { share, single_row } => (share, single_row),
        };
        let (kernel, feed) = (expander.kernel, &expander.kernel.feeds[0]);
        let ((reducer, dtype), x) = (kernel.folds[0], name(feed.results[0]));
        // A GPU's state is a scalar, and its loop takes the lanes apart.
        let width = if kernel.is_gpu() { 1 } else { feed.width };
        let mut scope = expander
            .with_main(Scope::new(dtype, width).with_argument(Argument::Reducer(reducer)))
            .with("feed", expander.all_statements(feed))
            .with("prefetch", expander.prefetches(feed, Ahead::AlongRow))
            .with("x", &x);
        if kernel.is_gpu() {
            let lanes = Scope::new(dtype, feed.width).with("x", x);
            scope = scope
                .with("unpack", expander.expand("@to_array($x, values);", &lanes))
                .with("pack", expander.expand("const $T collected = @from_array(values);", &lanes))
                .with("LANES", feed.width)
                .with("SHARE", share)
                .with_flag("single_row", single_row);
        }
        expander.fragment("scan_loop", &scope)
    }
}
