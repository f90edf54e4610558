//! Reductions.

mod gpu;
mod pairs;
#[cfg(test)]
mod tests;

use super::shared::Schedule;
use super::shared::across::{self, Tiles};
use super::shared::folds::{self, Folds, GPU_BATCH, is_mixed};
use super::shared::sizes::{
    CPU_BATCH, SMALL, THIN, cpu_fold_width, cpu_pile_bytes, gpu_group, local_bytes,
};
use super::shared::splits::{self, Results};
use crate::codegen::{Config, Expander, Lanes, Library, Scope, Style, templates};
use crate::device::{Form, Profile};
use crate::ir::{DType, Reducer};
use crate::kernel::{Axes, CPU_WIDTH, Draft, Grid};
use crate::shape::AxisSet;
use std::sync::LazyLock;

pub(crate) use pairs::LEAST_PAIRS;

static TEMPLATES: LazyLock<Library> = templates!["reduce/gpu.cl", "reduce/cpu.cl"];

/// The most reductions in one pass; each has its own registers and local memory.
pub(crate) const MAX_FOLDS: usize = 8;

#[derive(Clone, Copy, Debug)]
enum Reduce {
    /// The lanes run along each row. With `joins_rows`, all rows of a batch have one result. With
    /// `single_row`, a GPU's group has only one.
    Along { joins_rows: bool, single_row: bool, wordwise: bool },
    /// Each lane reduces a column; see [`across::statements`].
    Across { held: usize },
}

/// Whether states of this size fit on chip, for each item of a group.
pub(crate) fn states_fit(profile: &Profile, state_bytes: usize, group: usize) -> bool {
    match profile.form {
        Form::Gpu => state_bytes * group <= local_bytes(profile),
        Form::Cpu => cpu_pile_bytes(state_bytes) <= profile.stack_bytes,
    }
}

/// The feed has the operands of all `reducers`. The axes of `main` that are longer than 1 are the feed's
/// that are not `folded`, in order.
pub(crate) fn schedule(
    draft: &Draft,
    folded: AxisSet,
    reducers: Vec<(Reducer, DType)>,
    main: &mut Grid,
    feed: &mut Grid,
) -> Schedule {
    let profile = draft.profile;
    let joins_rows = try_joining_rows(profile, feed, folded);
    if !joins_rows {
        // A state must meet positions in rising order, to keep the first of equal elements.
        let keeps_order = reducers.iter().any(|reducer| reducer.0.finds_position());
        let order = if keeps_order {
            folded.iter().collect()
        } else {
            folds::in_memory_order(feed, folded)
        };
        folds::arrange(profile, feed, order);
    }
    arrange_results(main, feed, folded, joins_rows);

    let folds = Folds::of(draft, &[feed], &reducers);
    let schedule = match profile.form {
        Form::Gpu => match Tiles::of(draft, &[feed]).filter(|_| !joins_rows) {
            Some(tiles) => {
                let launch = tiles.launch(draft, &mut [feed], false);
                main.width = feed.width;
                Schedule::new(Reduce::Across { held: tiles.len }, gpu_group(profile), vec![launch])
            }
            None => {
                let pairs = (!joins_rows).then(|| pairs::schedule(draft, &folds, main, feed));
                pairs.flatten().unwrap_or_else(|| gpu::along(draft, &folds, joins_rows, feed))
            }
        },
        Form::Cpu => cpu(draft, &folds, joins_rows, main, feed),
    };
    Schedule { folds: reducers, ..schedule }
}

/// Where the folded axes are several runs, makes those the rows and columns of a batch for each result,
/// unless that would be too little work for a batch or would walk memory badly.
fn try_joining_rows(profile: &Profile, feed: &mut Grid, folded: AxisSet) -> bool {
    let (order, kept) = (folds::in_memory_order(feed, folded), folded.others(feed.dims.len()));
    let (mut runs, kept) = (feed.runs(&order), kept.iter().collect::<Axes>());
    feed.arrange(Axes::new(), kept, order);
    let least = if profile.form == Form::Gpu { GPU_BATCH } else { CPU_BATCH };
    let is_one_result = feed.len_of(&kept) == 1;
    if runs.len() == 1 || !is_one_result && (feed.len_of(&order) < least || feed.prefers_columns())
    {
        return false;
    }
    let innermost = runs.len() - 1;
    let arrange = |feed: &mut Grid, runs: &[Axes]| {
        feed.arrange(kept, runs[..innermost].iter().flatten().copied().collect(), runs[innermost]);
    };
    arrange(feed, &runs);

    // Of the two innermost runs, the columns should be the one that is packed, unless that is too short.
    let [outer, inner] = [innermost - 1, innermost].map(|run| feed.len_of(&runs[run]));
    let thin = if profile.form == Form::Gpu { 64 } else { THIN };
    let is_thin = |len: usize| feed.len() >= SMALL && len < thin;
    let takes_outer = match (is_mixed(&[feed]), feed.prefers_columns()) {
        (true, _) => outer > inner,
        (false, true) => !is_thin(outer),
        (false, false) => is_thin(inner),
    };
    if takes_outer {
        runs.swap(innermost - 1, innermost);
        arrange(feed, &runs);
    }
    true
}

/// Gives `main` the feed's batches, and a column for each of a batch's results.
fn arrange_results(main: &mut Grid, feed: &Grid, folded: AxisSet, joins_rows: bool) {
    let kept = feed.long_axes(&folded.others(feed.dims.len()).iter().collect::<Axes>());
    let own = main.long_axes(&main.axes());
    let matching = |axes: &[usize]| -> Axes {
        axes.iter().filter_map(|axis| Some(own[kept.iter().position(|n| n == axis)?])).collect()
    };
    let mut cols: Axes = main.axes().into_iter().filter(|axis| !own.contains(axis)).collect();
    cols.extend(if joins_rows { Axes::new() } else { matching(&feed.rows) });
    main.arrange(matching(&feed.batch), Axes::new(), cols);
}

fn cpu(
    draft: &Draft,
    folds: &Folds,
    joins_rows: bool,
    main: &mut Grid,
    feed: &mut Grid,
) -> Schedule {
    let (profile, is_across) = (draft.profile, !joins_rows && folds.suit_cpu_lanes());
    feed.width = if is_across { CPU_WIDTH } else { cpu_fold_width(draft, feed) };
    main.width = feed.width;
    if is_across {
        feed.transpose();
        let (splits, held) = splits::across(profile, folds, Results::OneForEachRow);
        return Schedule {
            scratch: splits.scratch,
            ..Schedule::new(Reduce::Across { held }, 1, splits.launches)
        };
    }
    let results = if joins_rows { Results::OneForAllRows } else { Results::OneForEachRow };
    let splits = splits::along(profile, folds, results, feed.width);
    let config = Reduce::Along { joins_rows, single_row: false, wordwise: false };
    Schedule {
        scratch: splits.scratch,
        stores_whole_rows: true,
        ..Schedule::new(config, 1, splits.launches)
    }
}

impl Config for Reduce {
    fn family(&self) -> &'static str {
        "reduce"
    }

    fn style(&self) -> Style {
        let lanes = match self {
            Self::Along { wordwise: true, .. } => Lanes::Wordwise,
            Self::Along { .. } => Lanes::Along,
            Self::Across { .. } => Lanes::Across,
        };
        Style { library: &TEMPLATES, lanes }
    }

    fn statements(&self, expander: &mut Expander) -> String {
        let kernel = expander.kernel;
        match *self {
            Self::Across { held } => across::statements(expander, held, false),
            Self::Along { joins_rows, single_row, wordwise } => {
                let scope = Scope::new(kernel.index, kernel.main.width)
                    .with_flag("joins_rows", joins_rows)
                    .with_flag("single_row", single_row)
                    .with("NEIGHBOURS", if wordwise { kernel.feeds[0].width } else { 1 });
                let scope = expander.with_main(scope);
                let scope = expander.with_accumulation(scope);
                expander.fragment("reduce_loop", &scope)
            }
        }
    }
}
