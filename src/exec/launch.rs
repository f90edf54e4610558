//! Binding a plan's arguments and enqueueing its kernels.

use super::cache::Prepared;
use super::freeze::{Bound, Frozen};
use super::tables;
use crate::device::{Argument, Buffer, Device};
use crate::error::Result;
use crate::fuse::{Planned, Temporary, Touch};
use crate::ir::{Kind, Layout, Node, NodeRef};
use crate::kernel::{Binding, Slot};
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// An array to write, and where in it.
pub(super) type Place<'a> = (&'a NodeRef, &'a Layout);

struct Memory<'a, 'b> {
    frozen: &'a Frozen<'b>,
    outputs: &'a [Place<'a>],
    flag: Option<&'a Buffer>,
    tables: &'a [Arc<Buffer>],
    temporaries: SmallVec<[Option<Buffer>; 4]>,
}

/// Returns `false`, having done nothing, if the graph must be frozen again.
pub(super) fn run(
    prepared: &Prepared,
    frozen: &Frozen,
    outputs: &[Place],
    flag: Option<&Buffer>,
    device: &Device,
) -> Result<bool> {
    let Prepared { plan, programs } = prepared;
    let mut tables = Vec::new();
    for table in &plan.tables {
        tables.push(tables::fetch(table, device)?);
    }
    let mut launcher = device.launcher()?;
    if frozen.is_stale() {
        return Ok(false);
    }
    outputs.iter().for_each(|(array, _)| array.storage().forget_checks());
    let mut memory =
        Memory { frozen, outputs, flag, tables: &tables, temporaries: SmallVec::new() };
    memory.temporaries.resize_with(plan.temporaries.len(), || None);
    for (number, (planned, program)) in plan.kernels.iter().zip(programs).enumerate() {
        // Nothing is left to allocate once the first output is written.
        let upcoming = if number == plan.first_final {
            &plan.kernels[number..]
        } else {
            std::slice::from_ref(planned)
        };
        for temporary in upcoming.iter().flat_map(Planned::temporaries) {
            if memory.temporaries[temporary].is_none() {
                let Temporary { bytes, is_board, .. } = plan.temporaries[temporary];
                memory.temporaries[temporary] = Some(match is_board {
                    true => Buffer::board(device, bytes, &mut launcher)?,
                    false => Buffer::new(device, bytes)?,
                });
            }
        }
        if let Some(reason) = planned.reason {
            log::debug!(
                "kernel {} of {} writes a temporary: {reason}",
                number + 1,
                plan.kernels.len()
            );
        }
        log::trace!("launching {}", planned.name());
        planned.touches.iter().for_each(|touch| memory.assert_within(touch));
        for launch in &planned.launches {
            let sizes = launch.sizes.iter().map(|size| Argument::Value(size.1 as u128));
            let arguments =
                planned.bindings.iter().map(|binding| memory.argument(*binding, planned));
            launcher.launch(program, arguments.chain(sizes), launch.groups)?;
        }
        for temporary in planned.temporaries().filter(|&n| plan.temporaries[n].last_use == number) {
            memory.temporaries[temporary] = None;
        }
    }
    drop(launcher);
    memory.remember(&plan.kept);
    Ok(true)
}

impl Memory<'_, '_> {
    #[inline(always)]
    fn locate(&self, slot: Slot) -> (&Buffer, i64) {
        match slot {
            Slot::Leaf { vertex, .. } => match self.frozen.bound[vertex as usize] {
                Bound::Memory(storage, offset) => (&storage.buffer, offset),
                _ => unreachable!("a leaf is bound to memory"),
            },
            Slot::Output(output) => {
                let (array, layout) = self.outputs[output];
                (&array.storage().buffer, layout.address.offset)
            }
            Slot::Table(number) => (&self.tables[number], 0),
            Slot::Flag => (self.flag.expect("a plan that watches has a flag"), 0),
            Slot::Temporary(number) => {
                (self.temporaries[number].as_ref().expect("it was allocated"), 0)
            }
        }
    }

    #[inline(always)]
    fn argument(&self, binding: Binding, planned: &Planned) -> Argument<'_> {
        match binding {
            Binding::Memory(slot) => Argument::Buffer(self.locate(slot).0),
            Binding::Epoch(slot) => Argument::Value(self.locate(slot).0.epoch().into()),
            Binding::Null => Argument::Value(0),
            Binding::Constant(vertex) => match self.frozen.bound[vertex as usize] {
                Bound::Constant(bits) => Argument::Value(u128::from_le_bytes(*bits)),
                _ => unreachable!("a constant is bound to its value"),
            },
            Binding::Number(bits) => Argument::Value(bits),
            Binding::Offset(slot, offset) => {
                Argument::Value((self.locate(slot).1 + offset) as u128)
            }
            Binding::Stream(large) => {
                Argument::Value((large && !self.updates_in_place(planned)).into())
            }
        }
    }

    fn assert_within(&self, Touch { slot, footprint, element_bytes }: &Touch) {
        let (buffer, offset) = self.locate(*slot);
        let ([low, high], len) = (footprint.shifted(offset).span(), buffer.len() / element_bytes);
        assert!(
            low >= 0 && high < len as i64,
            "a launch would touch {low}..={high} of {slot:?}, which has {len} elements"
        );
    }

    /// Lines that the kernel has just read are already cached, so going round the cache gains nothing.
    fn updates_in_place(&self, planned: &Planned) -> bool {
        let written = |buffer| {
            self.outputs.iter().any(|(array, _)| std::ptr::eq(&array.storage().buffer, buffer))
        };
        planned
            .reads
            .iter()
            .any(|read| written(self.locate(Slot::Leaf { vertex: read.leaf, buffer: read.leaf }).0))
    }

    /// Puts results into their cells, which lets go of the operands.
    fn remember(&mut self, kept: &[(u32, Slot)]) {
        for &(vertex, node) in &self.frozen.cells {
            let Kind::Kept { value, used_before } = &node.kind else { continue };
            used_before.store(true, Ordering::Relaxed);
            // `kept` lists vertices from the last to the first.
            let Ok(found) = kept.binary_search_by(|entry| vertex.cmp(&entry.0)) else { continue };
            *value.lock() = match kept[found].1 {
                Slot::Output(output) => self.outputs[output].0.part(*self.outputs[output].1),
                Slot::Temporary(number) => {
                    let buffer =
                        self.temporaries[number].take().expect("a kept temporary is not freed");
                    Node::array(buffer, node.dtype, node.shape)
                }
                Slot::Leaf { .. } | Slot::Table(_) | Slot::Flag => {
                    unreachable!("results are not written there")
                }
            };
        }
    }
}
