//! Choosing a stage's loop and launch sizes, from its layouts and the device.
//!
//! Only choices that matter for speed change the kernel, and most of them only at large sizes, so
//! a new length seldom means a new compile.

mod across_gpu;
mod fold;
mod fold_cpu;
mod fold_gpu;
mod layout;
mod map;
mod product;
mod rows;

pub(super) use layout::runs_down;
pub(super) use rows::whole_group;

use super::kernel::{CPU_WIDTH, PILE_DEPTH, Scratch, Skeleton};
use super::loops::{Loop, in_order};
use super::stage::{Anchor, Definition, Draft};
use crate::device::{Form, Profile};
use layout::{Access, accesses};

/// Rows shorter than this leave too many lanes idle.
const THIN: usize = 24;

/// Below this many elements, a launch costs more than any choice of loop.
pub(super) const SMALL: usize = 1 << 15;

/// The longest fold that one lane makes alone.
const SHORT: usize = 32;

/// The least elements worth waking another core for.
const CPU_TASK: usize = 1 << 15;

/// A launch's number of groups, and its skeleton's parameters by name.
type Grid = (usize, Vec<(&'static str, usize)>);

pub(super) struct Schedule {
    pub skeleton: Skeleton,
    pub group: usize,
    /// These three are as in a `Kernel`.
    pub room: usize,
    pub wordwise: bool,
    pub alone: bool,
    pub launches: Vec<Grid>,
    /// The size of each scratch buffer; 0 where these launches do without.
    pub scratch: Vec<(Scratch, usize)>,
}

impl Schedule {
    fn new(skeleton: Skeleton, group: usize, launches: Vec<Grid>) -> Self {
        Self {
            skeleton,
            group,
            room: 0,
            wordwise: false,
            alone: false,
            launches,
            scratch: Vec::new(),
        }
    }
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
        Anchor::Whole(along) => rows::schedule(draft, main, *along),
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
    let stores = || accesses(draft, body).filter(|access| access.is_store);
    let bytes = body.len() * stores().map(|store| store.dtype.size()).sum::<usize>();
    let in_long_runs = matches!(
        skeleton,
        Skeleton::Rows | Skeleton::WholeRows | Skeleton::Reduce { .. } | Skeleton::Scan
    );
    let in_whole_lines = |store: Access| {
        let lens = [store.steps[0].unsigned_abs() as usize, body.extents[1]];
        lens.iter().all(|len| (len * store.dtype.size()).is_multiple_of(64))
    };
    bytes >= (draft.profile.cache_bytes / 2).clamp(1 << 20, 32 << 20)
        && (in_long_runs && body.extents[1] >= 1024 || stores().all(in_whole_lines))
}

pub(super) fn gpu_group(profile: &Profile) -> usize {
    profile.max_group.min(256)
}

/// Drivers keep a little local memory for themselves.
pub(super) fn local_bytes(profile: &Profile) -> usize {
    profile.local_bytes.saturating_sub(256)
}

/// The stack that a CPU takes for one vector of folds, whose states have this many bytes in a lane.
pub(super) fn cpu_pile_bytes(state_bytes: usize) -> usize {
    (PILE_DEPTH + 3) * CPU_WIDTH * state_bytes
}

/// How many tasks to deal out over a CPU's cores. Several each even out their speeds.
fn cpu_tasks(profile: &Profile, work: usize) -> usize {
    (work / CPU_TASK).clamp(1, 8 * profile.units)
}

/// Whether there are enough folds to fill a device at one to a lane.
fn are_many([folds, len]: [usize; 2]) -> bool {
    folds >= SMALL / 4 && folds * len >= SMALL
}

fn log2(power: usize) -> usize {
    power.ilog2() as usize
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

/// Gives a GPU's item sixteen neighbouring bytes, if all that the loop touches are rows of bytes.
fn try_wordwise(draft: &Draft, body: &mut Loop) -> bool {
    let fits = |access: Access| {
        access.steps[1] == 1 && access.dtype.size() == 1 || access.steps[1] == 0 && !access.is_store
    };
    let is_computed = |id: &u32| {
        let value = &draft.values[*id as usize];
        match value.definition {
            Definition::Load { .. } => !value.operands.is_empty(),
            Definition::Store(..) => value.operands.len() > 1,
            Definition::Scatter(..) => true,
            _ => false,
        }
    };
    let wordwise = draft.profile.extended
        && accesses(draft, body).all(fits)
        && accesses(draft, body).any(|access| access.steps[1] == 1)
        && !in_order(draft, &body.roots).iter().any(is_computed)
        && gpu_width(draft, body, 256) == 16;
    if wordwise {
        body.width = 16;
    }
    wordwise
}
