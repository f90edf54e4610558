//! How a loop's arrays lie in memory.

use crate::fuse::loops::Loop;
use crate::fuse::stage::{Definition, Draft, ValueId};
use crate::ir::DType;

/// A load or a store that depends on its loop's row and column.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub id: ValueId,
    pub dtype: DType,
    pub is_store: bool,
    /// The elements from one row to the next, and from one column to the next.
    pub steps: [i64; 2],
}

impl Access {
    pub fn runs_down(self) -> bool {
        runs_down(self.steps)
    }

    pub fn runs_along(self) -> bool {
        runs_down([self.steps[1], self.steps[0]])
    }
}

/// Whether elements are closer packed down a column than along a row.
pub(in crate::fuse) fn runs_down([down, along]: [i64; 2]) -> bool {
    down != 0 && down.unsigned_abs() < along.unsigned_abs()
}

pub(super) fn accesses<'a>(draft: &'a Draft, body: &'a Loop) -> impl Iterator<Item = Access> {
    body.accesses.iter().filter_map(|&id| {
        let value = &draft.values[id as usize];
        let (is_store, address) = match value.definition {
            Definition::Load { address, .. } => (false, address),
            Definition::Store(_, address) => (true, address),
            _ => return None,
        };
        Some(Access { id, dtype: value.dtype, is_store, steps: address.steps })
    })
}

/// Whether most of a loop's memory is better walked down its columns.
pub(super) fn prefers_columns(draft: &Draft, body: &Loop) -> bool {
    let vote = |access: Access| i32::from(access.runs_down()) - i32::from(access.runs_along());
    match body.extents {
        [1, _] => false,
        [_, 1] => true,
        _ => accesses(draft, body).map(vote).sum::<i32>() > 0,
    }
}

/// Whether some arrays run down the columns and others along the rows.
pub(super) fn is_mixed(draft: &Draft, bodies: &[&Loop]) -> bool {
    let all = || bodies.iter().flat_map(|body| accesses(draft, body));
    !bodies[0].extents.contains(&1) && all().any(Access::runs_down) && all().any(Access::runs_along)
}
