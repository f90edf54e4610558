//! Running expressions: freezing trees, caching plans, keeping values intact, and launching.

mod alias;
mod assign;
mod cache;
mod check;
mod explain;
mod freeze;
mod launch;
mod scatter;
mod table;
mod tables;

pub(crate) use alias::make_writable;
pub(crate) use assign::{Target, Values, assign, copy, evaluate, evaluate_one, uninitialized};
pub(crate) use explain::explain;
#[cfg(test)]
pub(crate) use explain::{graph_of, plan_for};
pub(crate) use scatter::scatter;
