//! Which elementwise loop a CPU runs, and in how many tasks.

use super::{LOW, Map, arrange, is_transposed, tile_sizes, transposed_loads};
use crate::device::LARGE_STACK;
use crate::kernel::{Access, Axes, CPU_WIDTH, Draft, Grid, cost};
use crate::loops::shared::sizes::{CPU_BATCH, SMALL, THIN, cpu_tasks, work};
use crate::loops::shared::{Launch, Schedule};

/// The columns of transposed rows that stay in the cache from one row to the next.
const STRIP: usize = 1024;

pub(super) fn schedule(draft: &Draft, body: &mut Grid, order: Axes, is_serial: bool) -> Schedule {
    lay_out(draft, body, order);
    let tasks =
        if is_serial { 1 } else { cpu_tasks(draft.profile, work(draft, body), body.batches()) };
    let inner_rows = body.runs(&body.rows).last().map_or(1, |run| body.len_of(run));
    let is_low = body.len() >= SMALL && inner_rows <= LOW;
    let tiled = if is_low { None } else { tiled(draft, body, tasks) };
    body.width = width(draft, body);
    match tiled {
        Some((config, launch)) => Schedule::new(config, 1, vec![launch]),
        None => {
            let config = Map::Rows { wordwise: false };
            Schedule {
                stores_whole_rows: true,
                ..Schedule::new(config, 1, vec![rows(body, tasks)])
            }
        }
    }
}

fn lay_out(draft: &Draft, body: &mut Grid, order: Axes) {
    let mut row_runs = arrange(body, order);
    let Some(inner) = row_runs.pop() else { return };
    let (cols, outer) = (body.cols, row_runs.into_iter().flatten().collect::<Axes>());
    let has_large_planes =
        outer.is_empty() || body.len_of(&inner) * body.len_of(&cols) >= CPU_BATCH;
    // The vectors of a row overlap, which wastes too much arithmetic in a short one.
    let thin = match body.cost(draft) {
        _ if is_transposed(body) => THIN,
        ..=cost::CHEAP_BODY => CPU_WIDTH,
        _ => 2 * CPU_WIDTH,
    };
    if body.len() < SMALL || body.len_of(&cols) >= thin {
        // Tiles and strips need rows that lie evenly.
        if is_transposed(body) && has_large_planes {
            body.arrange(outer, inner, cols);
        }
        return;
    }
    // The lanes must run over more than one short row. Gathering loads is bearable, but scattering
    // stores is not.
    body.arrange(Axes::new(), Axes::new(), order);
    if !body.accesses().all(|access| access.is_even || !access.is_store) {
        match has_large_planes {
            true => body.arrange(outer, cols, inner),
            false => _ = arrange(body, order),
        }
    }
}

/// Two registers per value give a core two chains of work to overlap. Wider types have that already,
/// strided lanes would only run out of address registers, and some short rows would take more lanes in all.
fn width(draft: &Draft, body: &Grid) -> usize {
    let is_tiled = |access: Access| body.tiles.iter().any(|tile| tile.0 == access.id);
    let is_strided =
        |access: Access| access.is_even && access.steps[1].abs() > 1 && !is_tiled(access);
    let is_wide = |&id: &u32| draft.value(id).dtype.real().size() > 4;
    let cols = body.extents()[1];
    let is_wasteful =
        body.len() >= SMALL && cols < 6 * CPU_WIDTH && cols.div_ceil(CPU_WIDTH) % 2 == 1;
    if is_wasteful || body.accesses().any(is_strided) || body.values.iter().any(is_wide) {
        CPU_WIDTH
    } else {
        2 * CPU_WIDTH
    }
}

/// Sends as many transposed loads through tiles as the stack allows, if there are any.
fn tiled(draft: &Draft, body: &mut Grid, tasks: usize) -> Option<(Map, Launch)> {
    let ((loads, widest), stack) = (transposed_loads(body)?, draft.profile.stack_bytes);
    let [height, width] = match stack < LARGE_STACK {
        true => [32, 32],
        false => [(512 / widest).min(256), (512 / widest).max(128)],
    };
    // A tile is kept by rows, with padding so that they do not share cache sets.
    let len = height * (width + 2 * CPU_WIDTH);
    body.tiles = loads.into_iter().zip(0..stack / (len * widest)).collect();
    let (sizes, tiles) = tile_sizes(body, [height, width]);
    let launch = Launch::new(tasks.min(tiles), &sizes);
    (!body.tiles.is_empty()).then_some((Map::Tiled { height, width, len }, launch))
}

fn rows(body: &Grid, tasks: usize) -> Launch {
    let [rows, cols] = body.extents();
    // Rows that share cache lines stay in one task, which takes them a strip at a time.
    let shares_lines = is_transposed(body) && body.runs(&body.rows).len() == 1;
    let bands = if shares_lines { 1 } else { tasks.min(rows) };
    let height = rows.div_ceil(bands);
    let width = cols.div_ceil(tasks.div_ceil(bands)).next_multiple_of(64);
    let blocks = cols.div_ceil(width);
    let sizes = [
        ("rows", rows),
        ("cols", cols),
        ("height", height),
        ("width", width),
        ("blocks", blocks),
        ("strip", if shares_lines { STRIP } else { width }),
    ];
    Launch::new(rows.div_ceil(height) * blocks, &sizes)
}
