//! Storing at a user's indices, where the last write to an element wins.
//!
//! The pass that checks the indices also finds their order. Sorted ones need nothing more than a
//! plain store; only the others make the kernel settle which write is the last.

use super::assign::{Checks, Indices, Target, check_values, evaluate_one, write};
use super::check;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::ir::build::{self, apply, constant};
use crate::ir::{DType, Function, NodeRef, Reducer, collective, reorder};
use smallvec::smallvec;

const NAME: &str = "scatter";

// What can be true of an index and the next.
const RISES: u32 = 1;
const FALLS: u32 = 2;
const REPEATS: u32 = 4;
const STRAYS: u32 = 8;

/// `target` is a vector.
pub(crate) fn scatter(target: Target, indices: NodeRef, value: NodeRef) -> Result<()> {
    let device = target.device();
    check_values(NAME, &[indices.clone(), value.clone()], device)?;
    if u32::try_from(indices.shape.len()).is_err() {
        return Err(Error::argument(NAME, "the limit is 2^32 - 1 indices in one call"));
    }
    let value = build::fit(NAME, build::cast(value, target.array.dtype), indices.shape)?;
    let len = target.layout.shape.len();
    let found = survey(&indices, len, device)?;
    if found & STRAYS != 0 {
        check::indices(&[&reorder::marked(NAME, indices.clone(), len)], device)?;
    }

    let mut node = reorder::clamped(indices, len);
    let are_distinct = found & (RISES | FALLS) != RISES | FALLS;
    if are_distinct && found & REPEATS != 0 {
        // Equal indices are neighbours. All but the last become -1, which stores nothing.
        let nowhere = constant(node.dtype, u128::MAX);
        let next = reorder::shift(node.clone(), -1, nowhere.clone());
        let repeats = apply(Function::EqElem, DType::Bool, [node.clone(), next]);
        node = apply(Function::IfElse, node.dtype, [repeats, nowhere, node]);
    }
    write(&mut [target], smallvec![value], Some(Indices { node, are_distinct }), Checks::Run)
}

/// Each of the flags above that holds somewhere. It waits for the device.
fn survey(indices: &NodeRef, len: usize, device: &Device) -> Result<u32> {
    let count = indices.shape.len();
    if count == 0 || len == 0 {
        return Ok(if count == 0 { 0 } else { STRAYS });
    }
    // A single index is its own neighbour.
    let pairs = (count - 1).max(1);
    let earlier = build::view(indices.clone(), &|all| all.slice_axis(NAME, 0, &(..pairs)))?;
    let later = build::view(indices.clone(), &|all| all.slice_axis(NAME, 0, &(count - pairs..)))?;

    let flag = |bits: u32| constant(DType::U32, bits.into());
    let choose = |test, operands: [&NodeRef; 2], then, otherwise| {
        let mask = apply(test, DType::Bool, operands.map(NodeRef::clone));
        apply(Function::IfElse, DType::U32, [mask, flag(then), otherwise])
    };
    let larger = apply(Function::Maximum, indices.dtype, [earlier.clone(), later.clone()]);
    let not_rising = choose(Function::Gt, [&earlier, &later], FALLS, flag(REPEATS));
    let order = choose(Function::Lt, [&earlier, &later], RISES, not_rising);
    let flags =
        choose(Function::Gt, [&larger, &reorder::last_index(indices.dtype, len)], STRAYS, order);
    let found = evaluate_one(collective::fold(Reducer::Or, flags.shape.all_axes(), flags), device)?;
    Ok(found.storage().buffer.read(0, 1)?[0])
}
