//! Reductions in two kernels: a loop that is not a reduction's folds parts, and the reduction merges those.

use super::lookup::Linear;
use super::lowering::Lowering;
use super::planned::Temporary;
use super::stage::{Anchor, Stage, StageBody};
use crate::ir::{Affine, DType, Reducer};
use crate::kernel::{Definition, ValueIds};
use crate::shape::Dims;

/// Each has a state in registers for every lane.
const MOST_FOLDS: usize = 2;

pub(super) fn can_leave_parts(reducers: &[(Reducer, DType)]) -> bool {
    (1..=MOST_FOLDS).contains(&reducers.len())
        && reducers.iter().all(|reducer| reducer.0.over_parts().is_some())
}

impl Lowering<'_> {
    /// Makes a reduction's feed the main body of a stage with this `anchor`, which leaves parts with the
    /// axes `dims` for the reduction to fold instead. Returns the new stage.
    pub fn split_off_feed(&mut self, number: usize, dims: Dims, anchor: Anchor) -> usize {
        let (stage, draft) = (&mut self.stages[number], &mut self.draft);
        let (folded, folds) = stage.take_reductions(Anchor::None);
        let (mut main, mut parts) = (stage.feeds.remove(0), StageBody::over(dims));
        let (address, mut reducers) = (Affine::dense(&dims), Vec::new());
        let terms: usize = folded.iter().map(|axis| main.dims[axis]).product();
        for (reducer, mut operands) in folds {
            let dtype = draft.value(operands[0]).dtype;
            let bytes = (parts.len() * dtype.size()) as u64;
            let slot = Temporary::add(&mut self.temporaries, bytes, false);
            // Each part of a mean is divided by the whole count, so that their sum is the mean.
            let count = Definition::Number(dtype.real().encode(terms as f64));
            operands.push(draft.push(dtype.real(), count, ValueIds::new()));
            let fold = Definition::PartFold(reducer, slot, address);
            main.stores.push(draft.push(dtype, fold, operands));

            let position = Linear::from(address).into_parts().0;
            let load = Definition::Load { slot, position, reach: None };
            parts.operands.push(draft.push(dtype, load, ValueIds::new()));
            let is_sum = matches!(reducer, Reducer::Mean | Reducer::Dot);
            reducers.push((if is_sum { Reducer::Sum } else { reducer }, dtype));
        }
        stage.anchor = Anchor::Reduce { folded, reducers };
        let own = Stage {
            feeds: std::mem::replace(&mut stage.feeds, vec![parts]),
            tiles: std::mem::take(&mut stage.tiles),
            rows: stage.rows.take(),
            held: stage.held,
            reason: Some("it has the parts of a reduction, which another kernel merges"),
            anchor,
            main,
            ..Stage::new(dims, draft.index)
        };
        self.stages.push(own);
        self.stages.len() - 1
    }
}
