//! Many products of tiny matrices, whose sizes are compiled in. `kernels/matmul/tiny.cl` has a sketch.

use super::{Matmul, TEMPLATES, with_sides};
use crate::codegen::{Ahead, Config, Expander, Lanes, Style};
use crate::device::{Form, Profile};
use crate::kernel::{CPU_WIDTH, Grid};
use crate::loops::shared::sizes::{SMALL, cpu_tasks, gpu_group};
use crate::loops::shared::{Feed, Launch, Schedule};

/// The longest side on a GPU. Beyond it, a tile's reuse of registers pays.
const GPU_LONGEST: usize = 12;

/// The same on a CPU, where the rival spends its time packing panels.
const CPU_LONGEST: usize = 64;

/// The bytes of one side that a CPU holds. So few let the next ones load while these are multiplied.
const CPU_HELD_BYTES: usize = 512;

/// The most rows that a CPU multiplies at once.
const CPU_ROWS: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(super) struct Tiny {
    rows: usize,
    inner: usize,
    cols: usize,
    /// Whether there is one matrix on the right. Each row on the left then counts as a matrix.
    shares_right: bool,
    /// The products that a group makes at a time.
    held: usize,
}

impl Tiny {
    pub fn of(profile: &Profile, job: &Matmul) -> Option<Self> {
        let (&Matmul { inner, cols, .. }, shares_right) = (job, job.batch.is_empty());
        let rows = if shares_right { 1 } else { job.rows };
        let (size, group) = (job.dtype.size(), gpu_group(profile));
        let (longest, elements) = match profile.form {
            // Tiles waste less where they have many rows.
            Form::Gpu => (if shares_right { 8 } else { GPU_LONGEST }, group * 16 / size),
            Form::Cpu => (CPU_LONGEST, CPU_HELD_BYTES / size),
        };
        // A small job is not worth a kernel for each size.
        let is_large = job.batches() * job.rows * inner.max(cols) >= SMALL / 8;
        if rows.max(inner).max(cols) > longest || !is_large || shares_right && job.rows < SMALL / 32
        {
            return None;
        }
        let held =
            elements / (rows * inner.max(cols)).max(if shares_right { 1 } else { inner * cols });
        let least = if shares_right && profile.form == Form::Cpu { 2 * CPU_ROWS } else { 1 };
        let mut tiny = Self { rows, inner, cols, shares_right, held: held.max(least) };
        // Whole multiples keep the vectors and cache lines of one group apart from the next one's.
        if let Some(multiple) = [32, 16, 8].into_iter().find(|multiple| tiny.held >= 3 * multiple) {
            tiny.held -= tiny.held % multiple;
        }
        let fits = match profile.form {
            // An item takes its part of a side in one step.
            Form::Gpu => tiny.held_elements().iter().all(|&len| len <= 16 * group),
            Form::Cpu => {
                (tiny.held_elements().iter().sum::<usize>() + 3 * tiny.spare()) * size
                    <= profile.stack_bytes
            }
        };
        fits.then_some(tiny)
    }

    /// The elements past the end of a CPU's arrays that its last rows and lanes may touch.
    fn spare(&self) -> usize {
        CPU_ROWS * self.inner.max(self.cols) + 16
    }

    /// The elements that a group holds of the left side, the right side and the result.
    fn held_elements(&self) -> [usize; 3] {
        let Self { rows, inner, cols, shares_right, held } = *self;
        [
            held * rows * inner,
            if shares_right { 1 } else { held } * inner * cols,
            held * rows * cols,
        ]
    }

    /// Each side is read once, in row-major order.
    pub fn feeds(job: &Matmul) -> Vec<Feed> {
        let sides = [
            [&job.batch[..], &job.row_dims, &[job.inner]],
            [&job.batch, &[job.inner], &[job.cols]],
        ];
        sides.map(|axes| Feed::over(axes.concat().into_iter().collect())).into()
    }

    pub fn schedule(
        self,
        profile: &Profile,
        job: &Matmul,
        main: &mut Grid,
        feeds: &mut [Grid],
    ) -> Schedule {
        let matrices = if self.shares_right { job.rows } else { job.batches() };
        let (group, share) = match profile.form {
            Form::Gpu => (gpu_group(profile), self.held),
            Form::Cpu => {
                let tasks = cpu_tasks(profile, feeds[0].len().max(main.len()), 1);
                (1, matrices.div_ceil(tasks).next_multiple_of(self.held))
            }
        };
        for (body, elements) in feeds.iter_mut().chain([main]).zip(self.held_elements()) {
            body.width = match profile.form {
                Form::Gpu => elements.div_ceil(group).next_power_of_two(),
                Form::Cpu => CPU_WIDTH,
            };
        }
        let launch =
            Launch::new(matrices.div_ceil(share), &[("matrices", matrices), ("share", share)]);
        Schedule { stores_whole_rows: true, ..Schedule::new(self, group, vec![launch]) }
    }
}

impl Config for Tiny {
    fn family(&self) -> &'static str {
        "matmul"
    }

    fn style(&self) -> Style {
        Style { library: &TEMPLATES, lanes: Lanes::Along }
    }

    fn statements(&self, expander: &mut Expander) -> String {
        let kernel = expander.kernel;
        let [left, right] = [0, 1].map(|side| &kernel.feeds[side]);
        let scope = with_sides(expander)
            .with("ROWS", self.rows)
            .with("INNER", self.inner)
            .with("COLS", self.cols)
            .with("HELD", self.held)
            .with("SPARE", self.spare())
            .with("RIGHTS", if self.shares_right { 1 } else { self.held })
            .with("LEFTLANES", left.width)
            .with("RIGHTLANES", right.width)
            .with("leftprefetch", expander.prefetches(left, Ahead::AlongRow))
            .with("rightprefetch", expander.prefetches(right, Ahead::AlongRow))
            .with_flag("shares_right", self.shares_right);
        let mut row = scope.clone();
        // As much of a row as fits in 64 bytes.
        row.width = self.cols.next_power_of_two().min(64 / row.dtype.size());
        let multiply =
            if kernel.is_gpu() { String::new() } else { expander.fragment("multiply_rows", &row) };
        expander.fragment("tiny_loop", &scope.with("multiply", multiply))
    }
}
