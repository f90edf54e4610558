//! Sharing reductions and scans among a CPU's cores.
//!
//! When there are too few results for all cores, the folded axis is cut into *splits*. Phase 0 then
//! leaves a partial state for each split, and phase 1 merges them in a fixed order.

use super::folds::Folds;
use super::schedule::Launch;
use super::sizes::{CPU_TASK, cpu_pile_bytes, cpu_tasks, power_within};
use crate::device::Profile;
use crate::kernel::{CPU_WIDTH, Scratch, ScratchElement};

/// What a loop makes of its rows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Results {
    OneForEachRow,
    OneForAllRows,
    Running,
}

pub(crate) struct Splits {
    pub launches: Vec<Launch>,
    pub scratch: Vec<(Scratch, usize)>,
}

/// The lanes run along each row. A task has a *band* of rows, and one *chunk* of their columns.
pub(crate) fn along(profile: &Profile, folds: &Folds, results: Results, lanes: usize) -> Splits {
    let &Folds { rows, cols, down, .. } = folds;
    let tasks = cpu_tasks(profile, folds.work, folds.batches);
    // Rows that share cache lines stay in one task, and a split is short enough to stay cached.
    let height = if down { rows } else { rows.div_ceil(tasks) };
    let bands = rows.div_ceil(height);
    let wanted = if down && tasks > 1 {
        // Each split of a scan goes through the totals of all the earlier ones.
        let most = if results == Results::Running { (cols / 8).isqrt() } else { cols };
        (rows * cols / CPU_TASK).min(most)
    } else {
        to_fill_cores(profile, folds, results, bands)
    };
    let chunk = cols.div_ceil(wanted.max(1)).next_multiple_of(64);
    let splits = cols.div_ceil(chunk);
    let (result_count, parts, mergers) = match results {
        Results::OneForAllRows => (1, bands * splits, 1),
        _ => (rows, splits, bands),
    };
    let sizes = [
        ("rows", rows),
        ("cols", cols),
        ("height", height),
        ("bands", bands),
        ("chunk", chunk),
        ("splits", splits),
        ("parts", parts),
    ];
    let launches = phases(results, &sizes, [bands, mergers], splits, parts);
    Splits { launches, scratch: partials(folds, parts, result_count * lanes) }
}

/// Each fold is a column with a lane of its own. A task has a *block* of columns, and takes them a
/// *strip* at a time. Also returns the most vectors in a strip.
pub(crate) fn across(profile: &Profile, folds: &Folds, results: Results) -> (Splits, usize) {
    let (&Folds { rows: count, cols: len, down, .. }, scans) = (folds, results == Results::Running);
    let vectors = power_within(profile.stack_bytes / cpu_pile_bytes(folds.states.iter().sum()));
    // Strided columns are read once for each row, so their strip must stay in the cache.
    let strip = if down { vectors } else { vectors.min(16) } * CPU_WIDTH;
    // A state is loaded and stored once for each `depth` rows, which are read side by side. A scan takes
    // long rows singly: at a pitch of a power of two, each load would wait for the store above it.
    let depth = match down {
        true if count <= 128 => 16,
        true if scans => 1,
        _ => 4,
    };

    let tasks = cpu_tasks(profile, folds.work, folds.batches);
    let narrowest = if scans { 256 } else { strip };
    let shares = if scans && down { tasks.min(cores(profile, folds)) } else { tasks };
    let width = count.div_ceil(shares).next_multiple_of(narrowest);
    let blocks = count.div_ceil(width);
    let chunk = len.div_ceil(to_fill_cores(profile, folds, results, blocks).min(len / 64).max(1));
    let splits = len.div_ceil(chunk);
    let sizes = |width: usize| {
        [
            ("rows", len),
            ("cols", count),
            ("width", width),
            ("blocks", count.div_ceil(width)),
            ("strip", strip),
            ("depth", depth),
            ("chunk", chunk),
            ("splits", splits),
        ]
    };
    let mut launches = phases(results, &sizes(width), [blocks; 2], splits, splits);
    if let (false, [_, merging]) = (scans, &mut launches[..]) {
        // The partial states lie in other cores' caches, and are slow to fetch for one core alone.
        let mergers = (4 * splits * count / CPU_TASK).clamp(1, cores(profile, folds));
        let width = count.div_ceil(mergers).next_multiple_of(2 * CPU_WIDTH);
        *merging = Launch::in_phase(count.div_ceil(width), &sizes(width), 1);
    }
    (
        Splits { launches, scratch: partials(folds, splits, count.next_multiple_of(CPU_WIDTH)) },
        vectors,
    )
}

/// The cores for each batch.
fn cores(profile: &Profile, folds: &Folds) -> usize {
    profile.units.div_ceil(folds.batches)
}

/// The splits that keep all cores busy, where the results make `shares` tasks.
fn to_fill_cores(profile: &Profile, folds: &Folds, results: Results, shares: usize) -> usize {
    let tasks = cpu_tasks(profile, folds.work, folds.batches);
    let at_once = tasks.min(cores(profile, folds)) / shares;
    match results {
        // The first split of a scan needs no earlier total, and the last one's total is not needed.
        Results::Running if at_once > 1 => at_once + 1,
        Results::Running => 1,
        _ if shares < 2 * cores(profile, folds) => tasks / shares,
        _ => 1,
    }
}

/// Each split has `shares` tasks, and `mergers` tasks merge the `parts` of a reduction's results.
fn phases(
    results: Results,
    sizes: &[(&'static str, usize)],
    [shares, mergers]: [usize; 2],
    splits: usize,
    parts: usize,
) -> Vec<Launch> {
    let groups = match results {
        _ if parts == 1 => vec![shares],
        Results::Running => vec![shares * (splits - 1); 2],
        _ => vec![shares * splits, mergers],
    };
    let launch = |(phase, groups)| Launch::in_phase(groups, sizes, phase);
    groups.into_iter().enumerate().map(launch).collect()
}

fn partials(folds: &Folds, parts: usize, lanes: usize) -> Vec<(Scratch, usize)> {
    let count = if parts > 1 { parts * lanes } else { 0 };
    let scratch = |n| Scratch { name: "partials", element: ScratchElement::State(n) };
    folds.states.iter().enumerate().map(|(n, bytes)| (scratch(n), bytes * count)).collect()
}
