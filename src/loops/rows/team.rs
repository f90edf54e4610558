//! How many of a GPU's items hold a row in their registers, and how many elements each has.

use super::Held;
use super::registers::{FEED_COLS, Registers, is_shared};
use crate::device::Profile;
use crate::ir::{Affine, Function};
use crate::kernel::{Definition, Draft, Grid, ValueId};
use crate::loops::shared::folds::is_mixed;
use crate::loops::shared::sizes::{SMALL, WARP, gpu_group, local_bytes, log2, power_within};
use crate::loops::shared::{Launch, Schedule};

/// The most elements of a row that an item holds.
const MOST_LANES: usize = 16;

/// The neighbours that fill a sector of memory.
const SECTOR: usize = 8;

/// With fewer rows for each team, its columns' results would be too large a share of the memory moved.
const LEAST_TURNS: usize = 8;

/// The most loaded values that an item has in its registers.
const LOADED_VALUES: usize = 64;

/// The items that hold a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Team {
    group: usize,
    span: usize,
    /// The most elements that one of them has.
    lanes: usize,
    /// Whether span and lanes fit the row closely, and are compiled in.
    pub is_fitted: bool,
    /// Whether neighbouring items belong to different teams, as neighbours in memory do to different rows.
    pub is_down: bool,
}

/// The states in local memory for each fold: one for each warp, where those can exchange registers.
pub(super) fn shared_states(profile: &Profile, group: usize) -> usize {
    if profile.nvidia > 0 { WARP } else { group }
}

/// The least span for a short row. Eight items fill a sector of memory with each access. Fewer have fewer
/// lanes too, so that a warp's accesses still lie close together, which matters most if it `stores`.
fn short_span(len: usize, stores: bool) -> usize {
    let (longest_alone, lanes) = if stores { (4, 6) } else { (8, 12) };
    if len <= longest_alone { 1 } else { len.div_ceil(lanes).clamp(2, 8) }
}

/// Long shares are rounded up, so that more lengths have the same kernel.
fn fitted_lanes(len: usize, span: usize) -> usize {
    let lanes = len.div_ceil(span);
    if lanes < 8 { lanes.max(2) } else { lanes.next_multiple_of(2) }
}

impl Team {
    pub fn of(profile: &Profile, rows: usize, len: usize) -> Option<Self> {
        Self::within(profile, [rows, len], MOST_LANES, false)
    }

    /// For rows that lie side by side in memory, `together` at a time.
    pub fn down(profile: &Profile, extents: [usize; 2], together: usize) -> Option<Self> {
        // Memory that a group writes only in part is slow, so it must have many rows if they begin anywhere.
        let is_aligned = together < SECTOR || together.is_multiple_of(SECTOR);
        Self::side_by_side(profile, extents, if is_aligned { SECTOR } else { WARP })
    }

    fn side_by_side(profile: &Profile, [rows, len]: [usize; 2], teams: usize) -> Option<Self> {
        let span = len.div_ceil(MOST_LANES).max(4 * WARP / teams).next_multiple_of(WARP / teams);
        let (group, lanes) = (teams * span, fitted_lanes(len, span));
        (group <= profile.max_group.min(512) && rows >= 2 * teams * profile.units).then_some(Self {
            group,
            span,
            lanes,
            is_fitted: true,
            is_down: true,
        })
    }

    /// For the same rows, in a body whose accesses are now known.
    pub fn refitted(self, draft: &Draft, held: Held, body: &Grid) -> Self {
        let (len, stores) = (body.extents()[1], body.accesses().any(|access| access.is_store));
        let loads =
            body.accesses().filter(|access| !access.is_store && access.steps[1] != 0).count();
        let lanes = power_within(LOADED_VALUES / loads.max(1)).clamp(4, MOST_LANES);
        let fits =
            |team: &Self| team.local_bytes(draft.profile, held) <= local_bytes(draft.profile);
        let extents = [body.len() / len, len];
        if !self.is_down {
            return Self::within(draft.profile, extents, lanes, stores)
                .filter(fits)
                .unwrap_or(self);
        }
        // More teams read whole lines, unless some arrays lie along the rows or few rows lie together.
        let together = body.runs(&body.rows).last().map_or(1, |run| body.len_of(run));
        let wider = [WARP, WARP / 2].into_iter().filter(|_| together >= WARP && !is_mixed(&[body]));
        let mut teams = wider.filter_map(|teams| Self::side_by_side(draft.profile, extents, teams));
        teams.find(fits).unwrap_or(self)
    }

    fn within(
        profile: &Profile,
        [rows, len]: [usize; 2],
        most_lanes: usize,
        stores: bool,
    ) -> Option<Self> {
        let (usual, needed) = (gpu_group(profile), len.div_ceil(most_lanes));
        // Idle lanes compute too. But each fit is a kernel of its own, so only a large job gets a close one.
        let is_fitted = rows * len >= 8 * SMALL && rows >= profile.units && usual >= 4 * WARP;
        let is_down = false;
        let team = if is_fitted {
            let span = match needed {
                0..=WARP => short_span(len, stores).max(needed).next_power_of_two(),
                _ => needed.next_multiple_of(if needed <= 256 { WARP } else { 2 * WARP }),
            };
            let group = if span <= WARP { 4 * WARP } else { span };
            Self { group, span, lanes: fitted_lanes(len, span), is_fitted, is_down }
        } else if len <= 4 * usual {
            Self {
                group: usual,
                span: len.div_ceil(4).next_power_of_two(),
                lanes: 4,
                is_fitted,
                is_down,
            }
        } else {
            let span = needed.next_power_of_two();
            Self { group: span, span, lanes: most_lanes, is_fitted, is_down }
        };
        (team.group <= profile.max_group.min(1024)).then_some(team)
    }

    /// The elements of the tile for each team. The step between neighbouring items is odd, which spreads
    /// them over the banks.
    fn pitch(&self) -> usize {
        (self.span * (self.lanes | 1)) | usize::from(self.is_down)
    }

    fn tile_len(&self) -> usize {
        self.group / self.span * self.pitch()
    }

    pub fn local_bytes(&self, profile: &Profile, held: Held) -> usize {
        let entries = if held.scans > 0 || self.is_down {
            self.group
        } else {
            shared_states(profile, self.group)
        };
        held.states * entries + held.widest_in_tile * self.tile_len()
    }

    /// Whether the body draws random values, and all in the order of its own elements.
    pub fn can_share_draws(&self, draft: &Draft, held: Held, body: &Grid) -> bool {
        let is_draw = |id: &&ValueId| matches!(draft.value(**id).definition, Definition::Apply(function) if is_shared(function));
        let in_order = |&id: &ValueId| {
            let mut position = draft.value(draft.value(id).operands[0]);
            while let Definition::Alias | Definition::Apply(Function::Cast) = position.definition {
                position = draft.value(position.operands[0]);
            }
            let dense = |offset| Affine { offset, ..Affine::dense(&body.dims) };
            matches!(&position.definition, Definition::Index(at) if at.factors.is_empty()
                && at.affine.agrees_with(&dense(at.affine.offset), &body.dims))
        };
        let draws = || body.values.iter().filter(is_draw);
        let Some(widest) = draws().map(|&id| draft.value(id).dtype.size()).max() else {
            return false;
        };
        let held = Held { widest_in_tile: held.widest_in_tile.max(widest), ..held };
        self.is_fitted
            && !self.is_down
            && body.batch.is_empty()
            && body.rows.iter().chain(&body.cols).is_sorted()
            && draws().all(in_order)
            && self.local_bytes(draft.profile, held) <= local_bytes(draft.profile)
    }

    /// How many rows a team should take in turn if it also folds their columns, and how many teams there
    /// then are. `None` if their results would be too many to gain.
    pub fn turns(&self, profile: &Profile, rows: usize) -> Option<(usize, usize)> {
        let teams = self.group / self.span;
        // The turns are one chain of additions, and must leave groups enough to even out among the units.
        let turns = (rows / (teams * 12 * profile.units)).clamp(LEAST_TURNS, 32);
        let groups = rows.div_ceil(turns * teams);
        (self.is_fitted && self.group <= 512 && groups >= 2 * profile.units)
            .then_some((turns, groups * teams))
    }

    /// For a main body whose feeds hand on longer rows. The team fits the last and longest.
    pub fn schedule_with_feeds(self, body: &mut Grid, feeds: &mut [Grid]) -> Schedule {
        let mut schedule = self.schedule(false, 1, body);
        for (feed, size) in feeds.iter_mut().zip(FEED_COLS) {
            feed.arrange(body.batch, body.rows, body.cols);
            feed.width = body.width;
            schedule.launches[0].sizes.push((size, feed.extents()[1]));
        }
        schedule
    }

    /// `turns` is 1 unless the body folds its columns.
    pub fn schedule(self, shares_draws: bool, turns: usize, body: &mut Grid) -> Schedule {
        body.width = self.lanes.next_power_of_two();
        let [rows, cols] = body.extents();
        let sizes = [("rows", rows), ("cols", cols), ("shift", log2(self.span)), ("turns", turns)];
        let launch = Launch::new(rows.div_ceil(turns * self.group / self.span), &sizes);
        let span = self.is_fitted.then_some(self.span);
        let config = Registers { span, lanes: self.lanes, is_down: self.is_down, shares_draws };
        Schedule::new(config, self.group, vec![launch])
    }
}
