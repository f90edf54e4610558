//! Which kernel writes each of a graph's outputs.

use super::grain::Grain;
use super::lookup::Lookup;
use super::lowering::Lowering;
use super::stage::{Site, Stage};
use crate::ir::{Affine, Operation, Output, VertexKind, padded};
use crate::kernel::{Definition, Slot};
use crate::shape::{Dims, Shape};
use smallvec::smallvec;

impl Lowering<'_> {
    /// Results of one shape share a stage. Where another result is a reduction over that shape, they
    /// are stored in its pass.
    pub fn lower_outputs(&mut self) {
        let outputs = &self.graph.outputs;
        for (number, output) in outputs.iter().enumerate() {
            let dims = output.indices.map_or(output.shape.lens(), |id| self.dims(id));
            if dims.contains(&0) {
                continue;
            }
            let is_folded = outputs.iter().any(|other| self.can_share_pass(output, other));
            let site = is_folded.then(|| self.fold_site(dims)).flatten().unwrap_or_else(|| {
                let stage = self.stage_for(dims);
                self.site(stage, None)
            });
            self.output(number, site, dims);
        }
    }

    fn stage_for(&mut self, dims: Dims) -> usize {
        let shares = |stage: &Stage| stage.main.dims == dims && self.cuts.can_read(stage, 2);
        let stage = self.stages.iter().position(shares);
        stage.unwrap_or_else(|| self.new_stage(dims))
    }

    /// The feed of the scalars' stage, unless that folds another shape.
    fn fold_site(&mut self, dims: Dims) -> Option<Site> {
        let stage = self.stage_for(Shape::SCALAR.lens());
        self.prepare_to_reduce(stage, dims, (0..dims.len()).collect());
        (self.stages[stage].feeds[0].dims == dims).then(|| self.site(stage, Some(0)))
    }

    /// Whether `total` comes from a reduction over `output`'s shape, which `output` does not wait for.
    /// A reduction's pass has no tiles, and no loop of its own for a scan or a matrix product.
    fn can_share_pass(&self, output: &Output, total: &Output) -> bool {
        if total.shape.len() != 1 || output.shape.len() <= 1 {
            return false;
        }
        let (mut id, dims) = (total.vertex, output.shape.lens());
        while let VertexKind::Compute(Operation::Apply(_), _) = self.vertex(id).kind {
            let latest =
                self.vertex(id).operands().iter().max_by_key(|&&n| self.cuts.cost(n).level);
            id = *latest.expect("functions have operands");
        }
        let is_total =
            matches!(self.vertex(id).kind, VertexKind::Compute(Operation::Reduce { .. }, _))
                && self.vertex(id).shape.rank() == 0;
        let own = self.cuts.cost(output.vertex);
        let grain = Grain::of_array(&padded(&output.steps), &dims)
            .with(self.grains[output.vertex as usize]);
        is_total
            && self.operand_dims(id) == dims
            && own.level < self.cuts.cost(id).level
            && own.is_elementwise
            && !self.operand_grain(id).with(grain).is_transposed(&dims)
    }

    fn output(&mut self, number: usize, site: Site, dims: Dims) {
        let (output, slot) = (&self.graph.outputs[number], Slot::Output(number));
        let lookup = Lookup::identity(dims.len());
        let value = self.request(output.vertex, site, &lookup);
        let Some(indices) = output.indices else {
            let address = Affine::new(0, &output.steps);
            return self.store(site, Definition::Store(slot, address), smallvec![value]);
        };
        let index = self.request(indices, site, &lookup);
        let index = self.draft.cast(index, self.draft.index);
        let position = self.index(site.stage, lookup.position(&dims));
        let step = *output.steps.last().expect("a scatter writes to a vector");
        self.store(site, Definition::Scatter(slot, step), smallvec![value, index, position]);
    }
}
