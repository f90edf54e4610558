//! Convolutions of any rank, which may also decimate and interpolate.

mod axes;
mod sizes;
#[cfg(test)]
mod tests;
mod tiling;

use super::shared::sizes::{cpu_tasks, gpu_group, gpu_width, local_bytes, power_within};
use super::shared::{Feed, Job, Launch, Part, Schedule};
use crate::codegen::{Ahead, Config, Expander, Lanes, Library, Scope, Style, name, templates};
use crate::device::{Form, Profile};
use crate::ir::convolve::Convolution;
use crate::ir::{Affine, DType};
use crate::kernel::{Axes, CPU_WIDTH, Draft, Grid, Scratch, ScratchElement};
use crate::shape::Dims;
use axes::{Axis, Roles};
use sizes::Sizes;
use std::sync::LazyLock;
use tiling::{CHAIN, Room, Tiling};

static TEMPLATES: LazyLock<Library> =
    templates!["convolve/turns.cl", "convolve/gpu.cl", "convolve/cpu.cl"];

/// About how many results share one read of the taps.
const RESULTS_OF_A_GROUP: usize = 2048;

/// From this many products for each result on, a GPU waits for its arithmetic rather than for memory.
const BUSY_TERMS: usize = 20;

const LEAST_GROUP: usize = 64;

/// The most lines from one index of the side axis to the next.
const MOST_INNER: usize = 16;

pub(super) struct Convolve {
    dtype: DType,
    axes: Vec<Axis>,
    /// The data's indices. A plain axis has only the elements that the results need.
    source: Vec<Affine>,
    is_swapped: bool,
}

/// Taps slide over a tile of the data, a turn at a time.
#[derive(Clone, Copy, Debug)]
struct Sliding {
    share: usize,
    pack: usize,
    tile: usize,
    taps: usize,
    outer_axes: usize,
    has_branches: bool,
    /// Whether a GPU's item issues all its stores together. With side taps, that is slower by a tenth.
    stores_at_once: bool,
    /// Whether a result has too many terms for one chain. Several groups may then share its turns.
    is_long: bool,
    is_swapped: bool,
}

impl Convolve {
    pub fn new(convolution: &Convolution, dtype: DType, operands: &[Dims], part: Part) -> Self {
        let axis = |n: usize| {
            let (taps, start) = (operands[1][n], convolution.starts[n] + part.starts[n]);
            let axis = Axis {
                len: operands[0][n],
                results: part.dims[n],
                taps,
                first: start as i64 - (taps as i64 - 1),
                step: part.steps[n],
                factor: convolution.factors[n],
            };
            match axis.is_plain() {
                true => (Axis::plain(axis.results), Affine { offset: axis.first, ..part.index(n) }),
                false => (axis, Affine::axis(n)),
            }
        };
        let (axes, source) = (0..part.dims.len()).map(axis).unzip();
        Self { dtype, axes, source, is_swapped: convolution.is_swapped }
    }

    fn results(&self) -> usize {
        self.axes.iter().map(|axis| axis.results).product()
    }

    /// The products in each result.
    fn terms(&self) -> usize {
        self.axes.iter().map(Axis::live_taps).product()
    }

    /// Smaller groups overlap each other's waits better, but a tile needs more items to make up for a halo on two
    /// sides, or for many strands and branches.
    fn group(&self, profile: &Profile) -> usize {
        let mut filtered = self.axes.iter().filter(|axis| !axis.is_plain());
        let is_simple = filtered.clone().count() <= 1
            && filtered.all(|axis| axis.period() * axis.advance() <= 16);
        gpu_group(profile).min(if is_simple { 128 } else { 256 })
    }

    /// A GPU's group has at most `group` items.
    fn room(&self, profile: &Profile, group: usize) -> Room {
        let size = self.dtype.size();
        if profile.form == Form::Cpu {
            // Eight registers hold the sums.
            let register = if profile.has_wide_vectors { 64 } else { 32 };
            let (tile, taps) = (profile.stack_bytes / 3 / size, profile.stack_bytes / 8 / size);
            let share = 8 * register / size;
            return Room {
                group: 1,
                pack: 1,
                share,
                tile: tile - 2 * share,
                taps,
                most_branches: 256,
                slack: 2 * CPU_WIDTH,
            };
        }
        // An odd number of packs keeps the items' windows in different banks. Branches do not begin at whole ones.
        let is_busy = self.terms() >= BUSY_TERMS && !self.axes.iter().any(Axis::resamples);
        let (share, pack) = if is_busy { (5 * 16 / size, 16 / size) } else { (64 / size - 1, 1) };
        let bytes =
            (local_bytes(profile) - 32).min(2 * group.max(LEAST_GROUP) * (share + 1) * size);
        let taps = (bytes / 8 / size).min(CHAIN) / pack * pack;
        Room { group, share, pack, tile: bytes / size - taps, taps, most_branches: 32, slack: 0 }
    }

    /// `order` lists the axes as they lie in memory.
    fn lay_out(&self, profile: &Profile, order: Axes) -> (Roles, Room, Tiling) {
        let mut room = self.room(profile, self.group(profile));
        loop {
            let most_inner = (room.tile / (4 * (room.share + room.slack)))
                .min(MOST_INNER)
                .min(gpu_group(profile));
            let roles = Roles::of(profile.form, &self.axes, order, most_inner);
            let tiling = Tiling::of(&roles, &room);
            // Many small pictures get small groups.
            let is_half_idle = 2 * tiling.sums(&roles) * tiling.span <= room.group;
            if !(is_half_idle && room.group > LEAST_GROUP && roles.planes() > profile.units) {
                return (roles, room, tiling);
            }
            room = self.room(profile, room.group / 2);
        }
    }
}

impl Job for Convolve {
    fn feeds(&self) -> Vec<Feed> {
        let over = |len: fn(&Axis) -> usize| Feed::over(self.axes.iter().map(len).collect());
        let mut taps: Vec<_> = self.axes.iter().map(|axis| axis.taps).collect();
        taps.sort_unstable();
        // Only two axes have their taps within a tile.
        let repeats = taps.iter().rev().skip(2).product();
        let source = self.source.iter().copied().collect();
        vec![
            Feed { source, repeats, is_partial: true, ..over(|axis| axis.len) },
            Feed {
                repeats: self.results().div_ceil(RESULTS_OF_A_GROUP),
                is_partial: true,
                ..over(|axis| axis.taps)
            },
        ]
    }

    fn schedule(&self, draft: &Draft, main: &mut Grid, feeds: &mut [Grid]) -> Schedule {
        let profile = draft.profile;
        let [data, taps] = feeds else { unreachable!("there are two feeds") };
        let store = main.accesses().find(|access| access.is_store);
        let order = store.map_or(main.axes(), |store| main.in_memory_order(store.id, main.axes()));
        let ((roles, room, tiling), size) = (self.lay_out(profile, order), self.dtype.size());
        for grid in [&mut *main, data, taps] {
            grid.arrange(Axes::new(), roles.rows, roles.cols);
        }
        let config = Sliding {
            share: room.share,
            pack: room.pack,
            tile: room.tile,
            taps: room.taps,
            outer_axes: roles.outer.len(),
            has_branches: roles.line.period() > 1,
            stores_at_once: profile.form == Form::Gpu && roles.side.taps == 1,
            is_long: self.terms() > CHAIN,
            is_swapped: self.is_swapped && self.dtype.is_float(),
        };
        let mut sizes = Sizes::of(&roles, &room, &tiling);
        match profile.form {
            Form::Gpu => {
                // Lanes that divide a share, or nearly so.
                let lanes = if room.pack > 1 { room.pack } else { power_within(room.share + 1) };
                data.width = gpu_width(draft, data, 256).min(lanes.max(2 * room.pack));
                let drained = room.share.div_ceil(tiling.parts).next_power_of_two().min(lanes);
                (main.width, taps.width) = (gpu_width(draft, main, 256).min(drained), 1);
                sizes.add_seats(&roles, &room, &tiling, [data.width, size]);
            }
            Form::Cpu => {
                (main.width, data.width, taps.width) = (CPU_WIDTH, CPU_WIDTH, CPU_WIDTH);
                sizes.add_lines(&roles, &room, &tiling);
            }
        }
        let fixed = sizes.fixed(profile.form, &roles, data.len().max(main.len()));
        let Sizes { mut named, blocks, turns, pitch } = sizes;

        let work = self.results().saturating_mul(self.terms().div_ceil(16));
        let wanted = match profile.form {
            Form::Gpu => 2 * profile.units,
            Form::Cpu => cpu_tasks(profile, work, 1),
        };
        let splits = if config.is_long { (wanted / blocks).clamp(1, turns) } else { 1 };
        named.extend([("pitch", pitch), ("splits", splits), ("all_blocks", blocks)]);
        let groups = |all: usize| if profile.form == Form::Gpu { all } else { all.min(wanted) };
        let launch = |(phase, all)| Launch::in_phase(groups(all), &named, phase);
        let launches =
            [blocks * splits, blocks].into_iter().enumerate().take(splits.min(2)).map(launch);
        let partials =
            Scratch { name: "partials", element: ScratchElement::Plain(self.dtype.real()) };
        let bytes = if splits > 1 {
            blocks * splits * (tiling.sums(&roles) * pitch + room.share) * size
        } else {
            0
        };
        Schedule {
            fixed,
            scratch: config.is_long.then_some((partials, bytes)).into_iter().collect(),
            stores_whole_rows: !config.has_branches,
            ..Schedule::new(config, room.group, launches.collect())
        }
    }
}

/// A type of this many bytes, which a GPU moves at once.
fn word(bytes: usize) -> &'static str {
    match bytes {
        4 => "uint",
        8 => "uint2",
        _ => "uint4",
    }
}

impl Config for Sliding {
    fn family(&self) -> &'static str {
        "convolve"
    }

    fn style(&self) -> Style {
        Style { library: &TEMPLATES, lanes: Lanes::Along }
    }

    fn statements(&self, expander: &mut Expander) -> String {
        let kernel = expander.kernel;
        let ([data, taps], main) = ([&kernel.feeds[0], &kernel.feeds[1]], &kernel.main);
        let (dtype, tap_type) = (data.result_type(), taps.result_type());
        let index = Scope::new(kernel.index, 1);
        let outer = (0..self.outer_axes)
            .map(|n| expander.fragment("outer_axis", &index.clone().with("n", n)) + "\n");
        let outer: String = outer.collect();

        let tap = Scope::new(tap_type, taps.width)
            .with("feed", expander.all_statements(taps))
            .with("x", name(taps.results[0]));
        // A CPU sums in the widest vectors that it has, whatever the bodies' width.
        let width = if kernel.is_gpu() {
            1
        } else {
            (self.share * dtype.size() / dtype.real().size() / 8).max(CPU_WIDTH)
        };
        let mut scope = Scope::new(dtype, data.width)
            .with("feed", expander.all_statements(data))
            .with("prefetch", expander.prefetches(data, Ahead::AlongRow))
            .with("x", name(data.results[0]))
            .with("outer", outer)
            .with("tap", expander.fragment("read_tap", &tap))
            .with("H", expander.expand("$E", &tap))
            .with("SHARE", self.share)
            .with("PACK", self.pack)
            .with("DATAWORD", word(self.pack * dtype.size()))
            .with("TAPWORD", word(self.pack * tap_type.size()))
            .with("TILE", self.tile)
            .with("TAPS", self.taps)
            .with_flag("cheap", kernel.is_cheap())
            .with_flag("real_taps", !tap_type.is_complex())
            .with_flag("branches", self.has_branches)
            .with_flag("stores_at_once", self.stores_at_once && kernel.is_cheap())
            .with_flag("many_terms", self.is_long)
            .with_flag("swapped", self.is_swapped);
        let fill = expander.fragment("fill_strand", &scope);
        scope.width = main.width;
        let collect = expander.fragment("collect", &scope);
        scope = expander.with_collected(scope, &collect);
        let drain = expander.fragment("drain_row", &scope);
        scope.width = width;
        if kernel.is_gpu() {
            let nest = |later: String, n: usize| {
                expander.fragment("last_tap", &scope.clone().with("n", n).with("later", later))
            };
            let last_taps = (0..self.share + self.pack - 1).rev().fold(String::new(), nest);
            scope = scope.with("last", last_taps);
        }
        expander.fragment("convolve_loop", &scope.with("fill", fill).with("drain", drain))
    }
}
