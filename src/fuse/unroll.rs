//! Writing out a reduction of a few terms, such as the parts of a point, in the body that reads it.
//!
//! It then needs no loop, so it can lie within another reduction, a row's chain or a stencil.

use super::lookup::{Linear, Lookup};
use super::lowering::Lowering;
use super::reduction::Reduction;
use super::stage::Request;
use crate::ir::{Affine, Keep, Operation};
use crate::kernel::{Definition, ValueIds, cost};
use crate::loops::shared::sizes::SMALL;
use crate::shape::PerAxis;

/// Neighbouring items read this far apart, which a cache still serves as quickly as memory can.
const MOST_TERMS: usize = 9;

impl Lowering<'_> {
    /// Whether a reduction can be written out. Each number of terms is a kernel of its own, which only
    /// a large job is worth.
    fn is_short(&self, reduction: Reduction) -> bool {
        let vertex = self.vertex(reduction.id);
        reduction.terms() <= MOST_TERMS
            && reduction.reducer.about_mean().is_none()
            && vertex.shape.len() >= SMALL
            && !vertex.operands().iter().any(|&operand| self.needs_copy(reduction.id, operand))
    }

    /// Whether the operands are mostly broadcasts, in which a loop of its own would find nothing to stream.
    pub fn is_of_broadcasts(&self, reduction: Reduction) -> bool {
        reduction.dims.iter().product::<usize>() >= 2 * self.cuts.largest_array
    }

    /// Answers all requests, or none. Those whose bodies hold the rows fold them there.
    pub fn unroll(
        &mut self,
        reduction: Reduction,
        operation: &Operation,
        keep: Keep,
        requests: &[Request],
    ) -> bool {
        let id = reduction.id;
        let below = || self.vertex(id).operands().iter().map(|&operand| self.cuts.cost(operand));
        // An earlier fold of the same elements would have to be stored, unless it is written out too.
        let needs_rows = |fold: u32| {
            self.operand_dims(fold) == reduction.dims
                && !self.reduction(fold).is_some_and(|inner| self.is_short(inner))
        };
        if keep == Keep::Yes
            || !self.is_short(reduction)
            || below().filter_map(|cost| cost.fold_below).any(needs_rows)
        {
            return false;
        }
        let (in_rows, mut others): (Vec<_>, Vec<_>) =
            requests.iter().cloned().partition(|request| self.is_in_row(id, request));
        // A second kernel would read all the terms again.
        let Some(stage) = others.first().map(|request| request.site.stage) else { return false };
        if others.iter().any(|request| request.site.stage != stage) {
            return false;
        }
        let (terms, reads) = (reduction.terms(), below().map(|cost| cost.reads).sum());
        let own = cost::fold(reduction.reducer, terms);
        let cost = own + terms * below().map(|cost| cost.subtree).sum::<usize>();
        let fits = |this: &Self, count: usize| {
            this.cuts.can_repeat(&this.stages[stage], count * terms, reads, count * cost)
        };
        if in_rows.is_empty()
            && fits(self, 1)
            && let Some(request) = self.tile(id, cost, &others)
        {
            others = vec![request];
        } else if !fits(self, others.len())
            || self.cuts.is_cheaper_stored(id, cost, &others)
            || !in_rows.is_empty()
                && !self.fold_in_rows(id, operation, Some(reduction), Keep::No, &in_rows)
        {
            return false;
        }
        for request in &others {
            self.stages[stage].cost += own;
            self.write_out(reduction, request);
        }
        true
    }

    fn write_out(&mut self, reduction: Reduction, request: &Request) {
        let Reduction { id, reducer, folded, dims, .. } = reduction;
        let kept: PerAxis<_> = folded.others(dims.len()).iter().collect();
        let each_axis: PerAxis<_> = (0..kept.len()).map(Affine::axis).collect();
        let mut indices = vec![Linear::default(); dims.len()];
        for (&axis, index) in kept.iter().zip(&*self.indices(id, request, &each_axis)) {
            indices[axis] = index.clone();
        }
        let (apart, mut operands) = (Affine::dense_over(&dims, folded).steps, ValueIds::new());
        for term in 0..reduction.terms() as i64 {
            for axis in folded.iter().filter(|&axis| dims[axis] > 1) {
                indices[axis].affine.offset = term / apart[axis] % dims[axis] as i64;
            }
            operands.extend(self.term(reduction, request.site, &Lookup::at(indices.clone())));
        }
        operands.push(self.divisor(reduction, request.site.stage));
        self.define(request.value, Definition::ShortFold(reducer), operands);
    }
}
