//! Tiles in which each slot has a share of neighbouring elements of one row, for the loops that work through
//! those in order. `kernels/shared/shares.cl` has a sketch.

use super::folds;
use super::sizes::{LARGE, gpu_width, local_bytes, log2};
use crate::codegen::{Ahead, Argument, Expander, Scope};
use crate::device::{Form, Profile};
use crate::ir::DType;
use crate::kernel::{Body, CPU_WIDTH, Draft, Grid};

/// The slots that an array on chip has to spare, so that a vector may start at any of the others.
const SPARE_SLOTS: usize = 2 * CPU_WIDTH;

/// How many rows ahead a CPU asks for memory, where its lanes run across the rows.
const PREFETCHED_ROWS: usize = 8;

/// What is compiled into such a loop.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shares {
    /// The elements of a slot.
    pub share: usize,
    /// The most slots in a tile. On a GPU they are the items of a group.
    pub slots: usize,
    /// Whether neighbouring slots have neighbouring rows.
    pub down: bool,
}

/// A tile has `height` rows, and `span` slots for each. Both are powers of two.
#[derive(Clone, Copy)]
pub(crate) struct Band {
    pub height: usize,
    pub span: usize,
}

/// Which way the arrays lie.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lie {
    Along,
    Down,
    /// Some each way. A CPU then follows its stores.
    Mixed,
}

/// Makes `axis` the columns of a feed and of another body with the same axes.
pub(crate) fn arrange(profile: &Profile, axis: usize, feed: &mut Grid, other: &mut Grid) -> Lie {
    folds::arrange(profile, feed, [axis].into_iter().collect());
    other.arrange(feed.batch, feed.rows, feed.cols);
    let leader = if other.accesses().next().is_some() { &*other } else { &*feed };
    match (profile.form, feed.extents()[0]) {
        (_, 1) | (Form::Cpu, ..CPU_WIDTH) => Lie::Along,
        (Form::Gpu, _) if folds::is_mixed(&[feed, other]) => Lie::Mixed,
        _ if leader.prefers_columns() => Lie::Down,
        _ => Lie::Along,
    }
}

impl Shares {
    /// With as many of its slots as leave room for tiles of these types, and for the bytes that go with each
    /// slot and with all of them.
    pub fn fitted(mut self, profile: &Profile, tiles: &[DType], [each, all]: [usize; 2]) -> Self {
        let element: usize = tiles.iter().map(|dtype| dtype.size()).sum();
        let room = match profile.form {
            Form::Gpu => local_bytes(profile),
            Form::Cpu => profile.stack_bytes,
        };
        let bytes =
            |own: &Self| (own.slots + SPARE_SLOTS) * ((own.share + 1) * element + each) + all;
        while bytes(&self) > room {
            match profile.form == Form::Cpu
                && self.slots <= 4 * SPARE_SLOTS
                && self.share > CPU_WIDTH
            {
                true => self.share /= 2,
                false => self.slots /= 2,
            }
        }
        self
    }

    /// The sizes to compile in, for this many elements.
    pub fn fixed(&self, profile: &Profile, elements: usize) -> Vec<&'static str> {
        if profile.form == Form::Gpu && elements >= LARGE {
            vec!["height_bits", "span_bits"]
        } else {
            Vec::new()
        }
    }

    /// The items in a group.
    pub fn group(&self, profile: &Profile) -> usize {
        if profile.form == Form::Gpu { self.slots } else { 1 }
    }

    /// The slots that would cover a whole row.
    pub fn span_of(&self, cols: usize) -> usize {
        cols.div_ceil(self.share).next_power_of_two()
    }

    /// Readies a body that fills or drains a tile.
    pub fn prepare(&self, draft: &Draft, body: &mut Grid) {
        match draft.profile.form {
            Form::Gpu => body.width = gpu_width(draft, body, 256).min(self.share),
            Form::Cpu if self.down => {
                body.transpose();
                body.width = CPU_WIDTH;
            }
            Form::Cpu => body.width = CPU_WIDTH,
        }
    }

    /// The scope that the loop starts from. With `skips`, a tile's columns have a gap, and with `hops` only
    /// some of them have results.
    pub fn scope(&self, dtype: DType, width: usize, [skips, hops]: [bool; 2]) -> Scope {
        Scope::new(dtype, width)
            .with_argument(Argument::Word(dtype.register().into()))
            .with("SHARE", self.share)
            .with("PITCH", self.slots + SPARE_SLOTS)
            .with_flag("down", self.down)
            .with_flag("skips", skips)
            .with_flag("hops", hops)
    }

    /// Statements that fill the array called `tile` with `value`, which the feed gives.
    pub fn fill(
        &self,
        expander: &mut Expander,
        scope: &Scope,
        feed: &Body,
        [tile, value]: [&str; 2],
    ) -> String {
        let ahead = if self.down { Ahead::Rows(PREFETCHED_ROWS) } else { Ahead::AlongRow };
        let mut scope = (scope.clone().with("tile", tile).with("x", value))
            .with("feed", expander.all_statements(feed))
            .with("prefetch", expander.prefetches(feed, ahead))
            .with_flag("cheap", expander.kernel.is_cheap());
        scope.width = feed.width;
        expander.fragment("fill_shares", &scope)
    }

    /// Statements that hand the array called `tile` to the main body.
    pub fn drain(&self, expander: &mut Expander, scope: &Scope) -> String {
        let mut scope = expander.with_main(scope.clone());
        scope.width = expander.kernel.main.width;
        expander.fragment("drain_shares", &scope)
    }
}

impl Band {
    /// For this many rows and columns.
    pub fn sizes(self, [rows, cols]: [usize; 2]) -> Vec<(&'static str, usize)> {
        vec![
            ("rows", rows),
            ("cols", cols),
            ("height_bits", log2(self.height)),
            ("span_bits", log2(self.span)),
            ("bands", rows.div_ceil(self.height)),
        ]
    }
}
