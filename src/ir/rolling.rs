//! Finding overlapping windows, so that a reduction over them can share its work among them.
//!
//! Windows are a view in which two axes move along one of the operand's, by `hop` and by 1.

use super::build::{node, reindexed, view};
use super::collective::{kept, reduce};
use super::{Affine, JobKind, Kind, Layout, Node, NodeRef, Operands, Operation, Reducer};
use crate::shape::{AxisSet, PerAxis, Shape};
use num_integer::gcd;
use smallvec::smallvec;

/// Only this many nodes are looked at, so that a call takes constant time.
const MOST_NODES: u32 = 32;

/// Reductions of fewer terms are written out where they are read, which is quicker.
const LEAST_TERMS: usize = 10;

/// Unless each element is in this many windows, a plain reduction finds them in the cache just as soon.
const LEAST_OVERLAP: usize = 4;

/// Reducing shorter blocks first would cost more than it saves.
const LEAST_BLOCK: usize = 8;

/// One step along `axis` leads as far as `hop` steps along `within`.
#[derive(Clone, Copy)]
struct Windows {
    axis: usize,
    within: usize,
    hop: usize,
}

impl Windows {
    /// Those of an index or address that overlap, and run `within` one of these axes.
    #[inline]
    fn of(index: &Affine, shape: Shape, within: AxisSet) -> Option<Self> {
        let with = |within: usize, axis: usize| {
            let ([far, near], len) =
                ([axis, within].map(|n| index.steps[n]), shape.axis_len(within));
            let is_within_reach = (near.unsigned_abs()
                ..near.unsigned_abs().saturating_mul(len as u64))
                .contains(&far.unsigned_abs());
            let overlaps = is_within_reach && axis != within && shape.axis_len(axis) > 1;
            (overlaps && far % near == 0 && far / near > 0).then(|| Self {
                axis,
                within,
                hop: (far / near) as usize,
            })
        };
        let mut inner = (0..shape.rank()).rev().filter(|&axis| within.contains(axis));
        inner.find_map(|within| (0..shape.rank()).find_map(|axis| with(within, axis)))
    }

    /// The number of an axis, once `within` is dropped.
    fn renumbered(self, axis: usize) -> usize {
        axis - usize::from(axis > self.within)
    }

    /// The same elements, each of them once.
    fn joined(self, Layout { shape, address }: Layout) -> Layout {
        let len = (shape.axis_len(self.axis) - 1) * self.hop + shape.axis_len(self.within);
        let mut joined = Layout { shape, address };
        joined.address.steps[self.axis] = address.steps[self.within];
        joined = joined.index_axis("windows", self.within, 0).expect("it has elements");
        Layout { shape: joined.shape.with_len(self.renumbered(self.axis), len), ..joined }
    }

    /// What `value` is these windows of. Elementwise work is moved below them.
    fn source(self, value: &NodeRef, nodes_left: &mut u32) -> Option<NodeRef> {
        *nodes_left = nodes_left.checked_sub(1)?;
        let joined = |address| self.joined(Layout { shape: value.shape, address });
        let Kind::Compute(operation, operands) = &value.kind else {
            return (value.shape.rank() == 0).then(|| value.clone());
        };
        match operation {
            _ if value.shape.rank() == 0 => Some(value.clone()),
            Operation::View(indices) => {
                let slides = |index: &Affine| {
                    index.steps[self.axis] == index.steps[self.within].wrapping_mul(self.hop as i64)
                };
                let source: PerAxis<_> = indices.iter().map(|&x| joined(x).address).collect();
                let shape = joined(Affine::ZERO).shape;
                indices.iter().all(slides).then(|| reindexed(operands[0].clone(), shape, &source))
            }
            Operation::Apply(_) | Operation::Custom(_) => {
                let sources = operands.iter().map(|operand| self.source(operand, nodes_left));
                let (sources, shape) =
                    (sources.collect::<Option<Operands>>()?, joined(Affine::ZERO).shape);
                Some(node("windows", operation.clone(), value.dtype, shape, sources))
            }
            _ => None,
        }
    }
}

/// A part of an array as a node. Windows become a view of the elements that they cover, as they would be
/// of an expression.
#[inline]
pub(crate) fn part(array: &NodeRef, layout: Layout) -> NodeRef {
    let Layout { shape, address } = layout;
    let may_overlap = shape.rank() > 1 && shape.len() > 0;
    match may_overlap.then(|| Windows::of(&address, shape, shape.all_axes())).flatten() {
        None => array.part(layout),
        Some(windows) => windows_of_part(array, layout, windows),
    }
}

fn windows_of_part(array: &NodeRef, layout: Layout, windows: Windows) -> NodeRef {
    let others = (0..layout.shape.rank()).filter(|&axis| axis != windows.within);
    let mut source: PerAxis<_> = others.map(Affine::axis).collect();
    let steps = &mut source[windows.renumbered(windows.axis)].steps;
    (steps[windows.axis], steps[windows.within]) = (windows.hop as i64, 1);
    reindexed(part(array, windows.joined(layout)), layout.shape, &source)
}

/// The first windows below some elementwise work that run within one of the `folded` axes.
fn find(value: &Node, folded: AxisSet, nodes_left: &mut u32) -> Option<Windows> {
    *nodes_left = nodes_left.checked_sub(1)?;
    match &value.kind {
        _ if value.shape.rank() < 2 => None,
        Kind::Compute(Operation::View(indices), _) => {
            indices.iter().find_map(|index| Windows::of(index, value.shape, folded))
        }
        Kind::Compute(Operation::Apply(_) | Operation::Custom(_), operands) => {
            operands.iter().find_map(|operand| find(operand, folded, nodes_left))
        }
        _ => None,
    }
}

/// One reduction, over the elements that its windows are made of.
struct Reduction {
    reducer: Reducer,
    len: usize,
    hop: usize,
    /// The axis of `source` that the windows run along.
    axis: usize,
    divisor: usize,
    source: NodeRef,
}

impl Reduction {
    /// Reduces some axes of `terms`, which stand for the source, and leaves the rest for later. A mean is then a mean
    /// of means.
    fn begin_with(&mut self, folded: AxisSet, terms: NodeRef) {
        let count: usize = folded.iter().map(|axis| terms.shape.axis_len(axis)).product();
        let divisor = count.min(self.divisor);
        self.source = reduce(self.reducer, folded, divisor, smallvec![terms]);
        self.axis -= folded.iter().filter(|&axis| axis < self.axis).count();
        self.divisor /= divisor;
    }

    /// The source in windows, and the axis that runs within those.
    fn windows(&self, len: usize, hop: usize) -> Option<(AxisSet, NodeRef)> {
        let windows = view(self.source.clone(), &|all| all.windows("windows", self.axis, len, hop));
        Some(([self.source.shape.rank()].into_iter().collect(), windows.ok()?))
    }

    fn is_worth_a_job(&self) -> bool {
        let all = self.source.shape.axis_len(self.axis);
        self.len >= LEAST_TERMS
            && ((all - self.len) / self.hop + 1) * self.len >= LEAST_OVERLAP * all
    }

    fn job(self) -> Option<NodeRef> {
        let Self { reducer, len, hop, axis, divisor, source } = self;
        let job = Operation::Job(JobKind::Rolling { reducer, axis: axis as u8, len, divisor });
        let (dtype, shape) =
            (source.dtype, source.shape.with_len(axis, source.shape.axis_len(axis) - len + 1));
        let results = kept(reducer.name(), job, dtype, shape, smallvec![source]);
        if hop == 1 {
            Some(results)
        } else {
            view(results, &|all| all.step_by_axis("windows", axis, hop)).ok()
        }
    }
}

/// The same as `collective::reduce`, if the operand is made of windows that can share their work.
pub(super) fn reduce_windows(
    reducer: Reducer,
    folded: AxisSet,
    divisor: usize,
    operand: &NodeRef,
) -> Option<NodeRef> {
    let shape = operand.shape;
    let windows = find(operand, folded, &mut { MOST_NODES })?;
    let others = folded.iter().filter(|&axis| axis != windows.within);
    let others: AxisSet = others.map(|axis| windows.renumbered(axis)).collect();
    // Whether the results for parts give the result for the whole. A part's product could overflow.
    let has_steps = !matches!(reducer, Reducer::Var | Reducer::Std | Reducer::Product);
    if shape.len() == 0 || reducer.operands() > 1 || !has_steps && !others.is_empty() {
        return None;
    }
    let (len, hop, axis) =
        (shape.axis_len(windows.within), windows.hop, windows.renumbered(windows.axis));
    let source = windows.source(operand, &mut { MOST_NODES })?;
    let mut own = Reduction { reducer, len, hop, axis, divisor, source };

    if others.contains(axis) {
        own.begin_with([windows.within].into_iter().collect(), operand.clone());
        return Some(reduce(reducer, others, own.divisor, smallvec![own.source]));
    }
    if others.is_empty() && !own.is_worth_a_job() {
        return None;
    }
    if !others.is_empty() {
        own.begin_with(others, own.source.clone());
    }
    // Windows that begin and end only at the edges of some blocks are made of those.
    let block = gcd(len, hop);
    if has_steps && block >= LEAST_BLOCK {
        let (within, blocks) = own.windows(block, block)?;
        own.begin_with(within, blocks);
        (own.len, own.hop) = (len / block, hop / block);
    }
    if own.source.valid().is_ok() && own.is_worth_a_job() {
        return own.job();
    }
    let (within, terms) = own.windows(own.len, own.hop)?;
    Some(reduce(reducer, within, own.divisor, smallvec![terms]))
}
