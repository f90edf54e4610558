//! A GPU's reductions over all pairs from short operands, as of forces or distances.
//!
//! Arithmetic is their limit. So each lane has a row of its own and keeps that row's operands in
//! registers, and one load of a column's operands serves all lanes.

use super::TEMPLATES;
use crate::codegen::{Config, Expander, Lanes, Scope, Style};
use crate::kernel::{Access, Draft, Grid, Index};
use crate::loops::shared::folds::{Folds, SHORT};
use crate::loops::shared::sizes::{SMALL, gpu_group, gpu_width, local_bytes, log2, power_within};
use crate::loops::shared::{Launch, Schedule};

/// A job with fewer pairs is over too soon to gain.
pub(crate) const LEAST_PAIRS: usize = 64 * SMALL;

const MOST_LANES: usize = 4;

/// The most elements of a row for one item: 32 chains of 32.
const LONGEST_SHARE: usize = 1024;

#[derive(Clone, Copy, Debug)]
struct Pairs;

/// `None` unless every operand is broadcast one way or the other, and there are rows enough.
pub(super) fn schedule(
    draft: &Draft,
    folds: &Folds,
    main: &mut Grid,
    feed: &mut Grid,
) -> Option<Schedule> {
    let (profile, &Folds { rows, cols, .. }) = (draft.profile, folds);
    let is_broadcast = |access: Access| access.steps.contains(&0) && !access.is_store;
    let is_random = |&id: &u32| draft.is_random(id);
    if folds.elements() < LEAST_PAIRS
        || cols <= SHORT
        || feed.accesses().next().is_none()
        || !feed.accesses().all(is_broadcast)
        || feed.values.iter().any(is_random)
    {
        return None;
    }
    let group = gpu_group(profile).min(128);
    let fitting = power_within(local_bytes(profile) / (group * folds.states.iter().sum::<usize>()));
    let lanes = gpu_width(draft, feed, 64).min(MOST_LANES).min(fitting);
    // Enough groups to even out among the units, unless their items would do little but merge.
    let teams = rows.div_ceil(lanes) * folds.batches;
    let to_fill = (48 * profile.units * group).div_ceil(teams).min(cols / SHORT);
    let span = power_within(to_fill).max(cols.div_ceil(LONGEST_SHARE).next_power_of_two());
    if span > group && cols > group * LONGEST_SHARE
        || teams * span.min(group) < 2 * profile.units * group
    {
        return None;
    }
    let span = span.min(group);
    feed.transpose();
    (feed.width, main.width) = (lanes, lanes);
    let sizes = [("rows", cols), ("cols", rows), ("shift", log2(span))];
    Some(Schedule::new(
        Pairs,
        group,
        vec![Launch::new(rows.div_ceil(group / span * lanes), &sizes)],
    ))
}

impl Config for Pairs {
    fn family(&self) -> &'static str {
        "reduce"
    }

    fn style(&self) -> Style {
        Style { library: &TEMPLATES, lanes: Lanes::Across }
    }

    fn statements(&self, expander: &mut Expander) -> String {
        let (kernel, feed) = (expander.kernel, &expander.kernel.feeds[0]);
        let scope = expander.with_main(Scope::new(kernel.index, kernel.main.width));
        let is_held = feed.same_along(Index::Row);
        let scope = scope.with("held", expander.statements(feed, |n| is_held[n]));
        let scope = expander.with_accumulation_of(scope, |n| !is_held[n]);
        expander.fragment("pairs_loop", &scope)
    }
}
