//! Elementwise work that reads values at nearby offsets, from tiles that its feeds fill.
//!
//! The last two axes are the rows and columns, and may have a halo. Any others are batches.

#[cfg(test)]
mod tests;
mod tiles;

use super::shared::sizes::{cpu_tasks, gpu_group, work};
use super::shared::{Launch, Schedule};
use crate::codegen::{Ahead, Config, Expander, Lanes, Library, PartFold, Scope, Style, templates};
use crate::device::{Form, Profile};
use crate::kernel::{Body, Draft, Grid, Index, Instruction, cost};
use crate::shape::{AxisSet, Dims};
use std::sync::LazyLock;
use tiles::{LONG_AXIS, Tiles};

pub(crate) use tiles::Contents;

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
const GPU_LEAST_COLS: usize = 12;

/// The elements for each unit that make up for the launch which merges a fold's parts.
const LEAST_FOLDED: usize = 1 << 14;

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
        let halo = [halo[0], halo[1].min(row_step.checked_sub(1)? / 2)];
        (steps[last] == 1 && row_step > 1).then_some(Self { row_step, halo })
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
    let least_cols = match profile.form {
        _ if rows < LEAST_ROWS => 32 * LONG_AXIS,
        Form::Gpu => GPU_LEAST_COLS,
        Form::Cpu => LONG_AXIS,
    };
    dims.iter().product::<usize>() >= LEAST_ELEMENTS
        && cols >= least_cols
        && (profile.form == Form::Cpu || gpu_group(profile) >= 64)
}

/// Whether they also serve plain loads sooner than the cache does. On a CPU and in short rows they do not.
pub(crate) fn suits_loads(profile: &Profile, dims: &[usize]) -> bool {
    profile.form == Form::Gpu && plane(dims)[1] >= 48
}

/// By how much a feed is larger than the main body.
pub(crate) fn halo(main: &[usize], feed: &[usize]) -> Shift {
    [0, 1].map(|n| (plane(feed)[n] - plane(main)[n]) as i64)
}

/// The axes of a feed with this halo, if that fits on chip.
pub(crate) fn with_halo(
    profile: &Profile,
    main: &Dims,
    halo: Shift,
    contents: Contents,
) -> Option<Dims> {
    let (largest, mut dims) = (largest_halo(main), *main);
    let fits = (0..2).all(|n| halo[n] <= largest[n])
        && Tiles::of(profile, main, halo.map(|len| len as usize), contents, 4).is_some();
    dims.iter_mut().rev().zip(halo.into_iter().rev()).for_each(|(len, more)| *len += more as usize);
    fits.then_some(dims)
}

/// Which way a main body folds its block, to leave parts of a reduction for another kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Parts {
    OfRows,
    OfColumns,
}

impl Parts {
    /// For a reduction over the `folded` axes. `None` if the loop has no such fold, or would not gain.
    pub fn of(profile: &Profile, dims: &[usize], folded: AxisSet) -> Option<Self> {
        let is_large = dims.iter().product::<usize>() >= LEAST_FOLDED * profile.units;
        if profile.form == Form::Cpu || !is_large {
            None
        } else if folded.contains(dims.len().checked_sub(1)?) {
            Some(Self::OfRows)
        } else {
            (plane(dims)[0] >= LEAST_ROWS && folded.contains(dims.len() - 2))
                .then_some(Self::OfColumns)
        }
    }

    /// The axes of the results that the kernel with these bodies leaves.
    pub fn dims(self, draft: &Draft, contents: Contents, main: &Grid, feeds: &[Grid]) -> Dims {
        let (tiles, mut dims) = (Stencil::of(draft, contents, main, feeds).tiles, main.dims);
        let ([height, width], last) = (tiles.block, dims.len() - 1);
        match self {
            Self::OfRows => dims[last] = dims[last].div_ceil(width) * tiles.span / tiles.merged(),
            Self::OfColumns => dims[last - 1] = dims[last - 1].div_ceil(height),
        }
        dims
    }
}

#[derive(Clone, Debug)]
struct Stencil {
    tiles: Tiles,
    /// That of each feed.
    halos: Vec<[usize; 2]>,
    parts: Option<Parts>,
}

impl Stencil {
    fn of(draft: &Draft, contents: Contents, main: &Grid, feeds: &[Grid]) -> Self {
        let own_halo = |feed: &Grid| halo(&main.dims, &feed.dims).map(|len| len as usize);
        let halos: Vec<_> = feeds.iter().map(own_halo).collect();
        let values = feeds.iter().chain([main]).flat_map(|body| &body.values);
        let widest = values.map(|&id| draft.value(id).dtype.size()).max().unwrap_or(4).max(4);
        let of = |widest| Tiles::of(draft.profile, &main.dims, largest(&halos), contents, widest);
        let tiles =
            of(widest).or(of(4)).expect("each tile was admitted with the largest halo so far");
        Self { tiles, halos, parts: None }
    }

    /// Has the main body fold its block. Gives the local memory for that, the statements before and after
    /// an item's lines, and those that merge the items' states.
    fn folds(&self, expander: &mut Expander) -> [String; 4] {
        let (kernel, tiles) = (expander.kernel, self.tiles);
        let (down, mut texts) = (self.parts == Some(Parts::OfColumns), <[String; 4]>::default());
        for PartFold { number, reducer, operands, scope } in expander.part_folds() {
            let accumulate = match down {
                true => expander.accumulate_lanes(reducer, operands, &format!("columns{number}")),
                false => expander.accumulate(&kernel.main, reducer, operands, "total"),
            };
            let scope = scope
                .with("accumulate", accumulate)
                .with("STATES", tiles.states(kernel.group))
                .with("SPAN", tiles.span)
                .with("MERGED", tiles.merged())
                .with("TEAMS", tiles.block[0].div_ceil(tiles.each(kernel.group)))
                .with_flag("down", down);
            let sections = ["part_memory", "begin_part", "end_part", "merge_part"];
            for (text, section) in texts.iter_mut().zip(sections) {
                *text += &(expander.fragment(section, &scope) + "\n");
            }
            let step = expander.fragment("fold_line", &scope);
            expander.replaced.insert(number, step);
        }
        texts
    }
}

pub(crate) fn schedule(
    draft: &Draft,
    contents: Contents,
    parts: Option<Parts>,
    main: &mut Grid,
    feeds: &mut [Grid],
) -> Schedule {
    let (profile, rank) = (draft.profile, main.dims.len());
    let Stencil { tiles, halos, .. } = Stencil::of(draft, contents, main, feeds);
    let all_work = feeds.iter().chain([&*main]).map(|body| work(draft, body)).sum();
    for body in feeds.iter_mut().chain([&mut *main]) {
        let first = rank.saturating_sub(2);
        body.arrange(
            (0..first).collect(),
            (first..rank - 1).collect(),
            [rank - 1].into_iter().collect(),
        );
        body.width = tiles.lanes;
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
    let sizes =
        [("rows", rows), ("cols", cols), ("depth", height), ("blocks", blocks), ("strips", strips)];
    let launch = Launch::new(rows.div_ceil(height) * blocks, &sizes);
    Schedule {
        stores_whole_rows: true,
        ..Schedule::new(Stencil { tiles, halos, parts }, group, vec![launch])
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
            let [memory, begin, end, merge] =
                if is_main { self.folds(expander) } else { Default::default() };
            declarations += &memory;
            let mut own = scope
                .clone()
                .with("begin", begin)
                .with("end", end)
                .with("merge", merge)
                .with_flag("merges", is_main && self.parts.is_some())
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
            own = own.with_flag("cheap", body.cost() <= cost::CHEAP_BODY || expander.loads_briefly);
            bodies += &(expander.fragment("stencil_body", &own) + "\n");
        }
        expander.fragment("stencil_loop", &scope.with("tiles", declarations).with("bodies", bodies))
    }
}
