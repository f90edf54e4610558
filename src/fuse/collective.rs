//! Lowering the operations that need many elements of an operand.
//!
//! One that a single kernel reads, element for element, becomes that kernel's anchor, so that what
//! follows it is fused. One whose rows its readers hold on chip is folded there; see `rows`. A short one
//! may be written out; see `unroll`. Any other gets a kernel of its own and a temporary.

use super::grain::{Grain, long_axes};
use super::lookup::Lookup;
use super::lowering::Lowering;
use super::planned::Temporary;
use super::reduction::Reduction;
use super::stage::{Anchor, Request, Site, StageBody};
use crate::device::Form;
use crate::ir::{Affine, JobKind, Keep, Layout, Operation, VertexKind};
use crate::kernel::{Definition, Slot, ValueId};
use crate::loops::shared::sizes::SMALL;
use crate::loops::shared::{Feed, Part};
use crate::loops::{self, reduce};
use crate::shape::{Dims, Shape};
use smallvec::smallvec;

/// The reads that anchoring may add, counting a divisor, a position and a kept result.
const ANCHOR_READS: usize = 4;

const INCOMPLETE: &str =
    "it is made from many elements, and must be complete before it is read there";

impl Lowering<'_> {
    pub fn lower_collective(
        &mut self,
        id: u32,
        operation: &Operation,
        keep: Keep,
        requests: &[Request],
    ) {
        if let Operation::Job(kind) = operation
            && kind.can_narrow()
            && let Some((part, requests)) = self.narrowed(id, requests)
        {
            return self.lower_part(id, kind, part, &requests);
        }
        if let Operation::Job(JobKind::Fourier(transform)) = operation
            && self.join_transform(id, transform, keep, requests)
        {
            return;
        }
        let reduction = self.reduction(id);
        if matches!(operation, Operation::Job(JobKind::Scan { .. }))
            && let Some(request) = self.hand_on_row(id, 0, requests)
        {
            return self.lower_collective(id, operation, keep, &[request]);
        }
        let by_rows = reduction.and_then(|reduction| self.by_rows(reduction));
        if by_rows.is_none() && self.fold_in_rows(id, operation, reduction, keep, requests) {
            return;
        }
        let (reduction, rows) =
            by_rows.map_or((reduction, None), |[whole, rows]| (Some(whole), Some(rows)));
        let anchoring = self.anchoring(self.dims(id), reduction, requests);
        if let (Some(reduction), None) = (reduction, rows)
            && (anchoring.is_none() || self.is_of_broadcasts(reduction))
            && self.unroll(reduction, operation, keep, requests)
        {
            return anchoring.into_iter().for_each(|x| self.keep(id, keep, x, Definition::Store));
        }
        if let Some(request) = anchoring {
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

    /// `requests` have indices into the part. It is never kept, since it is not the vertex's value.
    fn lower_part(&mut self, id: u32, kind: &JobKind, part: Part, requests: &[Request]) {
        if let Some(request) = self.anchoring(part.dims, None, requests) {
            return self.anchor_job(id, kind, part, request);
        }
        let stage = self.stage_for_vertex(id, part.dims, INCOMPLETE);
        let (own, slot) = self.store_temporary(stage, self.vertex(id).dtype, &part.dims);
        for request in requests {
            let indices = self.indices(id, request, &[]);
            self.load_from(request, &indices, slot, Layout::dense(Shape::known(&part.dims)));
        }
        self.anchor_job(id, kind, part, &own);
    }

    /// The one request for results with these axes, if they can be its stage's anchor.
    fn anchoring<'r>(
        &self,
        dims: Dims,
        reduction: Option<Reduction>,
        requests: &'r [Request],
    ) -> Option<&'r Request> {
        requests.first().filter(|request| {
            requests.len() == 1
                && request.site.feed.is_none()
                && self.accepts(request.site.stage, reduction)
                && self.can_anchor(dims, reduction, request)
        })
    }

    /// Has a request's body store a vertex, all of which it computes, in a new temporary.
    pub fn store_whole(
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

    pub fn operand_dims(&self, id: u32) -> Dims {
        self.dims(self.vertex(id).operands()[0])
    }

    /// Of the operands that have the first one's axes.
    pub fn operand_grain(&self, id: u32) -> Grain {
        let alike = |&&operand: &&u32| self.dims(operand).len() == self.operand_dims(id).len();
        let grains =
            self.vertex(id).operands().iter().filter(alike).map(|&n| self.grains[n as usize]);
        grains.fold(Grain::default(), Grain::with)
    }

    /// Whether a stage is within its limits with one more collective operation.
    pub fn accepts(&self, number: usize, reduction: Option<Reduction>) -> bool {
        let stage = &self.stages[number];
        let scatters = |&store: &ValueId| {
            matches!(self.draft.value(store).definition, Definition::Scatter(..))
        };
        let is_full = matches!(&stage.anchor, Anchor::Reduce { reducers, .. } if reducers.len() == reduce::MAX_FOLDS);
        reduction.is_none_or(|reduction| self.states_fit(stage, reduction))
            && self.cuts.can_read(stage, ANCHOR_READS)
            && !is_full
            && stage.tiles.is_empty()
            && !stage.main.stores.iter().any(scatters)
    }

    /// Independent reductions over one shape and the same axes share a pass.
    pub fn own_stage(&mut self, id: u32, reduction: Option<Reduction>) -> usize {
        let Some(own @ Reduction { dims, folded, .. }) = reduction else {
            return self.stage_for_vertex(id, self.dims(id), INCOMPLETE);
        };
        let key = (self.cuts.cost(id).level, dims, folded);
        let shared = self.passes.get(&key).copied().filter(|&stage| self.accepts(stage, reduction));
        let stage =
            shared.unwrap_or_else(|| self.stage_for_vertex(id, own.result_dims(), INCOMPLETE));
        self.stages[stage].is_pass = true;
        self.passes.insert(key, stage);
        stage
    }

    /// Whether the stage's loop is free, and its main body reads each element of the result in order.
    pub fn can_anchor(&self, dims: Dims, reduction: Option<Reduction>, request: &Request) -> bool {
        let stage = &self.stages[request.site.stage];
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
            (Operation::Job(JobKind::Fourier(transform)), _) => {
                self.anchor_transform(id, transform, request.site.stage, request)
            }
            (Operation::Job(kind), _) => {
                self.anchor_job(id, kind, Part::whole(self.dims(id)), request)
            }
            (_, reduction) => {
                self.anchor_reduction(reduction.expect("the others reduce"), rows, request)
            }
        }
    }

    fn anchor_job(&mut self, id: u32, operation: &JobKind, part: Part, request: &Request) {
        let (vertex, stage) = (self.vertex(id), request.site.stage);
        let operand_dims: Vec<_> =
            vertex.operands().iter().map(|&operand| self.dims(operand)).collect();
        let job = loops::job(self.draft.profile, operation, vertex.dtype, &operand_dims, part);
        for (n, (feed, &operand)) in (0..).zip(job.feeds().into_iter().zip(vertex.operands())) {
            let Feed { dims, is_folded_in_step, is_partial, .. } = feed;
            self.stages[stage].feeds.push(StageBody {
                is_folded_in_step,
                is_partial,
                ..StageBody::over(dims)
            });
            let (mut site, lookup) = (self.site(stage, Some(n)), Lookup::at(feed.source));
            site.work *= feed.repeats as f64;
            for operand in self.listed(operand) {
                let value = match is_folded_in_step {
                    true => self.request_to_fold(id, operand, site, &lookup),
                    false => self.request(operand, site, &lookup),
                };
                self.stages[stage].body_mut(site.feed).operands.push(value);
            }
        }
        self.stages[stage].anchor = Anchor::Job(job);
        self.define(request.value, Definition::Collected(0), smallvec![]);
    }

    /// The vertex itself, or all that it is a list of.
    fn listed(&self, id: u32) -> Vec<u32> {
        let mut all = vec![id];
        while let Some(last) = all.last().map(|&last| self.vertex(last))
            && matches!(last.kind, VertexKind::Compute(Operation::List, _))
        {
            all.pop();
            all.extend(last.operands());
        }
        all
    }

    /// Only an elementwise loop has the tiles that a CPU needs to read more than four lines both ways.
    /// So there, an operand of `id` that lies against the others is copied first.
    pub fn needs_copy(&self, id: u32, operand: u32) -> bool {
        let (packed, dims) = (self.operand_grain(id).0, self.dims(operand));
        self.draft.profile.form == Form::Cpu
            && packed.iter().filter(|&axis| dims[axis] > 4).count() > 1
            && dims.iter().product::<usize>() >= 8 * SMALL
            && self.grains[operand as usize].is_transposed(&dims)
    }

    pub fn request_to_fold(
        &mut self,
        id: u32,
        operand: u32,
        site: Site,
        lookup: &Lookup,
    ) -> ValueId {
        match self.needs_copy(id, operand) {
            true => self.request_copy(operand, site, lookup, "it is folded and partly transposed"),
            false => self.request(operand, site, lookup),
        }
    }

    /// Arranges for a fused result to be remembered: where it is stored anyway, or by one more store.
    pub fn keep(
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
