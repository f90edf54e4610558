//! Convolutions of any rank, which may also decimate and interpolate.

mod axes;
mod gpu;
#[cfg(test)]
mod tests;
mod tiling;

use super::shared::sizes::{cpu_tasks, gpu_group, gpu_width, local_bytes};
use super::shared::{Feed, Job, Launch, Part, Schedule};
use crate::codegen::{Ahead, Config, Expander, Lanes, Library, Scope, Style, name, templates};
use crate::device::{Form, Profile};
use crate::ir::convolve::Convolution;
use crate::ir::{Affine, DType};
use crate::kernel::{CPU_WIDTH, Draft, Grid, Scratch, ScratchElement};
use crate::shape::Dims;
use axes::{Axis, Roles};
use std::sync::LazyLock;
use tiling::{CHAIN, Room, Tiling};

static TEMPLATES: LazyLock<Library> =
    templates!["convolve/turns.cl", "convolve/gpu.cl", "convolve/cpu.cl"];

/// About how many results share one read of the taps.
const RESULTS_OF_A_GROUP: usize = 2048;

macro_rules! outer_sizes {
    ($($n:literal)*) => {
        [$([concat!("len", $n), concat!("results", $n), concat!("taps", $n), concat!("first", $n), concat!("step", $n), concat!("factor", $n)]),*]
    };
}

/// The names of each outer axis's sizes.
const OUTER_SIZES: [[&str; 6]; 5] = outer_sizes!(0 1 2 3 4);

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
    tile: usize,
    taps: usize,
    outer_axes: usize,
    /// Whether the line has a step or a factor, and whether it has several branches.
    resamples: bool,
    has_branches: bool,
    /// Whether there is only one line.
    is_lone: bool,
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

    fn room(&self, profile: &Profile) -> Room {
        let size = self.dtype.size();
        if profile.form == Form::Cpu {
            // Eight registers hold the sums.
            let register = if profile.has_wide_vectors { 64 } else { 32 };
            let (tile, taps) = (profile.stack_bytes / 3 / size, profile.stack_bytes / 8 / size);
            let share = 8 * register / size;
            return Room {
                group: 1,
                share,
                tile: tile - 2 * share,
                taps,
                most_branches: 256,
                slack: 2 * CPU_WIDTH,
            };
        }
        // An odd share keeps the items' windows in different banks.
        let (share, group) = (64 / size - 1, gpu_group(profile));
        let bytes = local_bytes(profile).min(128 * group.max(64));
        let taps = (bytes / 8 / size).min(CHAIN);
        Room { group, share, tile: bytes / size - taps, taps, most_branches: 32, slack: 0 }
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
        let (room, size) = (self.room(profile), self.dtype.size());
        let store = main.accesses().find(|access| access.is_store);
        let order = store.map_or(main.axes(), |store| main.in_memory_order(store.id, main.axes()));
        let most_inner =
            (room.tile / (4 * (room.share + room.slack))).min(16).min(gpu_group(profile));
        let roles = Roles::of(profile.form, &self.axes, order, most_inner);
        for grid in [&mut *main, data, taps] {
            grid.arrange(Default::default(), roles.rows, roles.cols);
        }
        let (tiling, line) = (Tiling::of(&roles, &room), roles.line);
        let config = Sliding {
            share: room.share,
            tile: room.tile,
            taps: room.taps,
            outer_axes: roles.outer.len(),
            resamples: line.resamples(),
            has_branches: line.period() > 1,
            is_lone: main.extents()[0] == 1 && roles.side.taps == 1,
            is_long: self.terms() > CHAIN,
            is_swapped: self.is_swapped && self.dtype.is_float(),
        };
        let (pitch, mut sizes) = match profile.form {
            Form::Gpu => {
                data.width = gpu_width(draft, data, 256).min(room.share + 1);
                let drained = room.share.div_ceil(tiling.parts).next_power_of_two();
                (main.width, taps.width) = (gpu_width(draft, main, 256).min(drained), 1);
                gpu::sizes(&roles, &room, &tiling, [data.width, size])
            }
            Form::Cpu => {
                (main.width, data.width, taps.width) = (CPU_WIDTH, CPU_WIDTH, CPU_WIDTH);
                let width = tiling.width(&roles, &room);
                let aligned = Some(width.next_multiple_of(room.slack))
                    .filter(|pitch| pitch * tiling.rows(&roles) <= room.tile);
                (
                    aligned.unwrap_or(width),
                    vec![("joins_lines", tiling.joins_lines(&roles, &room).into())],
                )
            }
        };
        sizes.push(("pitch", pitch));
        let (blocks, turns) = config.add_sizes(&mut sizes, &roles, &room, &tiling);

        let work = self.results().saturating_mul(self.terms().div_ceil(16));
        let wanted = match profile.form {
            Form::Gpu => 2 * profile.units,
            Form::Cpu => cpu_tasks(profile, work, 1),
        };
        let splits = if config.is_long { (wanted / blocks).clamp(1, turns) } else { 1 };
        sizes.extend([("splits", splits), ("all_blocks", blocks)]);
        let groups = |all: usize| if profile.form == Form::Gpu { all } else { all.min(wanted) };
        let launch = |(phase, all)| Launch::in_phase(groups(all), &sizes, phase);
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
            scratch: config.is_long.then_some((partials, bytes)).into_iter().collect(),
            stores_whole_rows: !config.has_branches,
            ..Schedule::new(config, room.group, launches.collect())
        }
    }
}

impl Sliding {
    /// Adds the sizes that both forms have. Returns the blocks of results, and the turns that each takes.
    fn add_sizes(
        &self,
        sizes: &mut Vec<(&'static str, usize)>,
        roles: &Roles,
        room: &Room,
        tiling: &Tiling,
    ) -> (usize, usize) {
        let (line, side, length) = (roles.line, roles.side, tiling.length(roles, room));
        let (blocks, bands) =
            (line.periods().div_ceil(length), side.results.div_ceil(tiling.depth));
        let branch_blocks = line.period().min(line.results).div_ceil(tiling.branches);
        let (chunks, side_chunks) =
            (line.live_taps().div_ceil(tiling.chunk), side.taps.div_ceil(tiling.side_chunk));
        let turns = chunks * side_chunks * roles.outer_taps();
        // A negative size wraps, and is negative again as an index.
        let [origin, lag] =
            [line.first.div_euclid(line.factor as i64), line.first.rem_euclid(line.factor as i64)];
        sizes.extend([
            ("len", line.len),
            ("cols", line.results),
            ("taps", line.taps),
            ("origin", origin as usize),
            ("length", length),
            ("width", length + tiling.halo(roles)),
            ("blocks", blocks),
            ("chunk", tiling.chunk),
            ("chunks", chunks),
            ("turns", turns),
        ]);
        if self.resamples {
            sizes.extend([
                ("first_lag", lag as usize),
                ("factor", line.factor),
                ("step", line.step),
                ("period", line.period()),
                ("advance", line.advance()),
                ("branches", tiling.branches),
                ("branch_blocks", branch_blocks),
                ("strands", tiling.strands(roles)),
                ("parts", tiling.parts),
            ]);
        }
        if !self.is_lone {
            // Groups that run together should lie together in memory.
            let early_bands = if roles.interleaved > roles.inner { bands } else { 1 };
            sizes.extend([
                ("side_len", side.len),
                ("side_results", side.results),
                ("side_taps", side.taps),
                ("side_first", side.first as usize),
                ("side_step", side.step),
                ("side_chunk", tiling.side_chunk),
                ("side_chunks", side_chunks),
                ("inner", roles.inner),
                ("depth", tiling.depth),
                ("early_bands", early_bands),
                ("late_bands", bands / early_bands),
            ]);
        }
        for (names, axis) in OUTER_SIZES.into_iter().zip(&roles.outer) {
            let &Axis { len, results, taps, first, step, factor } = axis;
            sizes.extend(names.into_iter().zip([len, results, taps, first as usize, step, factor]));
        }
        (branch_blocks * blocks * bands * roles.planes(), turns)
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
            .with("TILE", self.tile)
            .with("TAPS", self.taps)
            .with_flag("cheap", kernel.is_cheap())
            .with_flag("real_taps", !tap_type.is_complex())
            .with_flag("resamples", self.resamples)
            .with_flag("branches", self.has_branches)
            .with_flag("lone", self.is_lone)
            .with_flag("many_terms", self.is_long)
            .with_flag("swapped", self.is_swapped);
        let fill = expander.fragment("fill_strand", &scope);
        scope.width = main.width;
        let collect = expander.fragment("collect", &scope);
        scope = expander.with_collected(scope, &collect);
        let drain = expander.fragment("drain_row", &scope);
        scope.width = width;
        expander.fragment("convolve_loop", &scope.with("fill", fill).with("drain", drain))
    }
}
