//! Where a GPU's items stand in a convolution's tile.

use super::axes::Roles;
use super::tiling::{Room, Tiling};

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

/// The tile's pitch, and the sizes that seat the items. Each loads `lanes` elements of `size` bytes at once.
pub(super) fn sizes(
    roles: &Roles,
    room: &Room,
    tiling: &Tiling,
    [lanes, size]: [usize; 2],
) -> (usize, Vec<(&'static str, usize)>) {
    let (width, strands) = (tiling.width(roles, room), tiling.strands(roles));
    let side_by_side =
        |all: usize| if roles.interleaved > roles.inner { all } else { roles.interleaved };
    let height = tiling.depth * roles.inner;
    // All lines of a band are seated in whole turns.
    let near_lines =
        Some(side_by_side(height)).filter(|&lines| height.is_multiple_of(lines)).unwrap_or(height);
    let summing = Seats { near: near_lines * tiling.branches * tiling.parts, span: tiling.span };

    let near = (side_by_side(tiling.lines(roles)) * strands).min(room.group);
    let turns = (tiling.lines(roles) * strands).div_ceil(near);
    let span = width.div_ceil(lanes).max(room.group / near / turns).min(room.group / near);
    let filling = Seats { near, span };

    let banks = BANK_BYTES / size.max(4);
    let cost = |&pitch: &usize| {
        2 * summing.conflicts(banks, pitch, room.share) + filling.conflicts(banks, pitch, 1)
    };
    let pitches =
        (width..width + banks).take_while(|pitch| pitch * tiling.rows(roles) <= room.tile);
    let sizes = [
        ("near", summing.near),
        ("span", summing.span),
        ("fill_near", near),
        ("fill_span", span),
        ("fill_rows", room.group / (near * span) * near),
    ];
    (pitches.min_by_key(cost).expect("the tile fits"), sizes.into())
}
