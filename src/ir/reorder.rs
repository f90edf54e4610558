//! Moving elements about. Each call is arithmetic on positions, and a `Take` at the results.

use super::build::{
    along_axis, apply, cast, common_device, constant, deferred, filled, node, positions, wrapped,
};
use super::slicing::axis_len;
use super::{DType, Function, Kind, NodeRef, Operation, Purpose, bounds, reciprocal};
use crate::error::{Error, Result};
use crate::shape::Shape;
use smallvec::smallvec;

pub(super) fn integer(like: &NodeRef, value: i64) -> NodeRef {
    constant(like.dtype, value as u128)
}

pub(super) fn with(function: Function, index: &NodeRef, value: i64) -> NodeRef {
    apply(function, index.dtype, [index.clone(), integer(index, value)])
}

/// Rounds down. The index is not negative.
pub(super) fn quotient(index: &NodeRef, divisor: usize) -> NodeRef {
    let [scale, shift] = reciprocal(divisor, index.dtype).map(|bits| constant(index.dtype, bits));
    apply(Function::Quotient, index.dtype, [index.clone(), scale, shift])
}

/// The nearest index below `len`, which is not 0.
pub(super) fn nearest(index: &NodeRef, len: usize) -> NodeRef {
    let bounds = [index.clone(), integer(index, 0), last_index(index.dtype, len)];
    apply(Function::Clamp, index.dtype, bounds)
}

pub(super) fn choose(
    test: Function,
    index: &NodeRef,
    value: NodeRef,
    then: NodeRef,
    otherwise: NodeRef,
) -> NodeRef {
    let mask = apply(test, DType::Bool, [index.clone(), value]);
    apply(Function::IfElse, then.dtype, [mask, then, otherwise])
}

/// As `filled`, with a scalar expression.
pub(super) fn repeated(
    name: &'static str,
    value: NodeRef,
    shape: Shape,
    of: &[NodeRef],
) -> NodeRef {
    let mask = filled(name, DType::Bool, shape, 0.0, of);
    apply(Function::IfElse, value.dtype, [mask, value.clone(), value])
}

/// Indices along one axis, which are all in range.
pub(super) struct Take {
    name: &'static str,
    axis: usize,
    purpose: Purpose,
}

impl Take {
    pub fn along(name: &'static str, axis: usize) -> Self {
        Self { name, axis, purpose: Purpose::Move }
    }

    /// `indices` are a vector, unless `source` is one.
    pub fn of(&self, source: NodeRef, indices: NodeRef) -> Result<NodeRef> {
        let (mut shape, mut indices) = (indices.valid()?.shape, indices);
        if source.valid()?.shape.rank() > 1 {
            let mut dims = source.shape.lens();
            dims[self.axis] = shape.len();
            shape = Shape::new(&dims)?;
            indices = along_axis(indices, self.axis, shape);
        }
        let operation = Operation::Take { axis: self.axis as u8, purpose: self.purpose };
        Ok(node(self.name, operation, source.dtype, shape, smallvec![source, indices]))
    }
}

pub(crate) fn rotate(name: &'static str, source: NodeRef, axis: usize, by: isize) -> NodeRef {
    deferred(source.dtype, || {
        let len = axis_len(name, source.valid()?.shape, axis)?;
        let from = with(Function::Sub, &positions(len), (by as i64).rem_euclid(len.max(1) as i64));
        let wrapped = with(Function::Add, &from, len as i64);
        Take::along(name, axis)
            .of(source, choose(Function::Lt, &from, integer(&from, 0), wrapped, from.clone()))
    })
}

/// Of a vector.
pub(crate) fn shift(source: NodeRef, by: isize, fill: NodeRef) -> NodeRef {
    deferred(source.dtype, || {
        let len = source.shape.len() as i64;
        let from =
            with(Function::Sub, &positions(source.shape.len()), (by as i64).clamp(-len, len));
        let nearest = nearest(&from, source.shape.len());
        let taken = Take::along("shift", 0).of(source, nearest.clone())?;
        Ok(choose(Function::EqElem, &from, nearest, taken, fill))
    })
}

pub(crate) fn upsample(name: &'static str, source: NodeRef, axis: usize, factor: usize) -> NodeRef {
    let dtype = source.dtype;
    deferred(dtype, || {
        let len = axis_len(name, source.valid()?.shape, axis)?;
        if factor == 0 {
            return Err(Error::argument(name, "the factor must not be 0"));
        }
        let at = positions(Shape::new(&[len, factor])?.len());
        let from = quotient(&at, factor);
        let first = with(Function::Mul, &from, factor as i64);
        let taken = Take { name, axis, purpose: Purpose::Upsample }.of(source, from)?;
        let [at, first] = [at, first].map(|index| along_axis(index, axis, taken.shape));
        Ok(choose(Function::EqElem, &at, first, taken, constant(dtype, 0)))
    })
}

pub(crate) fn concat(name: &'static str, axis: usize, [first, second]: [NodeRef; 2]) -> NodeRef {
    deferred(first.dtype, || {
        let (left, right) = (first.valid()?.shape, second.valid()?.shape);
        let (split, rest) = (axis_len(name, left, axis)?, axis_len(name, right, axis)?);
        if left.with_len(axis, 0) != right.with_len(axis, 0) {
            let hint = "; all the other axes must be equal";
            return Err(Error::ShapeMismatch { operation: name, left, right, hint });
        }
        common_device(name, first.device, second.device)?;
        if split == 0 || rest == 0 {
            return Ok(if split == 0 { second } else { first });
        }
        let (at, split, take) = (positions(split + rest), split as i64, Take::along(name, axis));
        let first = take.of(first, with(Function::Minimum, &at, split - 1))?;
        let second =
            take.of(second, with(Function::Maximum, &with(Function::Sub, &at, split), 0))?;
        let (split, at) = (integer(&at, split), along_axis(at, axis, first.shape));
        Ok(choose(Function::Lt, &at, split, first, second))
    })
}

/// Users' indices, marked for a check unless they are known to be in range.
pub(crate) fn marked(operation: &'static str, indices: NodeRef, len: usize) -> NodeRef {
    let passed = (indices.shape.len() == 0 || bounds::greatest(&indices) < len as i128).into();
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

pub(crate) fn gather(
    name: &'static str,
    source: NodeRef,
    axis: usize,
    indices: NodeRef,
) -> NodeRef {
    deferred(source.dtype, || {
        let (shape, len) = (source.shape, axis_len(name, source.valid()?.shape, axis)?);
        let indices = clamped(marked(name, indices, len), len);
        if len > 0 {
            return Take { name, axis, purpose: Purpose::Gather }.of(source, indices);
        }
        // No index can pass, but each is reported by value, and meanwhile something must be there to read.
        Take::along(name, axis)
            .of(filled(name, source.dtype, shape.with_len(axis, 1), 0.0, &[source]), indices)
    })
}

/// Of a vector. The indices may be signed.
pub(crate) fn gather_or(source: NodeRef, indices: NodeRef, fill: NodeRef) -> NodeRef {
    const NAME: &str = "gather_or";
    deferred(source.dtype, || {
        let (len, shape) = (source.valid()?.shape.len(), indices.valid()?.shape);
        if len == 0 {
            return Ok(repeated(NAME, fill, shape, &[source, indices]));
        }
        let nearest = nearest(&indices, len);
        let take = Take { name: NAME, axis: 0, purpose: Purpose::Gather };
        let taken = take.of(source, cast(nearest.clone(), DType::index_for(len)))?;
        Ok(choose(Function::EqElem, &indices, nearest, taken, fill))
    })
}
