//! Reading a row that is held on chip at several shifts, as in a moving sum from a running one.
//!
//! A feed computes the whole row, with the folds that it needs, and hands it on to the body that wants it.
//! That may be another such feed.

use super::lookup::Lookup;
use super::lowering::Lowering;
use super::stage::{Anchor, Request, StageBody};
use crate::ir::{Affine, DType};
use crate::kernel::{Definition, ValueIds, cost};
use crate::loops::rows::{FEED_COLS, Rows};
use crate::shape::AxisSet;
use smallvec::smallvec;

impl Lowering<'_> {
    /// Where in each row of a vertex a request's row begins, if it wants neighbours from that row alone.
    fn window_start(&self, id: u32, request: &Request) -> Option<usize> {
        let (dims, own) =
            (self.dims(id), self.stages[request.site.stage].body(request.site.feed).dims);
        let (position, last) = (request.lookup.position(&dims), dims.len().checked_sub(1)?);
        let start = usize::try_from(position.affine.offset).ok()?;
        let wanted = Affine { offset: position.affine.offset, ..Affine::dense(&dims) };
        (own.len() == dims.len()
            && own[..last] == dims[..last]
            && own[last] < dims[last]
            && start + own[last] <= dims[last]
            && position.agrees_with(&wanted, &own))
        .then_some(start)
    }

    /// Answers the requests from a row that another body hands on, if that saves a pass or enough of the
    /// vertex's `cost`. Returns that body's request, still to be answered.
    pub fn hand_on_row(&mut self, id: u32, cost: usize, requests: &[Request]) -> Option<Request> {
        let (site, dims, dtype) = (requests.first()?.site, self.dims(id), self.vertex(id).dtype);
        let (stage, own, profile) =
            (&self.stages[site.stage], self.cuts.cost(id), self.draft.profile);
        let folded: AxisSet = [dims.len().checked_sub(1)?].into_iter().collect();
        let is_along = |fold: u32| {
            let (theirs, last) = (self.operand_dims(fold), dims.len() - 1);
            theirs.len() == dims.len()
                && theirs[..last] == dims[..last]
                && self.vertex(fold).folded_axes() == Some(folded)
        };
        let saves_work = (requests.len() - 1) * cost >= cost::Overheads::of(profile.form).tile;
        let is_worth = own.fold_below.is_some_and(is_along) || stage.needs_own_loop && saves_work;
        let handed = match &stage.anchor {
            Anchor::None | Anchor::Rows => stage.feeds.len(),
            Anchor::Reduce { folded: theirs, reducers }
                if *theirs == folded && !reducers.is_empty() =>
            {
                stage.feeds.len() - 1
            }
            _ => return None,
        };
        // The row passes through the tile that scans use, and must be there until its last read.
        let is_free = site.feed == stage.last_feed()
            && handed < FEED_COLS.len()
            && !stage.held.has_scans()
            && stage.rows.is_none_or(|rows| rows.runs_along(folded) && !rows.is_down())
            && self.accepts(site.stage, None)
            && self.cuts.can_read(stage, requests.len());
        if !is_worth
            || !is_free
            // A mask has another type in memory.
            || dtype == DType::Bool
            || own.varying.in_any_loop()
            || self.grains[id as usize].is_transposed(&dims)
        {
            return None;
        }
        let start =
            |request: &Request| self.window_start(id, request).filter(|_| request.site == site);
        let starts = requests.iter().map(start).collect::<Option<Vec<_>>>()?;
        let mut held = stage.held;
        held.add_handed_row(dtype);
        let rows = Rows::of(profile, &dims, folded, false)
            .filter(|rows| rows.can_be_handed_on() && rows.holds(profile, held))?;

        for (request, start) in requests.iter().zip(starts) {
            let start = Definition::Number(start as u128);
            let start = self.push(site.stage, self.draft.index, start, ValueIds::new());
            self.define(request.value, Definition::FromRow, smallvec![start]);
        }
        let value = self.draft.push(dtype, Definition::Alias, ValueIds::new());
        let stores = vec![self.draft.push(dtype, Definition::ToRow, smallvec![value])];
        let stage = &mut self.stages[site.stage];
        stage.feeds.push(StageBody { stores, ..StageBody::over(dims) });
        (stage.rows, stage.held, stage.needs_own_loop) = (Some(rows), held, true);
        if matches!(stage.anchor, Anchor::None) {
            stage.anchor = Anchor::Rows;
        }
        let site = self.site(site.stage, self.stages[site.stage].last_feed());
        Some(Request { site, lookup: Lookup::identity(dims.len()), value, reserve: 0 })
    }
}
