//! From a frozen graph to a plan: which kernels run, and with what arguments. Pure.
//!
//! `plan` goes through the graph once, from the outputs down. `outputs`, `elementwise`, `collective` and
//! `iterate` turn each vertex into values of the stages that request it, with the state in `lowering`.
//! `rows`, `windows`, `tiles` and `unroll` keep values on chip, and `cut` says where a kernel must end. `planned` then has a
//! family schedule each stage.

mod below;
mod clusters;
mod collective;
mod cut;
mod elementwise;
mod finish_rows;
mod fourier;
mod grain;
mod iterate;
mod lookup;
mod lowering;
mod narrow;
mod outputs;
mod parts;
mod plan;
mod planned;
mod reduction;
mod rows;
mod stage;
mod tiles;
mod unroll;
mod watch;
mod windows;

pub(crate) use plan::{Plan, plan};
pub(crate) use planned::{Planned, Temporary, Touch};
