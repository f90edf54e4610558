//! Checking users' indices on the device, before any array that the user has is changed.

use super::assign::{Checks, Target, Values, evaluate_with, uninitialized, write};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::ir::{DType, Kind, NodeRef, Reducer, build, collective};
use crate::shape::Shape;
use std::sync::atomic::Ordering;

/// The largest index in each node.
pub(super) fn largest(nodes: &[NodeRef]) -> Values {
    let most = |node: &NodeRef| {
        collective::fold(Reducer::Max, node.shape.all_axes(), node.operands()[0].clone())
    };
    nodes.iter().map(|node| build::cast(most(node), DType::U64)).collect()
}

/// In a pass of their own.
pub(super) fn indices(nodes: &[NodeRef], device: &Device) -> Result<()> {
    judge(nodes, &evaluate_with(largest(nodes), device, Checks::Skip)?)
}

/// In the kernels that write `values` to new arrays. Those are thrown away if an index is out of range.
pub(super) fn while_writing(
    nodes: &[NodeRef],
    targets: &mut [Target],
    values: &Values,
) -> Result<()> {
    let device = targets[0].device();
    let scalar = |_| uninitialized(device, DType::U64, Shape::SCALAR);
    let mut found = nodes.iter().map(scalar).collect::<Result<Values>>()?;
    let own =
        targets.iter_mut().map(|target| Target { array: target.array, layout: target.layout });
    let mut all: Vec<_> = own.chain(found.iter_mut().map(Target::whole)).collect();
    write(&mut all, values.iter().cloned().chain(largest(nodes)).collect(), None, Checks::Skip)?;
    judge(nodes, &found)
}

/// The same for arrays that exist, which then take the new ones' place. `false` if that is not possible,
/// or would cost more memory than the pass that it saves is worth.
pub(super) fn while_replacing(
    nodes: &[NodeRef],
    targets: &mut [Target],
    values: &Values,
) -> Result<bool> {
    let most_indices = nodes.iter().map(|node| node.shape.len()).max().unwrap_or(0);
    let successor = |target: &Target| {
        let can_move = target.is_whole() && !target.array.storage().buffer.is_adopted();
        (can_move && target.layout.shape.len() <= most_indices).then(|| target.successor().ok())?
    };
    let Some(mut successors) = targets.iter().map(successor).collect::<Option<Values>>() else {
        return Ok(false);
    };
    let new = successors
        .iter_mut()
        .zip(&*targets)
        .map(|(array, old)| Target { array, layout: old.layout });
    while_writing(nodes, &mut new.collect::<Vec<_>>(), values)?;
    targets.iter_mut().zip(successors).for_each(|(target, successor)| target.replace(successor));
    Ok(true)
}

/// Reports the largest index of the first node that has one out of range. It waits for each.
fn judge(nodes: &[NodeRef], largest: &[NodeRef]) -> Result<()> {
    for (node, largest) in nodes.iter().zip(largest) {
        let Kind::Checked { ref indices, operation, len, ref passed } = node.kind else { continue };
        let index = largest.storage().buffer.read::<u64>(0, 1)?[0];
        if let Kind::Leaf(leaf) = &indices.kind
            && leaf.is_array
        {
            leaf.storage.set_greatest(Some(index));
        }
        if index >= len as u64 {
            return Err(Error::OutOfBounds { operation, what: format!("index {index}"), len });
        }
        passed.store(true, Ordering::Relaxed);
    }
    Ok(())
}
