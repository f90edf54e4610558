//! Building nodes: the shape rules, and the errors that wait for evaluation.

use super::window::{self, Window};
use super::{Affine, DType, Function, Kind, Node, NodeRef, Operands, Operation};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::shape::Shape;
use smallvec::smallvec;
use std::sync::Arc;

const VECTOR_HINT: &str = "; a vector meets a matrix only if it has as many elements: \
                           use `as_row()` or `as_col()` to repeat it along an axis";

const COLUMN_HINT: &str = "; a column beside a vector `v` is ambiguous: write `v.as_row()` for a \
                           table of all pairs, or `v.as_col()` to pair them off";

/// Turns a failure into a node, for the calls that cannot fail until evaluation.
pub(crate) fn deferred(dtype: DType, build: impl FnOnce() -> Result<NodeRef>) -> NodeRef {
    build().unwrap_or_else(|error| Node::invalid(dtype, error))
}

#[inline]
pub(crate) fn common_device(
    operation: &'static str,
    left: Option<&'static Device>,
    right: Option<&'static Device>,
) -> Result<Option<&'static Device>> {
    match (left, right) {
        (Some(left), Some(right)) if left != right => Err(Error::DeviceMismatch {
            operation,
            left: left.to_string(),
            right: right.to_string(),
        }),
        _ => Ok(left.or(right)),
    }
}

/// A node over operands whose shapes already fit.
pub(crate) fn node(
    name: &'static str,
    operation: Operation,
    dtype: DType,
    shape: Shape,
    operands: Operands,
) -> NodeRef {
    deferred(dtype, || {
        let (mut device, mut depth) = (None, 0);
        for operand in &operands {
            device = common_device(name, device, operand.valid()?.device)?;
            depth = depth.max(operand.depth.saturating_add(1));
        }
        let kind = Kind::Compute(operation, operands);
        Ok(Arc::new(Node { dtype, shape: shape.checked()?, device, depth, kind }))
    })
}

/// A node that stands for `inner`, with a cell of some kind beside it.
pub(crate) fn wrapped(inner: NodeRef, kind: impl FnOnce(NodeRef) -> Kind) -> NodeRef {
    let Node { dtype, shape, device, depth, .. } = *inner;
    if inner.valid().is_err() {
        return inner;
    }
    Arc::new(Node { dtype, shape, device, depth: depth.saturating_add(1), kind: kind(inner) })
}

pub(crate) fn constant(dtype: DType, bits: u128) -> NodeRef {
    Node::source(dtype, Shape::SCALAR, None, Kind::Constant(bits.to_le_bytes()))
}

pub(crate) fn number(dtype: DType, value: f64) -> NodeRef {
    constant(dtype, dtype.encode(value))
}

/// 0, 1, 2, … in the narrowest index type.
pub(crate) fn positions(len: usize) -> NodeRef {
    node("ramp", Operation::Position, DType::index_for(len), Shape::vector(len), smallvec![])
}

pub(crate) fn cast(operand: NodeRef, dtype: DType) -> NodeRef {
    // Kernels convert `f16` only to `f32`, which holds it exactly, and only from a real type.
    let operand = match (operand.dtype, dtype) {
        (from, to) if from == to => return operand,
        (DType::F16, DType::F32) | (DType::F32 | DType::F64, DType::F16) => operand,
        (DType::F16, _) | (_, DType::F16) => apply(Function::Cast, DType::F32, [operand]),
        _ => operand,
    };
    apply(Function::Cast, dtype, [operand])
}

/// Every operator comes through here, so operands that fit as they are take a short way.
pub(crate) fn apply<const N: usize>(
    function: Function,
    dtype: DType,
    operands: [NodeRef; N],
) -> NodeRef {
    let widest =
        operands.iter().max_by_key(|operand| operand.shape.rank).expect("functions have operands");
    let (shape, device) = (&widest.shape, operands.iter().find_map(|operand| operand.device));
    let fits = |operand: &NodeRef| {
        (operand.shape.rank == 0 || operand.shape == *shape)
            && (operand.device.is_none() || operand.device == device)
            && !matches!(operand.kind, Kind::Invalid(_))
    };
    if !operands.iter().all(fits) {
        return elementwise(
            function.name(),
            Operation::Apply(function),
            dtype,
            operands.into_iter().collect(),
        );
    }
    let (shape, depth) = (
        *shape,
        operands.iter().fold(0, |depth, operand| operand.depth.max(depth)).saturating_add(1),
    );
    let mut list = Operands::new();
    operands.into_iter().for_each(|operand| list.push(operand));
    Arc::new(Node {
        dtype,
        shape,
        device,
        depth,
        kind: Kind::Compute(Operation::Apply(function), list),
    })
}

/// Brings the operands to one shape, then applies `operation` to each element.
pub(crate) fn elementwise(
    name: &'static str,
    operation: Operation,
    dtype: DType,
    mut operands: Operands,
) -> NodeRef {
    deferred(dtype, || {
        let shape = conform(name, &mut operands)?;
        Ok(node(name, operation, dtype, shape, operands))
    })
}

/// Gives every operand but the scalars the shape of the result, and returns that shape.
fn conform(name: &'static str, operands: &mut [NodeRef]) -> Result<Shape> {
    let mut shape = Shape::SCALAR;
    for operand in operands.iter() {
        shape = meet(name, shape, operand.valid()?.shape)?;
    }
    for operand in operands.iter_mut().filter(|x| x.shape.rank > 0 && x.shape != shape) {
        *operand = fit(name, operand.clone(), shape)?;
    }
    Ok(shape)
}

fn mismatch(operation: &'static str, left: Shape, right: Shape) -> Error {
    let hint =
        if left.rank.min(right.rank) == 1 && left.rank != right.rank { VECTOR_HINT } else { "" };
    Error::ShapeMismatch { operation, left, right, hint }
}

/// The shape of an elementwise operation on these two.
pub(crate) fn meet(name: &'static str, left: Shape, right: Shape) -> Result<Shape> {
    // NumPy would make a table of these, and MtxVec would pair them off.
    let is_ambiguous = |column: Shape, vector: Shape| {
        vector.rank == 1 && vector.cols > 1 && column == Shape::matrix(vector.cols, 1)
    };
    if is_ambiguous(left, right) || is_ambiguous(right, left) {
        return Err(Error::ShapeMismatch { operation: name, left, right, hint: COLUMN_HINT });
    }
    let axis = |a: usize, b: usize| (a == b || b == 1).then_some(a).or((a == 1).then_some(b));
    let shape = match (left.rank, right.rank) {
        (0, _) => Some(right),
        (_, 0) => Some(left),
        (2, 2) => axis(left.rows, right.rows)
            .zip(axis(left.cols, right.cols))
            .map(|(rows, cols)| Shape::matrix(rows, cols)),
        _ => (left.len() == right.len()).then_some(if left.rank == 2 { left } else { right }),
    };
    shape.ok_or_else(|| mismatch(name, left, right))
}

/// `operand` as `shape`, which does not give way: the rule for the right side of an assignment.
pub(crate) fn fit(name: &'static str, operand: NodeRef, shape: Shape) -> Result<NodeRef> {
    let from = operand.valid()?.shape;
    let stretches = |a: usize, b: usize| a == b || a == 1;
    let window = match (from.rank, shape.rank) {
        _ if from == shape => return Ok(operand),
        (0, _) => Window::new(shape, Affine::ZERO, Affine::ZERO),
        (2, 2) if stretches(from.rows, shape.rows) && stretches(from.cols, shape.cols) => {
            window::stretch(from, shape)
        }
        (1, 2) if from.len() == shape.len() => window::reshape(from, shape)?,
        (2, 1) if from.len() == shape.len() => return Ok(flatten(operand)),
        _ => return Err(mismatch(name, shape, from)),
    };
    Ok(view(operand, window))
}

pub(crate) fn view(mut operand: NodeRef, Window { shape, mut source }: Window) -> NodeRef {
    if let Kind::Compute(Operation::View(inner), below) = &operand.kind {
        source = inner.map(|coordinate| coordinate.through(&source));
        operand = below[0].clone();
    }
    // A flattened matrix that gets its shape back is read without a division.
    if let Kind::Compute(Operation::Flatten, below) = &operand.kind
        && below[0].shape == shape
        && source[1] == Affine::dense(&shape.extents())
    {
        return below[0].clone();
    }
    node("view", Operation::View(source.into()), operand.dtype, shape, smallvec![operand])
}

pub(crate) fn flatten(operand: NodeRef) -> NodeRef {
    if operand.shape.rank == 1 {
        return operand;
    }
    let shape = Shape::vector(operand.shape.len());
    node("flatten", Operation::Flatten, operand.dtype, shape, smallvec![operand])
}

/// One value throughout, on the device of operands that it does not read.
pub(crate) fn filled(
    name: &'static str,
    dtype: DType,
    shape: Shape,
    value: f64,
    of: &[NodeRef],
) -> NodeRef {
    deferred(dtype, || {
        let device =
            of.iter().try_fold(None, |device, x| common_device(name, device, x.valid()?.device))?;
        Ok(Node::source(
            dtype,
            shape.checked()?,
            device,
            Kind::Constant(dtype.encode(value).to_le_bytes()),
        ))
    })
}
