//! Loops for elementwise kernels.

use super::{
    Grid, SMALL, Schedule, cpu_tasks, gpu_group, gpu_width, log2, memory_accesses, runs_down,
};
use crate::device::{Form, Profile};
use crate::fuse::kernel::{CPU_WIDTH, Skeleton};
use crate::fuse::loops::{Loop, in_order};
use crate::fuse::plan::Slot;
use crate::fuse::stage::{Definition, Draft};
use crate::ir::STORE_ALIGNMENT;

/// Rows shorter than this leave too many lanes idle.
const THIN: usize = 24;

pub(super) fn elementwise(draft: &mut Draft, body: &mut Loop) -> Schedule {
    let profile = draft.profile;
    let first = &draft.values[body.roots[0] as usize];
    let (scratch, stores_down) = match first.definition {
        Definition::Scatter(Slot::Output(output), _) => {
            (vec![4 * draft.graph.outputs[output].shape.len().max(1)], false)
        }
        Definition::Store(_, address) => (vec![], runs_down(address.steps.map(i64::unsigned_abs))),
        _ => unreachable!("a stage ends in stores"),
    };
    if stores_down && !body.extents.contains(&1) {
        body.transpose(draft);
    }
    let is_large = body.len() >= SMALL;
    let is_gpu = profile.form == Form::Gpu;
    let is_strided =
        |draft: &Draft, body: &Loop| memory_accesses(draft, body).any(|access| runs_down(access.2));
    let thin = if is_gpu && !is_strided(draft, body) { gpu_group(profile) } else { THIN };
    let is_thin = is_large && body.extents[1] < thin;
    if body.is_flat(draft) || is_thin && (is_gpu || stores_are_flat(draft, body)) {
        body.flatten(draft);
    } else if is_thin {
        body.transpose(draft);
    }
    body.width = match profile.form {
        Form::Gpu => gpu_width(draft, body, 16),
        Form::Cpu => cpu_width(draft, body),
    };

    let [rows, cols] = body.extents;
    let strided = is_strided(draft, body);
    let tile = (strided && !(is_large && rows < THIN)).then(|| tile(draft, body)).flatten();
    let (skeleton, grid) = match (tile, profile.form) {
        (Some(tile), form) => {
            let (bands, blocks) = (rows.div_ceil(tile[0]), cols.div_ceil(tile[1]));
            let groups = if form == Form::Gpu {
                bands * blocks
            } else {
                cpu_tasks(profile, body.len()).min(bands * blocks)
            };
            (
                Skeleton::Tiled(tile),
                (groups, vec![("rows", rows), ("cols", cols), ("blocks", blocks)]),
            )
        }
        (None, Form::Gpu) => gpu_grid(draft, body),
        (None, Form::Cpu) => cpu_grid(profile, body.extents, strided),
    };
    let with_phase = |phase| (grid.0, [&grid.1[..], &[("phase", phase)]].concat());
    let launches = if scratch.is_empty() { vec![grid] } else { vec![with_phase(0), with_phase(1)] };
    let group = if profile.form == Form::Gpu { gpu_group(profile) } else { 1 };
    Schedule { skeleton, group, launches, scratch }
}

/// Two registers per value give a core two chains of work to overlap. Wider types have that already,
/// and strided lanes would only run out of address registers.
fn cpu_width(draft: &Draft, body: &Loop) -> usize {
    let is_narrow = |id: &u32| draft.values[*id as usize].dtype.real().size() <= 4;
    let is_packed = memory_accesses(draft, body).all(|access| access.2[1] <= 1);
    if is_packed && in_order(draft, &body.roots).iter().all(is_narrow) {
        2 * CPU_WIDTH
    } else {
        CPU_WIDTH
    }
}

fn stores_are_flat(draft: &Draft, body: &Loop) -> bool {
    body.roots.iter().all(|&id| match draft.values[id as usize].definition {
        Definition::Store(_, address) => address.flat_step(body.extents).is_some(),
        _ => true,
    })
}

/// Sends as many transposed loads through tiles as memory allows, and returns the tiles' size.
fn tile(draft: &Draft, body: &mut Loop) -> Option<[usize; 2]> {
    let profile = draft.profile;
    let transposed: Vec<_> = memory_accesses(draft, body)
        .filter(|(_, value, steps)| {
            matches!(value.definition, Definition::Load { .. }) && runs_down(*steps)
        })
        .map(|(id, value, _)| (id, value.dtype.size()))
        .collect();
    let widest = transposed.iter().map(|load| load.1).max()?;
    let (tile, memory) = match profile.form {
        Form::Gpu if gpu_group(profile) < 32 => return None,
        Form::Gpu => {
            // Narrower tiles, where that lets more operands have one.
            while body.width > 1
                && 33 * 32 * body.width * widest * transposed.len()
                    > profile.local_bytes.min(36 << 10)
            {
                body.width /= 2;
            }
            ([32, 32 * body.width], profile.local_bytes)
        }
        Form::Cpu => ([512 / widest.max(4), 128], 320 << 10),
    };
    let room = memory / ((tile[0] + 1) * tile[1] * widest);
    body.tiled = transposed.iter().take(room).map(|load| load.0).collect();
    (room > 0).then_some(tile)
}

/// How far before a row's start its first aligned address can lie.
fn largest_skew(draft: &Draft, body: &Loop) -> usize {
    let first = &draft.values[body.roots[0] as usize];
    let (&Definition::Store(slot, address), 1) = (&first.definition, first.operands.len()) else {
        return 0;
    };
    match slot {
        _ if address.steps[1] != 1 => 0,
        _ if body.extents[0] > 1 && address.steps[0] % STORE_ALIGNMENT as i64 != 0 => {
            STORE_ALIGNMENT - 1
        }
        Slot::Output(output) => draft.graph.outputs[output].misalignment.into(),
        _ => 0,
    }
}

fn gpu_grid(draft: &Draft, body: &mut Loop) -> (Skeleton, Grid) {
    let (group, [rows, cols]) = (gpu_group(draft.profile), body.extents);
    let skew = largest_skew(draft, body);
    let is_flat = rows == 1 && memory_accesses(draft, body).all(|access| access.2[0] == 0);
    if is_flat {
        return (
            Skeleton::Flat,
            ((cols + skew).div_ceil(group * body.width), vec![("cols", cols)]),
        );
    }
    // Finding the row costs a division, which more lanes make up for.
    body.width = gpu_width(draft, body, 32);
    // A group takes several rows, which share the cache lines of stencils and of strided operands.
    let gap = group.min(32);
    let band = rows.next_power_of_two().min(group / gap);
    let runs = group / gap / band;
    let blocks = (cols + skew.min(gap - 1)).div_ceil(runs * gap * body.width);
    let grid = vec![("rows", rows), ("cols", cols), ("shift", log2(runs)), ("blocks", blocks)];
    (Skeleton::Rows, (rows.div_ceil(band) * blocks, grid))
}

fn cpu_grid(profile: &Profile, [rows, cols]: [usize; 2], strided: bool) -> (Skeleton, Grid) {
    let tasks = cpu_tasks(profile, rows * cols);
    // Rows that share cache lines stay in one task, which takes them a short stretch at a time.
    let bands = if strided { 1 } else { tasks.min(rows) };
    let (height, width) =
        (rows.div_ceil(bands), cols.div_ceil(tasks.div_ceil(bands)).next_multiple_of(64));
    let (blocks, stretch) = (cols.div_ceil(width), if strided { 1024 } else { width });
    let grid = vec![
        ("rows", rows),
        ("cols", cols),
        ("height", height),
        ("width", width),
        ("blocks", blocks),
        ("stretch", stretch),
    ];
    (Skeleton::Rows, (rows.div_ceil(height) * blocks, grid))
}

/// The size of the group that holds a row, in registers on a GPU and in a core's cache on a CPU, if
/// a row fits there.
pub(in crate::fuse) fn row_group(profile: &Profile, [rows, cols]: [usize; 2]) -> Option<usize> {
    let (usual, longer) = (gpu_group(profile), cols.div_ceil(16).next_power_of_two());
    match profile.form {
        Form::Gpu if cols <= 4 * usual => Some(usual),
        Form::Gpu => (longer <= profile.max_group.min(1024)).then_some(longer),
        Form::Cpu => (cols <= 1 << 16 && (rows > 1 || cols <= super::CPU_TASK)).then_some(1),
    }
}

pub(super) fn whole_rows(draft: &mut Draft, body: &mut Loop, flat: bool) -> Schedule {
    if flat {
        body.flatten(draft);
    }
    let (profile, [rows, cols]) = (draft.profile, body.extents);
    let across = profile.form == Form::Cpu && body.len() >= SMALL && cols < THIN;
    let group = row_group(profile, body.extents).expect("the row was found to fit");
    let (groups, own) = match profile.form {
        Form::Gpu => {
            body.width = if cols <= 4 * gpu_group(profile) { 4 } else { 16 };
            let gap = cols.div_ceil(body.width).next_power_of_two();
            (rows.div_ceil(group / gap), ("shift", log2(gap)))
        }
        Form::Cpu => {
            let height = rows.div_ceil(cpu_tasks(profile, body.len()));
            if across {
                body.transpose(draft);
            }
            (rows.div_ceil(height), ("height", height))
        }
    };
    let launches = vec![(groups, vec![("rows", rows), ("cols", cols), own])];
    Schedule { skeleton: Skeleton::WholeRows { across }, group, launches, scratch: vec![] }
}
