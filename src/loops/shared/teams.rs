//! Sharing reductions and scans among a GPU's items and groups. `kernels/shared/gpu.cl` has a sketch.

use super::folds::Folds;
use super::schedule::Launch;
use super::sizes::log2;
use crate::kernel::{Scratch, ScratchElement};

/// How a group's items cover its *band* of rows. The items that share a row are a *team*.
#[derive(Clone, Copy)]
pub(crate) struct Teams {
    /// The rows in a band.
    pub height: usize,
    /// The items in a team.
    pub span: usize,
    /// From one member's item to the next one's.
    stride: usize,
}

impl Teams {
    /// Neighbouring items share a row.
    pub fn along(group: usize, span: usize) -> Self {
        Self { height: group / span, span, stride: 1 }
    }

    /// Neighbouring items have neighbouring rows. The bands are of equal height, at most `tallest`, or
    /// more where a row has work for only `needed` items.
    pub fn down(group: usize, rows: usize, tallest: usize, needed: usize) -> Self {
        let tallest = tallest.max(group / needed.next_power_of_two()).min(group);
        let height = rows.div_ceil(rows.div_ceil(tallest));
        Self { height, span: group / height, stride: height }
    }

    /// Whether a group has one row, which makes its kernel simpler.
    pub fn is_single(self) -> bool {
        self.height == 1
    }

    fn sizes(self) -> Vec<(&'static str, usize)> {
        let Self { height, span, stride } = self;
        let inverse = (1_usize << 16).div_ceil(if stride == 1 { span } else { height });
        let all = [("height", height), ("span", span), ("stride", stride), ("inverse", inverse)];
        if self.is_single() { Vec::new() } else { all.into() }
    }
}

/// The tree in which the totals of a row's splits meet. A node has `1 << bits` children.
pub(crate) struct Tree {
    pub splits: usize,
    pub levels: usize,
    bits: usize,
}

impl Tree {
    /// As few levels as nodes of `1 << most_bits` children allow.
    pub fn new(splits: usize, most_bits: usize) -> Self {
        let all_bits = log2(splits.next_power_of_two());
        let levels = all_bits.div_ceil(most_bits.max(3));
        Self { splits, levels, bits: all_bits.div_ceil(levels.max(1)) }
    }

    /// The splits below a node of this level.
    pub fn splits_below(&self, level: usize) -> usize {
        1 << (level * self.bits)
    }

    /// One launch where groups may wait for each other, and otherwise one more for each level.
    pub fn phases(&self, extended: bool) -> std::ops::RangeInclusive<usize> {
        0..=if extended { 0 } else { self.levels }
    }

    /// A phase in which the splits `first`, `first + apart`, … have work, in each of `bands`.
    pub fn launch(
        &self,
        folds: &Folds,
        teams: Teams,
        bands: usize,
        [phase, first, apart]: [usize; 3],
        own_sizes: &[(&'static str, usize)],
    ) -> Launch {
        let sizes = [
            ("rows", folds.rows),
            ("cols", folds.cols),
            ("bands", bands),
            ("splits", self.splits),
            ("levels", self.levels),
            ("bits", self.bits),
            ("first", first),
            ("apart", apart),
            ("phase", phase),
        ];
        let sizes = [&sizes[..], own_sizes, &teams.sizes()].concat();
        Launch { groups: bands * (self.splits - first).div_ceil(apart), sizes }
    }

    /// The board, with an entry for each split of each result.
    pub fn board(&self, folds: &Folds, results: usize) -> (Scratch, usize) {
        // Each word of a state takes eight bytes there.
        let words: usize = folds.states.iter().map(|bytes| bytes.div_ceil(4)).sum();
        let entries = if self.splits == 1 { 0 } else { self.splits * results };
        (Scratch { name: "board", element: ScratchElement::Board }, 8 * words * entries)
    }
}
