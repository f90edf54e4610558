//! Large transfers to and from a discrete GPU, through pinned buffers.
//!
//! Each of several threads has a pinned buffer of its own, and takes one chunk after another. While
//! some of them copy, the others' chunks keep the bus busy.

use super::buffer::create_pinned;
use super::commands::Event;
use super::handle::Handle;
use super::host_memory::{Byte, Mapping, copy_thread_count, on_copy_threads};
use super::{Buffer, Device};
use crate::error::Result;
use ocl::ffi;
use parking_lot::Mutex;
use rayon::prelude::*;
use std::ptr::null;

const CHUNK: usize = 2 << 20;
/// Idle sets of pinned buffers that are kept, over all devices.
const MAX_IDLE: usize = 4;

struct Pinned {
    /// The transfer that last used this memory.
    busy: Option<Event>,
    mapping: Mapping,
    /// Declared after the mapping, which must be dropped first.
    _memory: Handle,
}

impl Pinned {
    fn new(device: &Device) -> Result<Self> {
        let queue = device.queue()?;
        let (memory, flags) = (create_pinned(queue, CHUNK)?, ffi::CL_MAP_READ | ffi::CL_MAP_WRITE);
        // SAFETY: it owns both, and drops the mapping first.
        let mapping = unsafe { Mapping::new(&queue.side, memory.raw(), 0..CHUNK, flags, true)? };
        Ok(Self { busy: None, mapping, _memory: memory })
    }

    fn ready(&mut self, len: usize) -> Result<&mut [Byte]> {
        self.busy.take().map_or(Ok(()), |transfer| transfer.wait())?;
        // SAFETY: `CHUNK` bytes are mapped, and no transfer uses them now.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.mapping.start, len.min(CHUNK)) })
    }

    /// Starts to move `len` bytes to or from `buffer` at `offset`.
    fn start(&mut self, uploads: bool, buffer: &Buffer, offset: usize, len: usize) -> Result<()> {
        let (queues, memory) = (buffer.device().queue()?, buffer.raw());
        let commands = if uploads { &queues.main } else { &queues.side };
        let (queue, host) = (commands.raw(), self.ready(len)?.as_mut_ptr().cast());
        // SAFETY: the memory is neither used nor freed until this event has ended.
        self.busy = Some(unsafe {
            commands.start("a transfer through pinned memory", |event| match uploads {
                true => {
                    ffi::clEnqueueWriteBuffer(queue, memory, 0, offset, len, host, 0, null(), event)
                }
                false => {
                    ffi::clEnqueueReadBuffer(queue, memory, 0, offset, len, host, 0, null(), event)
                }
            })?
        });
        Ok(())
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // A failed transfer has ended too.
        let _ = self.ready(0);
    }
}

/// Deals numbered chunks out to the pinned buffers. No lock is held meanwhile, so that several of the
/// program's threads can transfer side by side.
fn deal<C: Send>(
    device: &Device,
    chunks: impl Iterator<Item = C> + Send,
    transfer: impl Fn(&mut Pinned, usize, C) -> Result<()> + Sync,
) -> Result<()> {
    static IDLE: Mutex<Vec<(Device, Vec<Pinned>)>> = Mutex::new(Vec::new());
    let mut idle = IDLE.lock();
    let found = idle.iter().position(|set| set.0 == *device).map(|at| idle.remove(at).1);
    drop(idle);
    let fresh = || (0..copy_thread_count()).map(|_| Pinned::new(device)).collect();
    let mut buffers: Vec<_> = found.map_or_else(fresh, Ok)?;

    let chunks = Mutex::new(chunks.enumerate());
    let work = |pinned: &mut Pinned| {
        std::iter::from_fn(|| chunks.lock().next())
            .try_for_each(|(number, chunk)| transfer(pinned, number, chunk))
    };
    on_copy_threads(|| buffers.par_iter_mut().with_max_len(1).try_for_each(work))?;

    let mut idle = IDLE.lock();
    idle.push((device.clone(), buffers));
    let _oldest = (idle.len() > MAX_IDLE).then(|| idle.remove(0));
    drop(idle);
    Ok(())
}

/// Short transfers use short chunks, so that every thread has some.
fn chunk_for(bytes: usize) -> usize {
    (bytes / 16).next_power_of_two().clamp(CHUNK / 4, CHUNK)
}

/// Returns once `data` has been copied out; the last chunks may still be on their way.
pub(super) fn upload(buffer: &Buffer, offset: usize, data: &[Byte]) -> Result<()> {
    let size = chunk_for(data.len());
    deal(buffer.device(), data.chunks(size), |pinned, number, chunk| {
        pinned.ready(chunk.len())?.copy_from_slice(chunk);
        pinned.start(true, buffer, offset + number * size, chunk.len())
    })
}

pub(super) fn download(buffer: &Buffer, offset: usize, data: &mut [Byte]) -> Result<()> {
    // The chunks go on the side queue, so that none waits for kernels that are enqueued meanwhile.
    buffer.device().finish()?;
    let size = chunk_for(data.len());
    deal(buffer.device(), data.chunks_mut(size), |pinned, number, chunk| {
        pinned.start(false, buffer, offset + number * size, chunk.len())?;
        chunk.copy_from_slice(pinned.ready(chunk.len())?);
        Ok(())
    })
}
