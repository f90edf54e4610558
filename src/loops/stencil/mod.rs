//! Elementwise work that reads values at nearby offsets, from tiles that its feeds fill.
//!
//! The last two axes are the rows and columns, and may have a halo. Any others are batches.

#[cfg(test)]
mod tests;

use super::shared::sizes::{cpu_tasks, gpu_group, local_bytes, power_within, work};
use super::shared::{Launch, Schedule};
use crate::codegen::{Ahead, Config, Expander, Lanes, Library, Scope, Style, templates};
use crate::device::{Form, Profile};
use crate::ir::DType;
use crate::kernel::{Body, CPU_WIDTH, Draft, Grid, Index, Instruction, cost};
use crate::shape::Dims;
use std::sync::LazyLock;

static TEMPLATES: LazyLock<Library> = templates!["stencil/gpu.cl", "stencil/cpu.cl"];

/// A smaller job is not worth a kernel for its own set of offsets.
pub(crate) const LEAST_ELEMENTS: usize = 1 << 17;

/// The cache serves fewer loads of one array as well as a tile does.
pub(crate) const LEAST_LOADS: usize = 6;

/// Rows and columns.
pub(crate) type Shift = [i64; 2];

/// The largest halo of a matrix, and of a few long rows.
const MATRIX_HALO: Shift = [12, 24];
const ROW_HALO: Shift = [0, 512];

/// With fewer rows or columns, most tiles would be partly idle.
const LEAST_ROWS: usize = 24;
const LEAST_COLS: usize = 192;

/// The tiles of a CPU stay in its second cache.
const CPU_TILE_BYTES: usize = 160 << 10;

/// Larger tiles leave a GPU too few groups on a unit.
const GPU_TILE_BYTES: usize = 37 << 10;

/// The most cost in a GPU's item, over all its lanes and rows, for those rows to be unrolled.
const GPU_UNROLLED_COST: usize = 2048;

/// The last two lengths.
fn plane(dims: &[usize]) -> [usize; 2] {
    [2, 1].map(|from_end| dims.len().checked_sub(from_end).map_or(1, |axis| dims[axis]))
}

fn largest_halo(dims: &[usize]) -> Shift {
    if plane(dims)[0] >= LEAST_ROWS { MATRIX_HALO } else { ROW_HALO }
}

/// Tells which elements of an array are near each other.
pub(crate) struct Reach {
    row_step: i64,
    halo: Shift,
}

impl Reach {
    /// `None` unless the array is packed along its rows.
    pub fn of(dims: &[usize], steps: &[i64]) -> Option<Self> {
        let (halo, last) = (largest_halo(dims), dims.len().checked_sub(1)?);
        let row_step = if last > 0 { steps[last - 1] } else { i64::MAX };
        (steps[last] == 1 && row_step > 2 * halo[1]).then_some(Self { row_step, halo })
    }

    /// The shift that leads this many elements on, if it is within a halo.
    pub fn shift(&self, distance: i64) -> Option<Shift> {
        let down =
            if self.halo[0] == 0 { 0 } else { (distance + self.halo[1]).div_euclid(self.row_step) };
        let shift = [down, distance - down * self.row_step];
        (0..2).all(|n| shift[n].abs() <= self.halo[n]).then_some(shift)
    }
}

/// Whether a main body with these axes gains by tiles.
pub(crate) fn suits(profile: &Profile, dims: &[usize]) -> bool {
    let [rows, cols] = plane(dims);
    let least_cols = if rows >= LEAST_ROWS { LEAST_COLS } else { 32 * LEAST_COLS };
    dims.iter().product::<usize>() >= LEAST_ELEMENTS
        && cols >= least_cols
        && (profile.form == Form::Cpu || gpu_group(profile) >= 64)
}

/// By how much a feed is larger than the main body.
pub(crate) fn halo(main: &[usize], feed: &[usize]) -> Shift {
    [0, 1].map(|n| (plane(feed)[n] - plane(main)[n]) as i64)
}

/// The axes of a feed with this halo, if that fits on chip with tiles of `bytes` for each element in all.
pub(crate) fn with_halo(profile: &Profile, main: &Dims, halo: Shift, bytes: usize) -> Option<Dims> {
    let (largest, mut dims) = (largest_halo(main), *main);
    let fits = (0..2).all(|n| halo[n] <= largest[n])
        && Tiles::of(profile, main, halo.map(|len| len as usize), bytes, 4).is_some();
    dims.iter_mut().rev().zip(halo.into_iter().rev()).for_each(|(len, more)| *len += more as usize);
    fits.then_some(dims)
}

/// All tiles of a kernel have one size.
#[derive(Clone, Copy, Debug)]
struct Tiles {
    /// The rows of a tile. A CPU's go round, each taking the place of one that is no longer needed.
    lines: usize,
    /// The elements from one of them to the next.
    pitch: usize,
    /// The rows and columns of the main body that a GPU's group or a CPU's strip has.
    block: [usize; 2],
    /// The items of a GPU that lie along a row.
    span: usize,
}

impl Tiles {
    /// `halo` is the largest, and `widest` the bytes of the widest value.
    fn of(
        profile: &Profile,
        dims: &[usize],
        halo: [usize; 2],
        bytes: usize,
        widest: usize,
    ) -> Option<Self> {
        if profile.form == Form::Cpu {
            let lines = (halo[0] + 1).next_power_of_two();
            let room = profile.stack_bytes.min(CPU_TILE_BYTES) / (lines * bytes);
            let spare = (halo[1] + 2 * CPU_WIDTH).next_multiple_of(2 * CPU_WIDTH);
            let width = power_within(room.checked_sub(spare)?).min(2048);
            return (width >= 2 * halo[1].max(32)).then_some(Self {
                lines,
                pitch: width + spare,
                block: [0, width],
                span: 1,
            });
        }
        let group = gpu_group(profile);
        let (span, line_counts, most_lanes) = match plane(dims)[0] >= LEAST_ROWS {
            true => (32, &[16, 24, 32, 40][..], 16 / widest),
            false => (group, &[1][..], 32 / widest),
        };
        let candidates = [1, 2, 4, 8].into_iter().filter(|&lanes| lanes <= most_lanes.max(2));
        let candidates = candidates
            .flat_map(|lanes| line_counts.iter().map(move |&lines| (lines, lanes * span)));
        let tiles = candidates.filter_map(|(lines, pitch): (usize, usize)| {
            // Blocks begin on sectors of memory.
            let block = [lines.checked_sub(halo[0])?, pitch.checked_sub(halo[1])? / 8 * 8];
            let tiles = Self { lines, pitch, block, span };
            (tiles.len(group, halo) * bytes <= local_bytes(profile).min(GPU_TILE_BYTES))
                .then_some(tiles)
        });
        // The share of a tile that is not halo, in percent. Past 85, more groups on a unit count for more.
        let useful = |tiles: &Self| {
            (100 * tiles.block[0] * tiles.block[1] / (tiles.lines * tiles.pitch)).min(85)
        };
        tiles
            .filter(|tiles| useful(tiles) >= 45)
            .max_by_key(|tiles| (useful(tiles), tiles.pitch, usize::MAX - tiles.lines))
    }

    /// The rows that a GPU's item takes.
    fn each(&self, group: usize) -> usize {
        self.lines / (group / self.span)
    }

    /// The elements of a GPU's tile, with those past its end that idle lanes read.
    fn len(&self, group: usize, halo: [usize; 2]) -> usize {
        (self.lines + halo[0].min(self.each(group) - 1)) * self.pitch + halo[1]
    }
}

#[derive(Clone, Debug)]
struct Stencil {
    tiles: Tiles,
    /// That of each feed.
    halos: Vec<[usize; 2]>,
}

/// `types` has the element type of each tile.
pub(crate) fn schedule(
    draft: &Draft,
    types: &[DType],
    main: &mut Grid,
    feeds: &mut [Grid],
) -> Schedule {
    let (profile, rank) = (draft.profile, main.dims.len());
    let halos: Vec<_> =
        feeds.iter().map(|feed| halo(&main.dims, &feed.dims).map(|len| len as usize)).collect();
    let values = || feeds.iter().chain([&*main]).flat_map(|body| &body.values);
    let widest = values().map(|&id| draft.value(id).dtype.size()).max().unwrap_or(4).max(4);
    let all_work = feeds.iter().chain([&*main]).map(|body| work(draft, body)).sum();
    let bytes = types.iter().map(|dtype| dtype.size()).sum();
    let of = |widest| Tiles::of(profile, &main.dims, largest(&halos), bytes, widest);
    let tiles = of(widest).or(of(4)).expect("each tile was admitted with the largest halo so far");
    for body in feeds.iter_mut().chain([&mut *main]) {
        let first = rank.saturating_sub(2);
        body.arrange(
            (0..first).collect(),
            (first..rank - 1).collect(),
            [rank - 1].into_iter().collect(),
        );
        body.width = match profile.form {
            Form::Gpu => tiles.pitch / tiles.span,
            Form::Cpu => {
                if widest > 4 {
                    CPU_WIDTH
                } else {
                    2 * CPU_WIDTH
                }
            }
        };
    }

    let ([rows, cols], [mut height, width]) = (main.extents(), tiles.block);
    let (mut blocks, mut strips, mut group) = (cols.div_ceil(width), 1, gpu_group(profile));
    if profile.form == Form::Cpu {
        // Each band computes its halo again, so none is much lower than that.
        let tasks = cpu_tasks(profile, all_work, main.batches());
        height = rows.div_ceil(tasks).max(4 * largest(&halos)[0]).min(rows);
        strips = blocks.div_ceil(tasks.div_ceil(rows.div_ceil(height)));
        (blocks, group) = (blocks.div_ceil(strips), 1);
    }
    let sizes = [
        ("rows", rows),
        ("cols", cols),
        ("height", height),
        ("blocks", blocks),
        ("strips", strips),
    ];
    let launch = Launch::new(rows.div_ceil(height) * blocks, &sizes);
    Schedule {
        stores_whole_rows: true,
        ..Schedule::new(Stencil { tiles, halos }, group, vec![launch])
    }
}

fn largest(halos: &[[usize; 2]]) -> [usize; 2] {
    [0, 1].map(|n| halos.iter().map(|halo| halo[n]).max().unwrap_or(0))
}

/// Whether a body's lanes touch only tiles.
fn stays_on_chip(body: &Body) -> bool {
    body.values.iter().all(|value| match &value.instruction {
        Instruction::Load { address, .. } | Instruction::Store { address, .. } => {
            address.stride(Index::Column).is_none() && !address.is_gathered
        }
        _ => true,
    })
}

impl Config for Stencil {
    fn family(&self) -> &'static str {
        "stencil"
    }

    fn style(&self) -> Style {
        Style { library: &TEMPLATES, lanes: Lanes::Along }
    }

    fn statements(&self, expander: &mut Expander) -> String {
        let (kernel, tiles, halo) = (expander.kernel, self.tiles, largest(&self.halos));
        let (each, len) = match kernel.is_gpu() {
            true => (tiles.each(kernel.group), tiles.len(kernel.group, halo)),
            false => (1, tiles.lines * tiles.pitch),
        };
        let scope = Scope::new(kernel.index, kernel.main.width)
            .with("LINES", tiles.lines)
            .with("PITCH", tiles.pitch)
            .with("HEIGHT", tiles.block[0])
            .with("WIDTH", tiles.block[1])
            .with("SPAN", tiles.span)
            .with("EACH", each)
            .with("TILE", len)
            .with("HALO", halo[0]);
        let (mut declarations, mut bodies) = (String::new(), String::new());
        for value in kernel.values() {
            if let Instruction::ToTile(n) = value.instruction {
                declarations += &(expander
                    .fragment("stencil_tile", &scope.clone().with_type(value.dtype).with("n", n))
                    + "\n");
            }
        }
        let feeds = kernel.feeds.iter().zip(self.halos.iter().copied()).rev();
        for (body, [down, right]) in feeds.chain([(&kernel.main, [0; 2])]) {
            let is_main = std::ptr::eq(body, &kernel.main);
            let mut own = scope
                .clone()
                .with("DOWN", down)
                .with("RIGHT", right)
                .with("accumulate", expander.all_statements(body))
                .with("prefetch", expander.prefetches(body, Ahead::AlongRow))
                .with_flag("fills", !is_main)
                .with_flag("on_chip", stays_on_chip(body))
                .with_flag("unrolled", body.cost() * body.width * each <= GPU_UNROLLED_COST);
            if is_main {
                own = expander.with_main(own);
                own = expander.with_delayed_stores(own);
            }
            own = own.with_flag("cheap", body.cost() <= cost::CHEAP_BODY || kernel.is_cheap());
            bodies += &(expander.fragment("stencil_body", &own) + "\n");
        }
        expander.fragment("stencil_loop", &scope.with("tiles", declarations).with("bodies", bodies))
    }
}
