//! Moving elements about. Each call is arithmetic on positions, and a `Take` at the results.

use super::build::{
    along_axis, apply, cast, common_device, constant, deferred, filled, node, positions, wrapped,
};
use super::slicing::axis_len;
use super::{DType, Function, Kind, NodeRef, Operation, bounds, reciprocal};
use crate::error::{Error, Result};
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

/// Indices along one axis, which are all in range.
struct Take {
    name: &'static str,
    axis: usize,
    /// Whether they are a user's, and may name each element any number of times.
    repeats: bool,
}

impl Take {
    fn along(name: &'static str, axis: usize) -> Self {
        Self { name, axis, repeats: false }
    }

    /// `indices` are a vector, unless `source` is one.
    fn of(&self, source: NodeRef, indices: NodeRef) -> Result<NodeRef> {
        let (mut shape, mut indices) = (indices.valid()?.shape, indices);
        if source.valid()?.shape.rank() > 1 {
            let mut dims = source.shape.lens();
            dims[self.axis] = shape.len();
            shape = Shape::new(&dims)?;
            indices = along_axis(indices, self.axis, shape);
        }
        let operation = Operation::Take { axis: self.axis as u8, repeats: self.repeats };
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
        let bounds = [from.clone(), integer(&from, 0), integer(&from, len - 1)];
        let nearest = apply(Function::Clamp, from.dtype, bounds);
        let taken = Take::along("shift", 0).of(source, nearest.clone())?;
        Ok(choose(Function::EqElem, &from, nearest, taken, fill))
    })
}

/// Of a vector.
pub(crate) fn upsample(source: NodeRef, factor: usize) -> NodeRef {
    let (dtype, len) = (source.dtype, source.shape.len());
    deferred(dtype, || {
        if factor == 0 {
            return Err(Error::argument("upsample", "the factor must not be 0"));
        }
        let at = positions(Shape::new(&[len, factor])?.len());
        let [scale, shift] = reciprocal(factor, at.dtype).map(|bits| constant(at.dtype, bits));
        let from = apply(Function::Quotient, at.dtype, [at.clone(), scale, shift]);
        let first = with(Function::Mul, &from, factor as i64);
        let taken = Take::along("upsample", 0).of(source, from)?;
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
            return Take { name, axis, repeats: true }.of(source, indices);
        }
        // No index can pass, but each is reported by value, and meanwhile something must be there to read.
        Take::along(name, axis)
            .of(filled(name, source.dtype, shape.with_len(axis, 1), 0.0, &[source]), indices)
    })
}
