//! Which kernel writes each of a graph's outputs.

use super::cut;
use super::lower::{Lowering, Map, Site};
use super::plan::Slot;
use super::schedule::runs_down;
use super::stage::{Anchor, Definition, Stage};
use crate::ir::{Affine, Along, Operation, Output, VertexKind};
use smallvec::smallvec;

impl Lowering<'_> {
    /// Results of one shape share a stage. Where another result is a reduction over that shape, they
    /// are stored in its pass.
    pub fn outputs(&mut self) {
        let outputs = &self.draft.graph.outputs;
        for (number, output) in outputs.iter().enumerate() {
            let extents = output.indices.map_or(output.shape, |id| self.vertex(id).shape).extents();
            if extents.contains(&0) {
                continue;
            }
            let is_folded = outputs.iter().any(|other| self.can_share_pass(output, other));
            let site = is_folded.then(|| self.fold_site(extents)).flatten().unwrap_or_else(|| {
                let stage = self.stage_for(extents);
                self.main_site(stage)
            });
            self.output(number, site, Map::identity(extents));
        }
    }

    fn stage_for(&mut self, extents: [usize; 2]) -> usize {
        let shares =
            |stage: &Stage| stage.extents == extents && cut::has_room(&self.draft, stage, 2);
        let stage = self.draft.stages.iter().position(shares);
        stage.unwrap_or_else(|| self.new_stage(extents, None))
    }

    /// The operand of the scalars' stage, unless that folds another shape.
    fn fold_site(&mut self, extents: [usize; 2]) -> Option<Site> {
        let stage = self.stage_for([1, 1]);
        let anchor = &mut self.draft.stages[stage].anchor;
        match anchor {
            Anchor::Fold { extents: theirs, .. } if *theirs != extents => return None,
            Anchor::Fold { .. } => {}
            _ => *anchor = Anchor::Fold { scan: false, extents, along: Along::All, folds: vec![] },
        }
        Some(Site::over(stage, 1, extents))
    }

    /// Whether `total` comes from a reduction over `output`'s shape, which `output` does not wait for.
    /// A fold's pass has no tiles, and no loop of its own for a scan or a product.
    fn can_share_pass(&self, output: &Output, total: &Output) -> bool {
        if total.shape.len() != 1 || output.shape.len() <= 1 {
            return false;
        }
        let mut id = total.vertex;
        while let VertexKind::Compute(Operation::Apply(_), _) = self.vertex(id).kind {
            let latest = self.vertex(id).operands().iter().max_by_key(|&&n| self.costs.level(n));
            id = *latest.expect("functions have operands");
        }
        let is_total = matches!(
            self.vertex(id).kind,
            VertexKind::Compute(Operation::Reduce { along: Along::All, .. }, _)
        );
        is_total
            && self.operand_extents(id) == output.shape.extents()
            && self.costs.level(output.vertex) < self.costs.level(id)
            && self.costs.is_elementwise(output.vertex)
            && !self.operand_grain(id).with(self.grains[output.vertex as usize]).down
            && !runs_down(output.steps)
    }

    fn output(&mut self, number: usize, site: Site, map: Map) {
        let output = &self.draft.graph.outputs[number];
        let (slot, address) = (Slot::Output(number), Affine::new(0, output.steps));
        let value = self.request(output.vertex, site, map);
        let Some(indices) = output.indices else {
            return self.store(site, Definition::Store(slot, address), smallvec![value]);
        };
        let index = self.request(indices, site, map);
        let index = self.draft.cast(index, self.draft.index);
        let position = self.index(site.stage, map, Affine::COLUMN);
        self.store(site, Definition::Scatter(slot, address), smallvec![value, index, position]);
    }
}
