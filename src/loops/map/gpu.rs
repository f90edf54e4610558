//! Which elementwise loop a GPU runs, and in how many groups.

use super::{LOW, Map, arrange, is_transposed, tile_sizes, transposed_loads};
use crate::kernel::{Axes, Draft, Grid};
use crate::loops::shared::sizes::{
    SMALL, THIN, gpu_group, gpu_width, local_bytes, log2, try_wordwise,
};
use crate::loops::shared::{Launch, Schedule};

/// All of a group's tiles, unless even the narrowest take more.
const TILE_BYTES: usize = 36 << 10;

/// This many loads over planes are likely to be a stencil, whose loads share cache lines.
const STENCIL_LOADS: usize = 4;

/// The planes that a group takes in turn. More would push each other out of the cache.
const STACK_DEPTH: usize = 4;

pub(super) fn schedule(draft: &Draft, body: &mut Grid, order: Axes) -> Schedule {
    let (group, is_large) = (gpu_group(draft.profile), body.len() >= SMALL);
    let row_runs = arrange(body, order);
    let loads = body.accesses().filter(|access| !access.is_store).count();
    if let [_, .., plane] = row_runs[..]
        && is_large
        && loads >= STENCIL_LOADS
        && body.extents()[1] >= 64
        && !is_transposed(body)
    {
        body.width = gpu_width(draft, body, 16);
        return Schedule::new(Map::Stacked, group, vec![stacked(draft, body, body.len_of(&plane))]);
    }
    // Short rows leave items idle, which costs more than a division for each lane. A transposed
    // operand has more to lose from that, since it then gets no tile.
    let thin = if is_transposed(body) { THIN } else { group };
    if is_large && body.extents()[1] < thin {
        body.arrange(Axes::new(), Axes::new(), order);
    }
    body.width = gpu_width(draft, body, 16);

    let is_low = is_large && row_runs.last().is_some_and(|run| body.len_of(run) <= LOW);
    let tiled = if is_low { None } else { tiled(draft, body) };
    let (config, launch) = tiled.unwrap_or_else(|| untiled(draft, body));
    Schedule::new(config, group, vec![launch])
}

/// Sends as many transposed loads through tiles as memory allows, if there are any.
fn tiled(draft: &Draft, body: &mut Grid) -> Option<(Map, Launch)> {
    let (loads, widest) = transposed_loads(body).filter(|_| gpu_group(draft.profile) >= 32)?;
    // A tile is kept by columns, with one more row to spread them over the banks.
    let (height, len) = (32, |lanes: usize| 33 * 32 * lanes);
    // Narrower tiles, where lanes would lie past the end of every row or that lets more operands have one.
    if body.len() >= 8 * SMALL {
        body.width = body.width.min(body.extents()[1].div_ceil(32).next_power_of_two());
    }
    let budget = draft.profile.local_bytes.min(TILE_BYTES);
    while body.width > 1 && len(body.width) * widest * loads.len() > budget {
        body.width /= 2;
    }
    let (width, len) = (32 * body.width, len(body.width));
    body.tiles = loads.into_iter().zip(0..local_bytes(draft.profile) / (len * widest)).collect();
    let (sizes, tiles) = tile_sizes(body, [height, width]);
    (!body.tiles.is_empty())
        .then(|| (Map::Tiled { height, width, len }, Launch::new(tiles, &sizes)))
}

fn untiled(draft: &Draft, body: &mut Grid) -> (Map, Launch) {
    let wordwise = try_wordwise(draft, body);
    let [rows, cols] = body.extents();
    if body.rows.is_empty() {
        let groups =
            (cols + body.skew(draft).unwrap_or(0)).div_ceil(gpu_group(draft.profile) * body.width);
        return (Map::Flat { wordwise }, Launch::new(groups, &[("cols", cols)]));
    }
    // Finding the row costs a division, which more lanes make up for.
    if !wordwise {
        body.width = body.width.max(gpu_width(draft, body, 32));
    }
    (Map::Rows { wordwise }, in_bands(draft, body, rows).0)
}

/// The groups for `rows` of the body's rows, and the bands that they form. The rows of a band share the
/// cache lines of stencils and of strided operands.
fn in_bands(draft: &Draft, body: &Grid, rows: usize) -> (Launch, usize) {
    let (group, [all_rows, cols]) = (gpu_group(draft.profile), body.extents());
    let warp = group.min(32);
    let height = rows.next_power_of_two().min(group / warp);
    let (warps_in_row, skew) = (group / warp / height, body.skew(draft).unwrap_or(0).min(warp - 1));
    let (bands, blocks) =
        (rows.div_ceil(height), (cols + skew).div_ceil(warps_in_row * warp * body.width));
    let sizes =
        [("rows", all_rows), ("cols", cols), ("shift", log2(warps_in_row)), ("blocks", blocks)];
    (Launch::new(bands * blocks, &sizes), bands)
}

/// For rows that form planes of `plane` each.
fn stacked(draft: &Draft, body: &Grid, plane: usize) -> Launch {
    let ((mut launch, bands), planes) = (in_bands(draft, body, plane), body.extents()[0] / plane);
    // A small grid needs all the groups that it can get.
    let depth =
        (planes * launch.groups / (4 * draft.profile.units)).clamp(1, STACK_DEPTH.min(planes));
    launch.sizes.extend([("bands", bands), ("plane", plane), ("depth", depth)]);
    launch.groups *= planes.div_ceil(depth);
    launch
}
