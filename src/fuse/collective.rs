//! Lowering reductions, scans and products.
//!
//! One that a single kernel reads, element for element, becomes that kernel's anchor, so that what
//! follows it is fused. Any other gets a kernel of its own and a temporary.

use super::cut;
use super::grain::Grain;
use super::lower::{Lowering, Map, Request, Site};
use super::plan::{Slot, Temporary};
use super::schedule;
use super::stage::{Anchor, Definition, Fold, ValueId, ValueIds};
use crate::device::Form;
use crate::ir::{Affine, Along, Keep, Operation, Reducer, VertexKind};
use smallvec::smallvec;

/// The most reductions in one pass; each has its own registers and local memory.
const MAX_FOLDS: usize = 8;

/// The requests that anchoring may make, counting its divisor, its position and a kept result.
const GROWTH: usize = 4;

impl Lowering<'_> {
    pub fn lower_collective(
        &mut self,
        id: u32,
        operation: &Operation,
        keep: Keep,
        requests: &[Request],
    ) {
        if let [request] = *requests
            && request.site.body == 0
            && self.accepts_more(id, request.site.stage)
        {
            if self.can_anchor(id, operation, request) {
                self.anchor(id, operation, request);
                return self.keep(id, keep, request, Definition::Store);
            }
            if self.fold_rows(id, operation, request) {
                return self.keep(id, keep, request, Definition::RowStore);
            }
        }
        let stage = self.own_stage(id, operation);
        let (request, slot) = self.materialize(id, stage, requests);
        self.anchor(id, operation, request);
        if keep != Keep::No {
            self.draft.kept.push((id, slot));
        }
    }

    pub fn operand_extents(&self, id: u32) -> [usize; 2] {
        self.vertex(self.vertex(id).operands()[0]).shape.extents()
    }

    pub fn operand_grain(&self, id: u32) -> Grain {
        let grains =
            self.vertex(id).operands().iter().map(|&operand| self.grains[operand as usize]);
        grains.fold(Grain::default(), Grain::with)
    }

    /// The local memory that a reduction or scan takes for each item of a group.
    fn state_bytes(&self, id: u32) -> usize {
        let vertex = self.vertex(id);
        match vertex.kind {
            VertexKind::Compute(
                Operation::Reduce { reducer, .. } | Operation::Scan { reducer, .. },
                _,
            ) => reducer.state_bytes(self.vertex(vertex.operands()[0]).dtype, self.draft.index),
            _ => 0,
        }
    }

    fn fits_locally(&self, id: u32, stage: usize, group: usize) -> bool {
        let (profile, bytes) =
            (self.draft.profile, self.draft.stages[stage].state_bytes + self.state_bytes(id));
        match profile.form {
            Form::Gpu => bytes * group <= schedule::local_bytes(profile),
            Form::Cpu => schedule::cpu_pile_bytes(bytes) <= profile.stack_bytes,
        }
    }

    fn accepts_more(&self, id: u32, stage: usize) -> bool {
        if !self.fits_locally(id, stage, schedule::gpu_group(self.draft.profile)) {
            return false;
        }
        let stage = &self.draft.stages[stage];
        let scatters = |&store: &ValueId| {
            matches!(self.draft.values[store as usize].definition, Definition::Scatter(..))
        };
        let is_full = match &stage.anchor {
            Anchor::Fold { folds, .. } => folds.len() == MAX_FOLDS,
            _ => false,
        };
        cut::has_room(&self.draft, stage, GROWTH) && !is_full && !stage.stores.iter().any(scatters)
    }

    /// Independent reductions over one shape and axis share a pass.
    fn own_stage(&mut self, id: u32, operation: &Operation) -> usize {
        let (extents, level) = (self.vertex(id).shape.extents(), self.costs.level(id));
        let reason = Some("a reduction, scan or product must be complete before it is read there");
        let Operation::Reduce { along, .. } = operation else {
            return self.new_stage(extents, reason);
        };
        let key = (level, self.operand_extents(id), *along);
        let shared = self.passes.get(&key).copied();
        let shared = shared.filter(|&stage| self.accepts_more(id, stage));
        let stage = shared.unwrap_or_else(|| self.new_stage(extents, reason));
        self.passes.insert(key, stage);
        stage
    }

    fn can_anchor(
        &self,
        id: u32,
        operation: &Operation,
        Request { site, map, .. }: Request,
    ) -> bool {
        let (stage, shape) = (&self.draft.stages[site.stage], self.vertex(id).shape);
        let Operation::Reduce { along, .. } = operation else {
            let identity = stage.extents == shape.extents() && map == Map::identity(stage.extents);
            return identity && matches!(stage.anchor, Anchor::None);
        };
        let is_free = match &stage.anchor {
            Anchor::None => true,
            Anchor::Fold { scan: false, extents, along: theirs, .. } => {
                (*extents, theirs) == (self.operand_extents(id), along)
            }
            _ => false,
        };
        let position = map.source[1];
        let in_order = position.offset == 0 && position.flat_step(stage.extents) == Some(1);
        is_free
            && map.base.is_none()
            && [[1, shape.len()], [shape.len(), 1]].contains(&stage.extents)
            && (in_order || shape.len() == 1)
    }

    fn anchor(&mut self, id: u32, operation: &Operation, request: Request) {
        let (vertex, stage, extents) =
            (self.vertex(id), request.site.stage, self.operand_extents(id));
        let (scan, reducer, along, divisor) = match *operation {
            Operation::Reduce { reducer, along, divisor } => (false, reducer, along, divisor),
            Operation::Scan { reducer, along } => (true, reducer, along, 1),
            _ => return self.anchor_product(id, request),
        };
        let site = Site::over(stage, 1, extents);
        let operands = self.fold_operands(id, reducer, along, site, Map::identity(extents));
        let dtype = self.vertex(vertex.operands()[0]).dtype;
        let divisor = (!scan).then(|| self.divisor(id, stage, divisor));

        let anchor = &mut self.draft.stages[stage].anchor;
        if matches!(anchor, Anchor::None) {
            *anchor = Anchor::Fold { scan, extents, along, folds: Vec::new() };
        }
        let Anchor::Fold { folds, .. } = anchor else { unreachable!("the anchor was checked") };
        folds.push(Fold { reducer, dtype, operands });
        let collected = Definition::Collected(folds.len() - 1);
        self.define(request.value, collected, divisor.into_iter().collect());
    }

    fn anchor_product(&mut self, id: u32, request: Request) {
        let (vertex, stage) = (self.vertex(id), request.site.stage);
        let ([rows, cols], [_, inner]) = (vertex.shape.extents(), self.operand_extents(id));
        // Each side is read once for every tile of the other.
        let site = |body, len: usize, other: usize| Site {
            stage,
            body,
            cols: len,
            work: len as f64 * inner as f64 * other.div_ceil(128) as f64,
        };
        let transposed = Map::to([Affine::COLUMN, Affine::ROW]);
        let left = self.request(vertex.operands()[0], site(1, rows, cols), transposed);
        let right =
            self.request(vertex.operands()[1], site(2, cols, rows), Map::identity([inner, cols]));
        self.draft.stages[stage].anchor = Anchor::Product { inner, sides: [left, right] };
        self.define(request.value, Definition::Collected(0), smallvec![]);
    }

    /// A reduction that is stretched back over what it reduced stays in its reader's kernel, if a
    /// row or column fits on chip.
    fn fold_rows(
        &mut self,
        id: u32,
        operation: &Operation,
        Request { site, map, value, .. }: Request,
    ) -> bool {
        let Operation::Reduce { reducer, along, divisor } = *operation else { return false };
        let (stage, extents) = (&self.draft.stages[site.stage], self.operand_extents(id));
        let (len, [row, column]) = (extents[0] * extents[1], Map::identity(extents).source);
        let is_stretched =
            |index| stage.extents == extents && map == Map::to([Affine::ZERO, index]);
        let grain = self.operand_grain(id);
        let (stretched_back, rows, down) = match along {
            Along::All => (stage.extents[0] * stage.extents[1] == len, [1, len], false),
            Along::Rows => (is_stretched(row), extents, grain.down),
            // The results lie along the rows, whatever the operand does.
            Along::Columns => (is_stretched(column), [extents[1], extents[0]], true),
        };
        let is_free = match stage.anchor {
            Anchor::None => true,
            Anchor::Whole(theirs) => theirs == along,
            _ => false,
        };
        let group = schedule::whole_group(self.draft.profile, rows, down);
        if !(stretched_back
            && is_free
            && group.is_some_and(|group| self.fits_locally(id, site.stage, group)))
        {
            return false;
        }
        let own = match stage.extents == extents {
            true => Map::identity(extents),
            false => Map {
                flat: extents[0] > 1,
                ..Map::to([Affine::ZERO, Affine::dense(stage.extents)])
            },
        };
        let mut operands = self.fold_operands(id, reducer, along, site, own);
        operands.push(self.divisor(id, site.stage, divisor));
        let stage = &mut self.draft.stages[site.stage];
        stage.anchor = Anchor::Whole(along);
        // On a CPU each fold repeats the work below it, so their number is kept small.
        stage.cost += 400;
        self.define(value, Definition::RowFold(reducer), operands);
        true
    }

    fn fold_operands(
        &mut self,
        id: u32,
        reducer: Reducer,
        along: Along,
        site: Site,
        map: Map,
    ) -> ValueIds {
        let vertex = self.vertex(id);
        self.draft.stages[site.stage].state_bytes += self.state_bytes(id);
        // Only an elementwise loop has the tiles that a CPU needs to read more than four lines both ways.
        let (grain, [rows, cols]) = (self.operand_grain(id), self.operand_extents(id));
        let is_mixed = grain.down
            && grain.along
            && self.draft.profile.form == Form::Cpu
            && rows.min(cols) > 4
            && rows * cols >= 8 * schedule::SMALL;
        let request = |&operand: &u32| match is_mixed && self.grains[operand as usize].down {
            true => self.request_copy(operand, site, map, "it is folded and partly transposed"),
            false => self.request(operand, site, map),
        };
        let mut operands: ValueIds = vertex.operands().iter().map(request).collect();
        if reducer.finds_position() {
            let position = match along {
                Along::All => Affine::dense(self.operand_extents(id)),
                Along::Columns => Affine::ROW,
                Along::Rows => Affine::COLUMN,
            };
            operands.push(self.index(site.stage, map, position.through(map.source)));
        }
        operands
    }

    fn divisor(&mut self, id: u32, stage: usize, divisor: usize) -> ValueId {
        let dtype = self.vertex(self.vertex(id).operands()[0]).dtype.real();
        self.draft.stages[stage].bytes += dtype.size();
        self.draft.number(dtype, dtype.encode(divisor as f64))
    }

    /// Arranges for a fused result to be remembered: where it is stored anyway, or by one more store.
    fn keep(
        &mut self,
        id: u32,
        keep: Keep,
        request: Request,
        store: fn(Slot, Affine) -> Definition,
    ) {
        let (vertex, stage) = (self.vertex(id), request.site.stage);
        let stored = self.draft.stages[stage].stores.iter().find_map(|&store| {
            let store = &self.draft.values[store as usize];
            let Definition::Store(slot @ Slot::Output(output), _) = store.definition else {
                return None;
            };
            let is_whole = self.draft.graph.outputs[output].shape == vertex.shape;
            (is_whole && store.operands[0] == request.value).then_some(slot)
        });
        let slot = match (keep, stored) {
            (Keep::No, _) | (Keep::IfStored, None) => return,
            (_, Some(slot)) => slot,
            (Keep::Yes, None) => {
                let slot =
                    Temporary::add(&mut self.draft.temporaries, vertex.shape, vertex.dtype.size());
                let address = Affine::dense(vertex.shape.extents()).through(request.map.source);
                self.store(request.site, store(slot, address), smallvec![request.value]);
                slot
            }
        };
        self.draft.kept.push((id, slot));
    }
}
