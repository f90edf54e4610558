//! Choosing a stage's loop and launch sizes, from its layouts and the device.
//!
//! Only choices that matter for speed change the kernel, and most of them only at large sizes, so
//! a new length seldom means a new compile.

mod fold;
mod map;
mod product;

pub(super) use map::row_group;

use super::kernel::{CPU_WIDTH, Skeleton};
use super::loops::{Loop, in_order};
use super::stage::{Anchor, Definition, Draft, Value};
use crate::device::{Form, Profile};

/// Below this many elements, a launch costs more than any choice of loop.
const SMALL: usize = 1 << 15;

/// The least elements worth waking another core for.
const CPU_TASK: usize = 1 << 15;

/// A launch's number of groups, and its skeleton's parameters by name.
type Grid = (usize, Vec<(&'static str, usize)>);

pub(super) struct Schedule {
    pub skeleton: Skeleton,
    pub group: usize,
    pub launches: Vec<Grid>,
    /// The size of each scratch buffer; 0 where these launches do without.
    pub scratch: Vec<usize>,
}

/// May transpose and flatten the loops, and sets their widths.
pub(super) fn choose(
    draft: &mut Draft,
    anchor: &Anchor,
    main: &mut Loop,
    feeds: &mut [Loop],
) -> Schedule {
    if draft.profile.form == Form::Cpu {
        feeds.iter_mut().chain([&mut *main]).for_each(|body| body.width = CPU_WIDTH);
    }
    match anchor {
        Anchor::None => map::elementwise(draft, main),
        Anchor::WholeRows { flat } => map::whole_rows(draft, main, *flat),
        Anchor::Fold { scan, along, folds, .. } => {
            fold::schedule(draft, *scan, *along, folds, main, &mut feeds[0])
        }
        Anchor::Product { inner, sides } => {
            let dtype = draft.values[sides[0] as usize].dtype;
            product::schedule(draft, dtype, *inner, main, feeds)
        }
    }
}

/// Whether a loop's stores should go round the cache: they would only push everything else out, and
/// they fill whole lines. A line that is written both ways is very slow.
pub(super) fn streams(draft: &Draft, skeleton: Skeleton, body: &Loop) -> bool {
    let stores = || memory_accesses(draft, body).filter(|access| body.roots.contains(&access.0));
    let bytes = body.len() * stores().map(|store| store.1.dtype.size()).sum::<usize>();
    let in_long_runs =
        matches!(skeleton, Skeleton::Rows | Skeleton::WholeRows { .. } | Skeleton::Fold { .. });
    let in_whole_lines = |(_, value, [down, _]): (u32, &Value, [u64; 2])| {
        [down as usize, body.extents[1]].iter().all(|len| len * value.dtype.size() % 64 == 0)
    };
    bytes >= (draft.profile.cache_bytes / 2).clamp(1 << 20, 32 << 20)
        && (in_long_runs && body.extents[1] >= 1024 || stores().all(in_whole_lines))
}

pub(super) fn gpu_group(profile: &Profile) -> usize {
    profile.max_group.min(256)
}

/// How many tasks to deal out over a CPU's cores. Several each even out their speeds.
fn cpu_tasks(profile: &Profile, work: usize) -> usize {
    (work / CPU_TASK).clamp(1, 8 * profile.units)
}

fn log2(power: usize) -> usize {
    power.ilog2() as usize
}

/// The loads and stores of a loop that depend on its indices, with their steps.
fn memory_accesses<'a>(
    draft: &'a Draft,
    body: &'a Loop,
) -> impl Iterator<Item = (u32, &'a Value, [u64; 2])> {
    body.accesses.iter().filter_map(|&id| {
        let value = &draft.values[id as usize];
        let (Definition::Load { address, .. } | Definition::Store(_, address)) = value.definition
        else {
            return None;
        };
        Some((id, value, address.steps.map(i64::unsigned_abs)))
    })
}

/// Whether an access is closer packed down a column than along a row.
fn runs_down([down, across]: [u64; 2]) -> bool {
    down != 0 && down < across
}

/// Whether most of a loop's memory is better walked down its columns.
fn prefers_columns(draft: &Draft, body: &Loop) -> bool {
    let vote = |[down, across]: [u64; 2]| {
        i32::from(runs_down([down, across])) - i32::from(runs_down([across, down]))
    };
    match body.extents {
        [1, _] => false,
        [_, 1] => true,
        _ => memory_accesses(draft, body).map(|access| vote(access.2)).sum::<i32>() > 0,
    }
}

/// The lanes that keep `bytes` of the widest array in flight for each item. A long body gets fewer,
/// because each lane is another copy of its code.
fn gpu_width(draft: &Draft, body: &Loop, bytes: usize) -> usize {
    let (mut widest, mut cost) = (1, 0);
    for id in in_order(draft, &body.roots) {
        let value = &draft.values[id as usize];
        match value.definition {
            Definition::Load { .. } | Definition::Store(..) => {
                widest = widest.max(value.dtype.size())
            }
            Definition::Apply(function) => cost += function.cost(value.dtype),
            _ => cost += 1,
        }
    }
    1 << log2((bytes / widest).min(1024 / (cost + 1)).clamp(1, 16))
}
