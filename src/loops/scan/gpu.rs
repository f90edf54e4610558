//! The sizes of a GPU's scan along rows. `kernels/scan/gpu.cl` has a sketch.

use super::Walk;
use crate::device::Profile;
use crate::ir::DType;
use crate::kernel::{Draft, Grid};
use crate::loops::shared::Schedule;
use crate::loops::shared::folds::Folds;
use crate::loops::shared::sizes::{SMALL, gpu_group, gpu_width, local_bytes, log2};
use crate::loops::shared::teams::{Teams, Tree};

pub(super) fn along(
    draft: &Draft,
    folds: &Folds,
    dtype: DType,
    feed: &mut Grid,
    main: &mut Grid,
) -> Schedule {
    let (profile, share) = (draft.profile, share(draft.profile, folds, dtype.size()));
    let width = gpu_width(draft, feed, 64).min(gpu_width(draft, main, 64)).min(share);
    (feed.width, main.width) = (width, width);

    let teams = teams(profile, folds, share, dtype.size());
    // A member reads one child of a node, or 4 where another level would cost a launch.
    let most_bits = log2(teams.span).clamp(3, 7) + if profile.extended { 0 } else { 2 };
    let tree = Tree::new(folds.cols.div_ceil(share).div_ceil(teams.span), most_bits);
    let launch = |phase| {
        // A node belongs to its last split. The last phase writes the results, in every split.
        let apart = if phase == tree.levels { 1 } else { tree.splits_below(phase) };
        tree.launch(folds, teams, folds.rows.div_ceil(teams.height), [phase, apart - 1, apart], &[])
    };
    let config = Walk::Along { share, single_row: teams.is_single() };
    let launches = tree.phases(profile.extended).map(launch).collect();
    Schedule {
        scratch: vec![tree.board(folds, folds.rows)],
        ..Schedule::new(config, gpu_group(profile), launches)
    }
}

/// The neighbouring elements, of `size` bytes, that an item scans.
fn share(profile: &Profile, folds: &Folds, size: usize) -> usize {
    let (group, &Folds { rows, cols, down, .. }) = (gpu_group(profile), folds);
    // A group that waits for others holds 128 bytes for each item rather than 64, to keep the memory
    // busy meanwhile, unless one of a row's few groups would then be nearly empty.
    let small_groups_in_row = (cols * size).div_ceil(64 * group);
    let holds_more = match down {
        _ if rows == 1 => true,
        true => cols * size > 512,
        false => small_groups_in_row == 2 || small_groups_in_row >= 7,
    };
    // Short rows are shared among enough items to fill each line that they load.
    let has_short_rows = !down && cols <= 128 && folds.elements() >= SMALL;
    let mut share = match holds_more {
        true => (128 / size).min(32),
        false => (64 / size).min(if has_short_rows { 8 } else { 16 }),
    };
    while share > 1 && group * ((share + 1) * size + folds.states[0]) > local_bytes(profile) {
        share /= 2;
    }
    share
}

fn teams(profile: &Profile, folds: &Folds, share: usize, size: usize) -> Teams {
    let (group, rows, needed) = (gpu_group(profile), folds.rows, folds.cols.div_ceil(share));
    let mut teams = match folds.down {
        _ if rows == 1 => Teams::along(group, group),
        _ if folds.is_mixed => Teams::down(group, rows, 8, needed),
        // A band is two cache lines high.
        true => Teams::down(group, rows, (256 / size).clamp(16, 64), needed),
        false => Teams::along(group, needed.next_power_of_two().min(group)),
    };
    if teams.span > share && teams.height * size < 32 {
        // So few rows fill no line unless neighbouring items also take neighbouring columns.
        teams.span -= teams.span % share;
    }
    teams
}
