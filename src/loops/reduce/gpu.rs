//! The sizes of a GPU's reduction along rows. `kernels/reduce/gpu.cl` has a sketch.

use super::Reduce;
use crate::device::Profile;
use crate::kernel::{Access, Draft, Grid};
use crate::loops::shared::Schedule;
use crate::loops::shared::folds::Folds;
use crate::loops::shared::sizes::{SMALL, gpu_group, gpu_width, log2, power_within, try_wordwise};
use crate::loops::shared::teams::{Teams, Tree};

/// The elements that an item adds in one chain, and the most chains that it merges.
const CHAIN: usize = 32;

pub(super) fn along(draft: &Draft, folds: &Folds, joins_rows: bool, feed: &mut Grid) -> Schedule {
    let (profile, &Folds { rows, cols, .. }) = (draft.profile, folds);
    feed.width = lanes(draft, feed);
    let wordwise = !folds.down && try_wordwise(draft, feed);
    let (group, teams) = (gpu_group(profile), teams(profile, folds, joins_rows, feed.width));

    // A team takes a row in rounds, in which each member has one element, or one word of bytes.
    let neighbours = if wordwise { feed.width } else { 1 };
    let round = teams.span * neighbours;
    let chains_in_row = (cols.div_ceil(round) * neighbours).div_ceil(CHAIN);
    let all_bands = rows.div_ceil(teams.height);
    let (bands, chains) =
        if joins_rows { (1, all_bands * chains_in_row) } else { (all_bands, chains_in_row) };

    // Large states take many registers and expensive merges, so fewer groups serve them better.
    let resident_groups = profile.units * if is_heavy(folds) { 4 } else { 8 };
    let filling =
        if folds.elements() < SMALL { 1 } else { resident_groups / (bands * folds.batches) };
    // Whole waves of groups leave no unit idle at the end.
    let splits = chains.div_ceil(CHAIN).next_multiple_of(filling.max(1)).min(chains);

    // Each member merges up to 4 children of a node, or 16 where another level would cost a launch.
    let members = if joins_rows { group } else { teams.span };
    let tree = Tree::new(splits, log2(members) + if profile.extended { 2 } else { 4 });
    let sizes = [
        ("chains", chains),
        ("all_bands", all_bands),
        ("each", cols / round * neighbours),
        ("extra", cols % round),
    ];
    let launch = |phase| {
        // A node belongs to its last split, counting back from the last of all.
        let apart = tree.splits_below(phase);
        tree.launch(folds, teams, bands, [phase, (splits - 1) % apart, apart], &sizes)
    };
    let config = Reduce::Along { joins_rows, single_row: teams.is_single(), wordwise };
    let schedule =
        Schedule::new(config, group, tree.phases(profile.extended).map(launch).collect());
    Schedule { scratch: vec![tree.board(folds, if joins_rows { 1 } else { rows })], ..schedule }
}

fn is_heavy(folds: &Folds) -> bool {
    folds.states.iter().sum::<usize>() > 16
}

/// Enough to have 128 bytes in flight over all loads.
fn lanes(draft: &Draft, feed: &Grid) -> usize {
    // A row that is broadcast comes from the cache. Compilers keep fewer loads in flight beside it.
    let is_broadcast =
        |load: Access| feed.extents()[0] > 1 && load.steps[0] == 0 && load.steps[1] != 0;
    let bytes = if feed.accesses().any(is_broadcast) { 64 } else { 128 };
    let loads = feed.accesses().filter(|load| load.steps[1] != 0).count();
    gpu_width(draft, feed, (bytes / loads.max(2)).max(16))
}

fn teams(profile: &Profile, folds: &Folds, joins_rows: bool, lanes: usize) -> Teams {
    let (group, &Folds { rows, cols, .. }) = (gpu_group(profile), folds);
    let needed = cols.div_ceil(lanes);
    if rows == 1 {
        return Teams::along(group, group);
    }
    if folds.is_mixed {
        // A square of 16 by 16 items reads half a line at a time in both directions.
        return Teams::down(group, rows, 16, needed);
    }
    if folds.down {
        // An item has a row to itself if that alone fills the device.
        let tallest = if rows >= 4 * profile.units * group { group } else { 64 };
        return Teams::down(group, rows, tallest, needed);
    }
    let to_fill = |groups_for_a_unit: usize| {
        (groups_for_a_unit * profile.units * group)
            .div_ceil(rows * folds.batches)
            .next_power_of_two()
    };
    // With rows to spare, an item takes about 24 elements for each merge across its team.
    let for_few_merges = power_within((cols / 24).clamp(if joins_rows { 16 } else { 4 }, 32));
    // Long rows make more and shorter groups, of which the last leave the device less idle.
    let least_share = if is_heavy(folds) { 192 } else { CHAIN };
    let for_a_short_tail = to_fill(32).min(power_within(cols / least_share));
    let span = to_fill(4).max(for_few_merges).max(for_a_short_tail);
    Teams::along(group, span.min(needed.next_power_of_two()).min(group))
}
