//! A device's one in-order queue, and launching kernels on it.

use super::commands::{Commands, Event};
use super::exit::{self, Visit};
use super::handle::{Handle, check, failed, ocl_error};
use super::profile::Facts;
use super::{Argument, Buffer, Device, Program, buffer, profile};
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
    pub main: Commands,
    /// For what is waited for at once and must not queue up behind kernels: the chunks of a large
    /// download, and the empty launch that finishes a compile.
    pub side: Commands,
    /// Stands for every pointer that a launch does not use. Some drivers crash on a null one.
    pub placeholder: Handle,
    backlog: Mutex<Backlog>,
}

#[derive(Default)]
struct Backlog {
    commands: usize,
    previous_batch: Option<Event>,
}

impl Queue {
    pub fn open(id: ocl::Device, facts: &Facts) -> Result<Self> {
        let context = ocl::Context::builder().platform(profile::platform(id)?).devices(id).build();
        let context = context.map_err(ocl_error("clCreateContext"))?;
        let queue = ocl::Queue::new(&context, id, None);
        Self::adopt(queue.map_err(ocl_error("clCreateCommandQueue"))?, facts)
    }

    pub fn adopt(queue: ocl::Queue, facts: &Facts) -> Result<Self> {
        let context = queue.context();
        let side = ocl::Queue::new(&context, queue.device(), None)
            .map_err(ocl_error("clCreateCommandQueue"))?;
        let placeholder = buffer::create(&context, 0, 16).map_err(failed("clCreateBuffer"))?;
        exit::finish_at_exit(queue.clone());
        let [main, side] = [queue, side].map(|queue| Commands::new(queue, facts.maker));
        Ok(Self { context, main, side, placeholder, backlog: Mutex::default() })
    }

    pub fn raw(&self) -> ffi::cl_command_queue {
        self.main.raw()
    }

    /// Waits for the commands so far.
    pub fn finish(&self) -> Result<()> {
        let _visit = exit::visit();
        self.main.finish()
    }
}

/// The right to enqueue on a device. No other thread launches while it is held.
pub(crate) struct Launcher {
    queue: &'static Queue,
    backlog: MutexGuard<'static, Backlog>,
    _visit: Visit,
}

impl Device {
    pub(crate) fn launcher(&self) -> Result<Launcher> {
        let (_visit, queue) = (exit::visit(), self.queue()?);
        Ok(Launcher { queue, backlog: queue.backlog.lock(), _visit })
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        self.queue.main.flush();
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
        // A compile on the driver's own thread must end within a visit too.
        let compile = program.starts_compile(groups).then(exit::visit_compiler);
        program.enqueue(&self.queue.main, &self.queue.placeholder, arguments, groups)?;
        trace::count(|totals| &mut totals.launches);
        if compile.is_some() {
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
        let marker = self.queue.main.marker()?;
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
