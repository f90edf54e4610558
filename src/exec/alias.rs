//! Keeping every expression's value while the arrays under it are written.

use super::assign::{Target, copy, evaluate_one};
use super::freeze::{Bound, Frozen};
use super::table::Table;
use crate::device::Device;
use crate::error::Result;
use crate::fuse::Plan;
use crate::ir::{Node, NodeRef, Storage, may_overlap};
use crate::trace;
use std::sync::Arc;

/// What must happen before a destination is written.
pub(super) enum Action {
    InPlace,
    /// All of the array is written, so it can take a new buffer and leave the old to its readers.
    Replace,
    /// Part of it is, and copying the array is the cheapest way to leave the old buffer as it is.
    CopyArray,
    /// These views are read by other expressions, and must move to buffers of their own.
    MoveReaders(Vec<NodeRef>),
    /// The kernel reads what it overwrites, so its result must go through a temporary.
    Detour,
}

pub(super) fn decide(
    frozen: &Frozen,
    plan: &Plan,
    output: usize,
    target: &Target,
    scatters: bool,
) -> Action {
    if !target.array.is_shared() {
        return Action::InPlace;
    }
    let is_whole = !scatters && target.is_whole();
    let action = for_readers(target, is_whole, &frozen.private_leaves());
    match action {
        Action::InPlace | Action::MoveReaders(_) if has_hazard(frozen, plan, output, target) => {
            if is_whole {
                Action::Replace
            } else {
                Action::Detour
            }
        }
        action => action,
    }
}

fn for_readers(target: &Target, is_whole: bool, private: &Table<*const Node>) -> Action {
    let array = &*target.array;
    let is_other = |leaf: &NodeRef| private.get(&Arc::as_ptr(leaf)).is_none();
    let leave = if is_whole { Action::Replace } else { Action::CopyArray };
    if target.layout.shape.len() == 0 {
        return Action::InPlace;
    }
    if Arc::strong_count(array) > 1 && is_other(array) {
        return leave;
    }
    if Arc::strong_count(array.storage()) == 1 {
        return Action::InPlace;
    }
    let readers = array.storage().readers_of(&target.layout);
    let readers: Vec<_> = readers.into_iter().filter(is_other).collect();
    match readers.iter().map(|reader| reader.weight()).sum() {
        0 => Action::InPlace,
        weight if array.storage().is_worth_keeping_for(weight) => leave,
        _ => Action::MoveReaders(readers),
    }
}

/// Whether the plan could read an element of this output after writing it.
fn has_hazard(frozen: &Frozen, plan: &Plan, output: usize, target: &Target) -> bool {
    let kernels = &plan.kernels[plan.first_final..];
    let writes = (0..)
        .zip(kernels)
        .flat_map(|(n, planned)| planned.writes.iter().map(move |write| (n, write)));
    writes.filter(|(_, write)| write.output == output).any(|(writer, write)| {
        let written = write.footprint.shifted(target.layout.address.offset);
        let reads = (0..)
            .zip(&kernels[writer..])
            .flat_map(|(n, planned)| planned.reads.iter().map(move |read| (n, read)));
        reads.into_iter().any(|(later, read)| {
            let Bound::Memory(storage, offset) = frozen.bound[read.leaf as usize] else {
                return false;
            };
            let footprint = read.footprint.shifted(offset);
            let in_step = later == 0 && read.in_step.is_some() && read.in_step == write.in_step;
            std::ptr::eq(storage, &**target.array.storage())
                && !(in_step && footprint.coincides(&written))
                && may_overlap(&footprint, &written)
        })
    })
}

pub(super) fn move_readers(readers: Vec<NodeRef>) -> Result<()> {
    readers.iter().try_for_each(|reader| move_reader(reader, "it is being overwritten"))
}

fn move_reader(reader: &NodeRef, reason: &str) -> Result<()> {
    log::debug!("copying a {} view: an expression still reads it, and {reason}", reader.shape);
    let device = reader.storage().buffer.device();
    let copy = evaluate_one(reader.clone(), device)?;
    copy.storage().buffer.leave_to_expressions();
    // Another thread may have frozen the leaf already. Taking the launcher lets it finish.
    reader.move_to(copy, || drop(device.launcher()));
    Ok(())
}

/// Frees the large buffers of which only small views are left. The caller has not asked for this, so
/// it is not traced, and a failure only leaves a buffer where it is.
#[inline]
pub(super) fn reclaim(device: &Device) {
    for reader in Storage::take_sparse_readers(device) {
        if let Err(error) = trace::untraced(|| move_reader(&reader, "its array is gone")) {
            log::debug!("the view stays where it is: {error}");
        }
    }
}

pub(super) fn copy_array(array: &NodeRef) -> Result<NodeRef> {
    log::debug!(
        "copying a {}: expressions still read it, and part is being overwritten",
        array.shape
    );
    copy(array)
}

/// Runs `write` on the target's array, or on a successor to it, once no expression can see the
/// change. With `overwrites`, `write` sets every element of the target and reads none.
pub(crate) fn make_writable<R>(
    mut target: Target,
    overwrites: bool,
    write: impl FnOnce(&NodeRef) -> Result<R>,
) -> Result<R> {
    let successor = match for_readers(&target, overwrites && target.is_whole(), &Table::default()) {
        Action::Replace => Some(target.successor()?),
        Action::CopyArray => Some(copy_array(target.array)?),
        Action::MoveReaders(readers) => move_readers(readers).map(|()| None)?,
        Action::InPlace | Action::Detour => None,
    };
    successor.as_ref().unwrap_or(target.array).storage().forget_checks();
    let result = write(successor.as_ref().unwrap_or(target.array))?;
    if let Some(successor) = successor {
        target.replace(successor);
    }
    Ok(result)
}
