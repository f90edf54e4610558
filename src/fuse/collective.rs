//! Lowering the operations that need many elements of an operand.
//!
//! One that a single kernel reads, element for element, becomes that kernel's anchor, so that what
//! follows it is fused. Any other gets a kernel of its own and a temporary.

use super::grain::{Grain, long_axes};
use super::lookup::{Linear, Lookup};
use super::lowering::Lowering;
use super::planned::Temporary;
use super::stage::{Anchor, Request, Site, StageBody};
use crate::device::Form;
use crate::ir::{Affine, JobKind, Keep, Operation, Reducer};
use crate::kernel::{Definition, Slot, ValueId, ValueIds, cost};
use crate::loops::rows::Rows;
use crate::loops::shared::sizes::{SMALL, gpu_group};
use crate::loops::{self, reduce};
use crate::shape::{AxisSet, Dims};
use smallvec::smallvec;

/// The reads that anchoring may add, counting a divisor, a position and a kept result.
const ANCHOR_READS: usize = 4;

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
        if let [request] = requests
            && request.site.feed.is_none()
            && self.accepts(request.site.stage, reduction)
        {
            if self.can_anchor(id, reduction, request) {
                self.anchor(id, operation, reduction, request);
                return self.keep(id, keep, request, Definition::Store);
            }
            if reduction.is_some_and(|reduction| self.fold_rows(reduction, request)) {
                return self.keep(id, keep, request, Definition::RowStore);
            }
        }
        let stage = self.own_stage(id, reduction);
        let (request, slot) = self.materialize(id, stage, requests);
        self.anchor(id, operation, reduction, &request);
        if keep != Keep::No {
            self.kept.push((id, slot));
        }
    }

    pub fn operand_dims(&self, id: u32) -> Dims {
        self.dims(self.vertex(id).operands()[0])
    }

    pub fn operand_grain(&self, id: u32) -> Grain {
        let grains =
            self.vertex(id).operands().iter().map(|&operand| self.grains[operand as usize]);
        grains.fold(Grain::default(), Grain::with)
    }

    fn state_bytes(&self, Reduction { id, reducer, .. }: Reduction) -> usize {
        reducer.state_bytes(self.vertex(self.vertex(id).operands()[0]).dtype, self.draft.index)
    }

    fn states_fit(&self, stage: usize, reduction: Reduction, group: usize) -> bool {
        let bytes = self.stages[stage].state_bytes + self.state_bytes(reduction);
        reduce::states_fit(self.draft.profile, bytes, group)
    }

    /// Whether a stage is within its limits with one more collective operation.
    fn accepts(&self, number: usize, reduction: Option<Reduction>) -> bool {
        let (stage, group) = (&self.stages[number], gpu_group(self.draft.profile));
        let scatters = |&store: &ValueId| {
            matches!(self.draft.value(store).definition, Definition::Scatter(..))
        };
        let is_full = matches!(&stage.anchor, Anchor::Reduce { reducers, .. } if reducers.len() == reduce::MAX_FOLDS);
        reduction.is_none_or(|reduction| self.states_fit(number, reduction, group))
            && self.cuts.can_read(stage, ANCHOR_READS)
            && !is_full
            && !stage.main.stores.iter().any(scatters)
    }

    /// Independent reductions over one shape and the same axes share a pass.
    fn own_stage(&mut self, id: u32, reduction: Option<Reduction>) -> usize {
        let reason =
            Some("it is made from many elements, and must be complete before it is read there");
        let Some(Reduction { dims, folded, .. }) = reduction else {
            return self.new_stage(self.dims(id), reason);
        };
        let key = (self.cuts.cost(id).level, dims, folded);
        let shared = self.passes.get(&key).copied().filter(|&stage| self.accepts(stage, reduction));
        let stage = shared.unwrap_or_else(|| self.new_stage(self.dims(id), reason));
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
        request: &Request,
    ) {
        match (operation, reduction) {
            (&Operation::Job(kind), _) => self.anchor_job(id, kind, request),
            (_, reduction) => self.anchor_reduction(reduction.expect("the others reduce"), request),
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

    fn anchor_reduction(&mut self, reduction: Reduction, request: &Request) {
        let (Reduction { reducer, dims, folded, .. }, number) = (reduction, request.site.stage);
        self.prepare_to_reduce(number, dims, folded);
        let mut operands = self.fold_operands(
            reduction,
            self.site(number, Some(0)),
            &Lookup::identity(dims.len()),
        );
        let (divisor, stage) = (operands.pop(), &mut self.stages[number]);
        let Anchor::Reduce { reducers, .. } = &mut stage.anchor else {
            unreachable!("the anchor was checked")
        };
        reducers.push((reducer, self.draft.value(operands[0]).dtype));
        let collected = Definition::Collected(reducers.len() - 1);
        stage.feeds[0].operands.extend(operands);
        self.define(request.value, collected, divisor.into_iter().collect());
    }

    /// A reduction that is broadcast back over what it reduced stays in its reader's kernel, if each
    /// fold fits on chip.
    fn fold_rows(&mut self, reduction: Reduction, request: &Request) -> bool {
        let (Reduction { id, dims, folded, .. }, site) = (reduction, request.site);
        let (stage, kept) = (&self.stages[site.stage], folded.others(dims.len()));
        let own = stage.main.dims;
        let (lookup, folded) = if own == dims {
            (Lookup::identity(dims.len()), folded)
        } else if kept.is_empty() && stage.main.len() == dims.iter().product() {
            // With one result, any shape of as many elements will do.
            (Lookup::Flat(Linear::from(Affine::dense(&own)).into()), kept.others(own.len()))
        } else {
            return false;
        };
        if !request
            .lookup
            .position(&self.dims(id))
            .agrees_with(&Affine::dense_over(&own, kept), &own)
        {
            return false;
        }
        // The results are stored along the last axis, whatever the operands do.
        let mut packed = self.operand_grain(id).0.iter().chain(long_axes(&dims).next_back());
        let rows =
            Rows::of(self.draft.profile, &own, folded, packed.any(|axis| kept.contains(axis)));
        let is_free = |rows: &Rows| match &stage.anchor {
            Anchor::None => true,
            Anchor::Rows(theirs) => theirs == rows,
            _ => false,
        };
        let Some(rows) =
            rows.filter(|rows| is_free(rows) && self.states_fit(site.stage, reduction, rows.group))
        else {
            return false;
        };
        let operands = self.fold_operands(reduction, site, &lookup);
        self.stages[site.stage].anchor = Anchor::Rows(rows);
        // On a CPU each fold repeats the work below it, so their number is kept to ten.
        self.stages[site.stage].cost += cost::KERNEL_LIMIT / 10;
        self.define(request.value, Definition::RowFold(reduction.reducer), operands);
        true
    }

    /// The vertex's operands, the position if the reducer wants it, and the divisor.
    fn fold_operands(&mut self, reduction: Reduction, site: Site, lookup: &Lookup) -> ValueIds {
        let Reduction { id, reducer, folded, divisor, dims } = reduction;
        self.stages[site.stage].state_bytes += self.state_bytes(reduction);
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
        let dtype = self.draft.value(operands[0]).dtype.real();
        operands.push(self.push(
            site.stage,
            dtype,
            Definition::Number(dtype.encode(divisor as f64)),
            smallvec![],
        ));
        operands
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
            (Keep::Yes, None) => {
                let bytes = vertex.shape.len() as u64 * vertex.dtype.size() as u64;
                let slot = Temporary::add(&mut self.temporaries, bytes, false);
                let address = request.lookup.position(&self.dims(id)).affine;
                self.store(request.site, store(slot, address), smallvec![request.value]);
                slot
            }
        };
        self.kept.push((id, slot));
    }
}
