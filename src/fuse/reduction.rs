//! Making a reduction its stage's anchor, in one step or in two.

use super::grain::long_axes;
use super::lookup::{Linear, Lookup};
use super::lowering::Lowering;
use super::stage::{Anchor, Request, Site, Stage, StageBody};
use crate::device::Form;
use crate::ir::{Affine, DType, Operation, Reducer, VertexKind};
use crate::kernel::{Definition, ValueId, ValueIds};
use crate::loops::reduce;
use crate::loops::rows::Rows;
use crate::loops::shared::folds::SHORT;
use crate::loops::shared::sizes::{SMALL, gpu_group};
use crate::shape::{AxisSet, Dims};
use smallvec::smallvec;

/// A vertex that reduces.
#[derive(Clone, Copy)]
pub(super) struct Reduction {
    pub id: u32,
    pub reducer: Reducer,
    pub folded: AxisSet,
    pub divisor: usize,
    /// Those of its operands.
    pub dims: Dims,
}

impl Reduction {
    pub fn result_dims(&self) -> Dims {
        self.folded.others(self.dims.len()).iter().map(|axis| self.dims[axis]).collect()
    }

    /// The elements that go into each result.
    pub fn terms(&self) -> usize {
        self.folded.iter().map(|axis| self.dims[axis]).product()
    }
}

impl Lowering<'_> {
    pub fn reduction(&self, id: u32) -> Option<Reduction> {
        match self.vertex(id).kind {
            VertexKind::Compute(Operation::Reduce { reducer, folded, divisor }, _) => {
                Some(Reduction { id, reducer, folded, divisor, dims: self.operand_dims(id) })
            }
            _ => None,
        }
    }

    fn element_type(&self, reduction: Reduction) -> DType {
        self.vertex(self.vertex(reduction.id).slots[0]).dtype
    }

    pub fn states_fit(&self, stage: &Stage, reduction: Reduction) -> bool {
        let (profile, mut held) = (self.draft.profile, stage.held);
        held.add_fold(reduction.reducer, self.element_type(reduction), self.draft.index);
        match stage.rows {
            // Reductions down the columns of rows that are held were all known when that was decided.
            Some(rows) => {
                rows.holds(profile, held)
                    && (stage.feeds.is_empty() || rows.runs_along(reduction.folded))
            }
            None => reduce::states_fit(profile, held.states, gpu_group(profile)),
        }
    }

    /// Sets a stage aside for reductions over these axes of a feed, unless it has an anchor.
    pub fn prepare_to_reduce(&mut self, stage: usize, dims: Dims, folded: AxisSet) {
        let stage = &mut self.stages[stage];
        if matches!(stage.anchor, Anchor::None) {
            stage.anchor = Anchor::Reduce { folded, reducers: Vec::new() };
            stage.feeds.push(StageBody::over(dims));
        }
    }

    /// With `rows`, it reduces the results of that one in place of its vertex's operands.
    pub fn anchor_reduction(
        &mut self,
        reduction: Reduction,
        rows: Option<Reduction>,
        request: &Request,
    ) {
        let (Reduction { id, reducer, dims, folded, .. }, number) = (reduction, request.site.stage);
        self.prepare_to_reduce(number, dims, folded);
        let site = self.site(number, Some(0));
        let mut operands = match rows {
            Some(rows) => {
                let results = self.request_rows(rows, site);
                smallvec![results, self.divisor(reduction, number)]
            }
            None => self.fold_operands(reduction, site, &Lookup::identity(dims.len())),
        };
        let dtype = self.element_type(reduction);
        self.stages[number].held.add_fold(reducer, dtype, self.draft.index);
        // Rows that are mostly made of broadcasts have a loop of their own.
        let reads_its_rows = 4.0 * self.cuts.largest_array as f64 >= site.work;
        if rows.is_none() && reads_its_rows && self.stages[number].rows.is_none() {
            let held = self.stages[number].held;
            let is_better =
                |rows: &Rows| rows.suits(reducer, dtype) && rows.holds(self.draft.profile, held);
            self.stages[number].rows = self.rows_of(id, &dims, folded).filter(is_better);
        }
        let is_transposed = self.operand_grain(id).is_transposed(&dims);
        let (divisor, stage) = (operands.pop(), &mut self.stages[number]);
        stage.needs_own_loop |= is_transposed;
        let Anchor::Reduce { reducers, .. } = &mut stage.anchor else {
            unreachable!("the anchor was checked")
        };
        reducers.push((reducer, self.draft.value(operands[0]).dtype));
        let collected = Definition::Collected(reducers.len() - 1);
        stage.feeds[0].operands.extend(operands);
        self.define(request.value, collected, divisor.into_iter().collect());
    }

    /// A [`term`](Self::term), and the divisor.
    pub fn fold_operands(&mut self, reduction: Reduction, site: Site, lookup: &Lookup) -> ValueIds {
        let mut operands = self.term(reduction, site, lookup);
        operands.push(self.divisor(reduction, site.stage));
        operands
    }

    /// The vertex's operands, and the position if the reducer wants it.
    pub fn term(&mut self, reduction: Reduction, site: Site, lookup: &Lookup) -> ValueIds {
        let Reduction { id, reducer, folded, dims, .. } = reduction;
        let own = self.vertex(id).operands().iter();
        let mut operands: ValueIds =
            own.map(|&operand| self.request_to_fold(id, operand, site, lookup)).collect();
        if reducer.finds_position() {
            let position = match lookup {
                Lookup::Indices(indices) => {
                    Linear::through(&Affine::dense_over(&dims, folded), indices)
                }
                _ => lookup.position(&dims),
            };
            operands.push(self.index(site.stage, position));
        }
        operands
    }

    pub fn divisor(&mut self, reduction: Reduction, stage: usize) -> ValueId {
        let dtype = self.element_type(reduction).real();
        self.push(
            stage,
            dtype,
            Definition::Number(dtype.encode(reduction.divisor as f64)),
            smallvec![],
        )
    }

    /// Cuts a reduction into two steps: of each row, and then of their results. Gives the second and the first.
    pub fn by_rows(&self, whole: Reduction) -> Option<[Reduction; 2]> {
        let Reduction { id, dims, .. } = whole;
        let is_part =
            |&folded: &AxisSet| folded != whole.folded && folded.with(whole.folded) == whole.folded;
        let folded = self.row_axes(whole).filter(is_part)?;
        let len: usize = folded.iter().map(|axis| dims[axis]).product();
        let divisor = if whole.reducer == Reducer::Mean { len } else { 1 };
        let rows = Reduction { folded, divisor, ..whole };
        let kept = folded.others(dims.len());
        let folded =
            (0..).zip(kept.iter()).filter(|axis| whole.folded.contains(axis.1)).map(|axis| axis.0);
        let (reducer, divisor) = (whole.reducer.over_parts()?, whole.divisor / divisor);
        Some([
            Reduction { id, reducer, folded: folded.collect(), divisor, dims: rows.result_dims() },
            rows,
        ])
    }

    /// The axes along which a reduction should first fold each row, if that has a better loop: the rows
    /// are folded below it too, or it runs over all pairs from short operands.
    fn row_axes(&self, Reduction { id, dims, .. }: Reduction) -> Option<AxisSet> {
        let costs = || self.vertex(id).operands().iter().map(|&operand| self.cuts.cost(operand));
        let len: usize = dims.iter().product();
        if let Some(fold) = costs()
            .filter_map(|cost| cost.fold_below)
            .rfind(|&fold| self.operand_dims(fold) == dims)
        {
            let folded = self.vertex(fold).folded_axes()?;
            return self.rows_of(fold, &dims, folded).filter(|_| len >= SMALL).map(|_| folded);
        }
        let (last, is_gpu) = (long_axes(&dims).next_back()?, self.draft.profile.form == Form::Gpu);
        let is_pairs =
            len >= 16 * reduce::LEAST_PAIRS && (1..len / SHORT).contains(&self.cuts.largest_array);
        (is_gpu && is_pairs && dims[last].min(len / dims[last]) >= SHORT * SHORT)
            .then(|| [last].into_iter().collect())
    }

    /// Gives the first of those steps a stage, and returns its results as a value at `site`.
    fn request_rows(&mut self, rows: Reduction, site: Site) -> ValueId {
        let (dtype, dims) = (self.vertex(rows.id).dtype, rows.result_dims());
        let (stage, address) = (self.own_stage(rows.id, Some(rows)), Affine::dense(&dims));
        let (request, slot) = self.store_temporary(stage, dtype, &dims);
        self.anchor_reduction(rows, None, &request);
        let (position, operands) = Linear::from(address).into_parts();
        self.push(site.stage, dtype, Definition::Load { slot, position, reach: None }, operands)
    }
}
