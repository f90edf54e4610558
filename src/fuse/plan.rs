//! A plan: kernels in order, with the source of every argument.

use super::lowering::Lowering;
use super::planned::{Planned, Temporary, add_table};
use crate::device::Profile;
use crate::error::{Error, Result};
use crate::ir::fourier::Table;
use crate::ir::{Affine, Graph, Operation, VertexKind};
use crate::kernel::{Binding, POINTER_BYTES, Parameter, Slot};
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// OpenCL allows 255 arguments. Each pointer comes with an offset, so this keeps a kernel within that.
const MAX_ARGUMENT_BYTES: usize = 255 * (POINTER_BYTES + 4);

/// The argument bytes that a loop usually adds to those of its bodies.
const LOOP_BYTES: usize = 224;

pub(crate) struct Plan {
    pub kernels: Vec<Planned>,
    /// The kernels from here on write the outputs; those before it write only temporaries.
    pub first_final: usize,
    pub temporaries: Vec<Temporary>,
    pub tables: Vec<Arc<Table>>,
    /// Vertices whose results are to be remembered, and where each will lie.
    pub kept: Vec<(u32, Slot)>,
    /// Those of the graph's checks that the kernels make.
    pub watched: FxHashSet<usize>,
}

/// A value within a loop cannot be stored, so this bounds the indices at which one is computed.
const MAX_LOOP_REQUESTS: usize = 256;

/// Takes time and memory linear in the graph. It fails only for a loop, whose body cannot be cut.
pub(crate) fn plan(graph: &Graph, profile: &Profile) -> Result<Plan> {
    let limit = profile.argument_bytes.min(MAX_ARGUMENT_BYTES);
    let mut budget = limit.saturating_sub(LOOP_BYTES);
    // Only a scheduled kernel knows what laying out many axes adds. If that is too much, cuts come sooner.
    loop {
        let plan = plan_within(graph, profile, budget)?;
        match plan.kernels.iter().map(Planned::argument_bytes).find(|&bytes| bytes > limit) {
            None => return Ok(plan),
            Some(bytes) if budget < LOOP_BYTES => {
                let reason = format!(
                    "the body's reads and scalars take {bytes} bytes as arguments, and the device allows {limit}"
                );
                return Err(Error::argument("iterate", reason));
            }
            Some(_) => {}
        }
        budget -= budget / 4;
    }
}

fn plan_within(graph: &Graph, profile: &Profile, budget: usize) -> Result<Plan> {
    let mut lowering = Lowering::new(graph, profile, budget);
    lowering.lower_outputs();
    for id in (0..graph.vertices.len() as u32).rev() {
        let requests = lowering.take_requests(id);
        if requests.len() > MAX_LOOP_REQUESTS
            && lowering.cuts.cost(id).varying.in_any_loop()
            && lowering.vertex(id).shape.rank() > 0
        {
            let reason = format!(
                "a value that changes within the body is read at over {MAX_LOOP_REQUESTS} different indices"
            );
            return Err(Error::argument("iterate", reason));
        }
        if lowering.checks_of(id).next().is_some()
            && let Some(request) = requests.iter().find(|request| lowering.covers(id, request))
        {
            lowering.watch(id, request.value, request.value);
        }
        match &lowering.vertex(id).kind {
            &VertexKind::Compute(Operation::Loop { depth, part }, _) => {
                lowering.lower_loop(id, depth, part, &requests);
            }
            VertexKind::Compute(..) if requests.is_empty() => {}
            VertexKind::Compute(Operation::Table(table), _) => {
                let slot = add_table(&mut lowering.tables, table.clone());
                requests
                    .iter()
                    .for_each(|request| lowering.load(id, request, slot, Affine::axis(0)));
            }
            VertexKind::Compute(operation, keep) if operation.is_collective() => {
                lowering.lower_collective(id, operation, *keep, &requests);
            }
            VertexKind::Compute(operation, _) => {
                lowering.lower_elementwise(id, operation, &requests)
            }
            VertexKind::Leaf { .. } | VertexKind::Constant => {}
        }
    }
    lowering.finish_watches();
    for stage in 0..lowering.stages.len() {
        lowering.tile_loads(stage);
        lowering.finish_tiles(stage);
        lowering.finish_rows(stage);
    }
    let Lowering { draft, stages, mut temporaries, mut tables, mut kept, .. } = lowering;
    let stages = stages.into_iter().flat_map(|stage| stage.settled(draft.index));
    let kernels =
        stages.map(|stage| Planned::new(&draft, stage, &mut temporaries, &mut tables)).collect();
    let kernels = in_dependency_order(kernels, temporaries.len());

    for (number, planned) in kernels.iter().enumerate() {
        planned.temporaries().for_each(|temporary| temporaries[temporary].last_use = number);
    }
    // A stage that nothing reads in the end is gone, such as that of indices into a broadcast axis.
    let first_final = kernels.iter().filter(|planned| planned.reason.is_some()).count();
    let written: FxHashSet<_> = kernels.iter().flat_map(Planned::temporaries).collect();
    kept.retain(|(_, slot)| !matches!(slot, Slot::Temporary(n) if !written.contains(n)));
    for (_, slot) in &kept {
        if let Slot::Temporary(temporary) = slot {
            temporaries[*temporary].last_use = usize::MAX;
        }
    }
    let watched = kernels.iter().flat_map(|planned| planned.watched.iter().copied()).collect();
    Ok(Plan { kernels, first_final, temporaries, tables, kept, watched })
}

/// Puts each kernel just before the first that needs it, so that temporaries are short-lived, and the
/// kernels that write outputs last.
fn in_dependency_order(kernels: Vec<Planned>, temporaries: usize) -> Vec<Planned> {
    let mut writers = vec![None; temporaries];
    for (number, planned) in kernels.iter().enumerate() {
        for (parameter, binding) in planned.kernel.declared().zip(&planned.bindings) {
            if let (Parameter::Output(_), Binding::Memory(Slot::Temporary(temporary))) =
                (planned.kernel.parameters[parameter as usize], binding)
            {
                writers[*temporary] = Some(number);
            }
        }
    }
    let finals = || (0..kernels.len()).filter(|&number| kernels[number].reason.is_none());
    let mut pending: Vec<_> = finals().map(|number| (number, false)).collect();
    let (mut seen, mut order) = (vec![false; kernels.len()], Vec::new());
    while let Some((number, is_ready)) = pending.pop() {
        if is_ready {
            order.extend(kernels[number].reason.map(|_| number));
        } else if !std::mem::replace(&mut seen[number], true) {
            pending.push((number, true));
            // Later stages lie deeper in the graph. They go first, while nothing else is held.
            let first = pending.len();
            pending
                .extend(kernels[number].temporaries().filter_map(|n| Some((writers[n]?, false))));
            pending[first..].sort_unstable();
        }
    }
    order.extend(finals());
    let mut kernels: Vec<_> = kernels.into_iter().map(Some).collect();
    order
        .into_iter()
        .map(|number| kernels[number].take().expect("each planned is placed once"))
        .collect()
}
