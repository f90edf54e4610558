//! Sending a kernel's loads of one array at nearby offsets through a tile.

use super::lowering::Lowering;
use super::tiles::Read;
use crate::ir::{Affine, Function, Layout};
use crate::kernel::{Definition, Position, Slot, ValueIds};
use crate::loops::stencil::{self, LEAST_LOADS, Reach, Shift};
use crate::shape::Shape;
use smallvec::smallvec;

/// Loads that lie near the first of them, whose address is `address` in `slot`.
struct Cluster {
    slot: Slot,
    address: Affine,
    reads: Vec<Read>,
}

impl Lowering<'_> {
    /// All values of the stage must be defined.
    pub fn tile_loads(&mut self, stage: usize) {
        if stencil::suits_loads(self.draft.profile, &self.stencil_dims(stage))
            && self.can_tile(stage)
        {
            for cluster in self
                .clusters(stage)
                .into_iter()
                .filter(|cluster| cluster.reads.len() >= LEAST_LOADS)
            {
                self.tile_cluster(stage, &cluster);
            }
        }
    }

    fn clusters(&self, number: usize) -> Vec<Cluster> {
        let (stage, mut clusters) = (&self.stages[number], Vec::<Cluster>::new());
        let main = stage.stencil_body().is_none().then_some(None);
        for feed in (0..stage.feeds.len() as u8).map(Some).chain(main) {
            let body = stage.body(feed);
            for value in self.draft.in_order(&[&body.operands[..], &body.stores].concat()) {
                let Definition::Load { mut slot, ref position, reach: None } =
                    self.draft.value(value).definition
                else {
                    continue;
                };
                let mut address = position.affine;
                if let Slot::Leaf { vertex, .. } = &mut slot
                    && let Ok(found) =
                        self.graph.neighbours.binary_search_by_key(vertex, |x| x.leaf)
                {
                    let neighbour = self.graph.neighbours[found];
                    (*vertex, address.offset) =
                        (neighbour.first, address.offset + neighbour.distance);
                }
                let Some(reach) = Reach::of(&self.stencil_dims(number), &address.steps) else {
                    continue;
                };
                let joined = clusters.iter_mut().find_map(|cluster| {
                    let is_alike = (cluster.slot, cluster.address.steps) == (slot, address.steps);
                    let shift = reach
                        .shift(address.offset - cluster.address.offset)
                        .filter(|_| is_alike)?;
                    cluster.reads.push(Read { feed, value, shift });
                    Some(())
                });
                if joined.is_none() {
                    clusters.push(Cluster {
                        slot,
                        address,
                        reads: vec![Read { feed, value, shift: [0; 2] }],
                    });
                }
            }
        }
        clusters
    }

    fn tile_cluster(&mut self, stage: usize, Cluster { slot, address, reads }: &Cluster) {
        let dims = self.stencil_dims(stage);
        let row_step = dims.len().checked_sub(2).map_or(0, |axis| address.steps[axis]);
        let at = |[down, right]: Shift| Affine {
            offset: address.offset + down * row_step + right,
            ..*address
        };
        let spans =
            reads.iter().map(|read| at(read.shift).span(&self.stages[stage].body(read.feed).dims));
        let [low, high] =
            spans.fold([i64::MAX, i64::MIN], |all, own| [all[0].min(own[0]), all[1].max(own[1])]);
        let dtype = self.draft.value(reads[0].value).dtype;
        let Some((site, shift, value)) = self.add_tile(stage, dtype, reads) else { return };

        let position = Position { affine: at(shift), factors: smallvec![] };
        if position.affine.span(&self.stages[stage].body(site.feed).dims) == [low, high] {
            return self.define(
                value,
                Definition::Load { slot: *slot, position, reach: None },
                ValueIds::new(),
            );
        }
        // A stencil without corners has a tile whose first and last may lie outside the array.
        let index = self.draft.index;
        let relative = Position {
            affine: Affine { offset: position.affine.offset - low, ..position.affine },
            ..position
        };
        let parts = [
            Definition::Index(relative),
            Definition::Number(0),
            Definition::Number((high - low) as u128),
        ];
        let operands = parts.map(|part| self.draft.push(index, part, ValueIds::new()));
        let within = self.draft.push(
            index,
            Definition::Apply(Function::Clamp),
            operands.into_iter().collect(),
        );
        let reach = Layout {
            shape: Shape::vector((high - low + 1) as usize),
            address: Affine::new(low, &[1]),
        };
        let position = Position { affine: Affine::new(low, &[]), factors: smallvec![1] };
        self.define(
            value,
            Definition::Load { slot: *slot, position, reach: Some(reach.into()) },
            smallvec![within],
        );
    }
}
