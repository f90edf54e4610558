//! How much of a convolution a group takes on, and how much of that its tile holds at once.

use super::axes::Roles;
use super::room::{CHAIN, Room};
use crate::loops::shared::sizes::{WARP, power_within};

/// The results that a CPU makes at once along a lone line, and along each line of a tile with side taps.
const CPU_LENGTH: usize = 1024;
const CPU_BAND_LENGTH: usize = 512;

#[derive(Clone, Copy, Debug)]
pub(super) struct Tiling {
    /// A group's indices of the side axis, its shares along each line, and its branches.
    pub depth: usize,
    pub span: usize,
    pub branches: usize,
    /// The taps of one turn, along the line and the side.
    pub chunk: usize,
    pub side_chunk: usize,
    /// How many items divide the strands of a result among them.
    pub parts: usize,
}

/// As few parts of `len` as `most` allows, all of about one size.
fn evenly(len: usize, most: usize) -> usize {
    len.div_ceil(len.div_ceil(most.max(1)))
}

impl Tiling {
    /// The elements by which a group's last branch begins after its first.
    fn reach(&self, roles: &Roles) -> usize {
        ((self.branches - 1) * roles.line.step).div_ceil(roles.line.factor)
    }

    pub fn strands(&self, roles: &Roles) -> usize {
        roles.line.advance().min(self.reach(roles) + self.chunk)
    }

    /// The elements of a strand beyond those that begin a result.
    pub fn halo(&self, roles: &Roles) -> usize {
        (self.reach(roles) + self.chunk - 1) / roles.line.advance()
    }

    /// The lines of data in a tile.
    pub fn lines(&self, roles: &Roles) -> usize {
        ((self.depth - 1) * roles.side.step + self.side_chunk) * roles.inner
    }

    /// The rows of sums that a group makes.
    pub fn sums(&self, roles: &Roles) -> usize {
        self.depth * roles.inner * self.branches * self.parts
    }

    /// The periods along each line.
    pub fn length(&self, roles: &Roles, room: &Room) -> usize {
        (self.span * room.share).min(roles.line.periods())
    }

    /// Whether a CPU takes all lines as one, because each would leave much of a share idle.
    pub fn joins_lines(&self, roles: &Roles, room: &Room) -> bool {
        let is_even = room.group == 1 && !roles.line.resamples() && roles.side.step == 1;
        is_even && self.length(roles, room) + self.halo(roles) + room.slack < self.span * room.share
    }

    /// The least elements from one row of a tile to the next.
    pub fn width(&self, roles: &Roles, room: &Room) -> usize {
        let joins = self.joins_lines(roles, room);
        self.halo(roles).next_multiple_of(room.pack)
            + if joins { self.length(roles, room) } else { self.span * room.share }
    }

    pub fn rows(&self, roles: &Roles) -> usize {
        self.sums(roles).max(self.lines(roles) * self.strands(roles))
    }

    fn fits(&self, roles: &Roles, room: &Room) -> bool {
        self.rows(roles) * self.width(roles, room) + room.slack * self.rows(roles).min(room.slack)
            <= room.tile
    }

    pub fn of(roles: &Roles, room: &Room) -> Self {
        let (line, side) = (roles.line, roles.side);
        let branches = evenly(line.period().min(line.results), room.most_branches);
        let mut tiling = Self { depth: 1, span: 1, branches, chunk: 1, side_chunk: 1, parts: 1 };
        // Some of the tile is left for more taps. A CPU gains most by keeping all branches, whose taps it then reads once.
        let tile = if room.group == 1 { room.tile / 8 * 7 } else { room.tile / 2 };
        while tiling.branches > 1
            && (!tiling.fits(roles, &Room { tile, ..*room })
                || room.group > 1 && tiling.sums(roles) > room.group)
        {
            tiling.branches = tiling.branches.div_ceil(2);
        }
        let taps = (room.taps / tiling.branches).min(CHAIN);
        tiling.chunk = evenly(line.live_taps(), taps);
        tiling.side_chunk = evenly(side.taps, taps / tiling.chunk.next_multiple_of(room.pack));
        // Each round gives up a little of whatever costs most, and deals out the items again.
        let mut most_results = usize::MAX;
        loop {
            tiling.deal_out(roles, room, most_results);
            let (results, halo) = (tiling.depth * tiling.span, tiling.halo(roles));
            // A GPU has no items to share out so many among.
            let has_many_strands = room.group > 1
                && tiling.strands(roles) * roles.inner > room.group
                && tiling.chunk > 1;
            if tiling.fits(roles, room) {
                break;
            } else if tiling.side_chunk > 1
                && (tiling.side_chunk > 2 * tiling.depth || results == 1)
            {
                tiling.side_chunk = evenly(side.taps, tiling.side_chunk / 2);
            } else if halo > tiling.span * room.share / 2 && tiling.chunk > 1
                || results == 1
                || has_many_strands
            {
                tiling.chunk = evenly(line.live_taps(), tiling.chunk / 2);
            } else {
                most_results = results - results.div_ceil(8);
            }
        }
        tiling
    }

    /// The shares that a CPU would like in a block, and the most along one line.
    fn wish_on_cpu(&self, roles: &Roles, room: &Room) -> [usize; 2] {
        let (lines, length) = match roles.side.taps {
            1 => (1, CPU_LENGTH.max(self.halo(roles))),
            _ => ((4 * self.side_chunk).max(16), CPU_BAND_LENGTH),
        };
        let longest = (length / room.share).max(1);
        [lines * longest, longest]
    }

    /// The same on a GPU, where each share takes an item for each of its parts. This sets those.
    fn wish_on_gpu(&mut self, roles: &Roles, room: &Room) -> [usize; 2] {
        let items = room.group / (roles.inner * self.branches);
        self.parts = (self.strands(roles).min(self.chunk) / self.branches).clamp(1, items);
        let shares = items / self.parts;
        let depth = if roles.interleaved > roles.inner {
            // Lines that lie side by side should fill cache lines, as far as that leaves them twice their halo.
            let lines = shares * room.share / (2 * (self.halo(roles) + 1));
            power_within(lines.clamp(8, WARP)) / roles.inner
        } else if roles.side.taps > 1 {
            shares.isqrt()
        } else {
            1
        };
        [shares, shares / depth.clamp(1, roles.side.results)]
    }

    /// Sets the depth and the span, whose product is at most `most`.
    fn deal_out(&mut self, roles: &Roles, room: &Room, most: usize) {
        let is_cpu = room.group == 1;
        let [shares, longest] =
            if is_cpu { self.wish_on_cpu(roles, room) } else { self.wish_on_gpu(roles, room) };
        let (shares, needed) = (shares.min(most), roles.line.periods().div_ceil(room.share));
        let depth = |span: usize| (shares / span).min(roles.side.results);
        // Shorter blocks may leave fewer of a GPU's items idle. Their halos and ragged ends cost about a quarter of
        // what as many results would.
        let ends = self.halo(roles) + 16;
        let time = |&span: &usize| {
            let groups = needed.div_ceil(span) * roles.side.results.div_ceil(depth(span));
            groups as f64 * (1.0 + ends as f64 / (4 * span * room.share) as f64)
        };
        let (fewest, choices) =
            (needed.div_ceil(longest.min(shares).max(1)), if is_cpu { 1 } else { 8 });
        let spans = (fewest..fewest + choices).map(|blocks| needed.div_ceil(blocks));
        self.span = spans.min_by(|a, b| time(a).total_cmp(&time(b))).expect("there is a span");
        self.depth = depth(self.span);
    }
}
