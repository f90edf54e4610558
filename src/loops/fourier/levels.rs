//! How a GPU's group shares out its lines: the radices, and how many lines and items it has.

use super::butterfly;
use super::lines::{Outline, Walk};
use crate::device::Profile;
use crate::ir::fourier::lengths;
use crate::loops::shared::sizes::{WARP, local_bytes};

/// The bytes of the points that an item holds, at most.
const ITEM_BYTES: usize = 256;

/// An item that runs along a line should have this many bytes of neighbours in it. Otherwise a level of
/// radix 1 moves the lines whole.
const LEAST_RUN_BYTES: usize = 64;

/// What an exchange through local memory costs for each point, with the twiddles after it, in instructions.
const EXCHANGE: f64 = 20.0;

/// What reading and writing a point costs.
const MEMORY: f64 = 40.0;

/// The registers and local bytes of one unit of a typical GPU.
const UNIT: [usize; 2] = [1 << 16, 192 << 10];

#[derive(Clone, Debug)]
pub(super) struct Sharing {
    /// Every second transform of a chain has them in reverse, and so begins with the points that each item holds.
    pub radices: Vec<usize>,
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

/// Those of transform `n` of a chain.
fn levels(outline: &Outline, radices: &[usize], n: usize) -> Vec<Level> {
    let mut radices = radices.to_vec();
    if n % 2 == 1 {
        radices.reverse();
    }
    let [reads_down, writes_down] =
        [0, outline.last()].map(|n| outline.visits[n].walk != Walk::Along);
    let is_scattered = |radix: usize| outline.len / radix * outline.dtype.size() < LEAST_RUN_BYTES;
    let is_last = n + 1 == outline.last();
    if n == 0 && !reads_down && is_scattered(radices[0]) {
        radices.insert(0, 1);
    }
    let cannot_turn = radices.len() == 1 && reads_down != writes_down;
    if is_last && (cannot_turn || !writes_down && is_scattered(radices[radices.len() - 1])) {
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

impl Sharing {
    pub fn levels(&self, outline: &Outline, n: usize) -> Vec<Level> {
        levels(outline, &self.radices, n)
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
        let (len, size, room) = (outline.len, outline.dtype.size(), local_bytes(profile));
        let most_group = profile.max_group.min(512);
        let mut best = (f64::INFINITY, None);
        for falling in lengths::factorings(len, ITEM_BYTES / size) {
            for radices in [falling.iter().rev().copied().collect(), falling] {
                let all = (0..outline.last()).flat_map(|n| levels(outline, &radices, n));
                let all: Vec<_> = all.map(|level| (level, butterfly::cost(level.radix))).collect();
                let mut own = Self { radices, height: 1, group: 1, planes: false };
                for height in heights(len, all.iter().any(|level| level.0.is_down), 2 * room / size)
                {
                    (own.height, own.planes) = (height, height * len * size > room * 15 / 16);
                    for group in (WARP.min(most_group)..=most_group).step_by(WARP) {
                        own.group = group;
                        let time = own.time(outline, &all, abreast);
                        if time < best.0 {
                            best = (time, Some(own.clone()));
                        }
                    }
                }
            }
        }
        best.1.expect("a line fits on chip")
    }

    /// A model of the time for each point. Each level comes with the cost of its butterflies.
    fn time(&self, outline: &Outline, levels: &[(Level, f64)], abreast: usize) -> f64 {
        let (size, points) = (outline.dtype.size(), self.height * outline.len);
        let (mut work, mut held) = (0.0, 0);
        for (level, arithmetic) in levels {
            let (tasks, slots) = (self.height * level.count, self.rounds(level) * self.group);
            // An idle warp takes no turns, but keeps its registers.
            let taken = (tasks.next_multiple_of(WARP) + slots) as f64 / (2 * tasks) as f64;
            let exchange = if self.planes { 1.25 * EXCHANGE } else { EXCHANGE };
            work += taken * (arithmetic + exchange);
            held = held.max(self.rounds(level) * level.radix);
        }
        // The states of a fold take about as many registers as the points do.
        let held_bytes = held * size * if outline.folds { 2 } else { 1 };
        let spills = (held_bytes as f64 / ITEM_BYTES as f64).max(1.0).powi(2);
        // Groups hide each other's waits, at barriers and for memory.
        let registers = (held_bytes / 4 * 3 / 2 + 24) * self.group;
        let groups =
            (UNIT[0] / registers).min(UNIT[1] / (points * self.slot_bytes(outline))).min(32);
        let (groups, items) = (groups as f64 + 0.1, (groups * self.group).clamp(1, 1024) as f64);
        let waits = 1.0 + 0.3 / groups + 40.0 / items + 256.0 / (groups * points as f64);
        let run_bytes = match levels.iter().any(|level| level.0.is_down) {
            true => self.height.min(abreast.next_power_of_two()) * size,
            false => usize::MAX,
        };
        (work + MEMORY * (1.0 + 40.0 / run_bytes as f64)) * spills * waits
    }
}

/// The numbers of lines to try, which together have fewer than `most` points.
fn heights(len: usize, is_down: bool, most: usize) -> impl Iterator<Item = usize> {
    let is_tried = move |height: &usize| height.is_power_of_two() || !is_down && *height < 16;
    (1..=(most * 15 / 16 / len).clamp(1, 1024)).filter(is_tried)
}
