//! Loops over made-up arrays, for the tests of the families' choices.

use super::schedule::Schedule;
use crate::device::Profile;
use crate::ir::{Affine, DType, Function};
use crate::kernel::{Definition, Draft, Grid, Position, Slot, ValueIds};
use smallvec::smallvec;

pub(crate) fn draft(profile: &Profile) -> Draft<'_> {
    Draft { profile, outputs: &[], has_even_leaves: false, index: DType::I32, values: Vec::new() }
}

/// A body that adds up `f32` arrays with these steps, and stores the sum with the steps in `store`.
pub(crate) fn body(
    draft: &mut Draft,
    dims: &[usize],
    loads: &[&[i64]],
    store: Option<&[i64]>,
) -> Grid {
    let address = |steps: &[i64]| {
        let mut address = Affine::ZERO;
        address.steps[..steps.len()].copy_from_slice(steps);
        address
    };
    let mut value = draft.push(DType::F32, Definition::Number(0), ValueIds::new());
    for (n, steps) in loads.iter().enumerate() {
        let position = Position { affine: address(steps), factors: smallvec![] };
        let load = Definition::Load { slot: Slot::Temporary(n + 1), position, reach: None };
        let load = draft.push(DType::F32, load, ValueIds::new());
        value = draft.push(DType::F32, Definition::Apply(Function::Add), smallvec![value, load]);
    }
    if let Some(steps) = store {
        value = draft.push(
            DType::F32,
            Definition::Store(Slot::Temporary(0), address(steps)),
            smallvec![value],
        );
    }
    Grid::new(draft, dims.iter().copied().collect(), vec![value])
}

/// The configuration, the batches, rows and columns, and the number of launches.
pub(crate) fn summary(schedule: &Schedule, body: &Grid) -> String {
    let ([rows, cols], launches) = (body.extents(), schedule.launches.len());
    format!("{:?}; {} x {rows} x {cols}; {launches} launch(es)", schedule.config, body.batches())
}
