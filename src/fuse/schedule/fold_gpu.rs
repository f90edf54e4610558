//! Reductions and scans of rows on a GPU. `kernels/loops/fold_gpu.cl` explains the terms.

use super::fold::Job;
use super::layout::{Access, accesses, is_mixed};
use super::{SMALL, Schedule, gpu_group, gpu_width, local_bytes, log2, try_wordwise};
use crate::device::Profile;
use crate::fuse::kernel::Scratch;
use crate::fuse::loops::Loop;
use crate::fuse::stage::Draft;
use crate::ir::DType;

/// The elements that an item of a reduction adds in one chain, and the most chains that it merges.
const RUN: usize = 32;

/// How a group's items cover its rows.
#[derive(Clone, Copy)]
struct Team {
    height: usize,
    span: usize,
    stride: usize,
}

impl Team {
    fn along(group: usize, span: usize) -> Self {
        Self { height: group / span, span, stride: 1 }
    }

    /// Bands of equal height, at most `tallest`, or more where a row has work for only `needed` items.
    fn down(group: usize, rows: usize, tallest: usize, needed: usize) -> Self {
        let tallest = tallest.max(group / needed.next_power_of_two()).min(group);
        let height = rows.div_ceil(rows.div_ceil(tallest));
        Self { height, span: group / height, stride: height }
    }
}

pub(super) fn reduce(draft: &Draft, job: &Job, feed: &mut Loop) -> Schedule {
    let (profile, [rows, cols]) = (draft.profile, job.extents);
    // A stretched operand comes from the cache. Compilers keep fewer loads in flight beside it.
    let is_stretched = |load: Access| rows > 1 && load.steps[0] == 0 && load.steps[1] != 0;
    let loads = accesses(draft, feed).filter(|load| load.steps[1] != 0).count();
    let bytes = if accesses(draft, feed).any(is_stretched) { 64 } else { 128 };
    feed.width = gpu_width(draft, feed, (bytes / loads.max(2)).max(16));
    let wordwise = !job.down && try_wordwise(draft, feed);

    let (group, needed) = (gpu_group(profile), cols.div_ceil(feed.width));
    // Large states take many registers and dear merges, so fewer groups serve them better.
    let is_heavy = job.states.iter().sum::<usize>() > 16;
    let filling = profile.units * if is_heavy { 4 } else { 8 };
    let team = if rows == 1 {
        Team::along(group, group)
    } else if is_mixed(draft, &[feed]) {
        Team::down(group, rows, 16, needed)
    } else if job.down {
        let tallest = if rows >= 4 * profile.units * group { group } else { 64 };
        Team::down(group, rows, tallest, needed)
    } else {
        // With rows to spare, an item takes many elements for each merge across the group.
        let usual = 1 << log2((cols / 24).clamp(if job.whole { 16 } else { 4 }, 32));
        let span_for =
            |groups: usize| (groups * profile.units * group).div_ceil(rows).next_power_of_two();
        // Long rows make more and shorter groups, of which the last leave the device less idle.
        let long = span_for(32).min(1 << log2((cols / if is_heavy { 192 } else { RUN }).max(1)));
        let span = span_for(4).max(usual).max(long).min(needed.next_power_of_two());
        Team::along(group, span.min(group))
    };

    let neighbours = if wordwise { feed.width } else { 1 };
    let blocks = (cols.div_ceil(team.span * neighbours) * neighbours).div_ceil(RUN);
    let all_bands = rows.div_ceil(team.height);
    let (bands, runs) = if job.whole { (1, all_bands * blocks) } else { (all_bands, blocks) };
    let wanted = if rows * cols < SMALL { 1 } else { filling / bands };
    // Whole waves of groups leave no unit idle at the end.
    let splits = runs.div_ceil(RUN).next_multiple_of(wanted.max(1)).min(runs);

    let members = if job.whole { group } else { team.span };
    let tree = Tree::new(splits, log2(members) + if profile.extended { 2 } else { 4 });
    let own = [
        ("runs", runs),
        ("all_bands", all_bands),
        ("each", cols / (team.span * neighbours) * neighbours),
        ("extra", cols % (team.span * neighbours)),
    ];
    Schedule { wordwise, ..tree.schedule(profile, job, team, bands, &own) }
}

pub(super) fn scan(
    draft: &Draft,
    job: &Job,
    dtype: DType,
    feed: &mut Loop,
    main: &mut Loop,
) -> Schedule {
    let (profile, [rows, cols]) = (draft.profile, job.extents);
    let (group, size) = (gpu_group(profile), dtype.size());
    // A group that waits for others holds more, to keep the memory busy meanwhile, unless one of a
    // row's few groups would then be nearly empty.
    let holds_more = match job.down {
        _ if rows == 1 => true,
        true => cols * size > 512,
        false => matches!((cols * size).div_ceil(64 * group), 2 | 7..),
    };
    // Short rows are shared among enough items to fill each line that they load.
    let most = if !job.down && cols <= 128 && rows * cols >= SMALL { 8 } else { 16 };
    let mut room = if holds_more { (128 / size).min(RUN) } else { (64 / size).min(most) };
    while room > 1 && group * ((room + 1) * size + job.states[0]) > local_bytes(profile) {
        room /= 2;
    }
    let width = gpu_width(draft, feed, 64).min(gpu_width(draft, main, 64)).min(room);
    (feed.width, main.width) = (width, width);

    let needed = cols.div_ceil(room);
    let mut team = match job.down {
        _ if rows == 1 => Team::along(group, group),
        _ if is_mixed(draft, &[feed, main]) => Team::down(group, rows, 8, needed),
        true => Team::down(group, rows, (256 / size).clamp(16, 64), needed),
        false => Team::along(group, needed.next_power_of_two().min(group)),
    };
    if team.span > room && team.height * size < 32 {
        // So few rows fill no line unless neighbouring items also take neighbouring columns.
        team.span -= team.span % room;
    }
    let most_bits = log2(team.span).clamp(3, 7);
    let tree =
        Tree::new(needed.div_ceil(team.span), most_bits + if profile.extended { 0 } else { 2 });
    Schedule { room, ..tree.schedule(profile, job, team, rows.div_ceil(team.height), &[]) }
}

/// The tree in which the totals of a row's splits meet.
struct Tree {
    splits: usize,
    levels: usize,
    bits: usize,
}

impl Tree {
    /// As few levels as nodes of `1 << most_bits` children allow.
    fn new(splits: usize, most_bits: usize) -> Self {
        let all_bits = log2(splits.next_power_of_two());
        let levels = all_bits.div_ceil(most_bits.max(3));
        Self { splits, levels, bits: all_bits.div_ceil(levels.max(1)) }
    }

    /// The first split that has work in a phase, and how far apart the others lie.
    fn splits_in(&self, phase: usize, scan: bool) -> [usize; 2] {
        let apart = 1 << (phase * self.bits);
        match scan {
            true if phase == self.levels => [0, 1],
            true => [apart - 1, apart],
            false => [(self.splits - 1) % apart, apart],
        }
    }

    fn schedule(
        &self,
        profile: &Profile,
        job: &Job,
        Team { height, span, stride }: Team,
        bands: usize,
        own: &[(&'static str, usize)],
    ) -> Schedule {
        let (&Self { splits, levels, bits }, [rows, cols]) = (self, job.extents);
        let alone = height == 1;
        let inverse = (1_usize << 16).div_ceil(if stride == 1 { span } else { height });
        let team = [("height", height), ("span", span), ("stride", stride), ("inverse", inverse)];
        let launch = |phase| {
            let [first, apart] = self.splits_in(phase, job.scan);
            let grid = [
                ("rows", rows),
                ("cols", cols),
                ("bands", bands),
                ("splits", splits),
                ("levels", levels),
                ("bits", bits),
                ("first", first),
                ("apart", apart),
                ("phase", phase),
            ];
            let grid = [&grid[..], own, if alone { &[] } else { &team }].concat();
            (bands * (splits - first).div_ceil(apart), grid)
        };
        let launches = (0..=if profile.extended { 0 } else { levels }).map(launch).collect();
        // Each word of a state has eight bytes on the board.
        let words: usize = job.states.iter().map(|bytes| bytes.div_ceil(4)).sum();
        let entries = if splits == 1 { 0 } else { splits * if job.whole { 1 } else { rows } };
        let scratch = vec![(Scratch::Board, 8 * words * entries)];
        Schedule { alone, scratch, ..Schedule::new(job.skeleton(), gpu_group(profile), launches) }
    }
}
