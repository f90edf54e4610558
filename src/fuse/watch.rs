//! Checking users' indices in a kernel that computes all of them anyway.

use super::lowering::Lowering;
use super::stage::{Request, StageBody, Watch};
use crate::ir::Affine;
use crate::kernel::{Definition, ValueId, ValueIds};
use crate::shape::AxisSet;
use smallvec::smallvec;

impl Lowering<'_> {
    /// Whether a request's body meets every element of the vertex.
    pub fn covers(&self, id: u32, request: &Request) -> bool {
        let &StageBody { dims, is_partial, .. } = self.body_of(request);
        let position = request.lookup.position(&self.dims(id));
        let moving: AxisSet =
            (0..dims.len()).filter(|&axis| position.affine.steps[axis] != 0).collect();
        !is_partial
            && moving.iter().map(|axis| dims[axis]).product::<usize>()
                == self.vertex(id).shape.len()
            && position.agrees_with(&Affine::dense_over(&dims, moving), &dims)
    }

    /// The numbers of the checks on a vertex.
    pub fn checks_of(&self, id: u32) -> impl Iterator<Item = usize> + use<> {
        // They are in the order of their vertices.
        let first = |id: u32| self.graph.checks.partition_point(|check| check.vertex < id);
        first(id)..first(id + 1)
    }

    pub fn watch(&mut self, id: u32, indices: ValueId, carrier: ValueId) {
        self.watches.extend(self.checks_of(id).map(|check| Watch { check, indices, carrier }));
    }

    /// Once all values are defined, has each carrier pass its own on through its check.
    pub fn finish_watches(&mut self) {
        for Watch { check, indices, carrier } in std::mem::take(&mut self.watches) {
            let Some(last) = self.graph.checks[check].last else { continue };
            let value = self.draft.value(carrier);
            let own =
                self.draft.push(value.dtype, value.definition.clone(), value.operands.clone());
            let indices = if indices == carrier { own } else { indices };
            let last = Definition::Number(last.into());
            let last = self.draft.push(self.draft.value(indices).dtype, last, ValueIds::new());
            self.define(carrier, Definition::Watch(check), smallvec![own, indices, last]);
        }
    }
}
