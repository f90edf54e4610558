//! Lowering the operations that need one element of each operand.

use super::lookup::{Linear, Lookup};
use super::lowering::Lowering;
use super::stage::{Request, Site};
use crate::ir::{Affine, Operation, Purpose};
use crate::kernel::{Definition, ValueId, cost};
use crate::shape::PerAxis;
use smallvec::smallvec;
use std::borrow::Cow;

impl Lowering<'_> {
    pub fn lower_elementwise(&mut self, id: u32, operation: &Operation, requests: &[Request]) {
        let (mut left, mut cost) = (Cow::from(requests), self.cuts.cost(id).subtree);
        if matches!(operation, Operation::Apply(_) | Operation::Custom(_)) {
            left = match self.hand_on_row(id, cost, requests) {
                Some(request) => vec![request].into(),
                None => self.tile_in_each_stage(id, cost, requests),
            };
            if self.mixes_grains(id) {
                cost += cost::TRANSPOSED;
            }
        }
        let (requests, cost) = (&left[..], (!self.stays_in_row(id, &left)).then_some(cost));
        if let Some(reason) = self.cuts.reason(id, operation, requests, &self.stages, cost) {
            let stage = self.stage_for_vertex(id, self.dims(id), reason);
            let (request, _) = self.materialize(id, stage, requests);
            return self.expand(id, operation, &request);
        }
        for request in requests {
            self.expand(id, operation, request);
        }
    }

    /// Whether the arrays below a vertex lie different ways.
    fn mixes_grains(&self, id: u32) -> bool {
        self.grains[id as usize].0.iter().count() > 1
    }

    /// Defines a request's value from requests for the vertex's operands.
    fn expand(&mut self, id: u32, operation: &Operation, request: &Request) {
        let (vertex, &Request { site, ref lookup, value, .. }) = (self.vertex(id), request);
        self.stages[site.stage].cost += self.cuts.cost(id).own.min(cost::CALL);
        let same = match operation {
            Operation::Apply(function) => {
                let operands = self.request_operands(id, site, lookup);
                return self.define(value, Definition::Apply(*function), operands);
            }
            Operation::Custom(custom) => {
                let operands = self.request_operands(id, site, lookup);
                return self.define(value, Definition::Custom(custom.clone()), operands);
            }
            Operation::Filled => self.request(vertex.operands()[0], site, lookup),
            Operation::Position => {
                let position = self.index(site.stage, lookup.position(&self.dims(id)));
                self.draft.cast(position, vertex.dtype)
            }
            Operation::View(source) => {
                let indices = self.indices(id, request, source);
                let lookup =
                    Lookup::at(source.iter().map(|index| Linear::through(index, &indices)));
                self.request(vertex.operands()[0], site, &lookup)
            }
            Operation::Flatten => {
                let lookup = Lookup::Flat(lookup.position(&self.dims(id)).into());
                self.request(vertex.operands()[0], site, &lookup)
            }
            &Operation::Take { axis, purpose } => self.take(id, axis.into(), purpose, request),
            _ => unreachable!("collective operations anchor a stage"),
        };
        self.define(value, Definition::Alias, smallvec![same]);
    }

    fn take(&mut self, id: u32, axis: usize, purpose: Purpose, request: &Request) -> ValueId {
        let (&[source, chosen], site) = (self.vertex(id).operands(), request.site) else {
            unreachable!("a take has a source and indices")
        };
        let chosen = self.request(chosen, site, &request.lookup);
        let chosen = self.draft.cast(chosen, self.draft.index);
        let chosen = self.computed(chosen, self.dims(source)[axis]);
        // The source's other axes are those of the result.
        let rank = self.dims(source).len();
        let others: PerAxis<_> = (0..rank).filter(|&n| n != axis).map(Affine::axis).collect();
        let own = self.indices(id, request, &others);
        let index = |n: usize| {
            if n == axis { chosen.clone() } else { Linear::through(&Affine::axis(n), &own) }
        };
        // Shifting and joining read each element once, which never calls for a temporary.
        let work = match purpose {
            Purpose::Gather => site.work,
            _ => site.work.min(self.vertex(source).shape.len() as f64),
        };
        self.request(source, Site { work, ..site }, &Lookup::at((0..rank).map(index)))
    }
}
