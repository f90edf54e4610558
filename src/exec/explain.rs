//! Showing a plan without running it.

use super::assign::{Values, check_values, unflattened};
use super::check;
use super::freeze::{Frozen, Held};
use crate::device::{Device, Profile};
use crate::error::Result;
use crate::fuse::{self, Plan};
use crate::ir::{Graph, Layout, NodeRef};
use std::fmt::Write;

/// The graph of evaluating valid `values` into new arrays, and the largest indices that would be
/// evaluated and waited for first.
fn graph_and_checks(values: &[NodeRef]) -> (Graph, Values) {
    let values: Vec<_> = values
        .iter()
        .map(|value| unflattened(value, values.len() == 1).unwrap_or(value).clone())
        .collect();
    let (held, mut frozen) = (Held::new(), Frozen::default());
    for value in &values {
        frozen.add(value, &Layout::dense(value.shape), None, &held);
    }
    frozen.finish([].into_iter());
    (frozen.graph.clone(), check::largest(&frozen.unchecked))
}

pub(crate) fn graph_of(values: &[NodeRef]) -> Graph {
    graph_and_checks(values).0
}

pub(crate) fn plan_for(values: &[NodeRef], profile: &Profile) -> Plan {
    fuse::plan(&graph_of(values), profile)
}

pub(crate) fn explain(values: &[NodeRef], device: &Device) -> Result<String> {
    check_values("explain", values, device)?;
    let (graph, largest) = graph_and_checks(values);
    let plan = fuse::plan(&graph, device.profile());
    let checks = plan_for(&largest, device.profile()).kernels;
    let all = || checks.iter().chain(&plan.kernels);

    let launches: usize = all().map(|planned| planned.launches.len()).sum();
    let (kernels, waits) = (all().count(), largest.len());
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
        match planned.reason {
            Some(reason) => _ = writeln!(text, "// Its result goes to a temporary: {reason}."),
            None if number <= checks.len() => {
                text += "// It checks indices, and the host waits for the outcome.\n"
            }
            None => {}
        }
        text += &planned.source();
    }
    Ok(text)
}
