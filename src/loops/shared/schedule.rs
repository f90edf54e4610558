//! What passes between the planner and a family.

use crate::codegen::Config;
use crate::ir::fourier::Table;
use crate::ir::{Affine, DType, Reducer};
use crate::kernel::{Draft, Grid, Scratch};
use crate::shape::{Dims, PerAxis};

/// An operation that decides its kernel's loop. The work before it is fused into the *feeds*, and the
/// work after it into the *main* body, which runs over the result's axes and finds it in `collected`.
pub(crate) trait Job {
    /// One for each operand.
    fn feeds(&self) -> Vec<Feed>;

    /// Lays out the grids, and sets their widths.
    fn schedule(&self, draft: &Draft, main: &mut Grid, feeds: &mut [Grid]) -> Schedule;
}

/// A body that computes an operand.
pub(crate) struct Feed {
    /// The lengths of the body's axes.
    pub dims: Dims,
    /// Each of the operand's indices, from those axes.
    pub source: PerAxis<Affine>,
    /// How many times the loop computes each element.
    pub repeats: usize,
    /// Whether the loop folds it in step with the main body: each item reads an element before it
    /// stores at the same index, so the result may overwrite the operand.
    pub is_folded_in_step: bool,
    /// Whether the loop may pass over some of the body's elements.
    pub is_partial: bool,
}

/// Some of a job's results. Along each axis there are `dims` of them, `steps` apart from `starts` on.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub starts: Dims,
    pub steps: Dims,
    pub dims: Dims,
}

impl Part {
    pub fn whole(dims: Dims) -> Self {
        let [starts, steps] = [0, 1].map(|all| dims.iter().map(|_| all).collect());
        Self { starts, steps, dims }
    }

    /// The index among all results along an axis, from that among the part's.
    pub fn index(&self, axis: usize) -> Affine {
        Affine::new(self.starts[axis] as i64, &[self.steps[axis] as i64])
            .through([&Affine::axis(axis)])
    }
}

impl Feed {
    /// Reads each element of an operand once, with the operand's own axes.
    pub fn over(dims: Dims) -> Self {
        let source = (0..dims.len()).map(Affine::axis).collect();
        Self { dims, source, repeats: 1, is_folded_in_step: false, is_partial: false }
    }
}

/// How one kernel runs. Where its grid has batches, the groups and the scratch are those of each batch.
pub(crate) struct Schedule {
    pub config: Box<dyn Config>,
    /// The items in a group.
    pub group: usize,
    pub launches: Vec<Launch>,
    /// The sizes that are compiled in. Each has one value in all launches.
    pub fixed: Vec<&'static str>,
    /// With the bytes of each, which are 0 where these launches do without.
    pub scratch: Vec<(Scratch, usize)>,
    /// Constants that the loop reads, and what its text calls them.
    pub table: Option<(&'static str, Table)>,
    /// The reducers that the loop's text runs through as `$folds`.
    pub folds: Vec<(Reducer, DType)>,
    /// Whether a CPU's loop stores each row from end to end.
    pub stores_whole_rows: bool,
}

pub(crate) struct Launch {
    pub groups: usize,
    /// The loop's own parameters. All launches of a kernel have the same names.
    pub sizes: Vec<(&'static str, usize)>,
}

impl Schedule {
    pub fn new(config: impl Config + 'static, group: usize, launches: Vec<Launch>) -> Self {
        let (fixed, scratch, folds) = Default::default();
        Self {
            config: Box::new(config),
            group,
            launches,
            fixed,
            scratch,
            table: None,
            folds,
            stores_whole_rows: false,
        }
    }
}

impl Launch {
    pub fn new(groups: usize, sizes: &[(&'static str, usize)]) -> Self {
        Self { groups, sizes: sizes.to_vec() }
    }

    /// The same with one more size, which tells the launches of a kernel apart.
    pub fn in_phase(groups: usize, sizes: &[(&'static str, usize)], phase: usize) -> Self {
        Self { groups, sizes: [sizes, &[("phase", phase)]].concat() }
    }
}
