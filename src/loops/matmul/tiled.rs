//! Matrix products in tiles.
//!
//! When there are too few tiles to fill the device, the inner dimension is split. Phase 0 then
//! leaves one partial product for each split, and phase 1 adds them in a fixed order. A long symmetric
//! product goes the same way, with only the tiles on and above its diagonal.

use super::{Matmul, TEMPLATES, with_sides};
use crate::codegen::{Config, Expander, Lanes, Style};
use crate::device::{Form, LARGE_STACK, Profile};
use crate::ir::DType;
use crate::kernel::{CPU_WIDTH, Grid, Scratch, ScratchElement, cost};
use crate::loops::shared::sizes::{cpu_tasks, gpu_group, local_bytes, log2};
use crate::loops::shared::{Feed, Launch, Schedule};

/// Jobs with fewer multiplications all use one kernel.
const SMALL_JOB: f64 = 4e6;

/// With a shorter inner dimension, the partial products would cost what mirroring saves.
const LEAST_MIRRORED: usize = 512;

/// The fewest terms that a GPU's split has.
const SHORTEST_SPLIT: usize = 64;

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
    /// Whether each tile above the diagonal also gives the one below.
    mirrors: bool,
    /// Whether a GPU's tiles at the edge move back inside. That takes registers, which thin products miss.
    moves_in: bool,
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
        body.width = cpu_width(profile, dtype);
    };
    feeds.iter_mut().for_each(|feed| arrange(feed, first + 1));
    arrange(main, first + job.row_dims.len());
    let is_small = main.len() as f64 * inner as f64 <= SMALL_JOB;
    let mirrors = job.is_symmetric && inner >= LEAST_MIRRORED && rows >= LEAST_MIRRORED / 2;
    let (mut tile, group) = match profile.form {
        Form::Gpu => {
            let tile = gpu_tile(profile, job, is_small, [8, 8]);
            (tile, tile.block[2] * tile.block[2])
        }
        Form::Cpu => (cpu_tile(profile, dtype, !is_small && cols <= 2 * CPU_WIDTH, mirrors), 1),
    };
    tile.mirrors = mirrors && tile.block[0] == tile.block[1];
    let mut wanted = splits_to_fill(profile, job, &tile);
    if profile.form == Form::Gpu {
        if !is_small && is_weighed(job) {
            (tile, wanted) = quickest(profile, job, mirrors);
        }
        [feeds[0].width, feeds[1].width] = tile.registers;
        main.width = tile.registers[1].min(if tile.mma { 2 } else { 4 });
    }
    let [height, width, depth] = tile.block;
    let (bands, blocks, tiles) = (rows.div_ceil(height), cols.div_ceil(width), tile.count(job));
    let chunk = inner.div_ceil(wanted).next_multiple_of(depth);
    let splits = inner.div_ceil(chunk);
    if profile.form == Form::Gpu && dtype.is_float() {
        tile.chains = gpu_chains(&tile, dtype, [chunk, splits], is_small);
    }

    let sizes = [
        ("rows", rows),
        ("cols", cols),
        ("inner", inner),
        ("tiles", tiles),
        ("bands", bands),
        ("blocks", blocks),
        ("left_down", feeds[0].prefers_columns().into()),
        ("right_down", feeds[1].prefers_columns().into()),
        ("chunk", chunk),
        ("splits", splits),
    ];
    let mut launches = vec![Launch::in_phase(tiles * splits, &sizes, 0)];
    let has_partials = splits > 1 || tile.mirrors;
    if has_partials {
        let vectors = rows * cols.div_ceil(main.width);
        let groups = if profile.form == Form::Gpu {
            vectors.div_ceil(group)
        } else {
            cpu_tasks(profile, splits * main.len(), main.batches()).min(rows)
        };
        launches.push(Launch::in_phase(groups, &sizes, 1));
    }
    let partials = Scratch { name: "partials", element: ScratchElement::Plain(dtype) };
    let bytes = if has_partials { splits * rows * cols * dtype.size() } else { 0 };
    Schedule { scratch: vec![(partials, bytes)], ..Schedule::new(tile, group, launches) }
}

impl Tiled {
    /// The tiles of one batch.
    fn count(&self, job: &Matmul) -> usize {
        let (bands, blocks) = (job.rows.div_ceil(self.block[0]), job.cols.div_ceil(self.block[1]));
        if self.mirrors { bands * (bands + 1) / 2 } else { bands * blocks }
    }
}

/// The splits that give a device work enough, as long as the partial products are small beside the operands.
fn splits_to_fill(profile: &Profile, job: &Matmul, tile: &Tiled) -> usize {
    let (tiles, shortest) = (
        tile.count(job) * job.batches(),
        if profile.form == Form::Gpu { SHORTEST_SPLIT } else { 1024 },
    );
    let is_long = job.inner >= 1024 && job.inner >= 4 * job.rows.min(job.cols);
    match is_long && tiles < profile.units {
        true => (4 * profile.units / tiles).min(job.inner / shortest).clamp(1, 512),
        false => 1,
    }
}

/// Whether a product is one whose arithmetic is its limit, so that [`quickest`] can tell its time.
fn is_weighed(job: &Matmul) -> bool {
    job.batches() == 1 && job.rows.min(job.cols) > 64
}

/// The tile and the splits with which a GPU should finish one large product soonest. Large tiles do more
/// for each load, but may leave units idle in their last wave.
fn quickest(profile: &Profile, job: &Matmul, mirrors: bool) -> (Tiled, usize) {
    let tiles = [[8, 8], [4, 8], [8, 4], [4, 4]].map(|most| gpu_tile(profile, job, false, most));
    let tiles = tiles.map(|tile| Tiled {
        mirrors: mirrors && tile.block[0] == tile.block[1],
        moves_in: true,
        ..tile
    });
    // In nanoseconds, as measured on an H100.
    let time = |&(tile, splits): &(Tiled, usize)| {
        let [m, n] = tile.registers;
        let step =
            if job.dtype.is_complex() { 4 * m * n + 5 * (m + n) } else { m * n + 5 * (m + n) / 2 };
        let waves = (tile.count(job) * splits).div_ceil(profile.units);
        // A group that has a unit to itself waits for its loads.
        let steps = (waves * step).max(step * 7 / 8 + 16) * (job.inner.div_ceil(splits) + 40);
        let partial_bytes = splits * job.rows * job.cols * job.dtype.size();
        steps + if splits > 1 || tile.mirrors { 3000 + partial_bytes / 1250 } else { 0 }
    };
    let splits = |tile: Tiled| {
        let most = (16 * profile.units / tile.count(job)).min(job.inner / SHORTEST_SPLIT).max(1);
        (1..=most).map(move |splits| (tile, splits))
    };
    tiles.into_iter().flat_map(splits).min_by_key(time).expect("there are tiles")
}

/// A square group of `side` by `side` items, which also steps `side` deep. Each has at most `most` sums.
fn gpu_tile(profile: &Profile, job: &Matmul, is_small: bool, most: [usize; 2]) -> Tiled {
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
        let most = most.map(|most| if dtype.is_complex() { 4 } else { most });
        registers = [0, 1].map(|n| [rows, cols][n].div_ceil(side).next_power_of_two().min(most[n]));
        let tiles = rows.div_ceil(side * registers[0]) * cols.div_ceil(side * registers[1]);
        let possible_splits = (inner / 1024).min(inner / (4 * rows.min(cols))).max(1);
        if !is_weighed(job) && tiles * possible_splits * job.batches() < 3 * profile.units / 2 {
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
    Tiled { block, registers, buffers, mma, chains: None, mirrors: false, moves_in: false }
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

/// The lanes of a CPU's vectors: a whole register of the type's real parts, and at least the usual number.
fn cpu_width(profile: &Profile, dtype: DType) -> usize {
    if profile.has_wide_vectors && dtype.real().size() == 4 { 2 * CPU_WIDTH } else { CPU_WIDTH }
}

/// Up to three quarters of the vector registers accumulate, and the four blocks fit in 450 KiB, or on a
/// small stack in 30.
fn cpu_tile(profile: &Profile, dtype: DType, is_narrow: bool, is_square: bool) -> Tiled {
    let (lanes, has_large_stack) = (cpu_width(profile, dtype), profile.stack_bytes >= LARGE_STACK);
    let (mut block, registers): ([usize; 3], _) = match (dtype.size(), profile.has_wide_vectors) {
        (4, _) if is_narrow => ([128, 192, 192], [8, lanes]),
        (4, false) => ([128, 192, 192], [4, 3 * lanes]),
        (4, true) => ([128, 192, 192], [8, 3 * lanes]),
        (8, true) if dtype.is_complex() => ([96, 128, 128], [4, 2 * lanes]),
        (8, true) if !is_narrow => ([96, 120, 128], [8, 3 * lanes]),
        (8, _) => ([96, 128, 128], [4, lanes]),
        (_, true) => ([64, 96, 96], [4, 2 * lanes]),
        (_, false) => ([64, 96, 96], [2, lanes]),
    };
    if !has_large_stack {
        block = block.map(|len| len / 4);
    } else if is_square {
        let side = block[0].next_multiple_of(registers[1]);
        block = [side, side, block[2]];
    }
    Tiled {
        block,
        registers,
        buffers: 1,
        mma: false,
        chains: None,
        mirrors: false,
        moves_in: false,
    }
}

impl Config for Tiled {
    fn family(&self) -> &'static str {
        "matmul"
    }

    fn style(&self) -> Style {
        Style { library: &TEMPLATES, lanes: Lanes::Adjacent }
    }

    fn statements(&self, expander: &mut Expander) -> String {
        let (kernel, &Self { block, registers, buffers, mma, chains, mirrors, moves_in }) =
            (expander.kernel, self);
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
            .with_flag("mirrors", mirrors)
            .with_flag("moves_in", moves_in)
            .with_flag("cheap", kernel.main.cost() <= cost::CHEAP_BODY);
        expander.fragment("matmul_loop", &scope)
    }
}
