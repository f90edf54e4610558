//! Checking users' indices on the device, before any array that the user has is changed.
//!
//! Kernels that write new arrays watch the indices as they use them, and raise a flag at one that is out
//! of range. Other indices take a pass of their own, which also finds the one to report.

use super::assign::{Checks, Target, Values, evaluate_with};
use crate::device::{Buffer, Device};
use crate::error::{Error, Result};
use crate::fuse::Plan;
use crate::ir::{DType, Kind, NodeRef, Reducer, build, collective};
use std::sync::atomic::Ordering;

/// The largest index in each node.
pub(super) fn largest(nodes: &[&NodeRef]) -> Values {
    let most = |node: &&NodeRef| {
        collective::fold(Reducer::Max, node.shape.all_axes(), node.operands()[0].clone())
    };
    nodes.iter().map(|node| build::cast(most(node), DType::U64)).collect()
}

/// Reports the largest index of the first node that has one out of range. It waits for each.
pub(super) fn indices(nodes: &[&NodeRef], device: &Device) -> Result<()> {
    for (node, largest) in nodes.iter().zip(evaluate_with(largest(nodes), device, Checks::Skip)?) {
        let Kind::Checked { operation, len, .. } = node.kind else { continue };
        let index = largest.storage().buffer.read::<u64>(0, 1)?[0];
        if index >= len as u64 {
            return Err(Error::OutOfBounds { operation, what: format!("index {index}"), len });
        }
        pass(node);
    }
    Ok(())
}

fn pass(node: &NodeRef) {
    let Kind::Checked { indices, len, passed, .. } = &node.kind else { return };
    if let Kind::Leaf(leaf) = &indices.kind
        && leaf.is_array
    {
        leaf.storage.limit_indices(*len as u64);
    }
    passed.store(true, Ordering::Relaxed);
}

/// New arrays in place of the targets', to be thrown away if an index is out of range. `None` if that is
/// not possible, or would cost more memory than the pass that it saves is worth.
pub(super) fn stand_ins(nodes: &[&NodeRef], targets: &[Target]) -> Option<Values> {
    let most_indices = nodes.iter().map(|node| node.shape.len()).max()?;
    let successor = |target: &Target| {
        let can_move = target.is_whole() && !target.array.storage().buffer.is_adopted();
        (can_move && target.layout.shape.len() <= most_indices).then(|| target.successor().ok())?
    };
    targets.iter().map(successor).collect()
}

pub(super) fn new_flag(device: &Device) -> Result<Buffer> {
    let flag = Buffer::new(device, 4)?;
    device.launcher()?.zero(&flag)?;
    Ok(flag)
}

/// Those of a graph's checks that none of its kernels makes.
pub(super) fn unwatched<'a>(nodes: &[&'a NodeRef], plan: &Plan) -> Vec<&'a NodeRef> {
    (0..nodes.len())
        .filter(|check| !plan.watched.contains(check))
        .map(|check| nodes[check])
        .collect()
}

/// Waits for the plan's kernels, and checks what they have not.
pub(super) fn outcome(
    nodes: &[&NodeRef],
    plan: &Plan,
    flag: Option<Buffer>,
    device: &Device,
) -> Result<()> {
    if flag.map_or(Ok(false), |flag| Ok::<_, Error>(flag.read::<u32>(0, 1)?[0] != 0))? {
        return indices(nodes, device);
    }
    plan.watched.iter().for_each(|&check| pass(nodes[check]));
    match &unwatched(nodes, plan)[..] {
        [] => Ok(()),
        others => indices(others, device),
    }
}
