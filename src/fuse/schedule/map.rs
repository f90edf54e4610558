//! Loops for elementwise kernels.

use super::layout::{Access, accesses, runs_down};
use super::{
    Grid, SMALL, Schedule, THIN, cpu_tasks, gpu_group, gpu_width, local_bytes, log2, try_wordwise,
};
use crate::device::{Form, LARGE_STACK};
use crate::fuse::kernel::{CPU_WIDTH, Scratch, Skeleton};
use crate::fuse::loops::{Loop, in_order};
use crate::fuse::plan::Slot;
use crate::fuse::stage::{Definition, Draft};
use crate::ir::STORE_ALIGNMENT;

/// The launches of `scatter_by_claims` in `kernels/memory.cl`.
const CLAIM_PHASES: usize = 3;

pub(super) fn elementwise(draft: &mut Draft, body: &mut Loop) -> Schedule {
    let profile = draft.profile;
    let first = &draft.values[body.roots[0] as usize];
    let (contested, stores_down) = match first.definition {
        Definition::Scatter(Slot::Output(output), _) => {
            (Some(&draft.graph.outputs[output]).filter(|output| output.may_repeat), false)
        }
        Definition::Store(_, address) => (None, runs_down(address.steps)),
        _ => unreachable!("a stage ends in stores"),
    };
    // One core that stores in order settles equal indices sooner than a few that make claims.
    let tasks = cpu_tasks(profile, body.len());
    let is_serial = contested.is_some()
        && profile.form == Form::Cpu
        && tasks.min(profile.units) <= CLAIM_PHASES;
    let tasks = if is_serial { 1 } else { tasks };
    let claims = contested.filter(|_| !is_serial).map(|output| 4 * output.shape.len());
    if stores_down && !body.extents.contains(&1) {
        body.transpose(draft);
    }
    let is_large = body.len() >= SMALL;
    let is_gpu = profile.form == Form::Gpu;
    let is_strided = |draft: &Draft, body: &Loop| accesses(draft, body).any(Access::runs_down);
    let thin = if is_gpu && !is_strided(draft, body) { gpu_group(profile) } else { THIN };
    let is_thin = is_large && body.extents[1] < thin;
    if body.is_flat(draft) || is_thin && (is_gpu || stores_are_flat(draft, body)) {
        body.flatten(draft);
    } else if is_thin {
        body.transpose(draft);
    }
    if is_gpu {
        body.width = gpu_width(draft, body, 16);
    }

    let [rows, cols] = body.extents;
    let strided = is_strided(draft, body);
    let is_low = is_large && rows <= 8;
    let tile = (strided && !is_low).then(|| tile(draft, body)).flatten();
    if !is_gpu {
        body.width = cpu_width(draft, body);
    }
    let wordwise = is_gpu && try_wordwise(draft, body);
    let (skeleton, grid) = match (tile, profile.form) {
        (Some(tile), form) => {
            let (bands, blocks) = (rows.div_ceil(tile[0]), cols.div_ceil(tile[1]));
            let groups = if form == Form::Gpu { bands * blocks } else { tasks.min(bands * blocks) };
            (
                Skeleton::Tiled(tile),
                (groups, vec![("rows", rows), ("cols", cols), ("blocks", blocks)]),
            )
        }
        (None, Form::Gpu) => gpu_grid(draft, body),
        (None, Form::Cpu) => cpu_grid(tasks, body.extents, strided),
    };
    let with_phase = |phase| (grid.0, [&grid.1[..], &[("phase", phase)]].concat());
    let launches =
        if claims.is_none() { vec![grid] } else { (0..CLAIM_PHASES).map(with_phase).collect() };
    let group = if is_gpu { gpu_group(profile) } else { 1 };
    let room = tile.map_or(0, |tile| tile_room(profile.form, tile));
    let scratch = claims.into_iter().map(|bytes| (Scratch::Claims, bytes)).collect();
    Schedule { room, wordwise, scratch, ..Schedule::new(skeleton, group, launches) }
}

/// Two registers per value give a core two chains of work to overlap. Wider types have that already,
/// and strided lanes would only run out of address registers.
fn cpu_width(draft: &Draft, body: &Loop) -> usize {
    let is_narrow = |id: &u32| draft.values[*id as usize].dtype.real().size() <= 4;
    let is_tiled = |access: Access| body.tiles.iter().any(|tile| tile.0 == access.id);
    let is_packed =
        accesses(draft, body).all(|access| access.steps[1].abs() <= 1 || is_tiled(access));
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
    let transposed: Vec<_> =
        accesses(draft, body).filter(|access| !access.is_store && access.runs_down()).collect();
    let widest = transposed.iter().map(|load| load.dtype.size()).max()?;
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
            ([32, 32 * body.width], local_bytes(profile))
        }
        Form::Cpu if profile.stack_bytes < LARGE_STACK => ([32, 32], profile.stack_bytes),
        Form::Cpu => ([(512 / widest).min(256), (512 / widest).max(128)], profile.stack_bytes),
    };
    let room = memory / (tile_room(profile.form, tile) * widest);
    body.tiles = transposed.iter().map(|load| load.id).zip(0..room).collect();
    (room > 0).then_some(tile)
}

/// A tile's elements with its padding. A GPU keeps it by columns, and a CPU by rows.
fn tile_room(form: Form, [height, width]: [usize; 2]) -> usize {
    if form == Form::Gpu { (height + 1) * width } else { height * (width + 2 * CPU_WIDTH) }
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
    let is_flat = rows == 1 && accesses(draft, body).all(|access| access.steps[0] == 0);
    if is_flat {
        return (
            Skeleton::Flat,
            ((cols + skew).div_ceil(group * body.width), vec![("cols", cols)]),
        );
    }
    // Finding the row costs a division, which more lanes make up for.
    body.width = body.width.max(gpu_width(draft, body, 32));
    // A group takes several rows, which share the cache lines of stencils and of strided operands.
    let gap = group.min(32);
    let band = rows.next_power_of_two().min(group / gap);
    let runs = group / gap / band;
    let blocks = (cols + skew.min(gap - 1)).div_ceil(runs * gap * body.width);
    let grid = vec![("rows", rows), ("cols", cols), ("shift", log2(runs)), ("blocks", blocks)];
    (Skeleton::Rows, (rows.div_ceil(band) * blocks, grid))
}

fn cpu_grid(tasks: usize, [rows, cols]: [usize; 2], strided: bool) -> (Skeleton, Grid) {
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
