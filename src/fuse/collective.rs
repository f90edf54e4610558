//! Lowering the operations that need many elements of an operand.
//!
//! One that a single kernel reads, element for element, becomes that kernel's anchor, so that what
//! follows it is fused. One whose rows its readers hold on chip is folded there; see `rows`. Any other
//! gets a kernel of its own and a temporary.

use super::grain::{Grain, long_axes};
use super::lookup::{Linear, Lookup};
use super::lowering::Lowering;
use super::planned::Temporary;
use super::stage::{Anchor, Request, Site, Stage, StageBody};
use crate::device::Form;
use crate::ir::{Affine, DType, JobKind, Keep, Operation, Reducer};
use crate::kernel::{Definition, Slot, ValueId, ValueIds};
use crate::loops::rows::Rows;
use crate::loops::shared::folds::SHORT;
use crate::loops::shared::sizes::{SMALL, gpu_group};
use crate::loops::{self, reduce};
use crate::shape::{AxisSet, Dims};
use smallvec::smallvec;

/// The reads that anchoring may add, counting a divisor, a position and a kept result.
const ANCHOR_READS: usize = 4;

/// A fold that more bodies want is stored, rather than made again in each.
const MAX_REFOLDS: usize = 3;

/// A vertex that reduces.
#[derive(Clone, Copy)]
struct Reduction {
    id: u32,
    reducer: Reducer,
    folded: AxisSet,
    divisor: usize,
    /// Those of its operands.
    dims: Dims,
}

impl Reduction {
    fn result_dims(&self) -> Dims {
        self.folded.others(self.dims.len()).iter().map(|axis| self.dims[axis]).collect()
    }
}

impl Lowering<'_> {
    pub fn lower_collective(
        &mut self,
        id: u32,
        operation: &Operation,
        keep: Keep,
        requests: &[Request],
    ) {
        let reduction = match *operation {
            Operation::Reduce { reducer, folded, divisor } => {
                Some(Reduction { id, reducer, folded, divisor, dims: self.operand_dims(id) })
            }
            _ => None,
        };
        let by_rows = reduction.and_then(|reduction| self.by_rows(reduction));
        if by_rows.is_none() && self.fold_in_rows(id, operation, reduction, keep, requests) {
            return;
        }
        let (reduction, rows) =
            by_rows.map_or((reduction, None), |[whole, rows]| (Some(whole), Some(rows)));
        if let [request] = requests
            && request.site.feed.is_none()
            && self.accepts(request.site.stage, reduction)
            && self.can_anchor(id, reduction, request)
        {
            self.anchor(id, operation, reduction, rows, request);
            return self.keep(id, keep, request, Definition::Store);
        }
        if let (Some(reduction), None) = (reduction, rows)
            && let Some(slot) = self.fold_for_later(reduction, requests)
        {
            return self.kept.extend((keep != Keep::No).then_some((id, slot)));
        }
        let stage = self.own_stage(id, reduction);
        let (request, slot) = self.materialize(id, stage, requests);
        self.anchor(id, operation, reduction, rows, &request);
        if keep != Keep::No {
            self.kept.push((id, slot));
        }
    }

    /// Answers all requests from rows that their stages hold on chip, or none.
    fn fold_in_rows(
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
                && self.can_anchor(id, reduction, request)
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
    fn fold_for_later(&mut self, reduction: Reduction, requests: &[Request]) -> Option<Slot> {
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

    /// Has a request's body store a vertex, all of which it computes, in a new temporary.
    fn store_whole(
        &mut self,
        id: u32,
        request: &Request,
        store: fn(Slot, Affine) -> Definition,
    ) -> Slot {
        let vertex = self.vertex(id);
        let slot = Temporary::add(
            &mut self.temporaries,
            vertex.shape.len() as u64 * vertex.dtype.size() as u64,
            false,
        );
        let address = request.lookup.position(&self.dims(id)).affine;
        self.store(request.site, store(slot, address), smallvec![request.value]);
        slot
    }

    /// The axes along which a reduction should first fold each row, if that has a better loop: the rows
    /// are folded below it too, or it runs over all pairs from short operands.
    fn row_axes(&self, Reduction { id, dims, .. }: Reduction) -> Option<AxisSet> {
        let costs = || self.vertex(id).operands().iter().map(|&operand| self.cuts.cost(operand));
        let len: usize = dims.iter().product();
        if let Some(fold) = costs()
            .filter_map(|cost| cost.fold_below)
            .rfind(|&fold| self.operand_dims(fold) == dims)
        {
            let folded = self.vertex(fold).folded_axes()?;
            return self.rows_of(fold, &dims, folded).filter(|_| len >= SMALL).map(|_| folded);
        }
        let (last, is_gpu) = (long_axes(&dims).next_back()?, self.draft.profile.form == Form::Gpu);
        let is_pairs =
            len >= 16 * reduce::LEAST_PAIRS && (1..len / SHORT).contains(&self.cuts.largest_array);
        (is_gpu && is_pairs && dims[last].min(len / dims[last]) >= SHORT * SHORT)
            .then(|| [last].into_iter().collect())
    }

    /// Cuts a reduction into two steps: of each row, and then of their results. Gives the second and the first.
    fn by_rows(&self, whole: Reduction) -> Option<[Reduction; 2]> {
        let Reduction { id, dims, .. } = whole;
        let is_part =
            |&folded: &AxisSet| folded != whole.folded && folded.with(whole.folded) == whole.folded;
        let folded = self.row_axes(whole).filter(is_part)?;
        let len: usize = folded.iter().map(|axis| dims[axis]).product();
        let divisor = if whole.reducer == Reducer::Mean { len } else { 1 };
        let rows = Reduction { folded, divisor, ..whole };
        let kept = folded.others(dims.len());
        let folded =
            (0..).zip(kept.iter()).filter(|axis| whole.folded.contains(axis.1)).map(|axis| axis.0);
        let (reducer, divisor) = (whole.reducer.over_parts()?, whole.divisor / divisor);
        Some([
            Reduction { id, reducer, folded: folded.collect(), divisor, dims: rows.result_dims() },
            rows,
        ])
    }

    /// Gives the first of those steps a stage, and returns its results as a value at `site`.
    fn request_rows(&mut self, rows: Reduction, site: Site) -> ValueId {
        let (dtype, dims) = (self.vertex(rows.id).dtype, rows.result_dims());
        let (stage, address) = (self.own_stage(rows.id, Some(rows)), Affine::dense(&dims));
        let (request, slot) = self.store_temporary(stage, dtype, &dims);
        self.anchor_reduction(rows, None, &request);
        let (position, operands) = Linear::from(address).into_parts();
        self.push(site.stage, dtype, Definition::Load { slot, position, reach: None }, operands)
    }

    pub fn operand_dims(&self, id: u32) -> Dims {
        self.dims(self.vertex(id).operands()[0])
    }

    pub fn operand_grain(&self, id: u32) -> Grain {
        let grains =
            self.vertex(id).operands().iter().map(|&operand| self.grains[operand as usize]);
        grains.fold(Grain::default(), Grain::with)
    }

    fn element_type(&self, reduction: Reduction) -> DType {
        self.vertex(self.vertex(reduction.id).slots[0]).dtype
    }

    fn states_fit(&self, stage: &Stage, reduction: Reduction) -> bool {
        let (profile, mut held) = (self.draft.profile, stage.held);
        held.add_fold(reduction.reducer, self.element_type(reduction), self.draft.index);
        match stage.rows {
            // Reductions down the columns of rows that are held were all known when that was decided.
            Some(rows) => {
                rows.holds(profile, held)
                    && (stage.feeds.is_empty() || rows.runs_along(reduction.folded))
            }
            None => reduce::states_fit(profile, held.states, gpu_group(profile)),
        }
    }

    /// Whether a stage is within its limits with one more collective operation.
    fn accepts(&self, number: usize, reduction: Option<Reduction>) -> bool {
        let stage = &self.stages[number];
        let scatters = |&store: &ValueId| {
            matches!(self.draft.value(store).definition, Definition::Scatter(..))
        };
        let is_full = matches!(&stage.anchor, Anchor::Reduce { reducers, .. } if reducers.len() == reduce::MAX_FOLDS);
        reduction.is_none_or(|reduction| self.states_fit(stage, reduction))
            && self.cuts.can_read(stage, ANCHOR_READS)
            && !is_full
            && !stage.main.stores.iter().any(scatters)
    }

    /// Independent reductions over one shape and the same axes share a pass.
    fn own_stage(&mut self, id: u32, reduction: Option<Reduction>) -> usize {
        let reason = "it is made from many elements, and must be complete before it is read there";
        let Some(own @ Reduction { dims, folded, .. }) = reduction else {
            return self.stage_for_vertex(id, self.dims(id), reason);
        };
        let key = (self.cuts.cost(id).level, dims, folded);
        let shared = self.passes.get(&key).copied().filter(|&stage| self.accepts(stage, reduction));
        let stage = shared.unwrap_or_else(|| self.stage_for_vertex(id, own.result_dims(), reason));
        self.stages[stage].is_pass = true;
        self.passes.insert(key, stage);
        stage
    }

    /// Whether the stage's loop is free, and its main body reads each element of the result in order.
    fn can_anchor(&self, id: u32, reduction: Option<Reduction>, request: &Request) -> bool {
        let (stage, dims) = (&self.stages[request.site.stage], self.dims(id));
        let own = &stage.main.dims;
        let is_free = match (&stage.anchor, reduction) {
            (Anchor::None, _) => true,
            (Anchor::Reduce { folded, .. }, Some(ours)) => {
                (stage.feeds[0].dims, *folded) == (ours.dims, ours.folded)
            }
            _ => false,
        };
        // A reduction's loop finds the axes of its results among any of length 1.
        let has_its_axes = match reduction {
            Some(_) => long_axes(own).map(|n| own[n]).eq(long_axes(&dims).map(|n| dims[n])),
            None => *own == dims,
        };
        is_free
            && has_its_axes
            && request.lookup.position(&dims).agrees_with(&Affine::dense(own), own)
    }

    fn anchor(
        &mut self,
        id: u32,
        operation: &Operation,
        reduction: Option<Reduction>,
        rows: Option<Reduction>,
        request: &Request,
    ) {
        match (operation, reduction) {
            (&Operation::Job(kind), _) => self.anchor_job(id, kind, request),
            (_, reduction) => {
                self.anchor_reduction(reduction.expect("the others reduce"), rows, request)
            }
        }
    }

    fn anchor_job(&mut self, id: u32, operation: JobKind, request: &Request) {
        let (vertex, stage) = (self.vertex(id), request.site.stage);
        let operand_dims: Vec<_> =
            vertex.operands().iter().map(|&operand| self.dims(operand)).collect();
        let job = loops::job(self.draft.profile, operation, vertex.dtype, &operand_dims);
        for (n, (feed, &operand)) in (0..).zip(job.feeds().into_iter().zip(vertex.operands())) {
            let is_folded_in_step = feed.is_folded_in_step;
            self.stages[stage]
                .feeds
                .push(StageBody { is_folded_in_step, ..StageBody::over(feed.dims) });
            let (mut site, lookup) = (self.site(stage, Some(n)), Lookup::at(feed.source));
            site.work *= feed.repeats as f64;
            let value = match is_folded_in_step {
                true => self.request_to_fold(id, operand, site, &lookup),
                false => self.request(operand, site, &lookup),
            };
            self.stages[stage].body_mut(site.feed).operands.push(value);
        }
        self.stages[stage].anchor = Anchor::Job(job);
        self.define(request.value, Definition::Collected(0), smallvec![]);
    }

    /// Sets a stage aside for reductions over these axes of a feed, unless it has an anchor.
    pub fn prepare_to_reduce(&mut self, stage: usize, dims: Dims, folded: AxisSet) {
        let stage = &mut self.stages[stage];
        if matches!(stage.anchor, Anchor::None) {
            stage.anchor = Anchor::Reduce { folded, reducers: Vec::new() };
            stage.feeds.push(StageBody::over(dims));
        }
    }

    /// With `rows`, it reduces the results of that one in place of its vertex's operands.
    fn anchor_reduction(
        &mut self,
        reduction: Reduction,
        rows: Option<Reduction>,
        request: &Request,
    ) {
        let (Reduction { id, reducer, dims, folded, .. }, number) = (reduction, request.site.stage);
        self.prepare_to_reduce(number, dims, folded);
        let site = self.site(number, Some(0));
        let mut operands = match rows {
            Some(rows) => {
                let results = self.request_rows(rows, site);
                smallvec![results, self.divisor(reduction, number)]
            }
            None => self.fold_operands(reduction, site, &Lookup::identity(dims.len())),
        };
        let dtype = self.element_type(reduction);
        self.stages[number].held.add_fold(reducer, dtype, self.draft.index);
        // Rows that are mostly made of broadcasts have a loop of their own.
        let reads_its_rows = 4.0 * self.cuts.largest_array as f64 >= site.work;
        if rows.is_none() && reads_its_rows && self.stages[number].rows.is_none() {
            let held = self.stages[number].held;
            let is_better =
                |rows: &Rows| rows.suits(reducer, dtype) && rows.holds(self.draft.profile, held);
            self.stages[number].rows = self.rows_of(id, &dims, folded).filter(is_better);
        }
        let (divisor, stage) = (operands.pop(), &mut self.stages[number]);
        let Anchor::Reduce { reducers, .. } = &mut stage.anchor else {
            unreachable!("the anchor was checked")
        };
        reducers.push((reducer, self.draft.value(operands[0]).dtype));
        let collected = Definition::Collected(reducers.len() - 1);
        stage.feeds[0].operands.extend(operands);
        self.define(request.value, collected, divisor.into_iter().collect());
    }

    /// The vertex's operands, the position if the reducer wants it, and the divisor.
    fn fold_operands(&mut self, reduction: Reduction, site: Site, lookup: &Lookup) -> ValueIds {
        let Reduction { id, reducer, folded, dims, .. } = reduction;
        let own = self.vertex(id).operands().iter();
        let mut operands: ValueIds =
            own.map(|&operand| self.request_to_fold(id, operand, site, lookup)).collect();
        if reducer.finds_position() {
            let position = match lookup {
                Lookup::Indices(indices) => {
                    Linear::through(&Affine::dense_over(&dims, folded), indices)
                }
                _ => lookup.position(&dims),
            };
            operands.push(self.index(site.stage, position));
        }
        operands.push(self.divisor(reduction, site.stage));
        operands
    }

    fn divisor(&mut self, reduction: Reduction, stage: usize) -> ValueId {
        let dtype = self.element_type(reduction).real();
        self.push(
            stage,
            dtype,
            Definition::Number(dtype.encode(reduction.divisor as f64)),
            smallvec![],
        )
    }

    /// Only an elementwise loop has the tiles that a CPU needs to read more than four lines both ways.
    /// So there, an operand of `id` that lies against the others is copied first.
    fn request_to_fold(&mut self, id: u32, operand: u32, site: Site, lookup: &Lookup) -> ValueId {
        let (packed, dims) = (self.operand_grain(id).0, self.dims(operand));
        let needs_tiles = self.draft.profile.form == Form::Cpu
            && packed.iter().filter(|&axis| dims[axis] > 4).count() > 1
            && dims.iter().product::<usize>() >= 8 * SMALL;
        match needs_tiles && self.grains[operand as usize].is_transposed(&dims) {
            true => self.request_copy(operand, site, lookup, "it is folded and partly transposed"),
            false => self.request(operand, site, lookup),
        }
    }

    /// Arranges for a fused result to be remembered: where it is stored anyway, or by one more store.
    fn keep(
        &mut self,
        id: u32,
        keep: Keep,
        request: &Request,
        store: fn(Slot, Affine) -> Definition,
    ) {
        let vertex = self.vertex(id);
        let stored = self.stages[request.site.stage].main.stores.iter().find_map(|&store| {
            let store = self.draft.value(store);
            let Definition::Store(slot @ Slot::Output(output), _) = store.definition else {
                return None;
            };
            let is_all_of_it = self.graph.outputs[output].shape == vertex.shape;
            (is_all_of_it && store.operands[0] == request.value).then_some(slot)
        });
        let slot = match (keep, stored) {
            (Keep::No, _) | (Keep::IfStored, None) => return,
            (_, Some(slot)) => slot,
            (Keep::Yes, None) => self.store_whole(id, request, store),
        };
        self.kept.push((id, slot));
    }
}
