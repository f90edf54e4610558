//! Matrix products, and batches of them.

#[cfg(test)]
mod tests;
mod tiled;

use super::shared::{Feed, Job, Schedule};
use crate::codegen::{Library, templates};
use crate::device::Profile;
use crate::ir::DType;
use crate::kernel::{Draft, Loop};
use crate::shape::Dims;
use std::sync::LazyLock;

static TEMPLATES: LazyLock<Library> = templates!["matmul/gpu.cl", "matmul/cpu.cl"];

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
}

impl Matmul {
    pub fn new(dtype: DType, sides: &[Dims]) -> Self {
        let ([outer @ .., _], &[ref batch @ .., inner, cols]) = (&sides[0][..], &sides[1][..])
        else {
            unreachable!("both sides are matrices")
        };
        let (batch, row_dims) = outer.split_at(batch.len());
        let [batch, row_dims] =
            [batch, row_dims].map(|dims| dims.iter().copied().collect::<Dims>());
        Self { dtype, batch, row_dims, rows: row_dims.iter().product(), inner, cols }
    }

    fn batches(&self) -> usize {
        self.batch.iter().product()
    }
}

impl Job for Matmul {
    fn feeds(&self, _: &Profile) -> Vec<Feed> {
        tiled::feeds(self)
    }

    fn schedule(&self, draft: &Draft, main: &mut Loop, feeds: &mut [Loop]) -> Schedule {
        tiled::schedule(draft.profile, self, main, feeds)
    }
}
