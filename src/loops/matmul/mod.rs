//! Matrix products, and batches of them.

#[cfg(test)]
mod tests;
mod tiled;
mod tiny;

use super::shared::{Feed, Job, Schedule};
use crate::codegen::{Expander, Library, Scope, templates};
use crate::device::Profile;
use crate::ir::DType;
use crate::kernel::{Draft, Grid};
use crate::shape::Dims;
use std::sync::LazyLock;
use tiny::Tiny;

static TEMPLATES: LazyLock<Library> =
    templates!["matmul/gpu.cl", "matmul/cpu.cl", "matmul/tiny.cl"];

/// `rows` by `inner` times `inner` by `cols`, in each batch.
pub(super) struct Matmul {
    dtype: DType,
    /// The axes before those of a matrix, which both sides have.
    batch: Dims,
    /// The axes that run over the rows. A batch that only the left side has counts among them.
    row_dims: Dims,
    rows: usize,
    inner: usize,
    cols: usize,
    is_symmetric: bool,
    /// The configuration for tiny matrices, if they are. It decides the feeds too.
    tiny: Option<Tiny>,
}

impl Matmul {
    pub fn new(profile: &Profile, dtype: DType, sides: &[Dims], is_symmetric: bool) -> Self {
        let ([outer @ .., _], &[ref batch @ .., inner, cols]) = (&sides[0][..], &sides[1][..])
        else {
            unreachable!("both sides are matrices")
        };
        let (batch, row_dims) = outer.split_at(batch.len());
        let [batch, row_dims] =
            [batch, row_dims].map(|dims| dims.iter().copied().collect::<Dims>());
        let job = Self {
            dtype,
            batch,
            row_dims,
            rows: row_dims.iter().product(),
            inner,
            cols,
            is_symmetric,
            tiny: None,
        };
        Self { tiny: Tiny::of(profile, &job), ..job }
    }

    fn batches(&self) -> usize {
        self.batch.iter().product()
    }
}

impl Job for Matmul {
    fn feeds(&self) -> Vec<Feed> {
        if self.tiny.is_some() { Tiny::feeds(self) } else { tiled::feeds(self) }
    }

    fn schedule(&self, draft: &Draft, main: &mut Grid, feeds: &mut [Grid]) -> Schedule {
        match self.tiny {
            Some(tiny) => tiny.schedule(draft.profile, self, main, feeds),
            None => tiled::schedule(draft.profile, self, main, feeds),
        }
    }
}

/// The scope of the main body, with `$left` and `$right`, which leave their values in the array `lanes`.
fn with_sides(expander: &mut Expander) -> Scope {
    let kernel = expander.kernel;
    let mut scope =
        expander.with_main(Scope::new(kernel.feeds[0].result_type(), kernel.main.width));
    for (feed, side) in kernel.feeds.iter().zip(["left", "right"]) {
        let lanes = Scope::new(feed.result_type(), feed.width).with("n", feed.results[0]);
        let unpack = expander.expand("@to_array(v$n, lanes);", &lanes);
        scope = scope.with(side, expander.all_statements(feed) + &unpack);
    }
    scope
}
