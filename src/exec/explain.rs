//! Showing a plan without running it.

use super::assign::{check_values, unflattened};
use super::check;
use super::freeze::{Frozen, Held};
use crate::device::Device;
use crate::error::Result;
use crate::fuse;
use crate::ir::{Graph, Layout, NodeRef};
use std::fmt::Write;

/// The graph of evaluating valid `values` into new arrays, and the indices of its checks.
fn graph_and_checks(values: &[NodeRef]) -> (Graph, Vec<NodeRef>) {
    let values: Vec<_> = values
        .iter()
        .map(|value| unflattened(value, values.len() == 1).unwrap_or(value).clone())
        .collect();
    let (held, mut frozen) = (Held::new(), Frozen::default());
    for value in &values {
        frozen.add(value, &Layout::dense(value.shape), None, &held);
    }
    frozen.add_checks();
    frozen.finish([].into_iter());
    (frozen.graph.clone(), frozen.unchecked().into_iter().cloned().collect())
}

#[cfg(test)]
pub(crate) fn graph_of(values: &[NodeRef]) -> Graph {
    graph_and_checks(values).0
}

#[cfg(test)]
pub(crate) fn plan_for(values: &[NodeRef], profile: &crate::device::Profile) -> fuse::Plan {
    fuse::plan(&graph_of(values), profile).expect("it has no loop")
}

pub(crate) fn explain(values: &[NodeRef], device: &Device) -> Result<String> {
    check_values("explain", values, device)?;
    let (graph, checks) = graph_and_checks(values);
    let plan = fuse::plan(&graph, device.profile())?;
    let largest = check::largest(&check::unwatched(&Vec::from_iter(&checks), &plan));
    let passes = fuse::plan(
        &Graph { checks: Vec::new(), ..graph_and_checks(&largest).0 },
        device.profile(),
    )?
    .kernels;
    let all = || plan.kernels.iter().chain(&passes);

    let launches: usize = all().map(|planned| planned.launches.len()).sum();
    let (kernels, waits) = (all().count(), largest.len() + plan.watched.len().min(1));
    let mut text =
        format!("// {device}: {kernels} kernel(s), {launches} launch(es), {waits} wait(s)\n");
    for (number, planned) in (1..).zip(all()) {
        let groups: Vec<_> =
            planned.launches.iter().map(|launch| launch.groups.to_string()).collect();
        let (name, groups, items) = (planned.name(), groups.join(", then "), planned.kernel.group);
        let _ = writeln!(
            text,
            "\n// Kernel {number}: {name}, in {groups} group(s) of {items} item(s)."
        );
        if let Some(reason) = planned.reason {
            let _ = writeln!(text, "// Its result goes to a temporary: {reason}.");
        }
        if number > plan.kernels.len() || !planned.watched.is_empty() {
            text += "// It checks indices, and the host waits for the outcome.\n";
        }
        text += &planned.source();
    }
    Ok(text)
}
