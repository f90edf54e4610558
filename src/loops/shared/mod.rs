//! What a family must provide, and the parts that several of them use.

pub(super) mod across;
pub(crate) mod folds;
mod schedule;
pub(super) mod shares;
pub(crate) mod sizes;
pub(super) mod splits;
pub(super) mod teams;
#[cfg(test)]
pub(super) mod testing;

pub(crate) use schedule::{Feed, Job, Launch, Part, Schedule};
