//! Chains of reductions, scans and elementwise work along rows that stay on chip, as in a softmax.

mod passes;
mod registers;
mod team;
#[cfg(test)]
mod tests;

use super::shared::across::Tiles;
use super::shared::folds::{self, SHORT, are_many};
use super::shared::sizes::{
    CPU_TASK, SMALL, THIN, cpu_fold_width, cpu_pile_bytes, cpu_tasks, gpu_group, local_bytes,
    power_within, work,
};
use super::shared::{Launch, Schedule};
use crate::codegen::{Config, Expander, Lanes, Library, Scope, Style, templates};
use crate::device::{Form, Profile};
use crate::ir::{DType, Reducer};
use crate::kernel::{Axes, CPU_WIDTH, Definition, Draft, Grid};
use crate::shape::{AxisSet, Dims};
use std::sync::LazyLock;
use team::Team;

pub(crate) use registers::FEED_COLS;

static TEMPLATES: LazyLock<Library> = templates!["rows/gpu.cl", "rows/cpu.cl", "rows/across.cl"];

/// The longest row that stays in a core's cache.
const CPU_LONGEST: usize = 1 << 16;

/// The most elements of a row that a GPU's item adds in one chain, where it makes passes. The
/// rows in flight would otherwise outgrow the cache.
const GPU_CHAIN: usize = 40;

/// Up to this length, a GPU's lane does better with a row to itself than a team does.
const GPU_LANE_ROW: usize = 4;

/// Up to this length, a team that fits the row also makes a lone reduction sooner than that family does.
const LONGEST_LONE: usize = 4096;

/// The most bytes that the scans of a GPU's kernel hold for an element. Each scan brings several
/// barriers, and Intel's compiler has crashed on a longer chain of them.
const GPU_SCAN_BYTES: usize = 32;

/// A way for rows to fit on chip. The planner keeps it from when it decides to fuse.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Rows {
    folded: AxisSet,
    len: usize,
    /// Their number.
    count: usize,
    /// Whether they fill the device.
    is_large: bool,
    /// On a GPU, the items that hold a row in registers. Without them, the cache holds it.
    team: Option<Team>,
}

/// What a kernel's folds keep on chip.
#[derive(Clone, Copy, Default)]
pub(crate) struct Held {
    /// The bytes of all their states, for one lane.
    pub states: usize,
    /// Whether its feeds hand rows on.
    pub hands_on: bool,
    /// The bytes of an element of all scans.
    scans: usize,
    /// Those of the widest element that passes through a GPU's tile.
    widest_in_tile: usize,
}

impl Held {
    pub fn add_fold(&mut self, reducer: Reducer, dtype: DType, index: DType) {
        // A variance may become a mean and a fold about that, whose states together are as large.
        self.states += reducer.state_bytes(dtype, index);
    }

    pub fn add_scan(&mut self, reducer: Reducer, dtype: DType, index: DType) {
        self.add_fold(reducer, dtype, index);
        self.scans += dtype.size();
        self.widest_in_tile = self.widest_in_tile.max(dtype.size());
    }

    pub fn add_handed_row(&mut self, dtype: DType) {
        (self.hands_on, self.widest_in_tile) = (true, self.widest_in_tile.max(dtype.size()));
    }

    pub fn has_scans(&self) -> bool {
        self.scans > 0
    }

    /// The longest row whose scans fit on a CPU's stack, beside two more values of `f64`.
    fn longest_stash(self, profile: &Profile) -> usize {
        power_within(profile.stack_bytes / (self.scans + 16))
    }
}

#[derive(Clone, Copy, Debug)]
enum Walk {
    /// Each fold makes a pass along the row. A CPU may keep values between them, in stashes of `stash` elements.
    Passes { stash: usize },
    /// Each lane has a short column. `held` is the elements of a GPU's tile or a CPU's stash.
    Across { held: usize },
}

fn largest_group(profile: &Profile) -> usize {
    profile.max_group.min(1024)
}

impl Rows {
    /// `None` if the rows do not fit. With `down`, neighbours in memory belong to different rows.
    pub fn of(profile: &Profile, dims: &Dims, folded: AxisSet, down: bool) -> Option<Self> {
        let len_of = |axes: AxisSet| axes.iter().map(|axis| dims[axis]).product::<usize>();
        let (rows, len) = (len_of(folded.others(dims.len())), len_of(folded));
        let has_a_lane_each = len <= SHORT && are_many(rows, len);
        let team = match profile.form {
            Form::Gpu if down && rows * len >= 8 * SMALL && len > SHORT => {
                let inner = folded.iter().max().map_or(0, |axis| axis + 1);
                Some(Team::down(profile, [rows, len], dims[inner..].iter().product())?)
            }
            _ if down && rows * len >= SMALL && !has_a_lane_each => return None,
            Form::Gpu => Team::of(profile, rows, len),
            Form::Cpu => None,
        };
        let fits = match profile.form {
            Form::Gpu => {
                team.is_some() || rows >= profile.units && len <= GPU_CHAIN * largest_group(profile)
            }
            // One long row is better shared among the cores.
            Form::Cpu => len <= if rows == 1 { CPU_TASK } else { CPU_LONGEST },
        };
        fits.then_some(Self {
            folded,
            len,
            count: rows,
            is_large: rows >= 16 * profile.units && rows * len >= 8 * SMALL && !down,
            team,
        })
    }

    pub fn runs_along(&self, axes: AxisSet) -> bool {
        self.folded == axes
    }

    pub fn is_down(&self) -> bool {
        self.team.is_some_and(|team| team.is_down)
    }

    /// The elements of a row in a body with these axes.
    pub fn len_in(&self, dims: &[usize]) -> usize {
        self.folded.iter().map(|axis| dims[axis]).product()
    }

    /// Whether one body can hand these rows on to another.
    pub fn can_be_handed_on(&self) -> bool {
        self.team.is_some_and(|team| team.is_fitted)
    }

    /// Whether this reduction is better made here even if nothing else is done with its rows.
    pub fn suits(&self, reducer: Reducer, dtype: DType) -> bool {
        // Narrow elements are better read a word at a time.
        let has_close_team = self.team.is_some() && self.len > GPU_LANE_ROW && dtype.size() >= 4;
        self.is_large
            && self.len <= LONGEST_LONE
            && (has_close_team || reducer.about_mean().is_some())
    }

    /// Whether a GPU reads each row again for each fold.
    pub fn rereads(&self, profile: &Profile) -> bool {
        profile.form == Form::Gpu && self.team.is_none()
    }

    /// If the kernel can also fold the columns, the rows of partial results that it then leaves.
    pub fn column_parts(&self, profile: &Profile) -> Option<usize> {
        Some(self.team.filter(|_| self.is_large)?.turns(profile, self.count)?.1)
    }

    pub fn holds(&self, profile: &Profile, held: Held) -> bool {
        match (profile.form, self.team) {
            (Form::Cpu, _) => {
                cpu_pile_bytes(held.states) <= profile.stack_bytes
                    && (held.scans == 0
                        || self.len.max(SHORT * CPU_WIDTH) <= held.longest_stash(profile))
            }
            (Form::Gpu, Some(team)) => {
                held.scans <= GPU_SCAN_BYTES
                    && team.local_bytes(profile, held) <= local_bytes(profile)
            }
            (Form::Gpu, None) => {
                let entries = team::shared_states(profile, largest_group(profile));
                held.scans == 0 && held.states * entries <= local_bytes(profile)
            }
        }
    }

    pub fn schedule(
        &self,
        draft: &Draft,
        held: Held,
        body: &mut Grid,
        feeds: &mut [Grid],
    ) -> Schedule {
        folds::arrange(draft.profile, body, self.folded.iter().collect());
        if draft.profile.form == Form::Cpu {
            return cpu(draft, held, body);
        }
        let Some(team) = self.team else {
            body.width = 8;
            let [rows, cols] = body.extents();
            let launch = Launch::new(rows, &[("rows", rows), ("cols", cols)]);
            return Schedule::new(
                Walk::Passes { stash: 0 },
                largest_group(draft.profile),
                vec![launch],
            );
        };
        if !feeds.is_empty() {
            return team.schedule_with_feeds(body, feeds);
        }
        if team.is_down {
            // Teams that lie side by side may as well belong to different batches.
            let rows = body.batch.iter().chain(&body.rows).copied().collect();
            body.arrange(Axes::new(), rows, body.cols);
            return team.refitted(draft, held, body).schedule(false, 1, body);
        }
        let folds_columns =
            |&id: &u32| matches!(draft.value(id).definition, Definition::PartFold(..));
        if body.roots.iter().any(folds_columns) {
            let (turns, _) = team.turns(draft.profile, self.count).expect("the planner has asked");
            return team.schedule(team.can_share_draws(draft, held, body), turns, body);
        }
        let team = team.refitted(draft, held, body);
        let draws = team.can_share_draws(draft, held, body);
        // A lane with a row to itself computes its values again in each pass.
        let is_expensive = body.values.iter().any(|&id| draft.cost_of(id) >= passes::EXPENSIVE);
        let suits_teams =
            team.is_fitted && (self.len > GPU_LANE_ROW || is_expensive) && !body.prefers_columns();
        match Tiles::of(draft, &[body]).filter(|_| !draws && !suits_teams) {
            Some(tiles) => {
                let launch = tiles.launch(draft, &mut [body], true);
                Schedule::new(
                    Walk::Across { held: tiles.len },
                    gpu_group(draft.profile),
                    vec![launch],
                )
            }
            None => team.schedule(draws, 1, body),
        }
    }
}

fn cpu(draft: &Draft, held: Held, body: &mut Grid) -> Schedule {
    let ([rows, cols], profile) = (body.extents(), draft.profile);
    body.width = CPU_WIDTH;
    let height = rows.div_ceil(cpu_tasks(profile, work(draft, body), body.batches()));
    // A row that is not thin gets a lane to itself only if the rows lie that way, or it would end within a vector.
    let suits_lanes =
        cols < THIN || cols <= SHORT && (body.prefers_columns() || cols % CPU_WIDTH != 0);
    if body.len() >= SMALL && suits_lanes {
        body.transpose();
        let width = height.next_multiple_of(2 * CPU_WIDTH);
        let launch =
            Launch::new(rows.div_ceil(width), &[("rows", cols), ("cols", rows), ("width", width)]);
        return Schedule::new(Walk::Across { held: SHORT * CPU_WIDTH }, 1, vec![launch]);
    }
    if held.scans == 0 {
        body.width = cpu_fold_width(draft, body);
    }
    let longest = held.longest_stash(profile);
    let stash = if cols <= longest { longest + body.width } else { 0 };
    let launch =
        Launch::new(rows.div_ceil(height), &[("rows", rows), ("cols", cols), ("height", height)]);
    Schedule { stores_whole_rows: true, ..Schedule::new(Walk::Passes { stash }, 1, vec![launch]) }
}

impl Config for Walk {
    fn family(&self) -> &'static str {
        "rows"
    }

    fn style(&self) -> Style {
        let lanes = if matches!(self, Self::Across { .. }) { Lanes::Across } else { Lanes::Along };
        Style { library: &TEMPLATES, lanes }
    }

    fn statements(&self, expander: &mut Expander) -> String {
        let kernel = expander.kernel;
        let scope = Scope::new(kernel.index, kernel.main.width);
        // The passes come first, since they decide what the main body finds computed.
        match *self {
            Self::Passes { stash } => {
                let scope = passes::write(expander, scope, Lanes::Along, stash);
                let scope = expander.with_main(scope);
                let scope = expander.with_delayed_stores(scope);
                expander.fragment("passes_loop", &scope)
            }
            Self::Across { held } => {
                let stash = if kernel.is_gpu() { 0 } else { held };
                let scope = passes::write(expander, scope, Lanes::Across, stash);
                let scope = expander.with_main(scope);
                let scope = expander.with_tiles(scope, held);
                expander.fragment("columns_loop", &scope)
            }
        }
    }
}
