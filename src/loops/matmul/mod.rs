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
    rows: usize,
    inner: usize,
    cols: usize,
}

impl Matmul {
    pub fn new(dtype: DType, sides: &[Dims]) -> Self {
        let ([batch @ .., rows, inner], [.., cols]) = (&sides[0][..], &sides[1][..]) else {
            unreachable!("both sides are matrices")
        };
        Self {
            dtype,
            batch: batch.iter().copied().collect(),
            rows: *rows,
            inner: *inner,
            cols: *cols,
        }
    }

    /// The axes of a batch of matrices.
    fn dims(&self, matrix: [usize; 2]) -> Dims {
        self.batch.into_iter().chain(matrix).collect()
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
