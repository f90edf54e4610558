//! Keeping the reductions and scans of one row in one kernel, while the row is on chip.
//!
//! They become values of the body that runs over the rows' elements. That is a stage's main body, or the
//! feed of its reductions. If those run along the same rows, the feed takes the main body in. If they run down
//! the columns, it becomes a kernel of its own that leaves them partial results.

use super::grain::long_axes;
use super::lookup::{Linear, Lookup};
use super::lowering::Lowering;
use super::planned::Temporary;
use super::stage::{Anchor, Request, Site, Stage, StageBody};
use crate::ir::{Affine, DType, JobKind, Operation, Reducer, VertexKind};
use crate::kernel::{Definition, ValueId, ValueIds, cost};
use crate::loops::rows::{Held, Rows};
use crate::shape::{AxisSet, Dims};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

/// Each has a state in registers for every lane.
const MAX_COLUMN_FOLDS: usize = 2;

/// A way to answer a request from the row that its body holds.
pub(super) struct InRow {
    rows: Rows,
    held: Held,
    /// Where that body finds the operands.
    pub lookup: Lookup,
}

impl Lowering<'_> {
    fn reducer(&self, id: u32) -> Option<Reducer> {
        match self.vertex(id).kind {
            VertexKind::Compute(Operation::Reduce { reducer, .. }, _) => Some(reducer),
            _ => None,
        }
    }

    /// How the rows of a reduction or scan would fit on chip, in a body with these axes.
    pub fn rows_of(&self, id: u32, own: &Dims, folded: AxisSet) -> Option<Rows> {
        let dims = self.operand_dims(id);
        let kept = self.vertex(id).folded_axes()?.others(dims.len());
        // The results are stored along the last axis, whatever the operands do.
        let mut packed = self.operand_grain(id).0.iter().chain(long_axes(&dims).next_back());
        let rows =
            Rows::of(self.draft.profile, own, folded, packed.any(|axis| kept.contains(axis)))?;
        // A kernel of its own finds a mean and a variance in one pass, where these rows would take two.
        let is_variance = |&fold: &u32| self.reducer(fold).and_then(Reducer::about_mean).is_some();
        (!rows.rereads(self.draft.profile) || !self.cuts.folds_like(id).iter().any(is_variance))
            .then_some(rows)
    }

    /// `None` unless the request is for a scan's own elements, or for a reduction that is broadcast back
    /// over what it reduced, and the stage has room for it.
    pub fn in_row(&self, id: u32, request: &Request) -> Option<InRow> {
        let (dims, folded) = (self.operand_dims(id), self.vertex(id).folded_axes()?);
        let (stage, kept) = (&self.stages[request.site.stage], folded.others(dims.len()));
        let body = stage.body(request.site.feed);
        let own = body.dims;
        let (lookup, folded) = if own == dims {
            (Lookup::identity(dims.len()), folded)
        } else if kept.is_empty() && body.len() == dims.iter().product() {
            // With one row, any shape of as many elements will do.
            (Lookup::Flat(Linear::from(Affine::dense(&own)).into()), kept.others(own.len()))
        } else {
            return None;
        };
        let (vertex, mut held) = (self.vertex(id), stage.held);
        let dtype = self.vertex(vertex.operands()[0]).dtype;
        let wanted = match vertex.kind {
            VertexKind::Compute(Operation::Reduce { reducer, .. }, _) => {
                held.add_fold(reducer, dtype, self.draft.index);
                Affine::dense_over(&own, kept)
            }
            VertexKind::Compute(Operation::Job(JobKind::Scan { reducer, .. }), _) => {
                held.add_scan(reducer, dtype, self.draft.index);
                Affine::dense(&own)
            }
            _ => return None,
        };
        let rows = self.rows_of(id, &own, folded)?;
        let is_free = match (&stage.anchor, request.site.feed) {
            (Anchor::None | Anchor::Rows, None) => true,
            (Anchor::Reduce { folded: theirs, reducers }, Some(_)) => {
                let folds_columns = own.len() == 2
                    && *theirs == folded.others(2)
                    && folded.contains(1)
                    && rows.column_parts(self.draft.profile).is_some()
                    && reducers.iter().all(|reducer| reducer.0.over_parts().is_some())
                    && reducers.len() <= MAX_COLUMN_FOLDS;
                !reducers.is_empty() && (*theirs == folded || folds_columns)
            }
            _ => false,
        };
        let fits =
            stage.rows.is_none_or(|theirs| theirs == rows) && rows.holds(self.draft.profile, held);
        (is_free && fits && request.lookup.position(&self.dims(id)).agrees_with(&wanted, &own))
            .then_some(InRow { rows, held, lookup })
    }

    pub fn hold_row(&mut self, site: Site, in_row: &InRow) {
        let stage = &mut self.stages[site.stage];
        (stage.rows, stage.held) = (Some(in_row.rows), in_row.held);
        if site.feed.is_none() {
            stage.anchor = Anchor::Rows;
        }
        // On a CPU each fold repeats the work below it, so their number is kept to sixteen.
        stage.cost += cost::KERNEL_LIMIT / 16;
    }

    /// Whether a vertex has one value for each row of a reduction below it, and each request will find
    /// that row on chip. It is then computed once for each row.
    pub fn stays_in_row(&self, id: u32, requests: &[Request]) -> bool {
        self.cuts.cost(id).fold_below.is_some_and(|fold| {
            self.dims(fold) == self.dims(id)
                && self.dims(fold) != self.operand_dims(fold)
                && requests.iter().all(|request| self.in_row(fold, request).is_some())
        })
    }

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
