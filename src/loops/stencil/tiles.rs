//! The size of a stencil's tiles.

use super::{LEAST_ROWS, plane};
use crate::device::{Form, Profile};
use crate::kernel::CPU_WIDTH;
use crate::loops::shared::sizes::{WARP, gpu_group, local_bytes, power_within};

/// The tiles of a CPU stay in its second cache.
const CPU_TILE_BYTES: usize = 160 << 10;

/// Larger tiles leave a GPU too few groups on a unit.
const GPU_TILE_BYTES: usize = 37 << 10;

/// A shorter axis wastes enough of its last tile for the tiles to be fitted to it.
pub(super) const LONG_AXIS: usize = 192;

/// What a kernel keeps on chip.
#[derive(Clone, Copy)]
pub(crate) struct Contents {
    /// The bytes of an element of all tiles.
    pub elements: usize,
    /// The bytes of a state of all the main body's folds.
    pub states: usize,
}

/// All tiles of a kernel have one size.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tiles {
    /// The rows of a tile. A CPU's go round, each taking the place of one that is no longer needed.
    pub lines: usize,
    /// The elements from one of them to the next.
    pub pitch: usize,
    /// The rows and columns of the main body that a GPU's group or a CPU's strip has.
    pub block: [usize; 2],
    /// The items of a GPU that lie along a row.
    pub span: usize,
    pub lanes: usize,
}

impl Tiles {
    /// `halo` is the largest, and `widest` the bytes of the widest value.
    pub fn of(
        profile: &Profile,
        dims: &[usize],
        halo: [usize; 2],
        contents: Contents,
        widest: usize,
    ) -> Option<Self> {
        match profile.form {
            Form::Cpu => Self::on_cpu(profile, halo, contents, widest),
            Form::Gpu => Self::on_gpu(profile, plane(dims), halo, contents, widest),
        }
    }

    fn on_cpu(
        profile: &Profile,
        halo: [usize; 2],
        contents: Contents,
        widest: usize,
    ) -> Option<Self> {
        let lines = (halo[0] + 1).next_power_of_two();
        let room = profile.stack_bytes.min(CPU_TILE_BYTES) / (lines * contents.elements);
        let spare = (halo[1] + 2 * CPU_WIDTH).next_multiple_of(2 * CPU_WIDTH);
        let width = power_within(room.checked_sub(spare)?).min(2048);
        let lanes = if widest > 4 { CPU_WIDTH } else { 2 * CPU_WIDTH };
        let tiles = Self { lines, pitch: width + spare, block: [0, width], span: 1, lanes };
        (width >= 2 * halo[1].max(32)).then_some(tiles)
    }

    fn on_gpu(
        profile: &Profile,
        plane: [usize; 2],
        halo: [usize; 2],
        contents: Contents,
        widest: usize,
    ) -> Option<Self> {
        let (group, is_matrix) = (gpu_group(profile), plane[0] >= LEAST_ROWS);
        // The spans, and the lines for each warp's worth of items along them.
        let (spans, line_counts, most_lanes) = match (is_matrix, plane[1] < LONG_AXIS) {
            (true, true) => (&[4, 8, 16, WARP][..], &[8, 16, 24, 32, 40][..], 16 / widest),
            (true, false) => (&[WARP][..], &[16, 24, 32, 40][..], 16 / widest),
            (false, _) => (&[group][..], &[1][..], 32 / widest),
        };
        let shaped = |span: usize, lanes: usize, count: usize| {
            let (lines, length) = (count * WARP.div_ceil(span), span * lanes);
            // Blocks begin on sectors of memory, unless one has the whole row.
            let width = length.checked_sub(halo[1])?;
            let width = if width >= plane[1] { width } else { width / 8 * 8 };
            // The teams of a warp should begin in different banks.
            let pitch = if span < WARP { length + 4 } else { length };
            Some(Self { lines, pitch, block: [lines.checked_sub(halo[0])?, width], span, lanes })
        };
        let fits = |tiles: &Self| {
            let bytes = tiles.len(group, halo) * contents.elements;
            bytes <= GPU_TILE_BYTES
                && bytes + tiles.states(group) * contents.states <= local_bytes(profile)
        };
        // The share of a tile that is neither halo nor past the end, in percent. Past 85, more groups on a
        // unit count for more.
        let useful = |tiles: &Self| {
            let [height, width] = [0, 1].map(|n| match (plane[n], tiles.block[n]) {
                (len @ ..LONG_AXIS, block @ 1..) if is_matrix => len / len.div_ceil(block),
                (_, block) => block,
            });
            (100 * height * width / (tiles.lines * tiles.span * tiles.lanes)).min(85)
        };
        let lanes = [1, 2, 4, 8].into_iter().filter(|&lanes| lanes <= most_lanes.max(2));
        let shapes = lanes.flat_map(|lanes| spans.iter().map(move |&span| (span, lanes)));
        shapes
            .flat_map(|(span, lanes)| line_counts.iter().map(move |&count| (span, lanes, count)))
            .filter_map(|(span, lanes, count)| shaped(span, lanes, count))
            .filter(|tiles| fits(tiles) && useful(tiles) >= 45)
            .max_by_key(|tiles| {
                // An item with few elements has too few loads in flight.
                let is_busy = tiles.lanes * tiles.each(group) >= 8 || plane[1] >= LONG_AXIS;
                (is_busy, useful(tiles), tiles.lanes, tiles.span, usize::MAX - tiles.lines)
            })
    }

    /// The rows that a GPU's item takes.
    pub fn each(&self, group: usize) -> usize {
        self.lines / (group / self.span)
    }

    /// The elements of a GPU's tile, with those past its end that idle lanes read.
    pub fn len(&self, group: usize, halo: [usize; 2]) -> usize {
        (self.lines + halo[0].min(self.each(group) - 1)) * self.pitch + halo[1]
    }

    /// The members of a team whose states one item merges, in a fold along the rows.
    pub fn merged(&self) -> usize {
        self.span.min(WARP)
    }

    /// The states that a fold leaves in local memory, along the rows or down the columns.
    pub fn states(&self, group: usize) -> usize {
        (self.lines * self.span / self.merged() * (self.merged() + 1)).max(group * self.lanes)
    }
}
