//! Reductions of overlapping windows, at the same cost for any window. `kernels/rolling/windows.cl` says how.

use super::shared::shares::{self, Band, Lie, Shares};
use super::shared::sizes::{cpu_tasks, gpu_group, power_within};
use super::shared::{Feed, Job, Launch, Part, Schedule};
use crate::codegen::{Argument, Config, Expander, Lanes, Library, Style, templates};
use crate::device::{Form, Profile};
use crate::ir::{Affine, DType, Reducer};
use crate::kernel::{CPU_WIDTH, Draft, Grid, Scratch, ScratchElement};
use std::sync::LazyLock;

static TEMPLATES: LazyLock<Library> = templates!["rolling/windows.cl", "rolling/reducers.cl"];

/// A tile should be this many windows long, so that few of its elements only end windows.
const WINDOWS_IN_A_TILE: usize = 4;

/// A CPU's tile has at least this many slots, which makes up for setting it up, and at most this many.
const CPU_SLOTS: [usize; 2] = [64, 2048];

/// Each pass over the totals of bunches makes their runs this much longer.
const RADIX: usize = 16;

pub(super) struct Rolling {
    pub reducer: Reducer,
    pub dtype: DType,
    pub axis: usize,
    /// That of a window.
    pub len: usize,
    pub divisor: usize,
    pub part: Part,
}

#[derive(Clone, Copy, Debug)]
struct Windows {
    reducer: Reducer,
    shares: Shares,
    /// Whether a window is too long for a tile, which then holds its two ends.
    skips: bool,
    hops: bool,
}

impl Rolling {
    fn hop(&self) -> usize {
        self.part.steps[self.axis]
    }

    fn shares(&self, profile: &Profile, lie: Lie, state_bytes: usize) -> Shares {
        // A variance's many fields fit in registers only for a short share, which also leaves it a middle to centre on.
        let longest = if matches!(self.reducer, Reducer::Var | Reducer::Std) {
            CPU_WIDTH
        } else {
            power_within(self.len).min(16)
        };
        let (share, down) = ((64 / self.dtype.size()).clamp(CPU_WIDTH, longest), lie != Lie::Along);
        let slots = match profile.form {
            Form::Gpu => gpu_group(profile),
            Form::Cpu => CPU_SLOTS[1],
        };
        Shares { share, slots, down }.fitted(profile, &[self.dtype], [3 * state_bytes, 0])
    }

    fn band(&self, form: Form, shares: &Shares, lie: Lie, [rows, cols]: [usize; 2]) -> Band {
        let (whole_row, wanted) =
            (shares.span_of(cols), shares.span_of(WINDOWS_IN_A_TILE * self.len));
        // The rows that fill a part of a cache line which is still worth moving, and that fill whole ones.
        let [least, most] = match (lie, form) {
            (Lie::Along, _) => [1, 1],
            (Lie::Mixed, _) => [8, 8],
            (Lie::Down, Form::Gpu) => [32, 128].map(|bytes| bytes / self.dtype.size().max(4)),
            (Lie::Down, Form::Cpu) => [(64 / self.dtype.size()).clamp(CPU_WIDTH, 16), 128],
        };
        let height = (shares.slots / wanted).clamp(least, most).min(rows.next_power_of_two());
        // A window that does not fit needs a few slots for each of its ends.
        let height = height.min(power_within(shares.slots / 8));
        match form {
            Form::Gpu => {
                let span = (shares.slots / height).min(whole_row);
                Band { height: shares.slots / span, span }
            }
            Form::Cpu => {
                let least = CPU_SLOTS[0].min(shares.slots);
                let span =
                    (2 * wanted).max(least / height).min(shares.slots / height).min(whole_row);
                Band { height: height.max(least / span), span }
            }
        }
    }
}

impl Job for Rolling {
    fn feeds(&self) -> Vec<Feed> {
        let mut feed = Feed { is_partial: true, ..Feed::over(self.part.dims) };
        feed.dims[self.axis] = (feed.dims[self.axis] - 1) * self.hop() + self.len;
        feed.source = (0..feed.dims.len()).map(|axis| self.part.index(axis)).collect();
        feed.source[self.axis].steps = Affine::axis(self.axis).steps;
        vec![feed]
    }

    fn schedule(&self, draft: &Draft, main: &mut Grid, feeds: &mut [Grid]) -> Schedule {
        let (profile, feed) = (draft.profile, &mut feeds[0]);
        let lie = shares::arrange(profile, self.axis, feed, main);
        let (extents @ [rows, cols], results) = (feed.extents(), main.extents()[1]);
        let state_bytes = self.reducer.state_bytes(self.dtype, draft.index);
        let shares = self.shares(profile, lie, state_bytes);
        let band = self.band(profile.form, &shares, lie, extents);
        [feed, main].into_iter().for_each(|body| shares.prepare(draft, body));

        let (share, tile) = (shares.share, band.span * shares.share);
        // Skipping leaves under half of a tile for results, and takes a pass of its own.
        let skips = cols > tile && 4 * self.len > 3 * tile;
        let bunch = (band.span / 16).clamp(1, RADIX) * share;
        // The places of a tile at which windows begin, and the columns that it skips.
        let (length, skipped) = match skips {
            true => (tile / 2 - bunch, (self.len - tile / 2) / bunch * bunch),
            false if cols <= tile => (tile, 0),
            false => (tile - (self.len - 1).next_multiple_of(share), 0),
        };
        let (bunches, batches) = (cols.div_ceil(bunch), main.batches());
        let passes = (skipped / bunch).checked_ilog(RADIX).map_or(0, |last| last as usize + 1);
        let most_groups = match profile.form {
            Form::Gpu => usize::MAX,
            Form::Cpu => cpu_tasks(profile, rows * cols * batches, batches),
        };
        let launch = |phase: usize, length: usize, tasks: usize| {
            let mut sizes = band.sizes(extents);
            sizes.extend([
                ("results", results),
                ("window", self.len - skipped),
                ("divisor", self.divisor),
                ("length", length),
                ("tasks", tasks),
            ]);
            sizes.extend((self.hop() > 1).then_some(("hop", self.hop())));
            let long = [
                ("skipped", if phase == 0 { 0 } else { skipped }),
                ("bunch", bunch),
                ("bunches", bunches),
                ("passes", passes),
                ("phase", phase),
            ];
            sizes.extend(long.into_iter().filter(|_| skips));
            Launch::new(tasks.min(most_groups), &sizes)
        };
        let bands = rows.div_ceil(band.height);
        let (mut launches, mut scratch) = (Vec::new(), Vec::new());
        if skips {
            launches.push(launch(0, tile, bands * cols.div_ceil(tile)));
            launches.extend(
                (1..=passes).map(|phase| launch(phase, 0, (rows * bunches).div_ceil(shares.slots))),
            );
            let runs = Scratch { name: "runs", element: ScratchElement::Plain(self.dtype.real()) };
            scratch.push((runs, 3 * rows * bunches * state_bytes));
        }
        launches.push(launch(passes + 1, length, bands * (cols - self.len + 1).div_ceil(length)));
        let config = Windows { reducer: self.reducer, shares, skips, hops: self.hop() > 1 };
        Schedule {
            fixed: shares.fixed(profile, rows * cols * batches),
            scratch,
            stores_whole_rows: !shares.down,
            ..Schedule::new(config, shares.group(profile), launches)
        }
    }
}

impl Config for Windows {
    fn family(&self) -> &'static str {
        "rolling"
    }

    fn style(&self) -> Style {
        Style { library: &TEMPLATES, lanes: Lanes::Across }
    }

    fn statements(&self, expander: &mut Expander) -> String {
        let (kernel, feed) = (expander.kernel, &expander.kernel.feeds[0]);
        let (dtype, width) = (feed.result_type(), if kernel.is_gpu() { 1 } else { CPU_WIDTH });
        let scope = self.shares.scope(dtype, width, [self.skips, self.hops]);
        let held =
            expander.state_scope(feed, self.reducer, feed.results[0]).with("n", feed.results[0]);
        let held = expander.expand("@with.held(v$n)", &held);
        let (fill, drain) = (
            self.shares.fill(expander, &scope, feed, ["tile", &held]),
            self.shares.drain(expander, &scope),
        );
        // Some states take much code to merge. A CPU has too few registers for their heads anyway.
        let is_light = !matches!(self.reducer, Reducer::Var | Reducer::Std | Reducer::Product);
        let unrolled = |is_unrolled: bool| if is_unrolled { self.shares.share } else { 1 };
        let scope = (scope.with_argument(Argument::Reducer(self.reducer)))
            .with("tile", "tile")
            .with("fill", fill)
            .with("drain", drain)
            .with("RADIX", RADIX)
            .with("UNROLLED", unrolled(is_light || kernel.is_gpu()))
            .with("MERGES", unrolled(is_light));
        expander.fragment("rolling_loop", &scope)
    }
}
