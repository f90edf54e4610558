//! Folds that each have a lane to themselves, so that nothing is merged between lanes or items.
//!
//! The bodies are transposed for it: each fold becomes a column.

use super::folds::{SHORT, are_many};
use super::schedule::Launch;
use super::sizes::{gpu_group, gpu_width, local_bytes};
use crate::codegen::{Expander, Scope};
use crate::ir::DType;
use crate::kernel::{Access, Draft, Grid, ValueId};

/// As [`SHORT`], where the folded elements are neighbours in memory, which other loops read less well.
const SHORT_AND_PACKED: usize = 64;

/// All of a group's tiles. Larger ones leave too few groups on a unit.
const TILE_BYTES: usize = 43 << 9;

/// The fewest folds in a tile.
const NARROWEST: usize = 64;

/// The loop of a reduction or scan. `held` is the elements of each tile on a GPU, and on a CPU the
/// vectors of states in a strip.
pub(crate) fn statements(expander: &mut Expander, held: usize, scans: bool) -> String {
    let kernel = expander.kernel;
    let scope = expander.with_main(Scope::new(kernel.index, kernel.main.width));
    let scope = expander.with_tiles(scope, held).with("STRIP", held).with_flag("scan", scans);
    let scope = expander.with_accumulation(scope);
    expander.fragment("fold_across_loop", &scope)
}

/// A GPU's tiles, which the arrays whose folds are packed in memory pass through.
pub(crate) struct Tiles {
    accesses: Vec<(ValueId, usize)>,
    /// The elements of each.
    pub len: usize,
}

impl Tiles {
    /// `None` unless the bodies' rows, which are what is folded, are many and short.
    pub fn of(draft: &Draft, bodies: &[&Grid]) -> Option<Self> {
        let [folds, len] = bodies[0].extents();
        // The cache serves loads that are this close together as well as a tile would.
        let is_close = |access: &Access| !access.is_store && len * access.dtype.size() <= 16;
        let all = bodies.iter().flat_map(|body| body.accesses());
        let mut packed: Vec<_> =
            all.filter(|x| len > 1 && x.runs_along() && !is_close(x)).collect();
        packed.sort_by_key(|access| access.is_store);

        // Each tile's type, and whether a store has it. A store comes after the loads of its element,
        // so it may take the place of one of them.
        let (mut tiles, mut accesses) = (Vec::<(DType, bool)>::new(), Vec::new());
        for access in packed {
            let of_a_load = tiles.iter().position(|&tile| tile == (access.dtype, false));
            let tile = of_a_load.filter(|_| access.is_store).unwrap_or_else(|| {
                tiles.push((access.dtype, false));
                tiles.len() - 1
            });
            tiles[tile].1 = access.is_store;
            accesses.push((access.id, tile));
        }
        let slot_bytes: usize = tiles.iter().map(|tile| tile.0.size()).sum();
        let tile_len =
            TILE_BYTES.min(local_bytes(draft.profile)).checked_div(slot_bytes).unwrap_or(0);
        let is_short = match accesses.is_empty() {
            true => len <= SHORT,
            false => len <= SHORT_AND_PACKED && tile_len / pitch(len) >= NARROWEST,
        };
        (are_many(folds, len) && is_short).then_some(Self { accesses, len: tile_len })
    }

    /// Transposes the bodies. With `rereads`, the loop goes down each column several times.
    pub fn launch(&self, draft: &Draft, bodies: &mut [&mut Grid], rereads: bool) -> Launch {
        let (group, [cols, rows]) = (gpu_group(draft.profile), bodies[0].extents());
        let (lanes, width) = if self.accesses.is_empty() {
            // Columns that are read again must still be in the cache.
            let lanes =
                gpu_width(draft, bodies[0], if rereads { (128 / rows).min(16) } else { 16 });
            (lanes, group * lanes)
        } else {
            // As many columns as a tile holds, in whole warps, unless that leaves units without groups.
            let share = (cols / (8 * draft.profile.units)).next_multiple_of(group).max(group);
            (1, share.min(self.len / pitch(rows) / 32 * 32))
        };
        for body in bodies {
            body.transpose();
            (body.width, body.tiles) = (lanes, self.accesses.clone());
        }
        let inverse = (1_u64 << 32).div_ceil(rows as u64) as usize;
        let sizes = [("rows", rows), ("cols", cols), ("width", width), ("inverse", inverse)];
        Launch::new(cols.div_ceil(width), &sizes)
    }
}

/// From one column of a tile to the next. It is odd, which spreads a row over all banks.
fn pitch(column_len: usize) -> usize {
    column_len | 1
}
