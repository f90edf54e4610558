//! Matrix products in tiles.
//!
//! When there are too few tiles to fill the device, the inner dimension is split. Phase 0 then
//! leaves one partial product for each split, and phase 1 adds them in a fixed order.

use super::{Matmul, TEMPLATES, with_sides};
use crate::codegen::{Config, Expander, Lanes, Style};
use crate::device::{Form, LARGE_STACK, Profile};
use crate::ir::DType;
use crate::kernel::{CPU_WIDTH, Grid, Scratch, ScratchElement, cost};
use crate::loops::shared::sizes::{gpu_group, local_bytes, log2};
use crate::loops::shared::{Feed, Launch, Schedule};

/// Jobs with fewer multiplications all use one kernel.
const SMALL_JOB: f64 = 4e6;

/// About the side of a tile, for the planner's estimate of how often an operand is computed.
const USUAL_SIDE: usize = 128;

#[derive(Clone, Copy, Debug)]
struct Tiled {
    /// Rows, columns and depth of the block that a group works on.
    block: [usize; 3],
    /// Rows and columns that an item keeps in registers.
    registers: [usize; 2],
    /// Copies of the operand tiles in local memory.
    buffers: usize,
    /// Whether warps multiply with matrix instructions.
    mma: bool,
    /// How a GPU cuts a long inner dimension, if it does.
    chains: Option<Chains>,
}

/// Runs of terms that are each added in one chain.
#[derive(Clone, Copy, Debug)]
struct Chains {
    terms: usize,
    /// Whether the total of the chains makes up for its own rounding.
    compensated: bool,
}

/// Both sides have the inner dimension as their rows. Each is read once for every tile of the other.
pub(super) fn feeds(job: &Matmul) -> Vec<Feed> {
    let side = |own: &[usize], other: usize| Feed {
        repeats: other.div_ceil(USUAL_SIDE),
        ..Feed::over(job.batch.iter().chain([&job.inner]).chain(own).copied().collect())
    };
    let mut left = side(&job.row_dims, job.cols);
    left.source[job.batch.len()..].rotate_left(1);
    vec![left, side(&[job.cols], job.rows)]
}

pub(super) fn schedule(
    profile: &Profile,
    job: &Matmul,
    main: &mut Grid,
    feeds: &mut [Grid],
) -> Schedule {
    let (&Matmul { dtype, rows, inner, cols, .. }, first) = (job, job.batch.len());
    let arrange = |body: &mut Grid, first_column: usize| {
        let rank = body.dims.len();
        body.arrange(
            (0..first).collect(),
            (first..first_column).collect(),
            (first_column..rank).collect(),
        );
        body.width = CPU_WIDTH;
    };
    feeds.iter_mut().for_each(|feed| arrange(feed, first + 1));
    arrange(main, first + job.row_dims.len());
    let is_small = main.len() as f64 * inner as f64 <= SMALL_JOB;
    let (mut tile, group, shortest_split) = match profile.form {
        Form::Gpu => {
            let tile = gpu_tile(profile, job, is_small);
            [feeds[0].width, feeds[1].width] = tile.registers;
            main.width = tile.registers[1].min(if tile.mma { 2 } else { 4 });
            (tile, tile.block[2] * tile.block[2], 64)
        }
        Form::Cpu => (cpu_tile(profile, dtype, !is_small && cols <= 2 * CPU_WIDTH), 1, 1024),
    };
    let [height, width, depth] = tile.block;
    let (bands, blocks) = (rows.div_ceil(height), cols.div_ceil(width));
    let all_tiles = bands * blocks * main.batches();
    // The partial products must be small beside the operands.
    let is_long = inner >= 1024 && inner >= 4 * rows.min(cols);
    let wanted = match is_long && all_tiles < profile.units {
        true => (4 * profile.units / all_tiles).min(inner / shortest_split).clamp(1, 512),
        false => 1,
    };
    let chunk = inner.div_ceil(wanted).next_multiple_of(depth);
    let splits = inner.div_ceil(chunk);
    if profile.form == Form::Gpu && dtype.is_float() {
        tile.chains = gpu_chains(&tile, dtype, [chunk, splits], is_small);
    }

    let sizes = [
        ("rows", rows),
        ("cols", cols),
        ("inner", inner),
        ("bands", bands),
        ("blocks", blocks),
        ("left_down", feeds[0].prefers_columns().into()),
        ("right_down", feeds[1].prefers_columns().into()),
        ("chunk", chunk),
        ("splits", splits),
    ];
    let mut launches = vec![Launch::in_phase(bands * blocks * splits, &sizes, 0)];
    if splits > 1 {
        let vectors = rows * cols.div_ceil(main.width);
        let groups = if profile.form == Form::Gpu { vectors.div_ceil(group) } else { 1 };
        launches.push(Launch::in_phase(groups, &sizes, 1));
    }
    let partials = Scratch { name: "partials", element: ScratchElement::Plain(dtype) };
    let bytes = if splits > 1 { splits * rows * cols * dtype.size() } else { 0 };
    Schedule { scratch: vec![(partials, bytes)], ..Schedule::new(tile, group, launches) }
}

/// A square group of `side` by `side` items, which also steps `side` deep.
fn gpu_tile(profile: &Profile, job: &Matmul, is_small: bool) -> Tiled {
    let &Matmul { dtype, rows, inner, cols, .. } = job;
    let mut side = 1 << (log2(gpu_group(profile)) / 2);
    // Where one group has all of a matrix, fewer items with more sums each read local memory less often.
    if !is_small && job.batches() >= 4 * profile.units && rows.max(cols) <= 64 {
        side = side.min(8);
    }
    let tile_bytes = |[m, n]: [usize; 2]| side * (side * (m + n) + 8) * dtype.size();
    let mut registers = [4, 4];
    if !is_small {
        // The largest tile that is not mostly padding, and that leaves every unit some work.
        let most = if dtype.is_complex() { 4 } else { 8 };
        registers = [rows, cols].map(|len| len.div_ceil(side).next_power_of_two().min(most));
        let tiles = rows.div_ceil(side * registers[0]) * cols.div_ceil(side * registers[1]);
        let possible_splits = (inner / 1024).min(inner / (4 * rows.min(cols))).max(1);
        if tiles * possible_splits * job.batches() < 3 * profile.units / 2 {
            registers = registers.map(|count| count.min(4));
        }
    }
    while tile_bytes(registers) > local_bytes(profile) && registers != [1, 1] {
        registers = registers.map(|count| count.div_ceil(2));
    }
    let buffers = if 2 * tile_bytes(registers) <= local_bytes(profile) { 2 } else { 1 };
    // Of the generations with these instructions, only Hopper has been measured to gain.
    let mma = profile.nvidia == 9 && dtype == DType::F64 && side == 16 && !registers.contains(&1);
    let block = [side * registers[0], side * registers[1], side];
    Tiled { block, registers, buffers, mma, chains: None }
}

/// The chains for a group that adds `chunk` terms, as one of `splits`.
fn gpu_chains(
    tile: &Tiled,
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
fn cpu_tile(profile: &Profile, dtype: DType, is_narrow: bool) -> Tiled {
    let (block, registers) = match dtype.size() {
        4 if is_narrow => ([128, 192, 192], [8, CPU_WIDTH]),
        4 => ([128, 192, 192], [4, 3 * CPU_WIDTH]),
        8 => ([96, 128, 128], [4, CPU_WIDTH]),
        _ => ([64, 96, 96], [2, CPU_WIDTH]),
    };
    let block = if profile.stack_bytes < LARGE_STACK { block.map(|len| len / 4) } else { block };
    Tiled { block, registers, buffers: 1, mma: false, chains: None }
}

impl Config for Tiled {
    fn family(&self) -> &'static str {
        "matmul"
    }

    fn style(&self) -> Style {
        Style { library: &TEMPLATES, lanes: Lanes::Adjacent }
    }

    fn statements(&self, expander: &mut Expander) -> String {
        let (kernel, &Self { block, registers, buffers, mma, chains }) = (expander.kernel, self);
        let mut scope = with_sides(expander);
        if let Some(Chains { terms, compensated }) = chains {
            scope = scope.with("CHAIN", terms).with_flag("compensated", compensated);
        }
        let scope = scope
            .with("HEIGHT", block[0])
            .with("WIDTH", block[1])
            .with("SLAB", block[2])
            .with("ROWS", registers[0])
            .with("COLS", registers[1])
            .with("RUN", registers[0].min(4))
            .with("BUFFERS", buffers)
            .with_flag("chained", chains.is_some())
            .with_flag("mma", mma)
            .with_flag("cheap", kernel.main.cost() <= cost::CHEAP_BODY);
        expander.fragment("matmul_loop", &scope)
    }
}
