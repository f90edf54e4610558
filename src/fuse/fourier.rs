//! Lowering Fourier transforms, whose loop takes in more than other jobs' do.
//!
//! A transform joins the next one's kernel if that reads it element for element, so that the lines stay on
//! chip between them. And if its results are reduced from row to row, its loop folds them in parts.

use super::lookup::Lookup;
use super::lowering::Lowering;
use super::parts::can_leave_parts;
use super::stage::{Anchor, Request, StageBody};
use crate::ir::fourier::Transform;
use crate::ir::{Affine, DType, Keep};
use crate::kernel::Definition;
use crate::loops::fourier::{Chain, Parts};
use smallvec::smallvec;

impl Lowering<'_> {
    /// Answers the one request for a transform within a kernel that is already there, if it can.
    pub fn join_transform(
        &mut self,
        id: u32,
        transform: &Transform,
        keep: Keep,
        requests: &[Request],
    ) -> bool {
        let ([request], dims) = (requests, self.dims(id)) else { return false };
        let (site, stage) = (request.site, &self.stages[request.site.stage]);
        let is_in_order = self.body_of(request).dims == dims
            && request.lookup.position(&dims).agrees_with(&Affine::dense(&dims), &dims);
        let is_first_body = site.feed.is_some() && site.feed == stage.last_feed();
        if keep == Keep::Yes || !is_in_order || !is_first_body || !self.cuts.can_read(stage, 2) {
            return false;
        }
        let dtype = self.vertex(id).dtype.complex();
        let number = match &stage.anchor {
            Anchor::Transforms(chain) if chain.can_follow(transform, dtype) => site.stage,
            Anchor::Reduce { folded, reducers } if can_leave_parts(reducers) => {
                let is_plain = stage.feeds.len() == 1 && stage.feeds[0].stores.is_empty();
                let is_free = is_plain && stage.tiles.is_empty() && !stage.needs_own_loop;
                let parts = Parts::of(self.draft.profile, transform, &dims, *folded);
                let Some(parts) = parts.filter(|_| is_free) else { return false };
                self.fold_in_transforms(site.stage, dtype, parts)
            }
            _ => return false,
        };
        self.anchor_transform(id, transform, number, request);
        true
    }

    /// Gives a reduction's feed a stage of its own, along with the requests that it still waits for.
    fn fold_in_transforms(&mut self, reducing: usize, dtype: DType, parts: Parts) -> usize {
        let stage = &mut self.stages[reducing];
        (stage.rows, stage.needs_own_loop) = (None, true);
        let (dims, cost) = (parts.dims(stage.feeds[0].dims), stage.cost);
        let own =
            self.split_off_feed(reducing, dims, Anchor::Transforms(Chain::new(dtype, Some(parts))));
        self.passes.retain(|_, stage| *stage != reducing);
        self.stages[own].cost = cost;
        self.stages[own].level = self.stages[reducing].level;
        self.stages[own].arguments = self.stages[reducing].arguments.clone();
        self.move_requests((reducing, Some(0)), (own, None));
        own
    }

    /// Puts a transform in front of those that a stage has, with a feed for its operand.
    pub fn anchor_transform(
        &mut self,
        id: u32,
        transform: &Transform,
        number: usize,
        request: &Request,
    ) {
        let (dims, dtype) = (self.operand_dims(id), self.vertex(id).dtype.complex());
        let stage = &mut self.stages[number];
        if matches!(stage.anchor, Anchor::None) {
            stage.anchor = Anchor::Transforms(Chain::new(dtype, None));
        }
        let Anchor::Transforms(chain) = &mut stage.anchor else { unreachable!("it was checked") };
        chain.prepend(*transform);
        stage.feeds.push(StageBody::over(dims));
        let feed = stage.last_feed();
        let site = self.site(number, feed);
        let operands = self.request_operands(id, site, &Lookup::identity(dims.len()));
        self.stages[number].body_mut(feed).operands = operands;
        self.define(request.value, Definition::Collected(0), smallvec![]);
    }
}
