//! Building reductions, scans and products.

use super::build::{
    apply, cast, common_device, constant, deferred, filled, fit, flatten, meet, node, view, wrapped,
};
use super::window::Window;
use super::{Affine, Along, DType, Function, Kind, Node, NodeRef, Operands, Operation, Reducer};
use crate::error::Error;
use crate::shape::Shape;
use parking_lot::Mutex;
use smallvec::smallvec;

/// A reduction, scan or product, in the cell that will remember its result.
fn kept(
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
fn folded(shape: Shape, along: Along) -> (usize, Shape) {
    match along {
        Along::All => (shape.len(), Shape::SCALAR),
        Along::Columns => (shape.rows, Shape::vector(shape.cols)),
        Along::Rows => (shape.cols, Shape::vector(shape.rows)),
    }
}

/// `operands` have one shape and type.
fn reduce(reducer: Reducer, along: Along, divisor: usize, operands: Operands) -> NodeRef {
    let (first, name) = (&operands[0], reducer.name());
    let dtype = if reducer.finds_position() { DType::U64 } else { first.dtype };
    let (count, shape) = folded(first.shape, along);
    if count > 0 {
        return kept(name, Operation::Reduce { reducer, along, divisor }, dtype, shape, operands);
    }
    match reducer.of_nothing(divisor) {
        Some(value) => filled(name, dtype, shape, value, &operands),
        None => {
            let reason = format!("{} has no elements to choose from", first.shape);
            Node::invalid(dtype, Error::argument(name, reason))
        }
    }
}

pub(crate) fn fold(reducer: Reducer, along: Along, operand: NodeRef) -> NodeRef {
    reduce(reducer, along, 1, smallvec![operand])
}

/// The type in which to add `count` terms, each a product of `factors` elements. It is that of the
/// total, except for narrow integers whose total must fit in 32 bits, which are quicker.
fn accumulator(element: DType, count: usize, factors: u32) -> DType {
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
    along: Along,
    operand: NodeRef,
    collect: impl FnOnce(NodeRef) -> NodeRef,
) -> NodeRef {
    let total = operand.dtype.total();
    let working = match reducer {
        Reducer::Sum => accumulator(operand.dtype, folded(operand.shape, along).0, 1),
        _ => total,
    };
    cast(collect(cast(operand, working)), total)
}

/// `reducer` is `Sum` or `Product`.
pub(crate) fn total(reducer: Reducer, along: Along, operand: NodeRef) -> NodeRef {
    widened(reducer, along, operand, |operand| fold(reducer, along, operand))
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

pub(crate) fn mean(along: Along, operand: NodeRef) -> NodeRef {
    let count = folded(operand.shape, along).0;
    by_parts(operand, Function::Complex, |part| {
        reduce(Reducer::Mean, along, count, smallvec![part])
    })
}

pub(crate) fn norm(along: Along, operand: NodeRef, per_element: bool) -> NodeRef {
    let divisor = if per_element { folded(operand.shape, along).0 } else { 1 };
    by_parts(operand, Function::Hypot, |part| {
        reduce(Reducer::Norm, along, divisor, smallvec![part])
    })
}

/// `reducer` is `Var` or `Std`.
pub(crate) fn spread(reducer: Reducer, along: Along, operand: NodeRef, ddof: usize) -> NodeRef {
    let divisor = folded(operand.shape, along).0.saturating_sub(ddof);
    let join = if reducer == Reducer::Var { Function::Add } else { Function::Hypot };
    by_parts(operand, join, |part| reduce(reducer, along, divisor, smallvec![part]))
}

/// The least or greatest element, or its position. Masks are ordered as 0 and 1.
pub(crate) fn extreme(reducer: Reducer, along: Along, operand: NodeRef) -> NodeRef {
    if operand.dtype != DType::Bool {
        return fold(reducer, along, operand);
    }
    let found = fold(reducer, along, cast(operand, DType::I32));
    if reducer.finds_position() { found } else { cast(found, DType::Bool) }
}

pub(crate) fn magnitudes(operand: NodeRef) -> NodeRef {
    let dtype = operand.dtype;
    cast(apply(Function::Abs, dtype.real(), [operand]), dtype.magnitude())
}

pub(crate) fn largest_magnitude(along: Along, operand: NodeRef) -> NodeRef {
    let is_empty = folded(operand.shape, along).0 == 0;
    let sizes = magnitudes(operand);
    let norm = sizes.dtype.total();
    cast(fold(if is_empty { Reducer::Sum } else { Reducer::Max }, along, sizes), norm)
}

pub(crate) fn count(along: Along, mask: NodeRef) -> NodeRef {
    let counter = DType::index_for(mask.shape.len());
    cast(fold(Reducer::Sum, along, cast(mask, counter)), DType::U64)
}

pub(crate) fn any(along: Along, mask: NodeRef) -> NodeRef {
    cast(count(along, mask), DType::Bool)
}

pub(crate) fn all(along: Along, mask: NodeRef) -> NodeRef {
    let len = constant(DType::U64, folded(mask.shape, along).0 as u128);
    apply(Function::EqElem, DType::Bool, [count(along, mask), len])
}

/// A single row or column may meet every line of the other side, but no line is stretched.
pub(crate) fn dot(along: Along, dtype: DType, sides: [NodeRef; 2]) -> NodeRef {
    deferred(dtype.total(), || {
        let (left, right) = (sides[0].valid()?.shape, sides[1].valid()?.shape);
        let shape = meet("dot", left, right)?;
        let is_stretched = |side: Shape| match (side.rank, along) {
            // A vector has as many elements as whatever it meets.
            (1, _) => false,
            (2, Along::Columns | Along::Rows) => folded(side, along).0 != folded(shape, along).0,
            _ => side != shape,
        };
        if is_stretched(left) || is_stretched(right) {
            let hint =
                "; `dot` never stretches: use `matmul` for a matrix product, or `(a * b).sum()`";
            return Err(Error::ShapeMismatch { operation: "dot", left, right, hint });
        }
        let working = accumulator(dtype, folded(shape, along).0, 2);
        let [left, right] = sides.map(|side| fit("dot", cast(side, working), shape));
        Ok(cast(reduce(Reducer::Dot, along, 1, smallvec![left?, right?]), dtype.total()))
    })
}

pub(crate) fn scan(reducer: Reducer, along: Along, operand: NodeRef) -> NodeRef {
    let operation = Operation::Scan { reducer, along };
    widened(reducer, along, operand, |operand| {
        kept("scan", operation, operand.dtype, operand.shape, smallvec![operand])
    })
}

/// The product of matrices and vectors whose elements mix to `dtype`.
pub(crate) fn matmul(dtype: DType, sides: [NodeRef; 2]) -> NodeRef {
    let working = accumulator(dtype, sides[0].shape.cols, 2);
    let [left, right] = sides.map(|side| cast(side, working));
    cast(product(left, right), dtype.total())
}

/// Both sides have one type. A vector is a row on the left, else a column.
fn product(left: NodeRef, right: NodeRef) -> NodeRef {
    let (name, dtype) = ("matmul", left.dtype);
    deferred(dtype, || {
        let (a, b) = (left.valid()?.shape, right.valid()?.shape);
        let (inner, cols) = if b.rank == 1 { (b.cols, 1) } else { (b.rows, b.cols) };
        if a.cols != inner {
            let hint = "; the inner dimensions must be equal";
            return Err(Error::ShapeMismatch { operation: name, left: a, right: b, hint });
        }
        common_device(name, left.device, right.device)?;
        let shape = match (a.rank, b.rank) {
            (2, 2) => Shape::matrix(a.rows, cols),
            _ => Shape::vector(a.rows * cols),
        };
        // With one row or column there is no reuse to tile for: it is a reduction.
        let dot = |matrix: NodeRef, vector: NodeRef, axis: Affine, along: Along| {
            let repeated = view(flatten(vector), Window::new(matrix.shape, Affine::ZERO, axis));
            fit(name, reduce(Reducer::Dot, along, 1, smallvec![matrix, repeated]), shape)
        };
        match (a.rows, cols) {
            _ if inner == 0 => Ok(filled(name, dtype, shape, 0.0, &[left, right])),
            (_, 1) => dot(left, right, Affine::COLUMN, Along::Rows),
            (1, _) => dot(right, left, Affine::ROW, Along::Columns),
            _ => Ok(kept(name, Operation::Matmul, dtype, shape, smallvec![left, right])),
        }
    })
}
