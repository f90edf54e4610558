//! Setting a kernel's arguments.
//!
//! A launch costs the driver time for each parameter, set or not, so all values travel in one struct.

use super::Buffer;
use super::handle::{Handle, check};
use crate::error::Result;
use ocl::ffi;
use std::ffi::c_void;

const _: () = assert!(cfg!(target_endian = "little"), "values are packed little-endian");

/// One argument of a launch.
#[derive(Clone, Copy)]
pub(crate) enum Argument<'a> {
    Buffer(&'a Buffer),
    /// As many of the low bytes as the parameter takes. For a pointer, none that is used.
    Value(u128),
}

enum Place {
    /// The parameter's number, and the serial of the buffer that the driver holds for it.
    Pointer(u32, Option<u64>),
    /// Where the value starts in the struct.
    Field(usize),
}

pub(super) struct Arguments {
    places: Vec<Place>,
    pointers: u32,
    /// The struct, and room for a whole `u128` to be written at its last field.
    fields: Vec<u8>,
}

impl Arguments {
    /// Lays the fields out as OpenCL C does: each is aligned to its size.
    pub fn new(sizes: impl Iterator<Item = Option<usize>>) -> Self {
        let (mut pointers, mut end, mut widest) = (0, 0_usize, 1);
        let place = |size: Option<usize>| {
            let Some(size) = size else {
                pointers += 1;
                return Place::Pointer(pointers - 1, None);
            };
            (end, widest) = (end.next_multiple_of(size) + size, widest.max(size));
            Place::Field(end - size)
        };
        let places = sizes.map(place).collect();
        Self { places, pointers, fields: vec![0; end.next_multiple_of(widest) + size_of::<u128>()] }
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// `kernel` must be the one that these arguments belong to.
    pub fn set<'a>(
        &mut self,
        kernel: &Handle,
        placeholder: &Handle,
        arguments: impl Iterator<Item = Argument<'a>>,
    ) -> Result<()> {
        // SAFETY: each call passes a place of the size that it states, a pointer parameter gets a
        // live buffer, and `&mut self` keeps other threads from this kernel.
        let set = |number, size, value: *const c_void| {
            check("clSetKernelArg", unsafe {
                ffi::clSetKernelArg(kernel.raw(), number, size, value)
            })
        };
        let (places, fields) = (&mut self.places[..], &mut self.fields[..]);
        arguments.enumerate().try_for_each(|(n, argument)| {
            match (&mut places[n], argument) {
                // Each value's spare bytes are overwritten by the next.
                (Place::Field(at), Argument::Value(bits)) => {
                    fields[*at..*at + size_of::<u128>()].copy_from_slice(&bits.to_le_bytes());
                }
                (Place::Field(_), Argument::Buffer(_)) => {
                    unreachable!("buffers are bound to pointers")
                }
                (Place::Pointer(number, held), _) => {
                    let (serial, memory) = match argument {
                        Argument::Buffer(buffer) if buffer.len() > 0 => {
                            (buffer.serial(), buffer.raw())
                        }
                        _ => (0, placeholder.raw()),
                    };
                    if held.take() != Some(serial) {
                        set(*number, size_of_val(&memory), (&raw const memory).cast())?;
                    }
                    *held = Some(serial);
                }
            }
            Ok(())
        })?;
        set(self.pointers, self.fields.len() - size_of::<u128>(), self.fields.as_ptr().cast())
    }
}
