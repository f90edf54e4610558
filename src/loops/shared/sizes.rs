//! Thresholds and sizes that hold for every family.

use super::schedule::Schedule;
use crate::device::Profile;
use crate::ir::DType;
use crate::kernel::{Access, CPU_WIDTH, Definition, Draft, Grid, PILE_DEPTH, cost};

/// Below this many elements, a launch costs more than any choice of loop.
pub(crate) const SMALL: usize = 1 << 15;

/// From this many elements on, a GPU's loop is worth a kernel for each shape of its tile. Constant distances
/// spare most of the arithmetic on addresses.
pub(crate) const LARGE: usize = 1 << 20;

/// Rows shorter than this leave too many lanes idle.
pub(crate) const THIN: usize = 24;

/// The items of a GPU that run in step.
pub(crate) const WARP: usize = 32;

/// The least elements worth waking another core for.
pub(crate) const CPU_TASK: usize = 1 << 15;

/// The least elements that make up for what a CPU's driver spends on starting a group.
pub(crate) const CPU_BATCH: usize = 1 << 10;

/// The most cost in all of an item's lanes on a GPU. Each lane is another copy of the body's code.
const GPU_UNROLLED_COST: usize = 1024;

/// The cost of a body that runs at about the speed of a CPU's caches.
const LIGHT_BODY: usize = 24;

/// The lanes of an item whose random values come from one block.
const RANDOM_LANES: usize = 4;

pub(crate) fn gpu_group(profile: &Profile) -> usize {
    profile.max_group.min(256)
}

/// Drivers keep a little local memory for themselves.
pub(crate) fn local_bytes(profile: &Profile) -> usize {
    profile.local_bytes.saturating_sub(256)
}

/// The stack that a CPU takes for one vector of folds, whose states have this many bytes in a lane.
pub(crate) fn cpu_pile_bytes(state_bytes: usize) -> usize {
    (PILE_DEPTH + 3) * CPU_WIDTH * state_bytes
}

/// Into how many tasks to cut each batch for a CPU's cores. Several for each core even out their speeds.
pub(crate) fn cpu_tasks(profile: &Profile, elements: usize, batches: usize) -> usize {
    (elements / CPU_TASK).clamp(1, 8 * profile.units).div_ceil(batches)
}

pub(crate) fn log2(power: usize) -> usize {
    power.ilog2() as usize
}

/// The largest power of two that is at most `limit`, or 1.
pub(crate) fn power_within(limit: usize) -> usize {
    1 << log2(limit.max(1))
}

/// The lanes with which a CPU reduces along these rows. They fill a register of AVX-512, unless the rows are
/// too short for that or some values are too wide.
pub(crate) fn cpu_fold_width(draft: &Draft, body: &Grid) -> usize {
    let is_double = |&id: &u32| draft.value(id).dtype.real() == DType::F64;
    let is_wide = draft.profile.has_wide_vectors
        && body.extents()[1] >= 16 * CPU_WIDTH
        && body.len() >= SMALL;
    if is_wide && !body.values.iter().any(is_double) { 2 * CPU_WIDTH } else { CPU_WIDTH }
}

/// The elements of light work that take as long as all of a body does.
pub(crate) fn work(draft: &Draft, body: &Grid) -> usize {
    body.len().saturating_mul((body.cost(draft) / LIGHT_BODY).max(1))
}

/// The lanes that keep `bytes` of the widest array in flight for each item. A long body gets fewer.
pub(crate) fn gpu_width(draft: &Draft, body: &Grid, bytes: usize) -> usize {
    let (mut widest, mut cost) = (1, 1);
    for &id in &body.values {
        match draft.value(id).definition {
            Definition::Load { .. } | Definition::Store(..) => {
                widest = widest.max(draft.value(id).dtype.size());
            }
            _ => cost += draft.cost_of(id),
        }
    }
    let fills_device = body.len() >= RANDOM_LANES * draft.profile.units * gpu_group(draft.profile);
    if cost >= cost::LOOP && fills_device && body.values.iter().any(|&id| draft.is_random(id)) {
        return RANDOM_LANES;
    }
    power_within((bytes / widest).min(GPU_UNROLLED_COST / cost).min(16))
}

/// Gives a GPU's item eight or sixteen neighbours, if all that the loop touches are rows of one or two bytes each.
pub(crate) fn try_wordwise(draft: &Draft, body: &mut Grid) -> bool {
    let is_narrow_row = |access: Access| access.steps[1] == 1 && access.dtype.size() <= 2;
    let is_one_for_a_row = |access: Access| access.steps[1] == 0 && !access.is_store;
    let fits =
        |access: Access| access.is_even && (is_narrow_row(access) || is_one_for_a_row(access));
    let is_computed = |&id: &u32| {
        draft.is_gather(id) || matches!(draft.value(id).definition, Definition::Scatter(..))
    };
    let wordwise = draft.profile.extended
        && body.accesses().all(fits)
        && body.accesses().any(is_narrow_row)
        && !body.values.iter().any(is_computed)
        && gpu_width(draft, body, 256) == 16;
    if wordwise {
        // An item's stores should be one word, so that a warp fills whole lines at once.
        let stores = body.accesses().filter(|access| access.is_store);
        body.width = 16 / stores.map(|store| store.dtype.size()).min().unwrap_or(1);
    }
    wordwise
}

/// Whether a CPU's stores should go round the cache: they would only push everything else out, and
/// they fill whole lines. A line that is written both ways is very slow.
pub(crate) fn streams(profile: &Profile, schedule: &Schedule, body: &Grid) -> bool {
    let stores = || body.accesses().filter(|access| access.is_store);
    let bytes = body.len() * stores().map(|store| store.dtype.size()).sum::<usize>();
    let cols = body.extents()[1];
    let in_whole_lines = |store: Access| {
        let lens = [store.steps[0].unsigned_abs() as usize, cols];
        lens.iter().all(|len| (len * store.dtype.size()).is_multiple_of(64))
    };
    // In a long row, the partly written lines at its ends hardly count.
    let in_long_runs = schedule.stores_whole_rows && cols >= 1024;
    bytes >= (profile.cache_bytes / 2).clamp(1 << 20, 32 << 20)
        && (in_long_runs || stores().all(in_whole_lines))
}
