//! A plan: kernels in order, with the source of every argument.

use super::kernel::{Kernel, Parameter};
use super::stage::Stage;
use super::{finish, lower};
use crate::device::Profile;
use crate::ir::{Graph, Layout};
use crate::shape::Shape;

pub(crate) struct Plan {
    pub steps: Vec<Step>,
    /// The steps from here on write the outputs; those before it write only temporaries.
    pub first_final: usize,
    pub temporaries: Vec<Temporary>,
    /// Vertices whose results are to be remembered, and where each will lie.
    pub kept: Vec<(u32, Slot)>,
}

pub(crate) struct Step {
    pub kernel: Kernel,
    /// One for each of the kernel's parameters, in their declared order.
    pub bindings: Vec<Binding>,
    pub launches: Vec<Launch>,
    /// Why this step's result goes to a temporary, if it does.
    pub reason: Option<&'static str>,
    pub reads: Vec<Read>,
    pub writes: Vec<Write>,
    /// All that it loads and stores, in debug builds only.
    pub touches: Vec<Touch>,
}

/// Memory that a kernel touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Slot {
    /// The buffer of this vertex of the graph.
    Leaf(u32),
    Output(usize),
    Temporary(usize),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Binding {
    Memory(Slot),
    /// Scratch memory that these launches do not need.
    Null,
    /// The value of this vertex of the graph.
    Constant(u32),
    Number(u128),
    /// This much past the slot's own offset.
    Offset(Slot, i64),
    /// Whether the outputs are too large to be worth caching.
    Stream(bool),
    /// That of the board in this slot.
    Epoch(Slot),
}

pub(crate) struct Launch {
    pub groups: usize,
    /// One for each name in [`Kernel::grid`].
    pub grid: Vec<usize>,
}

pub(crate) struct Temporary {
    pub bytes: u64,
    pub is_board: bool,
    /// The last step that touches it.
    pub last_use: usize,
}

/// A kernel's reads from one leaf. Addresses are relative to the leaf's offset.
pub(crate) struct Read {
    pub leaf: u32,
    pub footprint: Layout,
    /// The loop, if any, in which each element is read by the work-item that writes the same index,
    /// and before that.
    pub in_step: Option<u8>,
}

/// A kernel's writes to one output. Addresses are relative to the output's offset.
pub(crate) struct Write {
    pub output: usize,
    pub footprint: Layout,
    /// Which of the kernel's loops indexes the footprint. None does a scatter's.
    pub in_step: Option<u8>,
}

/// Elements of a slot that a kernel loads or stores. Addresses are relative to the slot's offset.
pub(crate) struct Touch {
    pub slot: Slot,
    pub footprint: Layout,
    pub element_bytes: usize,
}

impl Step {
    /// The temporaries that it reads or writes.
    pub fn temporaries(&self) -> impl Iterator<Item = usize> {
        self.bindings.iter().filter_map(|binding| match binding {
            Binding::Memory(Slot::Temporary(temporary)) => Some(*temporary),
            _ => None,
        })
    }
}

impl Temporary {
    pub(super) fn add(list: &mut Vec<Self>, shape: Shape, element_bytes: usize) -> Slot {
        Self::add_bytes(list, shape.len() as u64 * element_bytes as u64, false)
    }

    pub(super) fn add_bytes(list: &mut Vec<Self>, bytes: u64, is_board: bool) -> Slot {
        list.push(Self { bytes, is_board, last_use: 0 });
        Slot::Temporary(list.len() - 1)
    }
}

/// Takes time and memory linear in the graph.
pub(crate) fn plan(graph: &Graph, profile: &Profile) -> Plan {
    let mut draft = lower::lower(graph, profile);
    let stages = std::mem::take(&mut draft.stages);
    let first_final = stages.iter().filter(|stage| stage.reason.is_some()).count();
    let stages = stages.into_iter().flat_map(Stage::settled);
    let steps = stages.map(|stage| finish::step(&mut draft, stage)).collect();
    let steps = in_dependency_order(steps, draft.temporaries.len());

    let (mut temporaries, kept) = (draft.temporaries, draft.kept);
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
