//! The registers and the memory on chip that a convolution's kernel has, whatever its lengths.

use super::axes::Axis;
use crate::device::Profile;
use crate::kernel::CPU_WIDTH;
use crate::loops::shared::sizes::{gpu_group, local_bytes};

/// The most taps in one turn. It also bounds a chain of additions.
pub(super) const CHAIN: usize = 1024;

/// From this many products for each result on, a GPU waits for its arithmetic rather than for memory.
const BUSY_TERMS: usize = 20;

/// The bytes that a GPU reads from its tile at once.
const WORD_BYTES: usize = 16;

pub(super) const LEAST_GROUP: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Room {
    /// The items of a GPU's group, or 1.
    pub group: usize,
    /// The neighbouring results that stay in registers while the taps go by.
    pub share: usize,
    /// The elements that a GPU reads from its tile at once. A share and a row have whole packs.
    pub pack: usize,
    /// The elements of a tile, and of the array of taps.
    pub tile: usize,
    pub taps: usize,
    pub most_branches: usize,
    /// How many more elements a line may take, to suit banks or vectors.
    pub slack: usize,
}

impl Room {
    /// For elements of `size` bytes.
    pub fn on_cpu(profile: &Profile, size: usize) -> Self {
        // Eight registers hold the sums.
        let share = 8 * if profile.has_wide_vectors { 64 } else { 32 } / size;
        // The data and the sums each have a tile, which a last share may overrun.
        let (tile, taps) =
            (profile.stack_bytes / 3 / size - 2 * share, profile.stack_bytes / 8 / size);
        Self { group: 1, share, pack: 1, tile, taps, most_branches: 256, slack: 2 * CPU_WIDTH }
    }

    /// The same in a group of at most `most` items.
    pub fn on_gpu(profile: &Profile, size: usize, axes: &[Axis], most: usize) -> Self {
        // Smaller groups overlap each other's waits better, but a tile needs more items to make up for a halo on
        // two sides, or for many strands and branches.
        let mut filtered = axes.iter().filter(|axis| !axis.is_plain());
        let is_simple = filtered.clone().count() <= 1
            && filtered.all(|axis| axis.period() * axis.advance() <= 16);
        let group = gpu_group(profile).min(most).min(if is_simple { 128 } else { 256 });

        // An odd number of packs keeps the items' windows in different banks. Branches do not begin at whole ones.
        let terms: usize = axes.iter().map(Axis::live_taps).product();
        let (share, pack) = match terms >= BUSY_TERMS && !axes.iter().any(Axis::resamples) {
            true => (5 * WORD_BYTES / size, WORD_BYTES / size),
            false => (4 * WORD_BYTES / size - 1, 1),
        };
        // Twice the results leaves room for halos and taps.
        let wanted = 2 * group.max(LEAST_GROUP) * (share + 1) * size;
        let elements = wanted.min(local_bytes(profile) - 2 * WORD_BYTES) / size;
        let taps = (elements / 8).min(CHAIN) / pack * pack;
        Self { group, share, pack, tile: elements - taps, taps, most_branches: 32, slack: 0 }
    }
}
