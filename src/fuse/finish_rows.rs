//! The final form of a stage that holds rows on chip.
//!
//! If a feed holds them, and its reductions run along the same rows, it takes the main body in. If they
//! run down the columns, it becomes a kernel of its own that leaves them partial results.

use super::grain::long_axes;
use super::lowering::Lowering;
use super::stage::{Anchor, StageBody};
use crate::ir::{Affine, Reducer};
use crate::kernel::{Definition, ValueId, ValueIds};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

impl Lowering<'_> {
    /// Gives a stage that holds rows its final form, once all its values are defined.
    pub fn finish_rows(&mut self, number: usize) {
        let Some(rows) = self.stages[number].rows else { return };
        let mut holder = number;
        match self.stages[number].anchor {
            Anchor::Reduce { folded, .. } if !rows.runs_along(folded) => {
                let parts = rows.column_parts(self.draft.profile).expect("it was asked");
                let dims = [parts, self.stages[number].feeds[0].dims[1]].into_iter().collect();
                holder = self.split_off_feed(number, dims, Anchor::Rows);
            }
            Anchor::Reduce { .. } => self.merge_into_feed(number),
            _ => {}
        }
        for feed in (0..self.stages[holder].feeds.len() as u8).map(Some).chain([None]) {
            let body = self.stages[holder].body(feed);
            self.measure_from_means(self.draft.in_order(&body.stores), rows.len_in(&body.dims));
        }
    }

    /// Moves the main body, which has a value for each row, into the feed.
    fn merge_into_feed(&mut self, number: usize) {
        let stage = &mut self.stages[number];
        let (folded, folds) = stage.take_reductions(Anchor::Rows);
        let (main, feed) = (std::mem::take(&mut stage.main), stage.feeds.remove(0));
        let kept = long_axes(&feed.dims).filter(|&axis| !folded.contains(axis));
        let mut indices = vec![Affine::ZERO; main.dims.len()];
        long_axes(&main.dims).zip(kept).for_each(|(own, axis)| indices[own] = Affine::axis(axis));

        let operands = folds.iter().flat_map(|fold| &fold.1);
        let roots: Vec<_> = operands.chain(&feed.stores).copied().collect();
        let in_feed: FxHashSet<_> = self.draft.in_order(&roots).into_iter().collect();
        for id in self.draft.in_order(&main.stores).into_iter().filter(|id| !in_feed.contains(id)) {
            let value = &mut self.draft.values[id as usize];
            match &mut value.definition {
                Definition::Index(position) | Definition::Load { position, .. } => {
                    position.affine = position.affine.through(&indices);
                }
                &mut Definition::Store(slot, address) => {
                    value.definition = Definition::RowStore(slot, address.through(&indices));
                }
                &mut Definition::Collected(n) => {
                    value.definition = Definition::RowFold(folds[n].0);
                    value.operands.insert_from_slice(0, &folds[n].1);
                }
                _ => {}
            }
        }
        let stores = [feed.stores, main.stores].concat();
        self.stages[number].main = StageBody { stores, ..StageBody::over(feed.dims) };
    }

    /// A row that is at hand can be passed over twice. So a variance measures from the row's mean, which
    /// makes its parts far cheaper to merge.
    fn measure_from_means(&mut self, values: Vec<ValueId>, len: usize) {
        let mut means = FxHashMap::<ValueId, ValueId>::default();
        for id in values {
            let (value, dtype) = (self.draft.value(id), self.draft.value(id).dtype);
            let (&Definition::RowFold(reducer), &[x, divisor]) =
                (&value.definition, &value.operands[..])
            else {
                continue;
            };
            let about_mean = reducer.about_mean();
            if about_mean.is_none() && reducer != Reducer::Mean {
                continue;
            }
            let mean = *means.entry(x).or_insert_with(|| {
                let count = Definition::Number(dtype.encode(len as f64));
                let count = self.draft.push(dtype, count, ValueIds::new());
                self.draft.push(dtype, Definition::RowFold(Reducer::Mean), smallvec![x, count])
            });
            match about_mean {
                Some(reducer) => {
                    self.define(id, Definition::RowFold(reducer), smallvec![x, mean, divisor])
                }
                None => self.define(id, Definition::Alias, smallvec![mean]),
            }
        }
    }
}
