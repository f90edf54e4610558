//! From a frozen graph to a plan: which kernels run, and with what arguments. Pure.
//!
//! `lower` walks the graph from the outputs down, pushing views to the leaves and asking `cut`
//! where one kernel ends. Each resulting `stage` gets a loop from `schedule`, and `finish` splits it
//! into a `kernel`, which is only structure, and the numbers that a `plan` binds to it.

mod collective;
mod cut;
mod finish;
mod grain;
pub(crate) mod kernel;
mod loops;
mod lower;
mod outputs;
mod plan;
mod schedule;
mod signature;
mod stage;

pub(crate) use plan::{Binding, Plan, Slot, Step, Temporary, Touch, plan};
