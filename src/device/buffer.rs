//! Device memory: allocation, with recovery when the device is full.

use super::handle::{Handle, driver_error, failed};
use super::pool::size_class;
use super::queue::{self, Launcher};
use super::{Device, Memory, exit, host_memory};
use crate::error::{Error, Result};
use crate::trace;
use ocl::ffi;
use parking_lot::Mutex;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

/// One `cl_mem`.
pub(super) struct Allocation {
    handle: Handle,
    /// Never reused, unlike the handle's address, and never 0.
    serial: u64,
    pub bytes: u64,
    /// How often it has served as a board since it was zeroed; 0 for any other memory.
    pub epoch: u32,
    /// Whether it is counted in [`Memory::unevaluated`](super::Memory::unevaluated).
    pub is_unevaluated: bool,
}

impl Allocation {
    pub fn new(handle: Handle, bytes: u64) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(1);
        Self {
            handle,
            serial: SERIAL.fetch_add(1, Ordering::Relaxed),
            bytes,
            epoch: 0,
            is_unevaluated: false,
        }
    }
}

/// Uninitialised device memory that goes back to the pool when dropped.
pub(crate) struct Buffer {
    device: &'static Device,
    len: usize,
    /// Copies from the allocation, which launches read without a lock. The first is null, like the
    /// allocation is `None`, when the buffer is empty or released.
    raw: AtomicPtr<c_void>,
    serial: u64,
    epoch: u32,
    allocation: Mutex<Option<Allocation>>,
    /// Memory from outside may still be in use there, so it is never pooled or counted.
    adopted: bool,
}

impl Buffer {
    pub fn is_adopted(&self) -> bool {
        self.adopted
    }

    pub fn new(device: &Device, bytes: u64) -> Result<Self> {
        // OpenCL has no buffers of no bytes.
        let allocation = (bytes > 0).then(|| device.allocate(bytes, false)).transpose()?;
        Ok(Self::over(device, bytes, allocation, false))
    }

    /// Memory on which a kernel's groups leave words for each other, marked with its
    /// [`epoch`](Self::epoch). No word has that mark yet, so it seldom needs clearing.
    pub fn board(device: &Device, bytes: u64, launcher: &mut Launcher) -> Result<Self> {
        let mut allocation = device.allocate(bytes, true)?;
        allocation.epoch = allocation.epoch % u32::MAX + 1;
        let mut board = Self::over(device, bytes, Some(allocation), false);
        if board.epoch == 1
            && let Err(error) = launcher.zero(&board)
        {
            // It must not return to the pool as a board.
            board.allocation.get_mut().iter_mut().for_each(|allocation| allocation.epoch = 0);
            return Err(error);
        }
        Ok(board)
    }

    pub(super) fn over(
        device: &Device,
        bytes: u64,
        allocation: Option<Allocation>,
        adopted: bool,
    ) -> Self {
        let (raw, serial, epoch) = allocation
            .as_ref()
            .map_or((null_mut(), 0, 0), |own| (own.handle.raw(), own.serial, own.epoch));
        let (raw, allocation) = (AtomicPtr::new(raw), Mutex::new(allocation));
        Self {
            device: device.leaked(),
            len: bytes as usize,
            raw,
            serial,
            epoch,
            allocation,
            adopted,
        }
    }

    pub fn epoch(&self) -> u32 {
        self.epoch
    }

    pub fn device(&self) -> &'static Device {
        self.device
    }

    /// The bytes that were asked for, or none once it is released.
    pub fn len(&self) -> usize {
        if self.raw().is_null() { 0 } else { self.len }
    }

    /// The bytes that it has, which a wide pattern can fill.
    pub(super) fn capacity(&self) -> usize {
        self.allocation.lock().as_ref().map_or(0, |allocation| allocation.bytes as usize)
    }

    pub(super) fn raw(&self) -> ffi::cl_mem {
        self.raw.load(Ordering::Relaxed)
    }

    pub(super) fn serial(&self) -> u64 {
        self.serial
    }

    /// Counts this memory as held by unevaluated expressions alone.
    pub fn leave_to_expressions(&self) {
        if let Some(allocation) = self.allocation.lock().as_mut().filter(|_| !self.adopted) {
            self.device.0.pool.lock().leave_to_expressions(allocation);
        }
    }

    /// Gives the memory up early. Nothing may use the buffer from now on.
    pub fn release(&self) {
        self.raw.store(null_mut(), Ordering::Relaxed);
        let allocation = self.allocation.lock().take();
        if let Some(allocation) = allocation.filter(|_| !self.adopted) {
            self.device.0.pool.lock().put(allocation);
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.allocation.get_mut().is_some() {
            self.release();
        }
    }
}

impl Device {
    fn allocate(&self, request: u64, is_board: bool) -> Result<Allocation> {
        let limit = self.0.facts.largest_buffer.min(isize::MAX as u64);
        if request > limit {
            return Err(Error::AllocationLimit { device: self.to_string(), bytes: request, limit });
        }
        let bytes = size_class(request).min(limit);
        let mut pool = self.0.pool.lock();
        if let Some(allocation) = pool.take(bytes, is_board) {
            return Ok(allocation);
        }
        let backlog = pool.has_backlog();
        drop(pool);
        if backlog {
            self.settle()?;
        }
        if let Some(allocation) = self.create(bytes)? {
            return Ok(allocation);
        }
        log::debug!("{self} has no room for {bytes} bytes: finishing its queue, emptying its pool");
        self.release_pool()?;
        self.create(request.next_multiple_of(16).min(limit))?.ok_or_else(|| {
            let Memory { in_use, unevaluated, limit: total, .. } = self.memory();
            Error::OutOfMemory {
                device: self.to_string(),
                bytes: request,
                in_use,
                unevaluated,
                total,
            }
        })
    }

    /// `None` if the device is full. The limit is also counted here, because a CPU driver hands
    /// out memory that the system cannot back.
    fn create(&self, bytes: u64) -> Result<Option<Allocation>> {
        let (_visit, queue) = (exit::visit(), self.queue()?);
        let mut pool = self.0.pool.lock();
        if !pool.has_room(bytes) {
            return Ok(None);
        }
        pool.memory.in_use += bytes;
        drop(pool);
        let created = self.create_resident(queue, bytes as usize);
        if created.is_err() {
            self.0.pool.lock().memory.in_use -= bytes;
        }
        match created {
            Ok(handle) => {
                trace::count(|totals| &mut totals.allocations);
                Ok(Some(Allocation::new(handle, bytes)))
            }
            Err(
                ffi::CL_MEM_OBJECT_ALLOCATION_FAILURE
                | ffi::CL_OUT_OF_RESOURCES
                | ffi::CL_OUT_OF_HOST_MEMORY,
            ) => Ok(None),
            Err(code) => Err(driver_error("clCreateBuffer", code)),
        }
    }

    fn create_resident(&self, queue: &queue::Queue, bytes: usize) -> Result<Handle, ffi::cl_int> {
        // Where the device shares the host's memory, this flag makes mapping free of copies.
        let flags = if self.0.facts.shares_memory { ffi::CL_MEM_ALLOC_HOST_PTR } else { 0 };
        let handle = create(&queue.context, flags, bytes)?;
        if self.0.facts.is_cpu {
            host_memory::prefer_huge_pages_for(queue, handle.raw(), bytes);
            return Ok(handle);
        }
        // GPU drivers allocate at first use. Using the buffer now brings a failure here, where it
        // can be retried and no destination has been touched.
        match queue::fill_zero(queue, handle.raw(), bytes.min(4)) {
            ffi::CL_SUCCESS => Ok(handle),
            code => Err(code),
        }
    }
}

pub(super) fn create(
    context: &ocl::Context,
    flags: u64,
    bytes: usize,
) -> Result<Handle, ffi::cl_int> {
    let (context, flags) = (context.as_core().as_ptr(), flags | ffi::CL_MEM_READ_WRITE);
    // SAFETY: no host pointer is passed, and the call returns a memory object.
    unsafe {
        Handle::create(ffi::clReleaseMemObject, |status| {
            ffi::clCreateBuffer(context, flags, bytes, null_mut(), status)
        })
    }
}

/// A buffer in host memory that the device can reach directly.
pub(super) fn create_pinned(queue: &queue::Queue, bytes: usize) -> Result<Handle> {
    create(&queue.context, ffi::CL_MEM_ALLOC_HOST_PTR, bytes).map_err(failed("clCreateBuffer"))
}
