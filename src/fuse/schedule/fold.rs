//! Loops for reductions and scans.
//!
//! When there are too few results to fill the device, the folded axis is split. Phase 0 then leaves
//! a partial state for each split, and phase 1 merges them in a fixed order.

use super::{
    CPU_TASK, SMALL, Schedule, cpu_tasks, gpu_group, gpu_width, log2, memory_accesses,
    prefers_columns,
};
use crate::device::{Form, Profile};
use crate::fuse::kernel::{CPU_WIDTH, PILE_DEPTH, Skeleton};
use crate::fuse::loops::Loop;
use crate::fuse::stage::{Draft, Fold};
use crate::ir::Along;

pub(super) fn schedule(
    draft: &mut Draft,
    scan: bool,
    along: Along,
    folds: &[Fold],
    main: &mut Loop,
    feed: &mut Loop,
) -> Schedule {
    // A scan's results are indexed as its operand is; a reduction's form one row.
    let mut transpose = |draft: &mut Draft, feed: &mut Loop| {
        feed.transpose(draft);
        if scan {
            main.transpose(draft);
        }
    };
    // From here on, each row of the feed is folded.
    if along == Along::Columns
        || along == Along::All && !feed.is_flat(draft) && prefers_columns(draft, feed)
    {
        transpose(draft, feed);
    }
    if along == Along::All {
        feed.flatten(draft);
    }
    let ([rows, cols], down) = (feed.extents, prefers_columns(draft, feed));
    let is_large = feed.len() >= SMALL;
    let across = match (draft.profile.form, down) {
        (Form::Cpu, true) => !(is_large && rows < CPU_WIDTH),
        (Form::Cpu, false) => is_large && cols < 3 * CPU_WIDTH,
        (Form::Gpu, _) => is_large && rows >= SMALL / 4 && cols <= if down { 32 } else { 8 },
    };
    if across {
        transpose(draft, feed);
    }
    if !scan {
        main.flatten(draft);
    }

    let states: Vec<_> =
        folds.iter().map(|f| f.reducer.state_bytes(f.dtype, draft.index)).collect();
    match draft.profile.form {
        Form::Gpu if across => {
            let (group, width) = (gpu_group(draft.profile), gpu_width(draft, feed, 16));
            (feed.width, main.width) = (width, width);
            let launches =
                vec![(rows.div_ceil(group * width), vec![("rows", cols), ("cols", rows)])];
            Schedule {
                skeleton: Skeleton::FoldAcross { scan, strip: 1 },
                group,
                launches,
                scratch: vec![],
            }
        }
        Form::Gpu => {
            // A stretched operand comes from the cache, and keeps no memory in flight.
            let streamed = |[down, along]: [u64; 2]| along != 0 && (down != 0 || rows == 1);
            let loads = memory_accesses(draft, feed).filter(|access| streamed(access.2)).count();
            feed.width =
                gpu_width(draft, feed, if scan { 16 } else { (128 / loads.max(2)).max(16) });
            main.width = if scan { feed.width } else { 1 };
            gpu(draft.profile, scan, [rows, cols], down, feed.width, &states)
        }
        Form::Cpu if across => cpu_across(draft.profile, scan, [rows, cols], down, &states),
        Form::Cpu => cpu_along(draft.profile, scan, [rows, cols], down, &states),
    }
}

fn scratch(states: &[usize], splits: usize, states_per_split: usize) -> Vec<usize> {
    let count = if splits > 1 { splits * states_per_split } else { 0 };
    states.iter().map(|bytes| bytes * count).collect()
}

/// A group is a block of rows by `gap` items. With `down`, neighbouring items have different rows.
fn gpu(
    profile: &Profile,
    scan: bool,
    [rows, cols]: [usize; 2],
    down: bool,
    width: usize,
    states: &[usize],
) -> Schedule {
    let group = gpu_group(profile);
    let gap_for = |cols: usize, steps: usize| {
        let widest = cols.div_ceil(steps).next_power_of_two().min(group);
        let filling = (group / rows.next_power_of_two()).max(1);
        match down {
            true if scan && rows >= 4 * group => filling.min(widest),
            true => filling.max(group / if scan { 32 } else { 64 }).min(widest),
            // With rows to spare, an item takes several steps for each merge across the group.
            false if rows >= 64 * profile.units => (widest / 4).max(widest.min(8)),
            false => widest,
        }
    };
    let gap = gap_for(cols, width);
    let bands = rows.div_ceil(group / gap);
    // A reduction's groups all run at once, with few merges. A scan's wait at barriers, so it needs more.
    let wanted = if bands >= 6 * profile.units {
        1
    } else {
        profile.units * if scan { 24 } else { 4 } / bands
    };
    // In a scan every group merges all the splits before its own, which must stay a small part of its work.
    let most = if scan { (cols / 2).isqrt() } else { cols };
    let splits =
        if rows * cols < SMALL { 1 } else { wanted.min(most).min(cols / (4 * gap * width)).max(1) };
    let chunk = cols.div_ceil(splits).next_multiple_of(gap * width);
    let splits = cols.div_ceil(chunk);

    let launch = |phase, gap: usize, groups_per_band| {
        let bands = rows.div_ceil(group / gap);
        let grid = vec![
            ("rows", rows),
            ("cols", cols),
            ("shift", log2(gap)),
            ("down", usize::from(down)),
            ("bands", bands),
            ("chunk", chunk),
            ("splits", splits),
            ("phase", phase),
        ];
        (bands * groups_per_band, grid)
    };
    let merging_gap =
        splits.next_power_of_two().min(if rows >= 32 { group.div_ceil(16) } else { group });
    let launches = match (scan, splits) {
        (false, 1) => vec![launch(0, gap, 1)],
        (false, _) => vec![launch(0, gap, splits), launch(1, merging_gap, 1)],
        (true, 1) => vec![launch(1, gap, 1)],
        (true, _) => vec![launch(0, gap, splits - 1), launch(1, gap, splits)],
    };
    Schedule {
        skeleton: Skeleton::Fold { scan },
        group,
        launches,
        scratch: scratch(states, splits, rows),
    }
}

fn cpu_along(
    profile: &Profile,
    scan: bool,
    [rows, cols]: [usize; 2],
    down: bool,
    states: &[usize],
) -> Schedule {
    let tasks = cpu_tasks(profile, rows * cols);
    // Rows that share cache lines stay in one task, and a split is short enough to stay cached.
    let height = if down { rows } else { rows.div_ceil(tasks) };
    let bands = rows.div_ceil(height);
    let splits = match () {
        _ if tasks == 1 || bands >= 2 * profile.units => 1,
        _ if down => (rows * cols / CPU_TASK).min(if scan { (cols / 8).isqrt() } else { cols }),
        // The first split of a scan needs no earlier total, and the last one's total is not needed.
        _ if scan && bands == 1 && profile.units > 1 => tasks.min(profile.units) + 1,
        _ if scan => profile.units / bands,
        _ => tasks / bands,
    };
    let chunk = cols.div_ceil(splits.max(1)).next_multiple_of(64);
    let splits = cols.div_ceil(chunk);
    let launch = |phase, tasks_per_band| {
        let grid = vec![
            ("rows", rows),
            ("cols", cols),
            ("height", height),
            ("bands", bands),
            ("chunk", chunk),
            ("splits", splits),
            ("phase", phase),
        ];
        (bands * tasks_per_band, grid)
    };
    let launches = match (scan, splits) {
        (_, 1) => vec![launch(0, 1)],
        (false, _) => vec![launch(0, splits), launch(1, 1)],
        (true, _) => vec![launch(0, splits - 1), launch(1, splits - 1)],
    };
    let scratch = scratch(states, splits, rows * CPU_WIDTH);
    Schedule { skeleton: Skeleton::Fold { scan }, group: 1, launches, scratch }
}

/// The feed has been transposed again: it has `len` rows, and one column for each of `results`.
fn cpu_across(
    profile: &Profile,
    scan: bool,
    [results, len]: [usize; 2],
    down: bool,
    states: &[usize],
) -> Schedule {
    const STACK_BYTES: usize = 320 << 10;
    let vector_bytes = (PILE_DEPTH + 3) * CPU_WIDTH * states.iter().sum::<usize>();
    let strip = 1 << log2((STACK_BYTES / vector_bytes).max(1));
    // Strided columns are read once for each row, so their strip must stay in the cache.
    let stretch = if down { strip } else { strip.min(16) } * CPU_WIDTH;

    let tasks = cpu_tasks(profile, results * len);
    let narrowest = if scan { 256 } else { stretch };
    let shares = if scan && down { tasks.min(profile.units) } else { tasks };
    let width = results.div_ceil(shares).next_multiple_of(narrowest);
    let blocks = results.div_ceil(width);
    let splits =
        if scan || blocks >= 2 * profile.units { 1 } else { (tasks / blocks).min(len / 64).max(1) };
    let chunk = len.div_ceil(splits);
    let splits = len.div_ceil(chunk);
    let launch = |phase, tasks_per_block| {
        let grid = vec![
            ("rows", len),
            ("cols", results),
            ("width", width),
            ("blocks", blocks),
            ("stretch", stretch),
            ("chunk", chunk),
            ("splits", splits),
            ("phase", phase),
        ];
        (blocks * tasks_per_block, grid)
    };
    let launches =
        if splits == 1 { vec![launch(0, 1)] } else { vec![launch(0, splits), launch(1, 1)] };
    let scratch = scratch(states, splits, results.next_multiple_of(CPU_WIDTH));
    Schedule { skeleton: Skeleton::FoldAcross { scan, strip }, group: 1, launches, scratch }
}
