//! Linear recurrences, in parallel along each row. `kernels/recurrence/shares.cl` says how.

mod carried;

use super::shared::shares::{self, Band, Lie, Shares};
use super::shared::sizes::{cpu_tasks, gpu_group, log2};
use super::shared::{Feed, Job, Launch, Schedule};
use crate::device::{Form, Profile};
use crate::ir::DType;
use crate::ir::recurrence::Recurrence;
use crate::kernel::{Axes, CPU_WIDTH, Draft, Grid, Scratch, ScratchElement};
use crate::shape::Dims;
use carried::{CPU_LANES, Carried, TABLE_LEN};

/// The groups into which a GPU cuts long rows. They are several waves, so that the last one counts for little.
const GPU_GROUPS: usize = 2048;

/// A row of up to this many tiles takes less time than the launches that would share it out.
const FEW_TILES: usize = 4;

/// Most bands have at most this many rows, and their kernels have room for only as many carries.
const USUAL_HEIGHT: usize = 32;

/// What the launches do, as the kernel numbers them.
const TOTALS: usize = 0;
const CARRIES: usize = 1;
const RESULTS: usize = 2;

pub(super) struct Recur {
    pub recurrence: Recurrence,
    pub dtype: DType,
    pub axis: usize,
    pub operands: Vec<Dims>,
}

impl Recurrence {
    fn sections(self) -> usize {
        match self {
            Self::Linear { .. } => 1,
            Self::Sections { count, .. } => count.into(),
        }
    }

    /// The chunks of zeros that show how each part of a section's state reaches the later sections.
    fn probes(self) -> usize {
        2 * (self.sections() - 1)
    }

    fn gives_state(self) -> bool {
        matches!(self, Self::Sections { gives_state: true, .. })
    }

    fn has_two_tiles(self) -> bool {
        self == Self::Linear { is_steady: false }
    }

    /// As the structs in the kernels have them.
    fn state_bytes(self, dtype: DType) -> usize {
        match self {
            Self::Linear { .. } if dtype.is_float() => 3 * dtype.size() + dtype.real().size(),
            _ => 2 * dtype.size(),
        }
    }
}

impl Recur {
    fn shares(&self, profile: &Profile, lie: Lie) -> Shares {
        let (size, down) = (self.dtype.size(), lie != Lie::Along);
        let (share, slots) = match profile.form {
            // A long share makes up for a scan that has much to do.
            Form::Gpu if size > 4 || self.recurrence.sections() > 1 => {
                (128 / size, gpu_group(profile).min(128))
            }
            Form::Gpu => (16, gpu_group(profile)),
            Form::Cpu if down => (16, 1024 / size),
            Form::Cpu => (64, 2 * CPU_LANES),
        };
        let (sections, tiles) =
            (self.recurrence.sections(), 1 + usize::from(self.recurrence.has_two_tiles()));
        // Two arrays for the scan, the carries, and the gains of steady factors.
        let is_steady = self.recurrence == Recurrence::Linear { is_steady: true };
        let each =
            (2 + sections + usize::from(is_steady)) * self.recurrence.state_bytes(self.dtype);
        let tables = sections * TABLE_LEN * self.dtype.real().size();
        Shares { share, slots, down }.fitted(profile, &[self.dtype; 2][..tiles], [each, tables])
    }

    fn band(&self, form: Form, shares: &Shares, lie: Lie, [rows, cols]: [usize; 2]) -> Band {
        let tallest = match (lie, form) {
            (Lie::Along, _) => 1,
            (Lie::Mixed, _) => 8,
            (Lie::Down, Form::Gpu) => 128 / self.dtype.size(),
            (Lie::Down, Form::Cpu) => shares.slots,
        };
        let height = tallest.min(rows.next_power_of_two()).min(shares.slots);
        // Rows that fill a CPU's lanes need no scan.
        let slots =
            if form == Form::Cpu && shares.down { height.max(CPU_LANES) } else { shares.slots };
        let span = (slots / height).min(shares.span_of(cols));
        Band { height: slots / span, span }
    }

    /// The columns that a task takes. Sharing a row costs a second pass, so enough of the device
    /// must be idle otherwise. The length is a power of two, as the tables need.
    fn chunk(&self, profile: &Profile, [bands, cols, tile]: [usize; 3], elements: usize) -> usize {
        let (busy, wanted) = match profile.form {
            Form::Gpu => (4 * profile.units, GPU_GROUPS),
            Form::Cpu => (
                profile.units.min(cpu_tasks(profile, elements / 4, 1)),
                4 * cpu_tasks(profile, elements / 4, 1),
            ),
        };
        // The probes should add little to the chunks.
        let probes = self.recurrence.probes();
        let chunk =
            cols.div_ceil(wanted.div_ceil(bands).max(4 * probes)).next_power_of_two().max(tile);
        if 2 * bands <= busy && cols > FEW_TILES.max(probes) * tile { chunk } else { cols }
    }
}

/// Lays out a grid of states, whose first axis counts the sections, to have the rows of the data.
fn arrange_states(states: &mut Grid, data: &Grid, width: usize) {
    let shifted = |axes: Axes| axes.into_iter().map(|axis| axis + 1);
    let cols = [0].into_iter().chain(shifted(data.cols)).collect();
    states.arrange(shifted(data.batch).collect(), shifted(data.rows).collect(), cols);
    states.width = width;
}

impl Job for Recur {
    fn feeds(&self) -> Vec<Feed> {
        let mut feeds: Vec<_> = self.operands.iter().copied().map(Feed::over).collect();
        feeds[0].is_folded_in_step = !self.recurrence.gives_state();
        feeds[1].is_folded_in_step = self.recurrence.has_two_tiles();
        feeds
    }

    fn schedule(&self, draft: &Draft, main: &mut Grid, feeds: &mut [Grid]) -> Schedule {
        let (profile, recurrence) = (draft.profile, self.recurrence);
        let [data, second, states @ ..] = feeds else {
            unreachable!("there are two feeds or three")
        };
        let mut no_results = Grid::new(draft, data.dims, Vec::new());
        let results = if recurrence.gives_state() { &mut no_results } else { &mut *main };
        let lie = shares::arrange(profile, self.axis, data, results);
        let (extents @ [rows, cols], batches) = (data.extents(), data.batches());
        let shares = self.shares(profile, lie);
        shares.prepare(draft, results);

        // The bodies that are read an element at a time.
        let width = if profile.form == Form::Gpu { 1 } else { CPU_WIDTH };
        for states in states.iter_mut().chain(recurrence.gives_state().then_some(main)) {
            arrange_states(states, data, width);
        }
        second.width = width;
        if let Recurrence::Linear { .. } = recurrence {
            second.arrange(data.batch, data.rows, data.cols);
        }
        for body in [data].into_iter().chain(recurrence.has_two_tiles().then_some(second)) {
            shares.prepare(draft, body);
        }

        let band = self.band(profile.form, &shares, lie, extents);
        let (bands, elements) = (rows.div_ceil(band.height), rows * cols * batches);
        let chunk =
            self.chunk(profile, [bands * batches, cols, band.span * shares.share], elements);
        let splits = cols.div_ceil(chunk);
        let tallest =
            if band.height <= USUAL_HEIGHT { USUAL_HEIGHT.min(shares.slots) } else { shares.slots };
        let probes = recurrence.probes();
        // The scan over the chunks has a shape of its own.
        let chunk_span = splits.next_power_of_two().clamp(shares.slots / tallest, shares.slots);
        let launch = |phase: usize, own_splits: std::ops::Range<usize>| {
            let height = if phase == CARRIES { shares.slots / chunk_span } else { band.height };
            let (mut sizes, tasks) =
                (band.sizes(extents), rows.div_ceil(height) * own_splits.len());
            let unit = if phase == CARRIES { chunk } else { shares.share };
            sizes.extend([
                ("chunk", chunk),
                ("splits", splits),
                ("first_split", own_splits.start),
                ("probes", probes),
                ("unit_bits", log2(unit)),
                ("chunk_height_bits", log2(shares.slots / chunk_span)),
                ("chunk_span_bits", log2(chunk_span)),
                ("tasks", tasks),
            ]);
            let groups = match profile.form {
                Form::Gpu => tasks,
                Form::Cpu => tasks.min(cpu_tasks(profile, elements, batches)),
            };
            Launch::in_phase(groups, &sizes, phase)
        };
        let mut launches = Vec::new();
        if splits > 1 {
            launches.extend([launch(TOTALS, 0..splits - 1 + probes), launch(CARRIES, 0..1)]);
        }
        let first = if recurrence.gives_state() { splits - 1 } else { 0 };
        launches.push(launch(RESULTS, first..splits));

        let totals = Scratch { name: "totals", element: ScratchElement::Plain(self.dtype.real()) };
        let entries = if splits > 1 { splits - 1 + probes } else { 0 };
        let bytes = recurrence.sections() * rows * entries * recurrence.state_bytes(self.dtype);
        Schedule {
            fixed: shares.fixed(profile, elements),
            scratch: vec![(totals, bytes)],
            stores_whole_rows: !shares.down,
            ..Schedule::new(
                Carried { recurrence, shares, tallest },
                shares.group(profile),
                launches,
            )
        }
    }
}
