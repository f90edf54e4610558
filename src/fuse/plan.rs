//! A plan: kernels in order, with the source of every argument.

use super::lowering::Lowering;
use super::step::{Step, Temporary};
use crate::device::Profile;
use crate::ir::{Graph, VertexKind};
use crate::kernel::{Binding, POINTER_BYTES, Parameter, Slot};

/// OpenCL allows 255 arguments. Each pointer comes with an offset, so this keeps a kernel within that.
const MAX_ARGUMENT_BYTES: usize = 255 * (POINTER_BYTES + 4);

/// The argument bytes that a loop usually adds to those of its bodies.
const LOOP_BYTES: usize = 224;

pub(crate) struct Plan {
    pub steps: Vec<Step>,
    /// The steps from here on write the outputs; those before it write only temporaries.
    pub first_final: usize,
    pub temporaries: Vec<Temporary>,
    /// Vertices whose results are to be remembered, and where each will lie.
    pub kept: Vec<(u32, Slot)>,
}

/// Takes time and memory linear in the graph.
pub(crate) fn plan(graph: &Graph, profile: &Profile) -> Plan {
    let limit = profile.argument_bytes.min(MAX_ARGUMENT_BYTES);
    let mut budget = limit.saturating_sub(LOOP_BYTES);
    // Only a scheduled kernel knows what laying out many axes adds. If that is too much, cuts come sooner.
    loop {
        let plan = plan_within(graph, profile, budget);
        if budget < LOOP_BYTES || plan.steps.iter().all(|step| step.argument_bytes() <= limit) {
            return plan;
        }
        budget -= budget / 4;
    }
}

fn plan_within(graph: &Graph, profile: &Profile, budget: usize) -> Plan {
    let mut lowering = Lowering::new(graph, profile, budget);
    lowering.lower_outputs();
    for id in (0..graph.vertices.len() as u32).rev() {
        let requests = lowering.take_requests(id);
        match &lowering.vertex(id).kind {
            VertexKind::Compute(..) if requests.is_empty() => {}
            VertexKind::Compute(operation, keep) if operation.is_collective() => {
                lowering.lower_collective(id, operation, *keep, &requests);
            }
            VertexKind::Compute(operation, _) => {
                lowering.lower_elementwise(id, operation, &requests)
            }
            VertexKind::Leaf { .. } | VertexKind::Constant => {}
        }
    }
    let Lowering { draft, stages, mut temporaries, kept, .. } = lowering;
    let first_final = stages.iter().filter(|stage| stage.reason.is_some()).count();
    let stages = stages.into_iter().flat_map(|stage| stage.settled(draft.index));
    let steps = stages.map(|stage| Step::new(&draft, stage, &mut temporaries)).collect();
    let steps = in_dependency_order(steps, temporaries.len());

    for (number, step) in steps.iter().enumerate() {
        step.temporaries().for_each(|temporary| temporaries[temporary].last_use = number);
    }
    for (_, slot) in &kept {
        if let Slot::Temporary(temporary) = slot {
            temporaries[*temporary].last_use = usize::MAX;
        }
    }
    Plan { steps, first_final, temporaries, kept }
}

/// Puts each step just before the first that needs it, so that temporaries are short-lived, and the
/// steps that write outputs last.
fn in_dependency_order(steps: Vec<Step>, temporaries: usize) -> Vec<Step> {
    let mut writers = vec![None; temporaries];
    for (number, step) in steps.iter().enumerate() {
        for (parameter, binding) in step.kernel.declared().zip(&step.bindings) {
            if let (Parameter::Output(_), Binding::Memory(Slot::Temporary(temporary))) =
                (step.kernel.parameters[parameter as usize], binding)
            {
                writers[*temporary] = Some(number);
            }
        }
    }
    let finals = || (0..steps.len()).filter(|&number| steps[number].reason.is_none());
    let mut pending: Vec<_> = finals().map(|number| (number, false)).collect();
    let (mut seen, mut order) = (vec![false; steps.len()], Vec::new());
    while let Some((number, is_ready)) = pending.pop() {
        if is_ready {
            order.extend(steps[number].reason.map(|_| number));
        } else if !std::mem::replace(&mut seen[number], true) {
            pending.push((number, true));
            // Later stages lie deeper in the graph. They go first, while nothing else is held.
            let first = pending.len();
            pending.extend(steps[number].temporaries().filter_map(|n| Some((writers[n]?, false))));
            pending[first..].sort_unstable();
        }
    }
    order.extend(finals());
    let mut steps: Vec<_> = steps.into_iter().map(Some).collect();
    order
        .into_iter()
        .map(|number| steps[number].take().expect("each step is placed once"))
        .collect()
}
