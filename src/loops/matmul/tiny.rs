//! Many products of tiny matrices, whose sizes are compiled in. `kernels/matmul/tiny.cl` has a sketch.

use super::{Matmul, TEMPLATES, with_sides};
use crate::codegen::{Ahead, Config, Expander, Lanes, Style};
use crate::device::{Form, Profile};
use crate::kernel::{CPU_WIDTH, Loop};
use crate::loops::shared::sizes::{SMALL, cpu_tasks, gpu_group};
use crate::loops::shared::{Feed, Launch, Schedule};

/// The longest side. Beyond it, a tile's reuse of registers pays.
const LONGEST: usize = 16;

/// The same for one matrix that meets each row of a tall one, where tiles are less wasteful.
const LONGEST_SHARED: usize = 8;

/// The bytes of one side that a group holds: for a GPU, a word of 16 for each item.
const HELD_BYTES: usize = 4096;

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
        let is_tiny = match shares_right {
            // Few rows are not worth a kernel for each size.
            true => inner.max(cols) <= LONGEST_SHARED && job.rows * inner.max(cols) >= SMALL,
            false => rows.max(inner).max(cols) <= LONGEST,
        };
        let mut tiny = Self { rows, inner, cols, shares_right, held: 1 };
        let largest = tiny.held_elements().into_iter().max().filter(|_| is_tiny)?;
        let elements = match profile.form {
            // A GPU's items take all of a side in one step, with up to 16 lanes.
            Form::Gpu if largest > 16 * gpu_group(profile) => return None,
            Form::Gpu => gpu_group(profile) * 16 / job.dtype.size(),
            Form::Cpu => HELD_BYTES / job.dtype.size(),
        };
        let largest_own = if shares_right { inner.max(cols) } else { largest };
        tiny.held = (elements / largest_own).max(1);
        // Whole multiples keep the vectors and cache lines of one group apart from the next one's.
        if let Some(multiple) = [32, 16, 8].into_iter().find(|multiple| tiny.held >= 3 * multiple) {
            tiny.held -= tiny.held % multiple;
        }
        Some(tiny)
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
        main: &mut Loop,
        feeds: &mut [Loop],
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
            .with("RIGHTS", if self.shares_right { 1 } else { self.held })
            .with("LEFTLANES", left.width)
            .with("RIGHTLANES", right.width)
            .with("leftprefetch", expander.prefetches(left, Ahead::AlongRow))
            .with("rightprefetch", expander.prefetches(right, Ahead::AlongRow))
            .with_flag("shares_right", self.shares_right);
        let mut row = scope.clone();
        row.width = self.cols.next_power_of_two();
        let multiply =
            if kernel.is_gpu() { String::new() } else { expander.fragment("multiply_rows", &row) };
        expander.fragment("tiny_loop", &scope.with("multiply", multiply))
    }
}
