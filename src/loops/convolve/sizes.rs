//! The numbers that a convolution's loop is given.

use super::axes::{Axis, Roles};
use super::room::Room;
use super::tiling::Tiling;
use crate::device::Form;
use crate::loops::shared::sizes::LARGE;

macro_rules! outer_sizes {
    ($($n:literal)*) => {
        [$([concat!("outer_len", $n), concat!("outer_results", $n), concat!("outer_taps", $n), concat!("outer_first", $n), concat!("outer_step", $n), concat!("outer_factor", $n)]),*]
    };
}

/// The names of each outer axis's sizes.
const OUTER: [[&str; 6]; 5] = outer_sizes!(0 1 2 3 4);

/// The sizes that are all 1 unless the line is resampled, and those that are if there is one line, or one turn.
const RATES: &[&str] =
    &["factor", "step", "period", "advance", "branches", "branch_blocks", "strands", "parts"];
const SIDE: &[&str] = &[
    "side_len",
    "side_results",
    "side_taps",
    "side_chunk",
    "side_chunks",
    "late_bands",
    "early_bands",
    "side_step",
    "inner",
    "depth",
];
const TURNS: &[&str] = &["turns", "chunks", "side_chunks"];

/// Those that say where a GPU's items stand.
const SEATS: &[&str] =
    &["near", "span", "fill_near", "fill_span", "fill_pieces", "fill_rows", "side_step", "inner"];

/// The most loads that an item has in flight.
const MOST_LANES: usize = 32;

/// The bytes that local memory serves at once, if they lie in different banks.
const BANK_BYTES: usize = 128;

/// A tile's rows are dealt out to teams of `span` members. The items of `near` teams take turns, so that
/// neighbouring items touch neighbouring memory.
#[derive(Clone, Copy)]
struct Seats {
    near: usize,
    span: usize,
}

impl Seats {
    /// The most of the first items that meet in one bank, where members stand `apart` in their rows.
    fn conflicts(self, banks: usize, pitch: usize, apart: usize) -> usize {
        let mut visits = [0; BANK_BYTES];
        for item in 0..banks {
            let (member, far) = (item / self.near % self.span, item / self.near / self.span);
            visits[((far * self.near + item % self.near) * pitch + member * apart) % banks] += 1;
        }
        visits.into_iter().max().unwrap_or(0)
    }
}

pub(super) struct Sizes {
    pub named: Vec<(&'static str, usize)>,
    /// The blocks of results, and the turns that each takes.
    pub blocks: usize,
    pub turns: usize,
    /// The elements from one row of a tile to the next.
    pub pitch: usize,
}

impl Sizes {
    /// Those that both forms have.
    pub fn of(roles: &Roles, room: &Room, tiling: &Tiling) -> Self {
        let (line, side, length) = (roles.line, roles.side, tiling.length(roles, room));
        let (blocks, bands) =
            (line.periods().div_ceil(length), side.results.div_ceil(tiling.depth));
        let branch_blocks = line.period().min(line.results).div_ceil(tiling.branches);
        let (chunks, side_chunks) =
            (line.live_taps().div_ceil(tiling.chunk), side.taps.div_ceil(tiling.side_chunk));
        let turns = chunks * side_chunks * roles.outer_taps();
        // Groups that run together should lie together in memory.
        let early_bands = if roles.interleaved > roles.inner { bands } else { 1 };
        // A negative size wraps, and is negative again as an index.
        let mut named = vec![
            ("len", line.len),
            ("cols", line.results),
            ("taps", line.taps),
            ("origin", line.first.div_euclid(line.factor as i64) as usize),
            ("first_lag", line.first.rem_euclid(line.factor as i64) as usize),
            ("factor", line.factor),
            ("step", line.step),
            ("period", line.period()),
            ("advance", line.advance()),
            ("length", length),
            ("blocks", blocks),
            ("branches", tiling.branches),
            ("branch_blocks", branch_blocks),
            ("strands", tiling.strands(roles)),
            ("parts", tiling.parts),
            ("chunk", tiling.chunk),
            ("tap_pitch", tiling.chunk.next_multiple_of(room.pack)),
            ("chunks", chunks),
            ("turns", turns),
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
        ];
        for (names, axis) in OUTER.into_iter().zip(&roles.outer) {
            let &Axis { len, results, taps, first, step, factor } = axis;
            named.extend(names.into_iter().zip([len, results, taps, first as usize, step, factor]));
        }
        let blocks = branch_blocks * blocks * bands * roles.planes();
        Self { named, blocks, turns, pitch: tiling.width(roles, room) }
    }

    /// Adds those of a CPU.
    pub fn add_lines(&mut self, roles: &Roles, room: &Room, tiling: &Tiling) {
        let aligned = self.pitch.next_multiple_of(room.slack);
        if aligned * tiling.rows(roles) <= room.tile {
            self.pitch = aligned;
        }
        let width = tiling.length(roles, room) + tiling.halo(roles);
        self.named
            .extend([("width", width), ("joins_lines", tiling.joins_lines(roles, room).into())]);
    }

    /// Adds those of a GPU, whose items each load `lanes` elements of `size` bytes at once.
    pub fn add_seats(
        &mut self,
        roles: &Roles,
        room: &Room,
        tiling: &Tiling,
        [lanes, size]: [usize; 2],
    ) {
        let (lines, strands) = (tiling.lines(roles), tiling.strands(roles));
        let side_by_side =
            |all: usize| if roles.interleaved > roles.inner { all } else { roles.interleaved };
        let height = tiling.depth * roles.inner;
        // The teams that take turns are all there, or some items would have no seat.
        let near_lines = Some(side_by_side(height))
            .filter(|&lines| height.is_multiple_of(lines))
            .unwrap_or(height);
        let summing =
            Seats { near: near_lines * tiling.branches * tiling.parts, span: tiling.span };

        let near = (side_by_side(lines) * strands).min(room.group);
        let (mut width, rounds) = (self.pitch, (lines * strands).div_ceil(near));
        let span = width
            .div_ceil(lanes.max(room.share + room.pack))
            .max(room.group / near / rounds)
            .min(room.group / near);
        let filling = Seats { near, span };
        // Loading a few elements too many spares the tests for the last lanes.
        let fits = |pitch: &usize| pitch * tiling.rows(roles) <= room.tile;
        width = Some(width.next_multiple_of(lanes * span))
            .filter(|&whole| fits(&whole) && 4 * whole <= 5 * width)
            .unwrap_or(width);

        let banks = BANK_BYTES / size.max(4);
        let cost = |&pitch: &usize| {
            2 * summing.conflicts(banks / room.pack, pitch / room.pack, room.share / room.pack)
                + filling.conflicts(banks, pitch, 1)
        };
        self.pitch = (width..width + banks)
            .step_by(room.pack)
            .take_while(fits)
            .min_by_key(cost)
            .expect("the tile fits");
        self.named.extend([
            ("width", width),
            ("near", summing.near),
            ("span", summing.span),
            ("fill_near", near),
            ("fill_span", span),
            ("fill_pieces", (width / (lanes * span)).clamp(1, MOST_LANES / lanes)),
            ("fill_rows", room.group / (near * span) * near),
        ]);
    }

    /// The sizes to compile in, for this many elements.
    pub fn fixed(&self, form: Form, roles: &Roles, elements: usize) -> Vec<&'static str> {
        let is_tuned = form == Form::Gpu && elements >= LARGE;
        let are_ones =
            |names: &[&str]| self.named.iter().all(|size| size.1 == 1 || !names.contains(&size.0));
        let kinds = [
            (RATES, is_tuned || !roles.line.resamples()),
            (SIDE, are_ones(SIDE)),
            (TURNS, form == Form::Gpu && are_ones(TURNS)),
            (SEATS, is_tuned),
        ];
        kinds.into_iter().filter(|kind| kind.1).flat_map(|kind| kind.0).copied().collect()
    }
}
