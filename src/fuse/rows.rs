//! Keeping the reductions and scans of one row in one kernel, while the row is on chip.
//!
//! They become values of the body that runs over the rows' elements: a stage's main body, or the feed of its
//! reductions.

use super::grain::long_axes;
use super::lookup::{Linear, Lookup};
use super::lowering::Lowering;
use super::parts::can_leave_parts;
use super::reduction::Reduction;
use super::stage::{Anchor, Request, Site};
use crate::ir::{Affine, JobKind, Keep, Operation, VertexKind};
use crate::kernel::{Definition, Slot, cost};
use crate::loops::rows::{Held, Rows};
use crate::shape::{AxisSet, Dims};
use smallvec::smallvec;

/// A fold that more bodies want is stored, rather than made again in each.
const MAX_REFOLDS: usize = 3;

/// A way to answer a request from the row that its body holds.
struct InRow {
    rows: Rows,
    held: Held,
    /// Where that body finds the operands.
    lookup: Lookup,
}

impl Lowering<'_> {
    /// How the rows of a reduction or scan would fit on chip, in a body with these axes.
    pub fn rows_of(&self, id: u32, own: &Dims, folded: AxisSet) -> Option<Rows> {
        let dims = self.operand_dims(id);
        let kept = self.vertex(id).folded_axes()?.others(dims.len());
        // The results are stored along the last axis, whatever the operands do.
        let mut packed = self.operand_grain(id).0.iter().chain(long_axes(&dims).next_back());
        let rows =
            Rows::of(self.draft.profile, own, folded, packed.any(|axis| kept.contains(axis)))?;
        // A kernel of its own finds a mean and a variance in one pass, where these rows would take two.
        let is_variance =
            |&fold: &u32| self.reduction(fold).and_then(|x| x.reducer.about_mean()).is_some();
        (!rows.rereads(self.draft.profile) || !self.cuts.folds_like(id).iter().any(is_variance))
            .then_some(rows)
    }

    /// `None` unless the request is for a scan's own elements, or for a reduction that is broadcast back
    /// over what it reduced, and the stage has room for it.
    fn in_row(&self, id: u32, request: &Request) -> Option<InRow> {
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
        // Teams that lie side by side serve operands that lie either way, and those that are handed a row
        // are as long as the longest.
        let is_set = |rows: &Rows| (rows.is_down() || held.hands_on) && rows.runs_along(folded);
        let rows = stage.rows.filter(is_set).or_else(|| self.rows_of(id, &own, folded))?;
        // A scan would overwrite the row that its body is handed.
        if held.hands_on && request.site.feed != stage.last_feed() && self.reduction(id).is_none() {
            return None;
        }
        let is_free = match (&stage.anchor, request.site.feed) {
            (Anchor::None, None) | (Anchor::Rows, _) => true,
            (Anchor::Reduce { folded: theirs, reducers }, Some(_)) => {
                let folds_columns = own.len() == 2
                    && *theirs == folded.others(2)
                    && folded.contains(1)
                    && rows.column_parts(self.draft.profile).is_some()
                    && can_leave_parts(reducers);
                !reducers.is_empty()
                    && stage.tiles.is_empty()
                    && (*theirs == folded || folds_columns)
            }
            _ => false,
        };
        let fits =
            stage.rows.is_none_or(|theirs| theirs == rows) && rows.holds(self.draft.profile, held);
        (is_free && fits && request.lookup.position(&self.dims(id)).agrees_with(&wanted, &own))
            .then_some(InRow { rows, held, lookup })
    }

    pub fn is_in_row(&self, id: u32, request: &Request) -> bool {
        self.in_row(id, request).is_some()
    }

    fn hold_row(&mut self, site: Site, in_row: &InRow) {
        let stage = &mut self.stages[site.stage];
        (stage.rows, stage.held, stage.needs_own_loop) = (Some(in_row.rows), in_row.held, true);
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
                && requests.iter().all(|request| self.is_in_row(fold, request))
        })
    }

    /// Answers all requests from rows that their stages hold on chip, or none.
    pub fn fold_in_rows(
        &mut self,
        id: u32,
        operation: &Operation,
        reduction: Option<Reduction>,
        keep: Keep,
        requests: &[Request],
    ) -> bool {
        // A main body may want the result that its own feed broadcasts.
        let is_result = |request: &&Request| {
            request.site.feed.is_none()
                && reduction.is_some()
                && self.can_anchor(self.dims(id), reduction, request)
        };
        let (results, broadcasts): (Vec<_>, Vec<_>) = requests.iter().partition(is_result);
        let in_stage =
            |stage: usize| broadcasts.iter().filter(move |other| other.site.stage == stage);
        let in_row = |request: &&Request| {
            let stage = request.site.stage;
            let is_free = self.accepts(stage, None) && in_stage(stage).count() == 1;
            self.in_row(id, request).filter(|_| is_free)
        };
        // A scan alone has a loop of its own, which needs no whole rows.
        let is_lone_scan = reduction.is_none()
            && self.cuts.folds_like(id).len() <= 1
            && requests[0].site.feed.is_none();
        if is_lone_scan
            || requests.len() > MAX_REFOLDS
            || results
                .iter()
                .any(|result| in_stage(result.site.stage).all(|x| x.site.feed.is_none()))
        {
            return false;
        }
        let Some(places) = broadcasts.iter().map(in_row).collect::<Option<Vec<_>>>() else {
            return false;
        };
        for (request, place) in broadcasts.iter().zip(places) {
            let (definition, operands) = match (operation, reduction) {
                (&Operation::Job(JobKind::Scan { reducer, .. }), _) => (
                    Definition::RowScan(reducer),
                    self.request_operands(id, request.site, &place.lookup),
                ),
                (_, reduction) => {
                    let reduction = reduction.expect("the others reduce");
                    let operands = self.fold_operands(reduction, request.site, &place.lookup);
                    (Definition::RowFold(reduction.reducer), operands)
                }
            };
            self.hold_row(request.site, &place);
            self.define(request.value, definition, operands);
        }
        for result in results {
            let broadcast = in_stage(result.site.stage).next().expect("it was found above");
            self.define(result.value, Definition::Alias, smallvec![broadcast.value]);
        }
        let store = if reduction.is_some() { Definition::RowStore } else { Definition::Store };
        self.keep(id, keep, broadcasts[0], store);
        true
    }

    /// If the first kernel that wants a reduction holds its rows, has that one store it for the others.
    pub fn fold_for_later(&mut self, reduction: Reduction, requests: &[Request]) -> Option<Slot> {
        let level = |request: &Request| self.stages[request.site.stage].level;
        let first = requests.iter().min_by_key(|request| level(request))?;
        let (id, site) = (reduction.id, first.site);
        // Only a stage that merely reduces is known to need none of a higher level.
        let is_first = site.feed.is_some()
            && requests.iter().filter(|other| level(other) == level(first)).count() == 1;
        let place = self.in_row(id, first).filter(|_| {
            is_first && self.stages[site.stage].is_pass && self.accepts(site.stage, None)
        })?;
        let operands = self.fold_operands(reduction, site, &place.lookup);
        self.hold_row(site, &place);
        self.define(first.value, Definition::RowFold(reduction.reducer), operands);
        let slot = self.store_whole(id, first, Definition::RowStore);
        for request in requests.iter().filter(|request| request.value != first.value) {
            self.load(id, request, slot, Affine::dense(&self.dims(id)));
        }
        Some(slot)
    }
}
