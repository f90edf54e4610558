//! A plan: kernels in order, with the source of every argument.

use super::kernel::Kernel;
use super::{finish, lower};
use crate::device::Profile;
use crate::ir::{Graph, Layout};
use crate::shape::Shape;

pub(crate) struct Plan {
    pub steps: Vec<Step>,
    /// The steps from here on write the outputs; those before it write only temporaries.
    pub first_final: usize,
    pub temporaries: Vec<Temporary>,
    /// Items whose results are to be remembered, and where each will lie.
    pub kept: Vec<(u32, Slot)>,
}

pub(crate) struct Step {
    pub kernel: Kernel,
    /// One for each of the kernel's parameters.
    pub bindings: Vec<Binding>,
    pub launches: Vec<Launch>,
    /// Why this step's result goes to a temporary, if it does.
    pub reason: Option<&'static str>,
    pub reads: Vec<Read>,
    pub writes: Vec<Write>,
}

/// Memory that a kernel touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Slot {
    /// The buffer of this item of the graph.
    Leaf(u32),
    Output(usize),
    Temporary(usize),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Binding {
    Memory(Slot),
    /// Scratch memory that these launches do not need.
    Null,
    /// The value of this item of the graph.
    Constant(u32),
    Number(u128),
    /// This much past the slot's own offset.
    Offset(Slot, i64),
    /// Whether the outputs are too large to be worth caching.
    Stream(bool),
}

pub(crate) struct Launch {
    pub groups: usize,
    /// One for each name in [`Kernel::grid`].
    pub grid: Vec<usize>,
}

pub(crate) struct Temporary {
    pub bytes: u64,
    /// The last step that touches it.
    pub last_use: usize,
}

/// A kernel's reads from one leaf. Addresses are relative to the leaf's offset.
pub(crate) struct Read {
    pub leaf: u32,
    pub footprint: Layout,
    /// Whether each element is read by the work-item that writes the same index, and before that.
    pub in_step: bool,
}

/// A kernel's writes to one output. Addresses are relative to the output's offset.
pub(crate) struct Write {
    pub output: usize,
    pub footprint: Layout,
    /// Whether the footprint is indexed as the kernel's loop is, which a scatter's is not.
    pub in_step: bool,
}

impl Temporary {
    pub(super) fn add(list: &mut Vec<Self>, shape: Shape, element_bytes: usize) -> Slot {
        list.push(Self { bytes: shape.len() as u64 * element_bytes as u64, last_use: 0 });
        Slot::Temporary(list.len() - 1)
    }
}

/// Takes time and memory linear in the graph.
pub(crate) fn plan(graph: &Graph, profile: &Profile) -> Plan {
    let mut draft = lower::lower(graph, profile);
    let mut stages = std::mem::take(&mut draft.stages);
    stages.sort_by_key(|stage| stage.order);
    let first_final = stages.iter().filter(|stage| stage.reason.is_some()).count();
    let steps: Vec<_> = stages.into_iter().map(|stage| finish::step(&mut draft, stage)).collect();

    let (mut temporaries, kept) = (draft.temporaries, draft.kept);
    for (number, step) in steps.iter().enumerate() {
        for binding in &step.bindings {
            if let Binding::Memory(Slot::Temporary(temporary)) = binding {
                temporaries[*temporary].last_use = number;
            }
        }
    }
    for (_, slot) in &kept {
        if let Slot::Temporary(temporary) = slot {
            temporaries[*temporary].last_use = usize::MAX;
        }
    }
    Plan { steps, first_final, temporaries, kept }
}
