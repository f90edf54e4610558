//! Elementwise loops.

mod cpu;
mod gpu;
#[cfg(test)]
mod tests;

use super::shared::sizes::{THIN, cpu_tasks};
use super::shared::{Launch, Schedule};
use crate::codegen::{Ahead, Config, Expander, Lanes, Library, Scope, Style, templates};
use crate::device::Form;
use crate::ir::DType;
use crate::kernel::{Axes, Definition, Draft, Grid, Scratch, ScratchElement, Slot};
use std::sync::LazyLock;

static TEMPLATES: LazyLock<Library> = templates!["map/gpu.cl", "map/cpu.cl"];

/// The launches of `scatter_by_claims` in `kernels/memory.cl`.
const CLAIM_PHASES: usize = 3;

/// Up to this many transposed rows share their cache lines well enough without a tile.
const LOW: usize = 8;

#[derive(Clone, Copy, Debug)]
enum Map {
    /// One row covers everything. A CPU has no such loop, since `Rows` costs it no more.
    Flat {
        wordwise: bool,
    },
    Rows {
        wordwise: bool,
    },
    /// As `Rows`, but a group takes its rows in several planes, one after another.
    Stacked,
    /// Transposed operands pass through tiles, each of `len` elements with its padding.
    Tiled {
        height: usize,
        width: usize,
        len: usize,
    },
}

pub(crate) fn schedule(draft: &Draft, body: &mut Grid) -> Schedule {
    let profile = draft.profile;
    let (order, contested) = match draft.value(body.roots[0]).definition {
        Definition::Scatter(Slot::Output(output), _) => {
            (body.axes(), Some(&draft.outputs[output]).filter(|output| output.may_repeat))
        }
        _ => (body.in_memory_order(body.roots[0], body.axes()), None),
    };
    // One core that stores in order settles equal indices sooner than a few that make claims.
    let is_serial = contested.is_some()
        && profile.form == Form::Cpu
        && cpu_tasks(profile, body.len(), 1).min(profile.units) <= CLAIM_PHASES;
    let mut schedule = match profile.form {
        Form::Gpu => gpu::schedule(draft, body, order),
        Form::Cpu => cpu::schedule(draft, body, order, is_serial),
    };
    if let Some(output) = contested.filter(|_| !is_serial) {
        let Launch { groups, sizes } = &schedule.launches[0];
        schedule.launches =
            (0..CLAIM_PHASES).map(|n| Launch::in_phase(*groups, sizes, n)).collect();
        let claims = Scratch { name: "claims", element: ScratchElement::Plain(DType::U32) };
        schedule.scratch.push((claims, 4 * output.shape.len()));
    }
    schedule
}

/// Makes the innermost run of `order` the columns, and the others the rows. If an operand is packed
/// along one of those instead, that run goes innermost among the rows. Returns the rows' runs.
fn arrange(body: &mut Grid, order: Axes) -> Vec<Axes> {
    let mut runs = body.runs(&order).to_vec();
    let mut cols = runs.pop().expect("there is a run");
    let last_long = |run: &Axes| body.long_axes(run).last().copied();
    let packed = body.accesses().find_map(|access| {
        let step =
            |run: &Axes| last_long(run).map_or(0, |n| body.steps_of(access.id)[n].unsigned_abs());
        let closer = (0..runs.len()).filter(|&n| (1..step(&cols)).contains(&step(&runs[n])));
        closer.min_by_key(|&n| step(&runs[n]))
    });
    if let Some(packed) = packed {
        // A tile needs a line's worth of columns, and the stores still go on evenly over several runs.
        while body.len_of(&cols) < THIN && runs.len() > packed + 1 {
            cols = runs.pop().into_iter().flatten().chain(cols).collect();
        }
        runs[packed..].rotate_left(1);
    }
    body.arrange(Axes::new(), runs.iter().flatten().copied().collect(), cols);
    runs
}

fn is_transposed(body: &Grid) -> bool {
    body.accesses().any(|access| access.runs_down())
}

/// The loads that a tile would help, and the size of their widest elements.
fn transposed_loads(body: &Grid) -> Option<(Vec<u32>, usize)> {
    let loads = || body.accesses().filter(|access| !access.is_store && access.runs_down());
    Some((loads().map(|load| load.id).collect(), loads().map(|load| load.dtype.size()).max()?))
}

/// The sizes of a tiled loop, and its number of tiles.
fn tile_sizes(body: &Grid, [height, width]: [usize; 2]) -> ([(&'static str, usize); 3], usize) {
    let [rows, cols] = body.extents();
    let blocks = cols.div_ceil(width);
    ([("rows", rows), ("cols", cols), ("blocks", blocks)], rows.div_ceil(height) * blocks)
}

impl Config for Map {
    fn family(&self) -> &'static str {
        "map"
    }

    fn style(&self) -> Style {
        let wordwise =
            matches!(self, Self::Flat { wordwise: true } | Self::Rows { wordwise: true });
        Style { library: &TEMPLATES, lanes: if wordwise { Lanes::Wordwise } else { Lanes::Along } }
    }

    fn statements(&self, expander: &mut Expander) -> String {
        let kernel = expander.kernel;
        // Within a tile, the next loads are those of the rows below.
        let ahead =
            if matches!(self, Self::Tiled { .. }) { Ahead::Rows(4) } else { Ahead::AlongRow };
        let prefetch = expander.prefetches(&kernel.main, ahead);
        let mut scope = expander
            .with_main(Scope::new(kernel.index, kernel.main.width).with("prefetch", prefetch));
        if !kernel.is_gpu() {
            scope = expander.with_delayed_stores(scope);
        }
        match *self {
            Self::Flat { .. } => expander.fragment("flat_loop", &scope.with_flag("stacked", false)),
            Self::Rows { .. } | Self::Stacked => expander
                .fragment("row_loop", &scope.with_flag("stacked", matches!(self, Self::Stacked))),
            Self::Tiled { height, width, len } => {
                let scope =
                    expander.with_tiles(scope.with("HEIGHT", height).with("WIDTH", width), len);
                expander.fragment("tiled_loop", &scope)
            }
        }
    }
}
