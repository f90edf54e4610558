//! Tiles for matrix products.
//!
//! When there are too few tiles to fill the device, the inner dimension is split. Phase 0 then
//! leaves one partial product for each split, and phase 1 adds them in a fixed order.

use super::layout::prefers_columns;
use super::{Schedule, gpu_group, local_bytes, log2};
use crate::device::{Form, LARGE_STACK, Profile};
use crate::fuse::kernel::{CPU_WIDTH, Chains, Scratch, Skeleton, Tile};
use crate::fuse::loops::Loop;
use crate::fuse::stage::Draft;
use crate::ir::DType;

/// Products with fewer multiplications all use one kernel.
const SMALL_PRODUCT: f64 = 4e6;

pub(super) fn schedule(
    draft: &Draft,
    dtype: DType,
    inner: usize,
    main: &mut Loop,
    feeds: &mut [Loop],
) -> Schedule {
    let (profile, [rows, cols]) = (draft.profile, main.extents);
    let is_small = main.len() as f64 * inner as f64 <= SMALL_PRODUCT;
    let (mut tile, group, enough, shortest) = match profile.form {
        Form::Gpu => {
            let tile = gpu_tile(profile, dtype, main.extents, inner, is_small);
            [feeds[0].width, feeds[1].width] = tile.registers;
            main.width = tile.registers[1].min(if tile.mma { 2 } else { 4 });
            (tile, tile.block[2] * tile.block[2], profile.units, 64)
        }
        Form::Cpu => {
            (cpu_tile(profile, dtype, !is_small && cols <= 2 * CPU_WIDTH), 1, profile.units, 1024)
        }
    };
    let [height, width, depth] = tile.block;
    let (bands, blocks) = (rows.div_ceil(height), cols.div_ceil(width));
    let tiles = bands * blocks;
    let is_long = inner >= 1024 && inner >= 4 * rows.min(cols);
    let splits = if is_long && tiles < enough {
        (4 * enough / tiles).min(inner / shortest).clamp(1, 512)
    } else {
        1
    };
    let chunk = inner.div_ceil(splits).next_multiple_of(depth);
    let splits = inner.div_ceil(chunk);
    if profile.form == Form::Gpu && dtype.is_float() {
        tile.chains = gpu_chains(&tile, dtype, [chunk, splits], is_small);
    }

    let [left_down, right_down] =
        [0, 1].map(|side| usize::from(prefers_columns(draft, &feeds[side])));
    let launch = |phase, groups| {
        let grid = vec![
            ("rows", rows),
            ("cols", cols),
            ("inner", inner),
            ("bands", bands),
            ("blocks", blocks),
            ("left_down", left_down),
            ("right_down", right_down),
            ("chunk", chunk),
            ("splits", splits),
            ("phase", phase),
        ];
        (groups, grid)
    };
    let mut launches = vec![launch(0, tiles * splits)];
    if splits > 1 {
        let vectors = rows * cols.div_ceil(main.width);
        launches
            .push(launch(1, if profile.form == Form::Gpu { vectors.div_ceil(group) } else { 1 }));
    }
    let sums = if splits > 1 { splits * main.len() * dtype.size() } else { 0 };
    let scratch = vec![(Scratch::Sums, sums)];
    Schedule { scratch, ..Schedule::new(Skeleton::Product(tile), group, launches) }
}

/// A square group of `side` by `side` items, which also steps `side` deep.
fn gpu_tile(
    profile: &Profile,
    dtype: DType,
    extents: [usize; 2],
    inner: usize,
    is_small: bool,
) -> Tile {
    let side = 1 << (log2(gpu_group(profile)) / 2);
    let tile_bytes = |[m, n]: [usize; 2]| side * (side * (m + n) + 8) * dtype.size();
    let tiles = |[m, n]: [usize; 2]| extents[0].div_ceil(side * m) * extents[1].div_ceil(side * n);
    let mut registers = [4, 4];
    if !is_small {
        // The largest tile that is not mostly padding, and that leaves every unit some work.
        let most = if dtype.is_complex() { 4 } else { 8 };
        registers = extents.map(|len| len.div_ceil(side).next_power_of_two().min(most));

        if tiles(registers)
            * (inner / 1024).min(inner / (4 * extents[0].min(extents[1])).max(1)).max(1)
            < 3 * profile.units / 2
        {
            registers = registers.map(|count| count.min(4));
        }
    }
    while tile_bytes(registers) > local_bytes(profile) && registers != [1, 1] {
        registers = registers.map(|count| count.div_ceil(2));
    }
    let buffers = if 2 * tile_bytes(registers) <= local_bytes(profile) { 2 } else { 1 };
    // Of the generations with these instructions, only Hopper has been measured to gain.
    let mma = profile.nvidia == 9 && dtype == DType::F64 && side == 16 && !registers.contains(&1);
    Tile {
        block: [side * registers[0], side * registers[1], side],
        registers,
        buffers,
        mma,
        chains: None,
    }
}

/// The chains for a group that adds `chunk` terms, as one of `splits`.
fn gpu_chains(
    tile: &Tile,
    dtype: DType,
    [chunk, splits]: [usize; 2],
    is_small: bool,
) -> Option<Chains> {
    // 256 additions of equal terms lose at most 32 ε, which is within the bound of a sum. Matrix
    // instructions on a full device are so quick that stopping as often would cost 4 to 14%.
    let additions = if tile.mma && splits == 1 && !is_small { 1024 } else { 256 };
    let terms = if dtype.is_complex() { additions / 2 } else { additions };
    // Compensation takes five operations for each sum, which only matters in a large tile.
    let has_few_sums = tile.registers[0] * tile.registers[1] < 16;
    let compensated = is_small || has_few_sums || chunk > 32 * terms;
    (is_small || chunk > terms).then_some(Chains { terms, compensated })
}

/// Twelve or eight of sixteen vector registers accumulate, and the four blocks fit in 450 KiB, or on
/// a small stack in 30.
fn cpu_tile(profile: &Profile, dtype: DType, is_narrow: bool) -> Tile {
    let (block, registers) = match dtype.size() {
        4 if is_narrow => ([128, 192, 192], [8, CPU_WIDTH]),
        4 => ([128, 192, 192], [4, 3 * CPU_WIDTH]),
        8 => ([96, 128, 128], [4, CPU_WIDTH]),
        _ => ([64, 96, 96], [2, CPU_WIDTH]),
    };
    let block = if profile.stack_bytes < LARGE_STACK { block.map(|len| len / 4) } else { block };
    Tile { block, registers, buffers: 1, mma: false, chains: None }
}
