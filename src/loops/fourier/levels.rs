//! How a GPU's group shares out its lines: the radices, and how many lines and items it has.

use super::butterfly;
use super::outline::{Outline, Walk};
use crate::device::Profile;
use crate::ir::fourier::{Elements, lengths};
use crate::loops::shared::sizes::{WARP, local_bytes};

/// The bytes of the points that fit in an item's registers.
const ITEM_BYTES: usize = 256;

/// The registers and the local bytes of one unit of a typical GPU.
const UNIT: [usize; 2] = [1 << 16, 192 << 10];

/// Memory is moved in sectors of this many bytes, and a write to part of one is slow.
const SECTOR: usize = 32;

/// What it costs to read a point or to write one, and to exchange it and load a twiddle, in instructions.
const MEMORY: f64 = 55.0;
const EXCHANGE: f64 = 16.0;

#[derive(Clone, Debug)]
pub(super) struct Sharing {
    /// Every second transform of a chain has them in reverse, and so begins with the points that each item holds.
    pub radices: Vec<usize>,
    /// Whether the chain begins, and whether it ends, with a level of radix 1. That takes a turn through local
    /// memory, so that neighbouring items have neighbouring elements.
    pub staged: [bool; 2],
    /// The lines of a group.
    pub height: usize,
    pub group: usize,
    /// Whether local memory takes the real parts and the imaginary ones in turn.
    pub planes: bool,
}

/// One radix of a transform. Butterfly `b` of a line takes the points `b + q * count`.
#[derive(Clone, Copy)]
pub(super) struct Level {
    pub radix: usize,
    /// The product of the radices before.
    pub done: usize,
    pub count: usize,
    /// Whether neighbouring items have the same butterfly of different lines.
    pub is_down: bool,
}

impl Level {
    /// The line and the butterfly that have this number in a group of `height` lines.
    pub fn place(&self, height: usize, task: usize) -> [usize; 2] {
        if self.is_down {
            [task % height, task / height]
        } else {
            [task / self.count, task % self.count]
        }
    }
}

/// Whether the first body and the last find their lines side by side.
fn ends_down(outline: &Outline) -> [bool; 2] {
    [0, outline.last()].map(|n| outline.visits[n].walk != Walk::Along)
}

impl Sharing {
    /// Those of transform `n` of a chain.
    pub fn levels(&self, outline: &Outline, n: usize) -> Vec<Level> {
        let (mut radices, is_last) = (self.radices.clone(), n + 1 == outline.last());
        if n % 2 == 1 {
            radices.reverse();
        }
        if n == 0 && self.staged[0] {
            radices.insert(0, 1);
        }
        let [reads_down, writes_down] = ends_down(outline);
        // Only an exchange can hand the points to other items.
        if is_last && (self.staged[1] || radices.len() == 1 && reads_down != writes_down) {
            radices.push(1);
        }
        let level = |at: usize| Level {
            radix: radices[at],
            done: radices[..at].iter().product(),
            count: outline.len / radices[at],
            is_down: if is_last && at + 1 == radices.len() { writes_down } else { reads_down },
        };
        (0..radices.len()).map(level).collect()
    }

    /// The butterflies that an item has.
    pub fn rounds(&self, level: &Level) -> usize {
        (self.height * level.count).div_ceil(self.group)
    }

    /// The bytes of a slot in local memory.
    pub fn slot_bytes(&self, outline: &Outline) -> usize {
        outline.dtype.size() / if self.planes { 2 } else { 1 }
    }

    /// The one that should be quickest. `abreast` lines lie side by side, if any do.
    pub fn choose(profile: &Profile, outline: &Outline, abreast: usize) -> Self {
        let (len, size) = (outline.len, outline.dtype.size());
        let (most_group, slots) =
            (profile.max_group.min(512), local_bytes(profile) / size * 15 / 16);
        let is_tried = |height: &usize| {
            height.is_power_of_two() || ends_down(outline) == [false; 2] && *height < 16
        };
        let least = if outline.is_paired { 2 } else { 1 };
        let heights: Vec<_> =
            (least..=(2 * slots / (len + 1)).clamp(least, 256)).filter(is_tried).collect();
        let mut best = (f64::INFINITY, None);
        for mut own in Self::orders(outline) {
            let levels = (0..outline.last()).flat_map(|n| own.levels(outline, n));
            let levels: Vec<_> =
                levels.map(|level| (level, butterfly::cost(level.radix))).collect();
            for &height in &heights {
                (own.height, own.planes) = (height, height * (len + 1) > slots);
                let memory =
                    own.memory_time(outline, [levels[0].0, levels[levels.len() - 1].0], abreast);
                let fewest = levels.iter().map(|level| height * level.0.count).min().unwrap_or(1);
                let groups = (WARP.min(most_group)..=most_group).step_by(WARP);
                // A group with many more items than any level has butterflies is never best.
                for group in groups.take(1 + 2 * fewest / WARP) {
                    own.group = group;
                    // The two overlap, but not wholly.
                    let time = memory.powi(3) + own.busy_time(outline, &levels).powi(3);
                    if time < best.0 {
                        best = (time, Some(own.clone()));
                    }
                }
            }
        }
        best.1.expect("a line fits on chip")
    }

    /// The lists of levels that are worth trying.
    fn orders(outline: &Outline) -> Vec<Self> {
        let (size, mut all) = (outline.dtype.size(), Vec::new());
        let is_short = |radix: &usize| outline.len / radix * size < 4 * SECTOR;
        for falling in lengths::factorings(outline.len, ITEM_BYTES / size) {
            let may_stage =
                ends_down(outline).map(|is_down| !is_down && falling.iter().any(is_short));
            for radices in [falling.clone(), falling.into_iter().rev().collect()] {
                for staged in [[false, false], [false, may_stage[1]], may_stage] {
                    all.push(Self {
                        radices: radices.clone(),
                        staged,
                        height: 1,
                        group: 1,
                        planes: false,
                    });
                }
                all.dedup_by(|a, b| (&a.radices, a.staged) == (&b.radices, b.staged));
            }
        }
        all
    }

    /// A model of the time to read and write each point, from the runs of neighbours that the first level and
    /// the last have.
    fn memory_time(&self, outline: &Outline, ends: [Level; 2], abreast: usize) -> f64 {
        let [read, written] = ends.map(|level| match level {
            Level { is_down: true, .. } => self.height.min(abreast.next_power_of_two()) >> usize::from(outline.is_paired),
            Level { radix: 1, .. } => WARP,
            Level { count, .. } => count.min(WARP),
        } * outline.dtype.size());
        let has_bins = outline.visits[outline.last()].elements == Elements::Bins;
        // The bytes that each run costs beyond its own.
        let waste = |is_down: bool, is_ragged: bool| match (is_down, is_ragged) {
            (_, true) => 40.0,
            (true, false) => 20.0,
            (false, false) => 8.0,
        };
        let reading = 1.0 + waste(ends[0].is_down, false) / read as f64;
        let writing =
            1.0 + waste(ends[1].is_down, has_bins || written % SECTOR != 0) / written as f64;
        MEMORY * if outline.folds { reading } else { reading + writing }
    }

    /// A model of the time that the rest takes. Each level comes with the cost of its butterflies.
    fn busy_time(&self, outline: &Outline, levels: &[(Level, f64)]) -> f64 {
        let (points, exchange) =
            (self.height * outline.len, if self.planes { 1.25 } else { 1.0 } * EXCHANGE);
        let (mut work, mut held) = (0.0, 0);
        for (level, arithmetic) in levels {
            let (tasks, places) = (self.height * level.count, self.rounds(level) * self.group);
            // An idle warp takes no turns, but keeps its registers.
            let taken = (tasks.next_multiple_of(WARP) + places) as f64 / (2 * tasks) as f64;
            // Radices of about one size do a little better than large and small ones.
            work += taken * (arithmetic + exchange + level.radix as f64 / 32.0);
            held = held.max(self.rounds(level) * level.radix);
        }
        let held_bytes = held * outline.dtype.size();
        let spills = (held_bytes as f64 / ITEM_BYTES as f64).max(1.0).powi(2);
        // Items hide each other's waits for memory, and groups those at barriers.
        let registers = (held_bytes / 2 + 16 * outline.last().min(2)) * self.group;
        let groups =
            (UNIT[0] / registers).min(UNIT[1] / (points * self.slot_bytes(outline))).min(32);
        let items = (groups * self.group).clamp(128, 1024) as f64;
        let groups = groups as f64 + 0.5;
        work * spills * (1.0 + 1.2 / groups + 160.0 / items + 1024.0 / (groups * points as f64))
    }
}
