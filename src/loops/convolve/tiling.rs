//! How much of a convolution a group takes on, and how much of that its tile holds at once.

use super::axes::Roles;
use crate::loops::shared::sizes::WARP;

/// The most taps in one turn. It also bounds a chain of additions.
pub(super) const CHAIN: usize = 1024;

/// The results that a CPU makes at once along a lone line, and along each line of a tile with side taps.
const CPU_LENGTH: usize = 1024;
const CPU_BAND_LENGTH: usize = 512;

/// What a kind of kernel has room for.
#[derive(Clone, Copy)]
pub(super) struct Room {
    /// The items of a GPU's group, or 1.
    pub group: usize,
    /// The neighbouring results that stay in registers while the taps go by.
    pub share: usize,
    /// The elements that a GPU reads from its tile at once. A share and a row have whole packs.
    pub pack: usize,
    /// The elements of a tile, and of the array of taps.
    pub tile: usize,
    pub taps: usize,
    pub most_branches: usize,
    /// How many more elements a line may take, to suit banks or vectors.
    pub slack: usize,
}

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

    /// Sets the parts, the depth and the span. The last two have a product of at most `most`.
    fn deal_out(&mut self, roles: &Roles, room: &Room, most: usize) {
        let (needed, has_side_taps) =
            (roles.line.periods().div_ceil(room.share), roles.side.taps > 1);
        let (shares, longest) = if room.group == 1 {
            let longest =
                if has_side_taps { CPU_BAND_LENGTH } else { CPU_LENGTH.max(self.halo(roles)) }
                    / room.share;
            let lines = if has_side_taps { (4 * self.side_chunk).max(16) } else { 1 };
            (lines * longest.max(1), longest)
        } else {
            let teams = room.group / (roles.inner * self.branches);
            self.parts = (self.strands(roles).min(self.chunk) / self.branches).clamp(1, teams);
            let shares = teams / self.parts;
            // Lines that lie side by side should fill cache lines, as far as that leaves them longer than their halo.
            let side_by_side =
                (2 * shares * room.share / (self.halo(roles) + 1) / 4).clamp(8, WARP);
            let depth = match roles.interleaved > roles.inner {
                true => (1 << side_by_side.ilog2()) / roles.inner,
                false if has_side_taps => shares.isqrt(),
                false => 1,
            };
            (shares, shares / depth.clamp(1, roles.side.results))
        };
        let shares = shares.min(most);
        let depth = |span: usize| (shares / span).min(roles.side.results);
        // Shorter blocks have more halo, but may leave fewer items idle.
        let halo = self.halo(roles);
        let time = |&span: &usize| {
            let groups = needed.div_ceil(span) * roles.side.results.div_ceil(depth(span));
            groups as f64 * (1.0 + (halo + 16) as f64 / (4 * span * room.share) as f64)
        };
        let fewest = needed.div_ceil(longest.min(shares).max(1));
        let spans = (fewest..fewest + if room.group == 1 { 1 } else { 8 })
            .map(|blocks| needed.div_ceil(blocks));
        self.span = spans.min_by(|a, b| time(a).total_cmp(&time(b))).expect("there is a span");
        self.depth = depth(self.span);
    }
}
