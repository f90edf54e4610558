//! Reductions that are broadcast back over what they reduced, as in a softmax, while it is on chip.

mod passes;
#[cfg(test)]
mod tests;

use super::shared::across::Tiles;
use super::shared::folds::{self, SHORT, are_many};
use super::shared::sizes::{CPU_TASK, SMALL, THIN, cpu_tasks, gpu_group, log2, power_within};
use super::shared::{Launch, Schedule};
use crate::codegen::{Config, Expander, Lanes, Library, Scope, Style, templates};
use crate::device::{Form, Profile};
use crate::kernel::{CPU_WIDTH, Draft, Grid};
use crate::shape::{AxisSet, Dims};
use std::sync::LazyLock;

static TEMPLATES: LazyLock<Library> = templates!["rows/gpu.cl", "rows/cpu.cl", "rows/across.cl"];

/// The longest row that stays in a core's cache.
const CPU_LONGEST: usize = 1 << 16;

/// A way for rows to fit on chip. The planner keeps it from when it decides to fuse.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Rows {
    folded: AxisSet,
    /// The items in a group.
    pub group: usize,
    /// The elements of a row that an item holds at a time.
    lanes: usize,
}

#[derive(Clone, Copy, Debug)]
enum Walk {
    /// A GPU's team holds a row in registers, and with `single_row` is its whole group. A CPU makes a
    /// pass for each fold, and may keep values between them in stashes of `stash` elements.
    Along { single_row: bool, stash: usize },
    /// Each lane has a short column. `held` is the elements of a GPU's tile or a CPU's stash.
    Across { held: usize },
}

impl Rows {
    /// `None` if the rows do not fit. With `down`, neighbours in memory belong to different rows.
    pub fn of(profile: &Profile, dims: &Dims, folded: AxisSet, down: bool) -> Option<Self> {
        let len_of = |axes: AxisSet| axes.iter().map(|axis| dims[axis]).product::<usize>();
        let (rows, cols) = (len_of(folded.others(dims.len())), len_of(folded));
        let has_a_lane_each = cols <= SHORT && are_many(rows, cols);
        if down && rows * cols >= SMALL && !has_a_lane_each {
            return None;
        }
        let (group, lanes) = match profile.form {
            Form::Gpu => gpu_group_and_lanes(profile, rows, cols),
            // One long row is better shared among the cores.
            Form::Cpu if cols > if rows == 1 { CPU_TASK } else { CPU_LONGEST } => return None,
            Form::Cpu => (1, CPU_WIDTH),
        };
        (group <= profile.max_group.min(1024)).then_some(Self { folded, group, lanes })
    }

    pub fn schedule(&self, draft: &Draft, body: &mut Grid) -> Schedule {
        folds::arrange(draft.profile, body, self.folded.iter().collect());
        body.width = self.lanes;
        match draft.profile.form {
            Form::Gpu => self.gpu(draft, body),
            Form::Cpu => cpu(draft.profile, body),
        }
    }

    fn gpu(&self, draft: &Draft, body: &mut Grid) -> Schedule {
        if let Some(tiles) = Tiles::of(draft, &[body]) {
            let launch = tiles.launch(draft, &mut [body], true);
            return Schedule::new(
                Walk::Across { held: tiles.len },
                gpu_group(draft.profile),
                vec![launch],
            );
        }
        let [rows, cols] = body.extents();
        let span = cols.div_ceil(self.lanes).next_power_of_two().min(self.group);
        let sizes = [("rows", rows), ("cols", cols), ("shift", log2(span))];
        let config = Walk::Along { single_row: self.lanes == 16 && span == self.group, stash: 0 };
        Schedule::new(
            config,
            self.group,
            vec![Launch::new(rows.div_ceil(self.group / span), &sizes)],
        )
    }
}

fn gpu_group_and_lanes(profile: &Profile, rows: usize, cols: usize) -> (usize, usize) {
    let (usual, needed) = (gpu_group(profile), cols.div_ceil(16));
    let is_large = rows * cols >= SMALL && rows >= profile.units;
    match cols {
        // A row within one warp is merged without barriers.
        ..=256 if is_large && usual >= 32 => (usual, 8),
        ..=512 if is_large && usual >= 32 => (usual, 16),
        _ if cols <= 4 * usual => (usual, 4),
        // Idle lanes compute too. But each size is a kernel of its own, so only many rows get a close fit.
        _ if is_large => (needed.next_multiple_of(if needed <= 256 { 32 } else { 64 }), 16),
        _ => (needed.next_power_of_two(), 16),
    }
}

fn cpu(profile: &Profile, body: &mut Grid) -> Schedule {
    let [rows, cols] = body.extents();
    let height = rows.div_ceil(cpu_tasks(profile, body.len(), body.batches()));
    let thin = if body.prefers_columns() { SHORT + 1 } else { THIN };
    if body.len() >= SMALL && cols < thin {
        body.transpose();
        let width = height.next_multiple_of(2 * CPU_WIDTH);
        let launch =
            Launch::new(rows.div_ceil(width), &[("rows", cols), ("cols", rows), ("width", width)]);
        return Schedule::new(Walk::Across { held: SHORT * CPU_WIDTH }, 1, vec![launch]);
    }
    // Values are kept between passes if two rows of `f64` fit on the stack.
    let longest = power_within(profile.stack_bytes / 16);
    let stash = if cols <= longest { longest + CPU_WIDTH } else { 0 };
    let launch =
        Launch::new(rows.div_ceil(height), &[("rows", rows), ("cols", cols), ("height", height)]);
    let config = Walk::Along { single_row: false, stash };
    Schedule { stores_whole_rows: true, ..Schedule::new(config, 1, vec![launch]) }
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
            Self::Along { single_row, .. } if kernel.is_gpu() => {
                let scope =
                    passes::in_registers(expander, scope).with_flag("single_row", single_row);
                let scope = expander.with_main(scope);
                expander.fragment("rows_loop", &scope)
            }
            Self::Along { stash, .. } => {
                let scope = passes::in_loops(expander, scope, Lanes::Along, stash);
                let scope = expander.with_main(scope);
                let scope = expander.with_delayed_stores(scope);
                expander.fragment("rows_loop", &scope)
            }
            Self::Across { held } => {
                let stash = if kernel.is_gpu() { 0 } else { held };
                let scope = passes::in_loops(expander, scope, Lanes::Across, stash);
                let scope = expander.with_main(scope);
                let scope = expander.with_tiles(scope, held);
                expander.fragment("columns_loop", &scope)
            }
        }
    }
}
