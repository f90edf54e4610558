//! A device's one in-order queue, and launching kernels on it.

use super::handle::{Event, check, ocl_error};
use super::{Argument, Buffer, Device, Program, profile};
use crate::error::Result;
use crate::trace;
use ocl::ffi;
use parking_lot::{Mutex, MutexGuard};
use std::ptr::{null, null_mut};

/// A host that runs ahead waits once two batches of this many commands are unfinished.
const BATCH: usize = 512;

/// One queue serves all threads: PoCL 3.1 aborts when several queues share a kernel, and order
/// within it lets the pool reuse a buffer as soon as its last command is enqueued.
pub(super) struct Queue {
    pub context: ocl::Context,
    pub queue: ocl::Queue,
    backlog: Mutex<Backlog>,
}

#[derive(Default)]
struct Backlog {
    commands: usize,
    previous_batch: Option<Event>,
}

impl Queue {
    pub fn open(id: ocl::Device) -> Result<Self> {
        let context = ocl::Context::builder().platform(profile::platform(id)?).devices(id).build();
        let context = context.map_err(ocl_error("clCreateContext"))?;
        let queue = ocl::Queue::new(&context, id, None);
        Ok(Self::adopt(queue.map_err(ocl_error("clCreateCommandQueue"))?))
    }

    pub fn adopt(queue: ocl::Queue) -> Self {
        finish_at_exit(queue.clone());
        Self { context: queue.context(), queue, backlog: Mutex::default() }
    }

    pub fn raw(&self) -> ffi::cl_command_queue {
        self.queue.as_core().as_ptr()
    }

    pub fn finish(&self) -> Result<()> {
        // SAFETY: the queue is live.
        check("clFinish", unsafe { ffi::clFinish(self.raw()) })
    }
}

/// A driver that is unloaded with work in flight can crash, and users should not have to wait.
fn finish_at_exit(queue: ocl::Queue) {
    static QUEUES: Mutex<Vec<ocl::Queue>> = Mutex::new(Vec::new());

    extern "C" fn finish_all() {
        for queue in QUEUES.lock().iter() {
            // SAFETY: the list keeps the queue live.
            unsafe { ffi::clFinish(queue.as_core().as_ptr()) };
        }
    }

    let mut queues = QUEUES.lock();
    // Windows has already stopped the driver's threads by then, so a wait would never end.
    if queues.is_empty() && cfg!(unix) {
        // SAFETY: the handler cannot unwind. It is registered after the driver was loaded, so it
        // runs before the driver's own.
        unsafe { libc::atexit(finish_all) };
    }
    queues.push(queue);
}

/// The right to enqueue on a device. No other thread launches while it is held.
pub(crate) struct Launcher {
    queue: &'static Queue,
    backlog: MutexGuard<'static, Backlog>,
}

impl Device {
    pub(crate) fn launcher(&self) -> Result<Launcher> {
        let queue = self.queue()?;
        Ok(Launcher { queue, backlog: queue.backlog.lock() })
    }
}

impl Launcher {
    /// Enqueues `groups` work-groups. The plan that gave `program` also gives its arguments, and
    /// keeps every access within the buffers.
    pub fn launch<'a>(
        &mut self,
        program: &Program,
        arguments: impl Iterator<Item = Argument<'a>>,
        groups: usize,
    ) -> Result<()> {
        program.enqueue(self.queue.raw(), arguments, groups)?;
        trace::count(|totals| &mut totals.launches);
        if program.starts_compile(groups) {
            // At exit, the compiler is torn down before the queue is finished.
            self.queue.finish()?;
        }
        self.throttle()
    }

    pub fn copy(&mut self, from: &Buffer, to: &Buffer, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let (queue, from, to) = (self.queue.raw(), from.raw(), to.raw());
        // SAFETY: the driver checks the bounds of both buffers.
        check("clEnqueueCopyBuffer", unsafe {
            ffi::clEnqueueCopyBuffer(queue, from, to, 0, 0, bytes, 0, null(), null_mut())
        })?;
        trace::count(|totals| &mut totals.copies);
        self.throttle()
    }

    pub fn zero(&mut self, buffer: &Buffer) -> Result<()> {
        if buffer.len() > 0 {
            check("clEnqueueFillBuffer", fill_zero(self.queue, buffer.raw(), buffer.capacity()))?;
        }
        self.throttle()
    }

    fn throttle(&mut self) -> Result<()> {
        self.backlog.commands += 1;
        if self.backlog.commands < BATCH {
            return Ok(());
        }
        self.backlog.commands = 0;
        let queue = self.queue.raw();
        // SAFETY: the call stores an event.
        let marker = unsafe {
            Event::of("clEnqueueMarkerWithWaitList", |event| {
                ffi::clEnqueueMarkerWithWaitList(queue, 0, null(), event)
            })?
        };
        self.backlog.previous_batch.replace(marker).map_or(Ok(()), |batch| batch.wait())
    }
}

/// Zeroes the first `bytes` of a buffer, with the widest pattern that divides them.
pub(super) fn fill_zero(queue: &Queue, memory: ffi::cl_mem, bytes: usize) -> ffi::cl_int {
    let zeros = [0_u8; 16];
    let (pattern, width) = (zeros.as_ptr().cast(), 1 << bytes.trailing_zeros().min(4));
    // SAFETY: the driver copies the pattern before it returns, and checks the bounds.
    unsafe {
        ffi::clEnqueueFillBuffer(
            queue.raw(),
            memory,
            pattern,
            width,
            0,
            bytes,
            0,
            null(),
            null_mut(),
        )
    }
}
