//! Many short folds on a GPU, where each lane has one to itself.

use super::layout::{Access, accesses};
use super::{SHORT, Schedule, are_many, gpu_group, gpu_width, local_bytes};
use crate::fuse::kernel::Skeleton;
use crate::fuse::loops::Loop;
use crate::fuse::stage::{Draft, ValueId};
use crate::ir::DType;

/// As [`SHORT`], where the folded elements are neighbours in memory, which other loops read less well.
const SHORT_AND_PACKED: usize = 64;

/// All of a group's tiles. Larger ones leave too few groups on a unit.
const TILE_BYTES: usize = 43 << 9;

/// The fewest folds in a tile.
const NARROWEST: usize = 64;

/// The tiles that the arrays with packed folds pass through.
pub(super) struct Columns {
    tiles: Vec<(ValueId, usize)>,
    /// The elements of each tile.
    room: usize,
}

impl Columns {
    /// `None` unless the bodies' rows, which are what is folded, are many and short.
    pub fn of(draft: &Draft, bodies: &[&mut Loop]) -> Option<Self> {
        let extents @ [_, len] = bodies[0].extents;
        let mut packed: Vec<_> = bodies.iter().flat_map(|body| accesses(draft, body)).collect();
        // The cache serves loads that are this close together as well as a tile would.
        let is_close = |access: &Access| !access.is_store && len * access.dtype.size() <= 16;
        packed.retain(|access| len > 1 && access.runs_along() && !is_close(access));
        packed.sort_by_key(|access| access.is_store);
        // A store comes after the loads of its element, so it may take the place of one of them.
        let (mut types, mut tiles) = (Vec::<(DType, bool)>::new(), Vec::new());
        for access in packed {
            let shared =
                types.iter().position(|&tile| access.is_store && tile == (access.dtype, false));
            let tile = shared.unwrap_or(types.len());
            types.resize(types.len().max(tile + 1), (access.dtype, false));
            types[tile].1 = access.is_store;
            tiles.push((access.id, tile));
        }
        let slot_bytes: usize = types.iter().map(|tile| tile.0.size()).sum();
        let room = TILE_BYTES.min(local_bytes(draft.profile)).checked_div(slot_bytes).unwrap_or(0);
        let fits = match tiles.is_empty() {
            true => len <= SHORT,
            false => len <= SHORT_AND_PACKED && room / (len | 1) >= NARROWEST,
        };
        (are_many(extents) && fits).then_some(Self { tiles, room })
    }

    /// Transposes the bodies, so that each fold is a column.
    pub fn schedule(
        self,
        draft: &mut Draft,
        skeleton: Skeleton,
        bodies: &mut [&mut Loop],
    ) -> Schedule {
        let (group, [cols, rows]) = (gpu_group(draft.profile), bodies[0].extents);
        let (lanes, width) = if self.tiles.is_empty() {
            // Columns that are read again must still be in the cache.
            let rereads = skeleton == Skeleton::WholeColumns;
            let lanes =
                gpu_width(draft, bodies[0], if rereads { (128 / rows).min(16) } else { 16 });
            (lanes, group * lanes)
        } else {
            let share = (cols / (8 * draft.profile.units)).next_multiple_of(group).max(group);
            (1, share.min(self.room / (rows | 1) / 32 * 32))
        };
        for body in bodies {
            body.transpose(draft);
            (body.width, body.tiles) = (lanes, self.tiles.clone());
        }
        let inverse = (1_u64 << 32).div_ceil(rows as u64) as usize;
        let grid = vec![("rows", rows), ("cols", cols), ("width", width), ("inverse", inverse)];
        let launches = vec![(cols.div_ceil(width), grid)];
        Schedule { room: self.room, ..Schedule::new(skeleton, group, launches) }
    }
}
