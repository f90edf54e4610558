//! Building reductions and scans.

use super::build::{apply, cast, constant, deferred, filled, fit, meet, node, wrapped};
use super::{DType, Function, JobKind, Kind, Node, NodeRef, Operands, Operation, Reducer, rolling};
use crate::error::Error;
use crate::shape::{AxisSet, PerAxis, Shape};
use parking_lot::Mutex;
use smallvec::smallvec;

/// A reduction, scan or product, in the cell that will remember its result.
pub(crate) fn kept(
    name: &'static str,
    operation: Operation,
    dtype: DType,
    shape: Shape,
    operands: Operands,
) -> NodeRef {
    let inner = node(name, operation, dtype, shape, operands);
    // A result made of generators alone belongs to no device, and holds no memory to let go of.
    if inner.device.is_none() {
        return inner;
    }
    wrapped(inner, |inner| Kind::Kept { value: Mutex::new(inner), used_before: false.into() })
}

/// How many elements fold into each result, and the shape of the results.
fn sizes(shape: Shape, folded: AxisSet) -> (usize, Shape) {
    let kept: PerAxis<_> = folded.others(shape.rank()).iter().collect();
    let count = folded.iter().map(|axis| shape.axis_len(axis)).product();
    (count, Shape::from_fn(kept.len(), |n| shape.axis_len(kept[n])))
}

/// `operands` have one shape and type.
pub(super) fn reduce(
    reducer: Reducer,
    folded: AxisSet,
    divisor: usize,
    operands: Operands,
) -> NodeRef {
    let (first, name) = (&operands[0], reducer.name());
    let dtype = if reducer.finds_position() { DType::U64 } else { first.dtype };
    let (count, shape) = sizes(first.shape, folded);
    if let Some(results) = rolling::reduce_windows(reducer, folded, divisor, first) {
        return results;
    }
    if count > 0 {
        return kept(name, Operation::Reduce { reducer, folded, divisor }, dtype, shape, operands);
    }
    match reducer.of_nothing(divisor) {
        Some(value) => filled(name, dtype, shape, value, &operands),
        None => {
            let reason = format!("{} has no elements to choose from", first.shape);
            Node::invalid(dtype, Error::argument(name, reason))
        }
    }
}

pub(crate) fn fold(reducer: Reducer, folded: AxisSet, operand: NodeRef) -> NodeRef {
    reduce(reducer, folded, 1, smallvec![operand])
}

/// The type in which to add `count` terms, each a product of `factors` elements. It is that of the
/// total, except for narrow integers whose total must fit in 32 bits, which are quicker.
pub(super) fn accumulator(element: DType, count: usize, factors: u32) -> DType {
    if !element.is_integer() || element.size() >= 4 {
        return element.total();
    }
    let ([least, greatest], word) = (element.bounds(), DType::of(element.class(), 4));
    let largest_total = count as i128 * greatest.max(-least).pow(factors);
    if largest_total <= word.bounds()[1] { word } else { element.total() }
}

/// Applies `collect` to the operand, in a type that holds its sum or product.
fn widened(
    reducer: Reducer,
    folded: AxisSet,
    operand: NodeRef,
    collect: impl FnOnce(NodeRef) -> NodeRef,
) -> NodeRef {
    let total = operand.dtype.total();
    let working = match reducer {
        Reducer::Sum => accumulator(operand.dtype, sizes(operand.shape, folded).0, 1),
        _ => total,
    };
    cast(collect(cast(operand, working)), total)
}

/// `reducer` is `Sum` or `Product`.
pub(crate) fn total(reducer: Reducer, folded: AxisSet, operand: NodeRef) -> NodeRef {
    widened(reducer, folded, operand, |operand| fold(reducer, folded, operand))
}

/// Reduces the real and imaginary parts in one pass, and joins the two results.
fn by_parts(operand: NodeRef, join: Function, reduce: impl Fn(NodeRef) -> NodeRef) -> NodeRef {
    let dtype = operand.dtype;
    if !dtype.is_complex() {
        return reduce(operand);
    }
    let parts = [Function::Re, Function::Im]
        .map(|part| reduce(apply(part, dtype.real(), [operand.clone()])));
    apply(join, if join == Function::Complex { dtype } else { dtype.real() }, parts)
}

pub(crate) fn mean(folded: AxisSet, operand: NodeRef) -> NodeRef {
    let count = sizes(operand.shape, folded).0;
    by_parts(operand, Function::Complex, |part| {
        reduce(Reducer::Mean, folded, count, smallvec![part])
    })
}

pub(crate) fn norm(folded: AxisSet, operand: NodeRef, per_element: bool) -> NodeRef {
    let divisor = if per_element { sizes(operand.shape, folded).0 } else { 1 };
    by_parts(operand, Function::Hypot, |part| {
        reduce(Reducer::Norm, folded, divisor, smallvec![part])
    })
}

/// `reducer` is `Var` or `Std`.
pub(crate) fn spread(reducer: Reducer, folded: AxisSet, operand: NodeRef, ddof: usize) -> NodeRef {
    let divisor = sizes(operand.shape, folded).0.saturating_sub(ddof);
    let join = if reducer == Reducer::Var { Function::Add } else { Function::Hypot };
    by_parts(operand, join, |part| reduce(reducer, folded, divisor, smallvec![part]))
}

/// The least or greatest element, or its position. Masks are ordered as 0 and 1.
pub(crate) fn extreme(reducer: Reducer, folded: AxisSet, operand: NodeRef) -> NodeRef {
    if operand.dtype != DType::Bool {
        return fold(reducer, folded, operand);
    }
    let found = fold(reducer, folded, cast(operand, DType::I32));
    if reducer.finds_position() { found } else { cast(found, DType::Bool) }
}

pub(crate) fn magnitudes(operand: NodeRef) -> NodeRef {
    let dtype = operand.dtype;
    cast(apply(Function::Abs, dtype.real(), [operand]), dtype.magnitude())
}

pub(crate) fn largest_magnitude(folded: AxisSet, operand: NodeRef) -> NodeRef {
    let is_empty = sizes(operand.shape, folded).0 == 0;
    let magnitudes = magnitudes(operand);
    let norm = magnitudes.dtype.total();
    cast(fold(if is_empty { Reducer::Sum } else { Reducer::Max }, folded, magnitudes), norm)
}

pub(crate) fn count(folded: AxisSet, mask: NodeRef) -> NodeRef {
    let counter = DType::index_for(mask.shape.len());
    cast(fold(Reducer::Sum, folded, cast(mask, counter)), DType::U64)
}

pub(crate) fn any(folded: AxisSet, mask: NodeRef) -> NodeRef {
    cast(count(folded, mask), DType::Bool)
}

pub(crate) fn all(folded: AxisSet, mask: NodeRef) -> NodeRef {
    let len = constant(DType::U64, sizes(mask.shape, folded).0 as u128);
    apply(Function::EqElem, DType::Bool, [count(folded, mask), len])
}

/// Sums over the `chosen` axes, or all. Only the others may be broadcast.
pub(crate) fn dot(chosen: Option<AxisSet>, dtype: DType, sides: [NodeRef; 2]) -> NodeRef {
    deferred(dtype.total(), || {
        let (left, right) = (sides[0].valid()?.shape, sides[1].valid()?.shape);
        let name = if chosen.is_some() { "dot_axis" } else { "dot" };
        let shape = meet(name, left, right)?;
        let folded = chosen.unwrap_or(shape.all_axes());
        let is_broadcast = |side: Shape| match side.rank() {
            0 => shape.rank() > 0,
            // A vector has as many elements as whatever it meets.
            1 => false,
            _ => folded.iter().any(|axis| side.axis_len(axis) != shape.axis_len(axis)),
        };
        if is_broadcast(left) || is_broadcast(right) {
            let hint = "; `dot` never broadcasts what it sums: use `matmul` for a matrix product, or `(a * b).sum()`";
            return Err(Error::ShapeMismatch { operation: name, left, right, hint });
        }
        let working = accumulator(dtype, sizes(shape, folded).0, 2);
        let [left, right] = sides.map(|side| fit(name, cast(side, working), shape));
        Ok(cast(reduce(Reducer::Dot, folded, 1, smallvec![left?, right?]), dtype.total()))
    })
}

fn scan(reducer: Reducer, axis: usize, operand: NodeRef) -> NodeRef {
    let operation = Operation::Job(JobKind::Scan { reducer, axis: axis as u8 });
    kept("scan", operation, operand.dtype, operand.shape, smallvec![operand])
}

/// `reducer` is `Sum` or `Product`.
pub(crate) fn running_total(reducer: Reducer, axis: usize, operand: NodeRef) -> NodeRef {
    widened(reducer, [axis].into_iter().collect(), operand, |operand| scan(reducer, axis, operand))
}

/// `reducer` is `Min` or `Max`. Masks are ordered as 0 and 1.
pub(crate) fn running_extreme(reducer: Reducer, axis: usize, operand: NodeRef) -> NodeRef {
    let dtype = operand.dtype;
    cast(scan(reducer, axis, cast(operand, dtype.stored())), dtype)
}
