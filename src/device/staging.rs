//! Large transfers to and from a discrete GPU, through pinned buffers.
//!
//! The bus moves one chunk while the host's threads copy the next.

use super::buffer::create_pinned;
use super::handle::{Event, Handle, check};
use super::host_memory::{self, Byte, Mapping};
use super::{Buffer, Device};
use crate::error::Result;
use ocl::ffi;
use parking_lot::Mutex;
use std::ptr::null;

const CHUNK: usize = 8 << 20;
const DEPTH: usize = 3;
/// Idle sets of pinned buffers that are kept, over all devices.
const MAX_IDLE: usize = 4;

static IDLE: Mutex<Vec<Staging>> = Mutex::new(Vec::new());

struct Stage {
    /// The transfer that last used this memory.
    busy: Option<Event>,
    mapping: Mapping,
    /// Declared after the mapping, which must be dropped first.
    _memory: Handle,
}

impl Stage {
    fn ready(&mut self, len: usize) -> Result<&mut [Byte]> {
        self.busy.take().map_or(Ok(()), |transfer| transfer.wait())?;
        // SAFETY: `CHUNK` bytes are mapped, and no transfer uses them now.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.mapping.start, len.min(CHUNK)) })
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        // A failed transfer has ended too.
        let _ = self.ready(0);
    }
}

struct Staging {
    device: Device,
    stages: Vec<Stage>,
}

impl Staging {
    /// Lends a set to `transfer`. No lock is held meanwhile, so threads transfer side by side.
    fn with(device: &Device, transfer: impl FnOnce(&mut [Stage]) -> Result<()>) -> Result<()> {
        let mut idle = IDLE.lock();
        let found = idle.iter().position(|set| set.device == *device).map(|at| idle.remove(at));
        drop(idle);
        let mut set = found.map_or_else(|| Self::new(device), Ok)?;
        transfer(&mut set.stages)?;
        let mut idle = IDLE.lock();
        idle.push(set);
        let _oldest = (idle.len() > MAX_IDLE).then(|| idle.remove(0));
        drop(idle);
        Ok(())
    }

    fn new(device: &Device) -> Result<Self> {
        let queue = device.queue()?;
        let stage = |_| {
            let memory = create_pinned(queue, CHUNK)?;
            let flags = ffi::CL_MAP_READ | ffi::CL_MAP_WRITE;
            // SAFETY: the stage owns both, and drops the mapping first.
            let mapping = unsafe { Mapping::new(queue, memory.raw(), 0..CHUNK, flags, true)? };
            Ok(Stage { busy: None, mapping, _memory: memory })
        };
        Ok(Self { device: device.clone(), stages: (0..DEPTH).map(stage).collect::<Result<_>>()? })
    }
}

/// Short transfers use short chunks, so that copying and the bus still overlap.
fn chunk_for(bytes: usize) -> usize {
    (bytes / 4).next_power_of_two().clamp(2 << 20, CHUNK)
}

fn flush(queue: ffi::cl_command_queue) -> Result<()> {
    // SAFETY: the queue is live.
    check("clFlush", unsafe { ffi::clFlush(queue) })
}

/// Returns once `data` has been copied out; the last chunks may still be on their way.
pub(super) fn upload(buffer: &Buffer, offset: usize, data: &[Byte]) -> Result<()> {
    let (queue, size) = (buffer.device().queue()?.raw(), chunk_for(data.len()));
    Staging::with(buffer.device(), |stages| {
        for (number, chunk) in data.chunks(size).enumerate() {
            let stage = &mut stages[number % DEPTH];
            host_memory::copy(chunk, stage.ready(chunk.len())?);
            let (at, from) = (offset + number * size, stage.mapping.start.cast());
            // SAFETY: the stage is neither reused nor freed until this event has ended.
            stage.busy = Some(unsafe {
                Event::of("clEnqueueWriteBuffer", |event| {
                    ffi::clEnqueueWriteBuffer(
                        queue,
                        buffer.raw(),
                        0,
                        at,
                        chunk.len(),
                        from,
                        0,
                        null(),
                        event,
                    )
                })?
            });
            flush(queue)?;
        }
        Ok(())
    })
}

pub(super) fn download(buffer: &Buffer, offset: usize, data: &mut [Byte]) -> Result<()> {
    let (queue, total) = (buffer.device().queue()?.raw(), data.len());
    let size = chunk_for(total);
    let request = |stage: &mut Stage, number: usize| {
        let len = total.saturating_sub(number * size).min(size);
        if len == 0 {
            return Ok(());
        }
        let (at, to) = (offset + number * size, stage.ready(len)?.as_mut_ptr().cast());
        // SAFETY: the stage is neither read nor freed until this event has ended.
        stage.busy = Some(unsafe {
            Event::of("clEnqueueReadBuffer", |event| {
                ffi::clEnqueueReadBuffer(queue, buffer.raw(), 0, at, len, to, 0, null(), event)
            })?
        });
        flush(queue)
    };
    Staging::with(buffer.device(), |stages| {
        for (number, stage) in stages.iter_mut().enumerate() {
            request(stage, number)?;
        }
        for (number, chunk) in data.chunks_mut(size).enumerate() {
            let stage = &mut stages[number % DEPTH];
            host_memory::copy(stage.ready(chunk.len())?, chunk);
            request(stage, number + DEPTH)?;
        }
        Ok(())
    })
}
