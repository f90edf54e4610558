//! Writing values into arrays, old and new.

use super::alias::{self, Action};
use super::freeze::{Frozen, Held};
use super::{cache, check, launch};
use crate::device::{Buffer, Device};
use crate::error::Result;
use crate::ir::{DType, Layout, Node, NodeRef, build};
use crate::shape::Shape;
use smallvec::{SmallVec, smallvec};

pub(crate) type Values = SmallVec<[NodeRef; 2]>;

/// Part or all of an array that nothing else can write or view meanwhile.
pub struct Target<'a> {
    pub(crate) array: &'a mut NodeRef,
    pub(crate) layout: Layout,
}

impl<'a> Target<'a> {
    #[inline]
    pub(crate) fn whole(array: &'a mut NodeRef) -> Self {
        Self { layout: Layout::dense(array.shape), array }
    }

    pub(crate) fn device(&self) -> &'static Device {
        self.array.storage().buffer.device()
    }

    /// A mutable view never repeats an element, so the count decides.
    pub(super) fn is_whole(&self) -> bool {
        self.layout.shape.len() == self.array.shape.len()
    }

    /// An uninitialised array like the target's.
    pub(super) fn successor(&self) -> Result<NodeRef> {
        uninitialized(self.device(), self.array.dtype, self.array.shape)
    }

    /// Gives the array a new node, and leaves the old one to the expressions that read it.
    pub(crate) fn replace(&mut self, successor: NodeRef) {
        std::mem::replace(self.array, successor).disown();
    }
}

/// Where a scatter stores. A negative index stores nothing.
pub(super) struct Indices {
    pub node: NodeRef,
    pub are_distinct: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Checks {
    Run,
    /// The targets are new, so they may be written before the outcome is known.
    Share,
    /// For the evaluation that is the check.
    Skip,
}

/// A new array, whose elements are yet to be written.
pub(crate) fn uninitialized(device: &Device, dtype: DType, shape: Shape) -> Result<NodeRef> {
    let bytes = shape.len() as u64 * dtype.size() as u64;
    alias::reclaim(device);
    Ok(Node::array(Buffer::new(device, bytes)?, dtype, shape))
}

/// An independent copy of an array.
pub(crate) fn copy(array: &NodeRef) -> Result<NodeRef> {
    let from = &array.storage().buffer;
    let copy = uninitialized(from.device(), array.dtype, array.shape)?;
    from.device().launcher()?.copy(
        from,
        &copy.storage().buffer,
        array.shape.len() * array.dtype.size(),
    )?;
    Ok(copy)
}

/// Reports the errors that `values` hold, and any that lives on another device.
pub(super) fn check_values(name: &'static str, values: &[NodeRef], device: &Device) -> Result<()> {
    let check = |x: &NodeRef| {
        build::common_device(name, Some(device.leaked()), x.complete()?.device).map(drop)
    };
    values.iter().try_for_each(check)
}

/// What was flattened is cheaper to write in its own shape, into a destination that is reshaped. In a
/// tuple it stays as it is, to share a kernel with the others of its shape.
pub(super) fn unflattened(value: &NodeRef, is_alone: bool) -> Option<&NodeRef> {
    build::unflattened(value).filter(|_| is_alone)
}

/// Gives a value the type and shape of its target, or the target the shape of the value.
fn fit(name: &'static str, target: &mut Target, value: NodeRef, is_alone: bool) -> Result<NodeRef> {
    let (mut value, shape) = (value, target.layout.shape);
    if (value.shape, value.dtype) == (shape, target.array.dtype)
        && unflattened(&value, is_alone).is_none()
    {
        return Ok(value);
    }
    let is_matrix_into_vector =
        (value.shape.rank(), shape.rank()) == (2, 1) && value.shape.len() == shape.len();
    let is_vector_into_matrix =
        (value.shape.rank(), shape.rank()) == (1, 2) && value.shape.len() == shape.len();
    if value.shape == shape || is_matrix_into_vector || is_vector_into_matrix {
        let original = unflattened(&value, is_alone).or(is_matrix_into_vector.then_some(&value));
        if let Some(original) = original.or((is_alone && is_vector_into_matrix).then_some(&value))
            && let Some(layout) = target.layout.reshaped(original.shape)
        {
            (target.layout, value) = (layout, original.clone());
        }
    }
    build::fit(name, build::cast(value, target.array.dtype), target.layout.shape)
}

/// All values are computed from the old contents of all targets.
pub(crate) fn assign(name: &'static str, targets: &mut [Target], values: Values) -> Result<()> {
    assign_with(name, targets, values, Checks::Run)
}

fn assign_with(
    name: &'static str,
    targets: &mut [Target],
    values: Values,
    checks: Checks,
) -> Result<()> {
    let device = targets[0].device();
    check_values(name, &values, device)?;
    let (mut fitted, is_alone) = (Values::new(), values.len() == 1);
    for (target, value) in targets.iter_mut().zip(values) {
        build::common_device(name, Some(device), Some(target.device()))?;
        fitted.push(fit(name, target, value, is_alone)?);
    }
    write(targets, fitted, None, checks)
}

/// Into new arrays.
pub(crate) fn evaluate(values: Values, device: &Device) -> Result<Values> {
    check_values("eval", &values, device)?;
    evaluate_with(values, device, Checks::Share)
}

pub(crate) fn evaluate_one(value: NodeRef, device: &Device) -> Result<NodeRef> {
    Ok(evaluate(smallvec![value], device)?.swap_remove(0))
}

pub(super) fn evaluate_with(values: Values, device: &Device, checks: Checks) -> Result<Values> {
    let mut arrays = values
        .iter()
        .map(|value| uninitialized(device, value.dtype, value.shape))
        .collect::<Result<Values>>()?;
    let mut targets: SmallVec<[_; 2]> = arrays.iter_mut().map(Target::whole).collect();
    assign_with("eval", &mut targets, values, checks)?;
    drop(targets);
    Ok(arrays)
}

enum Attempt {
    Done,
    Again,
    Detour,
}

pub(super) fn write(
    targets: &mut [Target],
    mut values: Values,
    mut indices: Option<Indices>,
    checks: Checks,
) -> Result<()> {
    alias::reclaim(targets[0].device());
    loop {
        match attempt(targets, &values, indices.as_ref(), checks)? {
            Attempt::Done => return Ok(()),
            Attempt::Again => {}
            Attempt::Detour => {
                log::debug!(
                    "going through a temporary: the right side overlaps a partial destination"
                );
                let (device, count) = (targets[0].device(), values.len());
                let are_distinct = indices.as_ref().is_some_and(|indices| indices.are_distinct);
                values.extend(indices.take().map(|indices| indices.node));
                values = evaluate_with(values, device, checks)?;
                indices = values.drain(count..).next().map(|node| Indices { node, are_distinct });
            }
        }
    }
}

fn attempt(
    targets: &mut [Target],
    values: &[NodeRef],
    indices: Option<&Indices>,
    checks: Checks,
) -> Result<Attempt> {
    let device = targets[0].device();
    let (held, mut frozen) = (Held::new(), Frozen::default());
    frozen.graph.device = device.number();
    for (target, value) in targets.iter().zip(values) {
        frozen.add(value, &target.layout, indices, &held);
    }
    let mut stand_ins = None;
    let unchecked = frozen.unchecked();
    if !unchecked.is_empty() {
        if checks == Checks::Run {
            stand_ins = indices.is_none().then(|| check::stand_ins(&unchecked, targets)).flatten();
            if stand_ins.is_none() {
                return check::indices(&unchecked, device).map(|()| Attempt::Again);
            }
        }
        // What is computed from unchecked indices must not be remembered.
        frozen.cells.clear();
        if checks != Checks::Skip {
            frozen.add_checks();
        }
    }
    frozen.finish(targets.iter().map(|target| &*target.array));
    let prepared = cache::prepare(&frozen.graph, device)?;

    let mut successors = SmallVec::<[Option<NodeRef>; 2]>::new();
    successors.extend(stand_ins.into_iter().flatten().map(Some));
    for (number, target) in targets.iter().enumerate().skip(successors.len()) {
        successors.push(
            match alias::decide(&frozen, &prepared.plan, number, target, indices.is_some()) {
                Action::InPlace => None,
                Action::Replace => Some(target.successor()?),
                Action::CopyArray => Some(alias::copy_array(target.array)?),
                Action::MoveReaders(readers) => {
                    return alias::move_readers(readers).map(|()| Attempt::Again);
                }
                Action::Detour => return Ok(Attempt::Detour),
            },
        );
    }
    let places = targets.iter().zip(&successors);
    let places: SmallVec<[_; 2]> = places
        .map(|(target, successor)| (successor.as_ref().unwrap_or(target.array), &target.layout))
        .collect();
    let flag = (!prepared.plan.watched.is_empty()).then(|| check::new_flag(device)).transpose()?;
    if !launch::run(&prepared, &frozen, &places, flag.as_ref(), device)? {
        return Ok(Attempt::Again);
    }
    drop(places);
    if !frozen.graph.checks.is_empty() {
        check::outcome(&frozen.unchecked(), &prepared.plan, flag, device)?;
    }
    for (target, successor) in targets.iter_mut().zip(successors) {
        if let Some(successor) = successor {
            target.replace(successor);
        }
    }
    Ok(Attempt::Done)
}
