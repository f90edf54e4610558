//! Building loops. The user's closures run once, on nodes that stand for any step.

use super::build::{self, apply, constant};
use super::stream::OpenLoop;
use super::{Affine, DType, Function, Kind, LoopPart, Node, NodeRef, Operands, Operation};
use crate::error::{Error, Result};
use crate::shape::Shape;
use rustc_hash::FxHashSet;
use smallvec::smallvec;
use std::sync::Arc;
use std::sync::atomic::Ordering;

const NAME: &str = "iterate";

/// What the closures give.
pub(crate) struct LoopBody {
    /// The mask of the elements that take this step, unless all do.
    pub test: Option<NodeRef>,
    pub next: Vec<NodeRef>,
}

/// The states after `count` steps. `body` gets the states and the step, unless those are faulty.
pub(crate) fn iterate(
    count: Option<u32>,
    start: Vec<NodeRef>,
    body: impl FnOnce(&[NodeRef], NodeRef) -> LoopBody,
) -> Vec<NodeRef> {
    let types: Vec<_> = start.iter().map(|state| state.dtype).collect();
    let invalid = |error: Error| types.iter().map(|&t| Node::invalid(t, error.clone())).collect();
    try_iterate(count, start, body).unwrap_or_else(invalid)
}

fn try_iterate(
    count: Option<u32>,
    start: Vec<NodeRef>,
    body: impl FnOnce(&[NodeRef], NodeRef) -> LoopBody,
) -> Result<Vec<NodeRef>> {
    let count =
        count.ok_or_else(|| Error::argument(NAME, "the count must be from 0 to 2^32 - 1"))?;
    let meet = |shape, state: &NodeRef| build::meet(NAME, shape, state.valid()?.shape);
    let shape = start.iter().try_fold(Shape::SCALAR, meet)?;
    let open = OpenLoop::begin(count)?;
    let mut own = Loop {
        step: open.step.clone(),
        depth: open.depth,
        shape,
        carries: Vec::new(),
        checked: FxHashSet::default(),
    };
    let states = start.into_iter().map(|start| own.state(start)).collect::<Result<Vec<_>>>()?;
    let LoopBody { test, next } = body(&states, own.step.clone());
    let counters = open.end();

    // An element that has stopped stays so, whatever a later test would say.
    let (mut was_going, mut going) = (None, None);
    if let Some(test) = &test {
        let before = own.state(constant(DType::Bool, 1))?;
        let test = build::fit(NAME, test.clone(), shape)?;
        going = Some(apply(Function::Bitand, DType::Bool, [before.clone(), test]));
        was_going = Some(before);
    }
    let results = states.len();
    for (state, next) in states.into_iter().zip(&next) {
        own.carry(state, build::fit(NAME, next.clone(), shape)?, going.as_ref());
    }
    own.carries.extend(counters);
    own.carries.extend(was_going.clone().zip(going.clone()));
    let mut checks = own.carry_checks(test.as_slice(), was_going.as_ref())?;
    checks.extend(own.carry_checks(&next, going.as_ref())?);
    own.finish(going, results, checks)
}

/// A loop while it is built.
struct Loop {
    step: NodeRef,
    depth: u8,
    shape: Shape,
    /// Each state, and its next value.
    carries: Vec<(NodeRef, NodeRef)>,
    /// The indices whose checks it has taken over.
    checked: FxHashSet<*const Node>,
}

/// The carry that holds the largest of some indices, the call that they are for, and their limit.
struct Check(usize, &'static str, usize);

impl Loop {
    fn part(&self, part: LoopPart, dtype: DType, operands: Operands) -> NodeRef {
        build::node(NAME, Operation::Loop { depth: self.depth, part }, dtype, self.shape, operands)
    }

    fn state(&self, start: NodeRef) -> Result<NodeRef> {
        let start = build::fit(NAME, start, self.shape)?;
        Ok(self.part(LoopPart::State, start.dtype, smallvec![self.step.clone(), start]))
    }

    fn carry(&mut self, state: NodeRef, mut next: NodeRef, mask: Option<&NodeRef>) {
        if let Some(mask) = mask {
            next = apply(Function::IfElse, state.dtype, [mask.clone(), next, state.clone()]);
        }
        self.carries.push((state, next));
    }

    /// Indices that change in the loop cannot be checked before it. So each element keeps the largest
    /// that it has used, and those are checked instead.
    fn carry_checks(&mut self, roots: &[NodeRef], mask: Option<&NodeRef>) -> Result<Vec<Check>> {
        // With each node, whether the state gets its elements at other places than their own.
        let mut pending = Vec::from_iter(roots.iter().map(|root| (root, false)));
        let (mut seen, mut checks) = (FxHashSet::default(), Vec::new());
        while let Some((node, is_moved)) = pending.pop() {
            if !node.varying.in_loop(self.depth) || !seen.insert((Arc::as_ptr(node), is_moved)) {
                continue;
            }
            let moves =
                matches!(&node.kind, Kind::Compute(operation, _) if operation.moves_first());
            let operands = node.operands().iter().enumerate();
            pending.extend(operands.map(|(n, operand)| (operand, is_moved || moves && n == 0)));
            match &node.kind {
                Kind::Compute(Operation::Loop { depth, part: LoopPart::Step }, _)
                    if *depth == self.depth && !Arc::ptr_eq(node, &self.step) =>
                {
                    return Err(Error::argument(NAME, build::ESCAPED));
                }
                &Kind::Checked { ref indices, operation, len, ref passed } => {
                    let is_new = !passed.swap(true, Ordering::Relaxed)
                        && self.checked.insert(Arc::as_ptr(node));
                    if !self.checked.contains(&Arc::as_ptr(node)) {
                        continue;
                    }
                    let indices = self.for_each_element(operation, indices, is_moved)?;
                    if is_new {
                        let largest = self.state(constant(indices.dtype, 0))?;
                        let next =
                            apply(Function::Maximum, indices.dtype, [largest.clone(), indices]);
                        checks.push(Check(self.carries.len(), operation, len));
                        self.carry(largest, next, mask);
                    }
                }
                _ => {}
            }
        }
        Ok(checks)
    }

    /// The index that each element of the state uses.
    fn for_each_element(
        &self,
        operation: &'static str,
        indices: &NodeRef,
        is_moved: bool,
    ) -> Result<NodeRef> {
        if indices.shape == self.shape && !is_moved {
            return Ok(indices.clone());
        }
        if indices.shape.len() == 1 {
            let first = &[Affine::ZERO].repeat(indices.shape.rank());
            return Ok(build::reindexed(indices.clone(), Shape::SCALAR, first));
        }
        let reason = "several indices that change within `iterate` must have the state's shape, and what they \
                      gather must stay in place; reshape or move the indices instead, or `clamp` them";
        Err(Error::argument(operation, reason))
    }

    fn finish(
        self,
        going: Option<NodeRef>,
        results: usize,
        checks: Vec<Check>,
    ) -> Result<Vec<NodeRef>> {
        let link = |before, (state, next): &(NodeRef, NodeRef)| {
            self.part(LoopPart::Carry, state.dtype, smallvec![before, state.clone(), next.clone()])
        };
        let last = self.carries.iter().fold(self.step.clone(), link);
        let end = self.part(LoopPart::End, DType::Bool, [last].into_iter().chain(going).collect());
        end.valid()?;
        let result = |n: usize, checked: Option<NodeRef>| {
            let operands = [end.clone()].into_iter().chain(checked).collect();
            self.part(LoopPart::Final(n as u32), self.carries[n].0.dtype, operands)
        };
        let checked = checks.into_iter().fold(None, |earlier, Check(n, operation, len)| {
            Some(super::reorder::marked(operation, result(n, earlier), len))
        });
        Ok((0..results).map(|n| result(n, checked.clone())).collect())
    }
}
