//! Giving a value that one kernel reads at several nearby offsets a tile, so that it is made once.
//!
//! Each tile is filled by a feed, whose axes are those of the main body and a *halo* more. A later feed
//! runs before the earlier ones, which may read its tiles. Where the results are reduced, the reduction's
//! feed stands for the main body, and is split off at the end.

use super::cut::first_in_each_stage;
use super::lookup::{Linear, Lookup};
use super::lowering::Lowering;
use super::parts::can_leave_parts;
use super::stage::{Anchor, Request, Site, StageBody};
use crate::ir::{Affine, DType};
use crate::kernel::{Definition, ValueId, ValueIds, cost};
use crate::loops::stencil::{self, Parts, Shift};
use crate::shape::Dims;
use smallvec::smallvec;
use std::borrow::Cow;

/// Sorting out more by their stages would take too long.
const MOST_REQUESTS: usize = 256;

/// One read of a tile: the body that makes it, the value that it defines, and where it looks.
#[derive(Clone, Copy)]
pub(super) struct Read {
    pub feed: Option<u8>,
    pub value: ValueId,
    pub shift: Shift,
}

impl Lowering<'_> {
    /// Whether a stage may run a stencil's loop.
    pub fn can_tile(&self, stage: usize) -> bool {
        let (stage, profile) = (&self.stages[stage], self.draft.profile);
        let body = stage.body(stage.stencil_body());
        let is_along_rows = |&store: &ValueId| match self.draft.value(store).definition {
            Definition::Store(_, address) => address.steps[body.dims.len() - 1] == 1,
            _ => false,
        };
        let is_free = match &stage.anchor {
            Anchor::None | Anchor::Tiles(_) => true,
            Anchor::Reduce { folded, reducers } => {
                can_leave_parts(reducers)
                    && Parts::of(profile, &body.dims, *folded).is_some()
                    && body.stores.is_empty()
                    && !stage.needs_own_loop
            }
            _ => false,
        };
        is_free
            && stencil::suits(profile, &body.dims)
            && body.stores.iter().all(is_along_rows)
            && self.cuts.can_read(stage, 2)
    }

    /// The axes of the results of a stage's stencil.
    pub fn stencil_dims(&self, stage: usize) -> Dims {
        self.stages[stage].body(self.stages[stage].stencil_body()).dims
    }

    /// Has the reads come from a new tile, if there is room. Returns the site that must fill it, and the
    /// shift of its first element. The value that it is filled with is still to be defined.
    pub fn add_tile(
        &mut self,
        number: usize,
        dtype: DType,
        reads: &[Read],
    ) -> Option<(Site, Shift, ValueId)> {
        let (own, stage) = (self.stencil_dims(number), &mut self.stages[number]);
        let halo = |read: &Read| stencil::halo(&own, &stage.body(read.feed).dims);
        let first = [0, 1].map(|n| reads.iter().map(|read| read.shift[n]).min().unwrap_or(0));
        let last =
            |n: usize| reads.iter().map(|read| read.shift[n] + halo(read)[n]).max().unwrap_or(0);
        let halo = [0, 1].map(|n| last(n) - first[n]);
        let mut contents = stage.contents();
        contents.elements += dtype.size();
        // All tiles have the size that the largest halo needs.
        let halos = stage.feeds.iter().map(|feed| stencil::halo(&own, &feed.dims));
        let largest = halos.fold(halo, |all, own| [0, 1].map(|n| all[n].max(own[n])));
        stencil::with_halo(self.draft.profile, &own, largest, contents)?;
        let dims = stencil::with_halo(self.draft.profile, &own, halo, contents)?;

        // Tiles that are filled together share what they are made from.
        let after =
            reads.iter().filter_map(|read| read.feed).max().map_or(0, |feed| usize::from(feed) + 1);
        let feed = (after..stage.feeds.len())
            .find(|&n| stage.feeds[n].dims == dims)
            .unwrap_or_else(|| {
                stage.feeds.push(StageBody::over(dims));
                stage.feeds.len() - 1
            });
        let tile = stage.tiles.len();
        stage.tiles.push(dtype);
        stage.rows = None;
        if matches!(stage.anchor, Anchor::None) {
            stage.anchor = Anchor::Tiles(None);
        }
        let value = self.draft.push(dtype, Definition::Alias, ValueIds::new());
        stage.feeds[feed].stores.push(self.draft.push(
            dtype,
            Definition::ToTile(tile),
            smallvec![value],
        ));
        for read in reads {
            let shift = [0, 1].map(|n| (read.shift[n] - first[n]) as usize);
            self.define(read.value, Definition::FromTile { tile, shift }, ValueIds::new());
        }
        Some((self.site(number, Some(feed as u8)), first, value))
    }

    /// Gives a vertex a tile in each stage where that pays, unless it is better stored for all of them.
    /// Returns the requests that are left.
    pub fn tile_in_each_stage<'r>(
        &mut self,
        id: u32,
        cost: usize,
        requests: &'r [Request],
    ) -> Cow<'r, [Request]> {
        if !(2..=MOST_REQUESTS).contains(&requests.len()) {
            return requests.into();
        }
        let firsts: Vec<_> = first_in_each_stage(requests).cloned().collect();
        if firsts.len() > 1 && self.cuts.is_cheaper_stored(id, cost, &firsts) {
            return requests.into();
        }
        let in_stage = |first: Request| {
            let own = requests.iter().filter(|other| other.site.stage == first.site.stage);
            let own: Vec<_> = own.cloned().collect();
            self.tile(id, cost, &own).map_or(own, |filling| vec![filling])
        };
        firsts.into_iter().flat_map(in_stage).collect()
    }

    /// Answers one stage's requests for a computed vertex from a tile, if that saves enough of its `cost`.
    /// Returns the request that fills it, still to be answered.
    pub fn tile(&mut self, id: u32, cost: usize, requests: &[Request]) -> Option<Request> {
        let (stage, own, dims) = (requests[0].site.stage, self.cuts.cost(id), self.dims(id));
        let is_worth =
            (requests.len() - 1) * cost >= cost::Overheads::of(self.draft.profile.form).tile;
        if !is_worth
            // A mask has another type in memory. What it is made from may get the tile.
            || self.vertex(id).dtype == DType::Bool
            || own.varying.in_any_loop()
            || !self.can_tile(stage)
            || self.grains[id as usize].is_transposed(&dims)
        {
            return None;
        }
        let Lookup::Indices(first) = &requests[0].lookup else { return None };
        let rank = self.stencil_dims(stage).len();
        // The vertex's axes that follow the body's last two, and so may be shifted.
        let follows = |axis: Option<usize>| {
            let moving = |n: &usize| axis.is_some_and(|axis| first[*n].affine.steps[axis] != 0);
            let mut moving = (0..dims.len()).filter(moving);
            let only = moving.next().filter(|_| moving.next().is_none())?;
            (first[only].affine.steps == Affine::axis(axis?).steps).then_some(only)
        };
        let shifted = [follows(rank.checked_sub(2)), Some(follows(Some(rank - 1))?)];
        if rank > 1 && shifted[0].is_none() {
            return None;
        }
        let moved = |shift: Shift| {
            let mut indices = first.to_vec();
            for (axis, by) in shifted.into_iter().zip(shift) {
                axis.into_iter().for_each(|axis| indices[axis].affine.offset += by);
            }
            Lookup::at(indices)
        };
        let read = |&Request { site, ref lookup, value, .. }: &Request| {
            let Lookup::Indices(indices) = lookup else { return None };
            let apart = |n: usize| indices[n].affine.offset - first[n].affine.offset;
            let shift = shifted.map(|axis| axis.map_or(0, apart));
            let is_plain = indices.iter().all(|index: &Linear| index.terms.is_empty());
            // The main body of a reduction runs in another kernel.
            let is_in_loop = site.feed.is_some() || self.stages[stage].stencil_body().is_none();
            (is_in_loop && is_plain && *lookup == moved(shift)).then_some(Read {
                feed: site.feed,
                value,
                shift,
            })
        };
        let reads = requests.iter().map(read).collect::<Option<Vec<_>>>()?;
        let (site, shift, value) = self.add_tile(stage, self.vertex(id).dtype, &reads)?;
        Some(Request { site, lookup: moved(shift), value, reserve: 0 })
    }

    /// Gives a reduction's stencil a stage of its own, once all its values are defined.
    pub fn finish_tiles(&mut self, number: usize) {
        let (stage, draft) = (&self.stages[number], &self.draft);
        let (&Anchor::Reduce { folded, .. }, [own, feeds @ ..]) = (&stage.anchor, &stage.feeds[..])
        else {
            return;
        };
        if !stage.tiles.is_empty() {
            let parts = Parts::of(draft.profile, &own.dims, folded).expect("it was asked");
            let feeds: Vec<_> = feeds.iter().map(|feed| feed.grid(draft)).collect();
            let dims = parts.dims(draft, stage.contents(), &own.grid(draft), &feeds);
            self.split_off_feed(number, dims, Anchor::Tiles(Some(parts)));
        }
    }
}
