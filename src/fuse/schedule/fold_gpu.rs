//! Reductions and scans of rows on a GPU. `kernels/loops/fold_gpu.cl` explains the terms.

use super::fold::Job;
use super::layout::{Access, accesses, is_mixed};
use super::{SMALL, Schedule, gpu_group, gpu_width, knob, log2, try_wordwise};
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
    // A stretched operand comes from the cache, and keeps no memory in flight.
    let is_streamed = |load: &Access| load.steps[1] != 0 && (load.steps[0] != 0 || rows == 1);
    let loads = accesses(draft, feed).filter(is_streamed).count();
    feed.width = gpu_width(draft, feed, (knob("FLIGHT", 128) / loads.max(2)).max(16));
    let wordwise = !job.down && try_wordwise(draft, feed);

    let (group, needed) = (gpu_group(profile), cols.div_ceil(feed.width));
    let filling = profile.units * knob("FILL", 4);
    let team = if is_mixed(draft, &[feed]) {
        Team::down(group, rows, knob("MIXED", 8), needed)
    } else if job.down {
        let tallest = if rows >= filling * group { group } else { knob("TALL", 64) };
        Team::down(group, rows, tallest, needed)
    } else {
        // With rows to spare, an item takes many elements for each merge across the group.
        let usual = 1 << log2((cols / knob("EACH", 24)).clamp(knob("LEAST", 4), 32));
        let span = (filling * group).div_ceil(rows).max(usual).min(needed).next_power_of_two();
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
    let tree =
        Tree::new(splits, log2(members) + if profile.extended { knob("RBITS", 2) } else { 4 });
    let own = [("runs", runs), ("blocks", blocks)];
    Schedule { wordwise, ..tree.schedule(profile, job, team, [bands, neighbours], &own) }
}

pub(super) fn scan(
    draft: &Draft,
    job: &Job,
    dtype: DType,
    feed: &mut Loop,
    main: &mut Loop,
) -> Schedule {
    let (profile, [rows, cols]) = (draft.profile, job.extents);
    let (group, is_large) = (gpu_group(profile), rows * cols >= SMALL);
    // Short rows keep enough neighbouring items to fill each line that they load.
    let lanes = if is_large && !job.down && cols <= 128 { 8 } else { 16 };
    let bytes = knob("SCANB", 64);
    let width = gpu_width(draft, feed, bytes).min(gpu_width(draft, main, bytes));
    let width = width.min(bytes / dtype.size()).min(lanes);
    (feed.width, main.width) = (width, width);

    let needed = cols.div_ceil(width);
    let team = match job.down {
        _ if is_mixed(draft, &[feed, main]) => Team::down(group, rows, 8, needed),
        true => Team::down(group, rows, knob("STALL", 32), needed),
        false => Team::along(group, needed.next_power_of_two().min(group)),
    };
    let most_bits = log2(team.span).clamp(knob("SLO", 3), knob("SHI", 5));
    let tree =
        Tree::new(needed.div_ceil(team.span), most_bits + if profile.extended { 0 } else { 2 });
    tree.schedule(profile, job, team, [rows.div_ceil(team.height), 1], &[])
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

    /// An item takes `neighbours` elements of a row at a time.
    fn schedule(
        &self,
        profile: &Profile,
        job: &Job,
        Team { height, span, stride }: Team,
        [bands, neighbours]: [usize; 2],
        own: &[(&'static str, usize)],
    ) -> Schedule {
        let (&Self { splits, levels, bits }, [rows, cols]) = (self, job.extents);
        let launch = |phase| {
            let [first, apart] = self.splits_in(phase, job.scan);
            let grid = [
                ("rows", rows),
                ("cols", cols),
                ("height", height),
                ("span", span),
                ("stride", stride),
                ("inverse", (1_usize << 16).div_ceil(if stride == 1 { span } else { height })),
                ("each", cols / (span * neighbours) * neighbours),
                ("extra", cols % (span * neighbours)),
                ("bands", bands),
                ("splits", splits),
                ("levels", levels),
                ("bits", bits),
                ("first", first),
                ("apart", apart),
                ("phase", phase),
            ];
            (bands * (splits - first).div_ceil(apart), [&grid, own].concat())
        };
        let launches = (0..=if profile.extended { 0 } else { levels }).map(launch).collect();
        // Each word of a state has eight bytes on the board.
        let words: usize = job.states.iter().map(|bytes| bytes.div_ceil(4)).sum();
        let entries = if splits == 1 { 0 } else { splits * if job.whole { 1 } else { rows } };
        let scratch = vec![(Scratch::Board, 8 * words * entries)];
        Schedule { scratch, ..Schedule::new(job.skeleton(), gpu_group(profile), launches) }
    }
}
