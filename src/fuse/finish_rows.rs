//! The final form of a stage that holds rows on chip.
//!
//! If a feed holds them, and its reductions run along the same rows, it takes the main body in. If they
//! run down the columns, it becomes a kernel of its own that leaves them partial results.

use super::grain::long_axes;
use super::lookup::Linear;
use super::lowering::Lowering;
use super::planned::Temporary;
use super::stage::{Anchor, Stage, StageBody};
use crate::ir::{Affine, DType, Reducer};
use crate::kernel::{Definition, ValueId, ValueIds};
use crate::shape::AxisSet;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

impl Lowering<'_> {
    /// Gives a stage that holds rows its final form, once all its values are defined.
    pub fn finish_rows(&mut self, number: usize) {
        let Some(rows) = self.stages[number].rows else { return };
        let anchor = std::mem::replace(&mut self.stages[number].anchor, Anchor::Rows);
        let mut holder = number;
        if let Anchor::Reduce { folded, reducers } = anchor {
            let kinds: Vec<_> = reducers.iter().map(|reducer| reducer.0).collect();
            match rows.runs_along(folded) {
                true => self.merge_into_feed(number, folded, &kinds),
                false => holder = self.split_off_feed(number, folded, &reducers),
            }
        }
        self.measure_from_means(holder);
    }

    /// Moves the main body, which has a value for each row, into the feed.
    fn merge_into_feed(&mut self, number: usize, folded: AxisSet, reducers: &[Reducer]) {
        let stage = &mut self.stages[number];
        let (main, feed) = (std::mem::take(&mut stage.main), stage.feeds.remove(0));
        let kept = long_axes(&feed.dims).filter(|&axis| !folded.contains(axis));
        let mut indices = vec![Affine::ZERO; main.dims.len()];
        long_axes(&main.dims).zip(kept).for_each(|(own, axis)| indices[own] = Affine::axis(axis));

        let mut rest = &feed.operands[..];
        let take =
            |reducer: &Reducer| rest.split_off(..reducer.operands()).expect("each has operands");
        let operands: Vec<_> = reducers.iter().map(take).collect();
        let in_feed: FxHashSet<_> =
            self.draft.in_order(&[&feed.operands[..], &feed.stores].concat()).into_iter().collect();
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
                    value.definition = Definition::RowFold(reducers[n]);
                    value.operands.insert_from_slice(0, operands[n]);
                }
                _ => {}
            }
        }
        let stores = [feed.stores, main.stores].concat();
        self.stages[number].main = StageBody { stores, ..StageBody::over(feed.dims) };
    }

    /// Makes the feed a stage that folds its columns in parts, and has this one fold those. Returns the new stage.
    fn split_off_feed(
        &mut self,
        number: usize,
        folded: AxisSet,
        reducers: &[(Reducer, DType)],
    ) -> usize {
        let stage = &mut self.stages[number];
        let (mut feed, rows, held) = (stage.feeds.remove(0), stage.rows.take(), stage.held);
        let parts =
            rows.and_then(|rows| rows.column_parts(self.draft.profile)).expect("it was asked");
        let mut partials = StageBody::over([parts, feed.dims[1]].into_iter().collect());
        let (address, all_operands) =
            (Affine::dense(&partials.dims), std::mem::take(&mut feed.operands));
        let mut rest = &all_operands[..];
        for &(reducer, dtype) in reducers {
            let slot = Temporary::add(
                &mut self.temporaries,
                (partials.len() * dtype.size()) as u64,
                false,
            );
            let mut operands = ValueIds::from_slice(
                rest.split_off(..reducer.operands()).expect("each has operands"),
            );
            // Each part of a mean is divided by the whole count, so that their sum is the mean.
            let count = Definition::Number(dtype.real().encode(feed.dims[0] as f64));
            operands.push(self.draft.push(dtype.real(), count, ValueIds::new()));
            feed.stores.push(self.draft.push(
                dtype,
                Definition::ColumnFold(reducer, slot, address),
                operands,
            ));
            let position = Linear::from(address).into_parts().0;
            partials.operands.push(self.draft.push(
                dtype,
                Definition::Load { slot, position, reach: None },
                ValueIds::new(),
            ));
        }
        let outer = |&(reducer, dtype): &(Reducer, DType)| match reducer {
            Reducer::Mean | Reducer::Dot => (Reducer::Sum, dtype),
            _ => (reducer, dtype),
        };
        let stage = &mut self.stages[number];
        (stage.anchor, stage.feeds) = (
            Anchor::Reduce { folded, reducers: reducers.iter().map(outer).collect() },
            vec![partials],
        );
        let reason = Some("it has the results for each share of the rows");
        let own = Stage::new(feed.dims, self.draft.index);
        self.stages.push(Stage { main: feed, anchor: Anchor::Rows, rows, held, reason, ..own });
        self.stages.len() - 1
    }

    /// A row that is at hand can be passed over twice. So a variance measures from the row's mean, which
    /// makes its parts far cheaper to merge.
    fn measure_from_means(&mut self, number: usize) {
        let stage = &self.stages[number];
        let len = stage.rows.expect("the stage holds rows").len();
        let mut means = FxHashMap::<ValueId, ValueId>::default();
        for id in self.draft.in_order(&stage.main.stores) {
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
