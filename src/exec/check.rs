//! Checking users' indices on the device, before anything is written.

use super::assign::{Checks, Values, evaluate_with};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::ir::{Along, DType, Kind, NodeRef, Reducer, build, collective};
use std::sync::atomic::Ordering;

/// Reports the largest index of the first node that has one out of range.
pub(super) fn indices(nodes: &[&NodeRef], device: &Device) -> Result<()> {
    let largest = |node: &&NodeRef| {
        build::cast(
            collective::fold(Reducer::Max, Along::All, node.operands()[0].clone()),
            DType::U64,
        )
    };
    let largest: Values = nodes.iter().map(largest).collect();
    for (node, largest) in nodes.iter().zip(evaluate_with(largest, device, Checks::Skip)?) {
        let Kind::Checked { operation, len, ref passed, .. } = node.kind else { continue };
        let index = largest.storage().buffer.read::<u64>(0, 1)?[0];
        if index >= len as u64 {
            return Err(Error::OutOfBounds { operation, what: format!("index {index}"), len });
        }
        passed.store(true, Ordering::Relaxed);
    }
    Ok(())
}
