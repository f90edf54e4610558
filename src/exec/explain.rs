//! Showing a plan without running it.

use super::assign::{device_for, unflattened};
use super::freeze::{Frozen, Held};
use crate::codegen;
use crate::device::Profile;
use crate::error::Result;
use crate::fuse::{self, Plan};
use crate::ir::{Layout, NodeRef};
use std::fmt::Write;

/// The plan that evaluating valid `values` into new arrays would run.
pub(crate) fn plan_for(values: &[NodeRef], profile: &Profile) -> Plan {
    let values: Vec<_> =
        values.iter().map(|value| unflattened(value.clone(), values.len() == 1)).collect();
    let (held, mut frozen) = (Held::new(), Frozen::default());
    for value in &values {
        frozen.add(value, &Layout::dense(value.shape), None, &held);
    }
    frozen.finish([].into_iter());
    fuse::plan(&frozen.graph, profile)
}

pub(crate) fn explain(values: &[NodeRef]) -> Result<String> {
    let device = device_for("explain", values, None)?;
    let plan = plan_for(values, device.profile());
    let launches: usize = plan.steps.iter().map(|step| step.launches.len()).sum();
    let mut text = format!("// {device}: {} kernel(s), {launches} launch(es)\n", plan.steps.len());
    for (number, step) in (1..).zip(&plan.steps) {
        let groups: Vec<_> = step.launches.iter().map(|launch| launch.groups.to_string()).collect();
        let (groups, items) = (groups.join(", then "), step.kernel.group);
        let _ = writeln!(text, "\n// Kernel {number}: {groups} group(s) of {items} item(s).");
        if let Some(reason) = step.reason {
            let _ = writeln!(text, "// Its result goes to a temporary: {reason}.");
        }
        text += &codegen::source(&step.kernel);
    }
    Ok(text)
}
