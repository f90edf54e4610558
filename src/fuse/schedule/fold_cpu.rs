//! Reductions and scans on a CPU.
//!
//! When there are too few results for all cores, the folded axis is split. Phase 0 then leaves a
//! partial state for each split, and phase 1 merges them in a fixed order.

use super::fold::Job;
use super::{CPU_TASK, Grid, Schedule, cpu_pile_bytes, cpu_tasks, log2};
use crate::device::Profile;
use crate::fuse::kernel::{CPU_WIDTH, Scratch, Skeleton};

/// The lanes run along each row.
pub(super) fn along(profile: &Profile, job: &Job) -> Schedule {
    let [rows, cols] = job.extents;
    let tasks = cpu_tasks(profile, rows * cols);
    // Rows that share cache lines stay in one task, and a split is short enough to stay cached.
    let height = if job.down { rows } else { rows.div_ceil(tasks) };
    let bands = rows.div_ceil(height);
    let splits = match job.down && tasks > 1 {
        true => (rows * cols / CPU_TASK).min(if job.scan { (cols / 8).isqrt() } else { cols }),
        false => splits(profile, job, tasks, bands),
    };
    let chunk = cols.div_ceil(splits.max(1)).next_multiple_of(64);
    let splits = cols.div_ceil(chunk);
    let (results, parts) = if job.whole { (1, bands * splits) } else { (rows, splits) };
    let grid = [
        ("rows", rows),
        ("cols", cols),
        ("height", height),
        ("bands", bands),
        ("chunk", chunk),
        ("splits", splits),
        ("parts", parts),
    ];
    let mergers = if job.whole { 1 } else { bands };
    let launches = launches(job, &grid, [bands, mergers], splits, parts);
    let scratch = scratch(job, parts, results * CPU_WIDTH);
    Schedule { scratch, ..Schedule::new(job.skeleton(), 1, launches) }
}

/// The loops have been transposed: each of the job's rows is a column, with a lane of its own.
pub(super) fn across(profile: &Profile, job: &Job) -> Schedule {
    let [results, len] = job.extents;
    let vector_bytes = cpu_pile_bytes(job.states.iter().sum());
    let room = 1 << log2((profile.stack_bytes / vector_bytes).max(1));
    // Strided columns are read once for each row, so their strip must stay in the cache.
    let stretch = if job.down { room } else { room.min(16) } * CPU_WIDTH;
    // A state is loaded and stored once for each `depth` rows, which are read side by side. A scan takes
    // long rows singly: at a pitch of a power of two, each load would wait for the store above it.
    let depth = match job.down {
        true if results <= 128 => 16,
        true if job.scan => 1,
        _ => 4,
    };

    let tasks = cpu_tasks(profile, results * len);
    let narrowest = if job.scan { 256 } else { stretch };
    let shares = if job.scan && job.down { tasks.min(profile.units) } else { tasks };
    let width = results.div_ceil(shares).next_multiple_of(narrowest);
    let blocks = results.div_ceil(width);
    let chunk = len.div_ceil(splits(profile, job, tasks, blocks).min(len / 64).max(1));
    let splits = len.div_ceil(chunk);
    let grid = [
        ("rows", len),
        ("cols", results),
        ("width", width),
        ("blocks", blocks),
        ("stretch", stretch),
        ("depth", depth),
        ("chunk", chunk),
        ("splits", splits),
    ];
    let launches = launches(job, &grid, [blocks; 2], splits, splits);
    let scratch = scratch(job, splits, results.next_multiple_of(CPU_WIDTH));
    Schedule { room, scratch, ..Schedule::new(Skeleton::Across { scan: job.scan }, 1, launches) }
}

/// The splits that keep all cores busy, where the results make `shares` tasks.
fn splits(profile: &Profile, job: &Job, tasks: usize, shares: usize) -> usize {
    let at_once = tasks.min(profile.units) / shares;
    match job.scan {
        // The first split of a scan needs no earlier total, and the last one's total is not needed.
        true if at_once > 1 => at_once + 1,
        false if shares < 2 * profile.units => tasks / shares,
        _ => 1,
    }
}

/// Each split has `shares` tasks, and `mergers` tasks merge the `parts` of a reduction's results.
fn launches(
    job: &Job,
    grid: &[(&'static str, usize)],
    [shares, mergers]: [usize; 2],
    splits: usize,
    parts: usize,
) -> Vec<Grid> {
    let groups = match job.scan {
        _ if parts == 1 => vec![shares],
        true => vec![shares * (splits - 1); 2],
        false => vec![shares * splits, mergers],
    };
    let launch = |(phase, groups)| (groups, [grid, &[("phase", phase)]].concat());
    groups.into_iter().enumerate().map(launch).collect()
}

fn scratch(job: &Job, parts: usize, lanes: usize) -> Vec<(Scratch, usize)> {
    let count = if parts > 1 { parts * lanes } else { 0 };
    job.states.iter().enumerate().map(|(n, bytes)| (Scratch::States(n), bytes * count)).collect()
}
