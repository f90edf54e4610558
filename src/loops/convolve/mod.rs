//! Convolutions of any rank, which may also decimate and interpolate.

mod axes;
mod room;
mod sizes;
mod sliding;
#[cfg(test)]
mod tests;
mod tiling;

use super::shared::sizes::{cpu_tasks, gpu_group, gpu_width, power_within};
use super::shared::{Feed, Job, Launch, Part, Schedule};
use crate::device::{Form, Profile};
use crate::ir::convolve::Convolution;
use crate::ir::{Affine, DType};
use crate::kernel::{Axes, CPU_WIDTH, Draft, Grid, Scratch, ScratchElement};
use crate::shape::Dims;
use axes::{Axis, Roles};
use room::{CHAIN, LEAST_GROUP, Room};
use sizes::Sizes;
use sliding::Sliding;
use tiling::Tiling;

/// About how many results share one read of the taps.
const RESULTS_OF_A_GROUP: usize = 2048;

/// The most lines from one index of the side axis to the next.
const MOST_INNER: usize = 16;

pub(super) struct Convolve {
    dtype: DType,
    axes: Vec<Axis>,
    /// The data's indices. A plain axis has only the elements that the results need.
    source: Vec<Affine>,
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

    /// `order` lists the axes as they lie in memory.
    fn lay_out(&self, profile: &Profile, order: Axes) -> (Roles, Room, Tiling) {
        let mut most_items = usize::MAX;
        loop {
            let room = match profile.form {
                Form::Gpu => Room::on_gpu(profile, self.dtype.size(), &self.axes, most_items),
                Form::Cpu => Room::on_cpu(profile, self.dtype.size()),
            };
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
            most_items = room.group / 2;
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
