//! Moving elements about. Each call is arithmetic on positions, and a `Take` at the results.

use super::build::{apply, cast, constant, deferred, filled, node, positions, view, wrapped};
use super::window::Window;
use super::{Affine, DType, Function, Kind, Node, NodeRef, Operation, reciprocal};
use crate::error::Error;
use crate::shape::Shape;
use smallvec::smallvec;

fn integer(like: &NodeRef, value: i64) -> NodeRef {
    constant(like.dtype, value as u128)
}

fn with(function: Function, index: &NodeRef, value: i64) -> NodeRef {
    apply(function, index.dtype, [index.clone(), integer(index, value)])
}

fn choose(
    test: Function,
    index: &NodeRef,
    value: NodeRef,
    then: NodeRef,
    otherwise: NodeRef,
) -> NodeRef {
    let mask = apply(test, DType::Bool, [index.clone(), value]);
    apply(Function::IfElse, then.dtype, [mask, then, otherwise])
}

/// A vector's elements, or a matrix's rows, at indices that are all in range.
fn take(name: &'static str, source: NodeRef, indices: NodeRef) -> NodeRef {
    take_with(name, false, source, indices)
}

fn take_with(name: &'static str, repeats: bool, source: NodeRef, mut indices: NodeRef) -> NodeRef {
    let mut shape = indices.shape;
    if source.shape.rank == 2 {
        shape = Shape::matrix(shape.cols, source.shape.cols);
        indices = view(indices, Window::new(shape, Affine::ZERO, Affine::ROW));
    }
    node(name, Operation::Take { repeats }, source.dtype, shape, smallvec![source, indices])
}

/// What `take` chooses among: a vector's elements, or a matrix's rows.
fn choices(source: &Node) -> usize {
    if source.shape.rank == 2 { source.shape.rows } else { source.shape.cols }
}

pub(crate) fn rotate(source: NodeRef, by: isize) -> NodeRef {
    let (at, len) = (positions(choices(&source)), choices(&source) as i64);
    let from = with(Function::Sub, &at, (by as i64).rem_euclid(len.max(1)));
    let wrapped = with(Function::Add, &from, len);
    take("rotate", source, choose(Function::Lt, &from, integer(&from, 0), wrapped, from.clone()))
}

pub(crate) fn shift(source: NodeRef, by: isize, fill: NodeRef) -> NodeRef {
    let len = source.shape.cols as i64;
    let from = with(Function::Sub, &positions(source.shape.cols), (by as i64).clamp(-len, len));
    let bounds = [from.clone(), integer(&from, 0), integer(&from, len - 1)];
    let nearest = apply(Function::Clamp, from.dtype, bounds);
    choose(Function::EqElem, &from, nearest.clone(), take("shift", source, nearest), fill)
}

pub(crate) fn upsample(source: NodeRef, factor: usize) -> NodeRef {
    let (dtype, len) = (source.dtype, source.shape.cols);
    deferred(dtype, || {
        if factor == 0 {
            return Err(Error::argument("upsample", "the factor must not be 0"));
        }
        let at = positions(Shape::matrix(len, factor).checked()?.len());
        let [scale, shift] = reciprocal(factor, at.dtype).map(|bits| constant(at.dtype, bits));
        let from = apply(Function::Quotient, at.dtype, [at.clone(), scale, shift]);
        let first = with(Function::Mul, &from, factor as i64);
        Ok(choose(Function::EqElem, &at, first, take("upsample", source, from), constant(dtype, 0)))
    })
}

pub(crate) fn concat(left: NodeRef, right: NodeRef) -> NodeRef {
    let (name, dtype) = ("concat", left.dtype);
    deferred(dtype, || {
        let (split, rest) = (left.valid()?.shape.cols, right.valid()?.shape.cols);
        super::build::common_device(name, left.device, right.device)?;
        if split == 0 || rest == 0 {
            return Ok(if split == 0 { right } else { left });
        }
        let (at, split) = (positions(split + rest), split as i64);
        let first = take(name, left, with(Function::Minimum, &at, split - 1));
        let second =
            take(name, right, with(Function::Maximum, &with(Function::Sub, &at, split), 0));
        Ok(choose(Function::Lt, &at, integer(&at, split), first, second))
    })
}

/// Users' indices, marked for the check that comes before any write.
pub(crate) fn marked(operation: &'static str, indices: NodeRef, len: usize) -> NodeRef {
    let passed = (indices.shape.len() == 0).into();
    wrapped(indices, |indices| Kind::Checked { indices, operation, len, passed })
}

/// The greatest index below `len` that this type can hold, or 0.
pub(crate) fn last_index(dtype: DType, len: usize) -> NodeRef {
    constant(dtype, (len.saturating_sub(1) as i128).min(dtype.bounds()[1]) as u128)
}

/// Users' indices as positions that are safe to use. A check itself may have to run an inner gather.
pub(crate) fn clamped(indices: NodeRef, len: usize) -> NodeRef {
    let dtype = indices.dtype;
    cast(apply(Function::Minimum, dtype, [indices, last_index(dtype, len)]), DType::index_for(len))
}

pub(crate) fn gather(name: &'static str, source: NodeRef, indices: NodeRef) -> NodeRef {
    let (Shape { rank, cols, .. }, len) = (source.shape, choices(&source));
    if let Err(error) = source.valid() {
        return Node::invalid(source.dtype, error);
    }
    let indices = clamped(marked(name, indices, len), len);
    if len > 0 {
        return take_with(name, true, source, indices);
    }
    // No index can pass, but each is reported by value, and meanwhile something must be there to read.
    let shape = if rank == 2 { Shape::matrix(1, cols) } else { Shape::vector(1) };
    take(name, filled(name, source.dtype, shape, 0.0, &[source]), indices)
}
