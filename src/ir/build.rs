//! Building nodes: the shape rules, and the errors that wait for evaluation.

use super::{Affine, DType, Function, Kind, Layout, Node, NodeRef, Operands, Operation, Varying};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::shape::{Dims, MAX_RANK, Shape};
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;

const VECTOR_HINT: &str = "; a vector meets a matrix only if it has as many elements: \
                           use `as_row()` or `as_col()` to repeat it along an axis";

const COLUMN_HINT: &str = "; a column beside a vector `v` is ambiguous: write `v.as_row()` for a \
                           table of all pairs, or `v.as_col()` to pair them off";

pub(super) const ESCAPED: &str = "a value that changes within the body has no meaning outside it: \
                                  return it as part of the state";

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
        let (mut device, mut depth, mut varying) = (None, 0, Varying::default());
        for operand in &operands {
            device = common_device(name, device, operand.valid()?.device)?;
            depth = depth.max(operand.depth.saturating_add(1));
            varying = varying.with(operand.varying);
        }
        if varying.in_any_loop() {
            check_in_loop(name, &operation, &operands[0])?;
        }
        let (varying, kind) = (varying.through(&operation), Kind::Compute(operation, operands));
        Ok(Arc::new(Node { dtype, shape, device, depth, varying, kind }))
    })
}

/// Each element runs its loop alone, so it cannot wait for what the others compute.
fn check_in_loop(name: &str, operation: &Operation, first: &Node) -> Result<()> {
    let fault = if operation.is_collective() {
        "combines many elements of a value that changes from step to step"
    } else if operation.moves_first() && first.varying.with_state() && first.shape.rank() > 0 {
        "moves, repeats or reshapes elements of the state, or of an inner loop's result"
    } else {
        return Ok(());
    };
    let reason = format!(
        "the body must be elementwise, but a `{name}` in it {fault}; write a Rust loop of assignments instead"
    );
    Err(Error::argument("iterate", reason))
}

/// A node that stands for `inner`, with a cell of some kind beside it.
pub(crate) fn wrapped(inner: NodeRef, kind: impl FnOnce(NodeRef) -> Kind) -> NodeRef {
    let Node { dtype, shape, device, depth, varying, .. } = *inner;
    if inner.valid().is_err() {
        return inner;
    }
    Arc::new(Node {
        dtype,
        shape,
        device,
        depth: depth.saturating_add(1),
        varying,
        kind: kind(inner),
    })
}

pub(crate) fn constant(dtype: DType, bits: u128) -> NodeRef {
    Node::source(dtype, Shape::SCALAR, None, Kind::Constant(bits.to_le_bytes()))
}

pub(crate) fn number(dtype: DType, value: f64) -> NodeRef {
    constant(dtype, dtype.encode(value))
}

/// 0, 1, 2, … in the narrowest index type.
pub(crate) fn positions(len: usize) -> NodeRef {
    let dtype = DType::index_for(len);
    deferred(dtype, || {
        Ok(node("ramp", Operation::Position, dtype, Shape::new(&[len])?, smallvec![]))
    })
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
    let widest = operands
        .iter()
        .max_by_key(|operand| operand.shape.rank())
        .expect("functions have operands");
    let (shape, device) = (&widest.shape, operands.iter().find_map(|operand| operand.device));
    let fits = |operand: &NodeRef| {
        (operand.shape.rank() == 0 || operand.shape == *shape)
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
    let varying = operands.iter().fold(Varying::default(), |all, x| all.with(x.varying));
    let mut list = Operands::new();
    operands.into_iter().for_each(|operand| list.push(operand));
    Arc::new(Node {
        dtype,
        shape,
        device,
        depth,
        varying,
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
    for operand in operands.iter_mut().filter(|x| x.shape.rank() > 0 && x.shape != shape) {
        *operand = fit(name, operand.clone(), shape)?;
    }
    Ok(shape)
}

fn mismatch(operation: &'static str, left: Shape, right: Shape) -> Error {
    let hint =
        if matches!((left.rank(), right.rank()), (1, 2) | (2, 1)) { VECTOR_HINT } else { "" };
    Error::ShapeMismatch { operation, left, right, hint }
}

/// The shape that two of one rank are broadcast to, if each pair of lengths is equal or has a 1.
#[inline]
pub(crate) fn broadcast_shape(left: Shape, right: Shape) -> Option<Result<Shape>> {
    let lens = |axis| [left.axis_len(axis), right.axis_len(axis)];
    let covers = |ours: usize| {
        (0..left.rank()).all(|axis| lens(axis)[1 - ours] == 1 || lens(axis)[0] == lens(axis)[1])
    };
    match left.rank() == right.rank() {
        false => None,
        true if covers(0) => Some(Ok(left)),
        true if covers(1) => Some(Ok(right)),
        true => {
            let len =
                |[a, b]: [usize; 2]| (a == b || b == 1).then_some(a).or((a == 1).then_some(b));
            Some(Shape::new(&(0..left.rank()).map(lens).map(len).collect::<Option<Dims>>()?))
        }
    }
}

/// The shape of an elementwise operation on these two.
pub(crate) fn meet(name: &'static str, left: Shape, right: Shape) -> Result<Shape> {
    // NumPy would make a table of these, and MtxVec would pair them off.
    let is_ambiguous =
        |column: Shape| column.rank() == 2 && column.axis_len(1) == 1 && column.len() > 1;
    match (left.rank(), right.rank()) {
        (0, _) => Ok(right),
        (_, 0) => Ok(left),
        // A vector is not broadcast.
        (1, 1 | 2) | (2, 1) if left.len() != right.len() => Err(mismatch(name, left, right)),
        (1, 2) | (2, 1) if is_ambiguous(left) || is_ambiguous(right) => {
            Err(Error::ShapeMismatch { operation: name, left, right, hint: COLUMN_HINT })
        }
        (1, 2) => Ok(right),
        (1 | 2, 1) => Ok(left),
        _ => broadcast_shape(left, right).unwrap_or_else(|| Err(mismatch(name, left, right))),
    }
}

/// `operand` as `shape`, which does not give way: the rule for the right side of an assignment.
pub(crate) fn fit(name: &'static str, operand: NodeRef, shape: Shape) -> Result<NodeRef> {
    let from = operand.valid()?.shape;
    match (from.rank(), shape.rank()) {
        _ if from == shape => Ok(operand),
        (1, 2) | (2, 1) if from.len() == shape.len() => Ok(reshape(operand, shape)),
        (0, _) => Ok(reindexed(operand, shape, &[])),
        (rank, theirs) if rank == theirs && rank > 1 => {
            // A repeated axis loses its step, so one call tells for all axes. `view` would make one for each.
            let ones = Layout { shape: from, address: Affine::new(0, &[1; MAX_RANK][..rank]) };
            let Some(Layout { address, .. }) = ones.broadcast(shape) else {
                return Err(mismatch(name, shape, from));
            };
            let index =
                |axis| if address.steps[axis] == 0 { Affine::ZERO } else { Affine::axis(axis) };
            Ok(reindexed(operand, shape, &std::array::from_fn::<_, MAX_RANK, _>(index)[..rank]))
        }
        _ => Err(mismatch(name, shape, from)),
    }
}

/// Takes a view from `slicing`. An operand that holds an error is passed on, and a faulty view is returned.
#[inline]
pub(crate) fn view(operand: NodeRef, slice: &impl Fn(Layout) -> Result<Layout>) -> Result<NodeRef> {
    if operand.valid().is_err() {
        return Ok(operand);
    }
    let (from, mut source) = (operand.shape, SmallVec::<[Affine; 2]>::new());
    let mut shape = from;
    // A scalar has no index, but its view has a shape.
    for axis in 0..from.rank().max(1) {
        let address = if from.rank() > 0 { Affine::axis(axis) } else { Affine::ZERO };
        let sliced = slice(Layout { shape: from, address })?;
        shape = sliced.shape;
        source.push(sliced.address);
    }
    Ok(reindexed(operand, shape, &source[..from.rank()]))
}

/// A view whose element at each index is the operand's at `source`.
pub(crate) fn reindexed(operand: NodeRef, shape: Shape, source: &[Affine]) -> NodeRef {
    let (below, source) = match &operand.kind {
        Kind::Compute(Operation::View(inner), below) => {
            (below[0].clone(), inner.iter().map(|index| index.through(source)).collect())
        }
        _ => (operand, source.into()),
    };
    let view = node("view", Operation::View(source), below.dtype, shape, smallvec![below]);
    // What was flattened and gets its shape back is read without a division.
    match unflattened(&view) {
        Some(original) if original.shape == shape => original.clone(),
        _ => view,
    }
}

/// A vector, repeated along all the other axes of `shape`.
pub(crate) fn along_axis(vector: NodeRef, axis: usize, shape: Shape) -> NodeRef {
    if shape.rank() == 1 { vector } else { reindexed(vector, shape, &[Affine::axis(axis)]) }
}

pub(crate) fn flatten(operand: NodeRef) -> NodeRef {
    if operand.shape.rank() == 1 {
        return operand;
    }
    let shape = Shape::vector(operand.shape.len());
    node("flatten", Operation::Flatten, operand.dtype, shape, smallvec![operand])
}

/// The operand's row-major elements in a shape with as many.
pub(crate) fn reshape(operand: NodeRef, shape: Shape) -> NodeRef {
    if shape.rank() == 1 {
        return flatten(operand);
    }
    // Splitting axes is a view like any other. Only joining them goes through positions.
    let split = |layout: Layout| {
        layout.reshaped(shape).ok_or_else(|| Error::shapes("reshape", layout.shape, shape))
    };
    view(operand.clone(), &split)
        .unwrap_or_else(|_| reindexed(flatten(operand), shape, &[Affine::dense(&shape.lens())]))
}

/// What a value is all of, in row-major order, if it was flattened or reshaped by flattening.
#[inline]
pub(crate) fn unflattened(value: &NodeRef) -> Option<&NodeRef> {
    let (Kind::Compute(operation, below), shape) = (&value.kind, value.shape) else { return None };
    match (operation, below.first().map(|node| &node.kind)) {
        (Operation::Flatten, _) => Some(&below[0]),
        (Operation::View(source), Some(Kind::Compute(Operation::Flatten, original))) => {
            let is_in_order = source[0].agrees_with(&Affine::dense(&shape.lens()), &shape.lens());
            (is_in_order && shape.len() == original[0].shape.len()).then(|| &original[0])
        }
        _ => None,
    }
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
        let bits = dtype.encode(value).to_le_bytes();
        let mut operands: Operands =
            smallvec![Node::source(dtype, shape, device, Kind::Constant(bits))];
        operands.extend(of.iter().filter(|x| x.depth > 0 && !x.varying.in_any_loop()).cloned());
        Ok(match operands.len() {
            1 => operands.remove(0),
            _ => node(name, Operation::Filled, dtype, shape, operands),
        })
    })
}
