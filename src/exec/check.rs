//! Checking users' indices on the device, before anything is written.

use super::assign::{Checks, Values, evaluate_with};
use crate::device::Device;
use crate::error::{Error, Result};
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
        let Kind::Checked { operation, len, ref passed, .. } = node.kind else { continue };
        let index = largest.storage().buffer.read::<u64>(0, 1)?[0];
        if index >= len as u64 {
            return Err(Error::OutOfBounds { operation, what: format!("index {index}"), len });
        }
        passed.store(true, Ordering::Relaxed);
    }
    Ok(())
}
