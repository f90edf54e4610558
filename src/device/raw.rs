//! Sharing queues and buffers with code that uses `ocl` directly.

use super::buffer::Allocation;
use super::handle::{Handle, failed, ocl_error};
use super::queue::Queue;
use super::{Buffer, Device, discover, exit, profile};
use crate::error::{Error, Result};
use ocl::enums::{CommandQueueInfo, CommandQueueInfoResult, MemInfo, MemInfoResult};
use ocl::flags::{CommandQueueProperties, MemFlags};
use ocl::{OclPrm, ffi};
use parking_lot::Mutex;

impl Device {
    /// The context that holds this device's arrays, for building programs with [`ocl`].
    ///
    /// # Errors
    /// If the driver cannot open the device.
    pub fn ocl_context(&self) -> Result<&'static ocl::Context> {
        Ok(&self.queue()?.context)
    }

    /// The in-order queue that runs all of this device's work.
    ///
    /// # Errors
    /// If the driver cannot open the device.
    pub fn ocl_queue(&self) -> Result<&'static ocl::Queue> {
        Ok(&self.queue()?.main.queue)
    }

    /// The device on this queue, whether or not its driver is sound.
    pub(crate) fn adopt(queue: &ocl::Queue) -> Result<Self> {
        static ADOPTED: Mutex<Vec<Device>> = Mutex::new(Vec::new());
        let _visit = exit::visit();
        let mut adopted = ADOPTED.lock();
        let runs_on_it = |device: &&Device| matches!(device.0.queue.get(), Some(Ok(own)) if own.raw() == queue.as_core().as_ptr());
        if let Some(device) = discover::found()?.iter().chain(adopted.iter()).find(runs_on_it) {
            return Ok(device.clone());
        }
        let properties = queue.info(CommandQueueInfo::Properties);
        if let CommandQueueInfoResult::Properties(properties) =
            properties.map_err(ocl_error("clGetCommandQueueInfo"))?
            && properties.contains(CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE)
        {
            return Err(Error::argument("from_ocl_queue", "the queue must run in order"));
        }
        let device = discover::register(queue.device(), profile::Facts::read(queue.device())?)?;
        device.0.queue.get_or_init(|| Queue::adopt(queue.clone(), &device.0.facts));
        device.queue()?;
        adopted.push(device.clone());
        Ok(device)
    }
}

impl Buffer {
    /// This memory as an `ocl` buffer of `len` values.
    ///
    /// # Safety
    /// The result must not be used once this buffer is dropped, when the pool may reuse it.
    pub unsafe fn lend<P: OclPrm>(&self, len: usize) -> Result<ocl::Buffer<P>> {
        if len == 0 {
            return Err(Error::argument("with_buffer", "an empty array has no buffer"));
        }
        let _visit = exit::visit();
        // `ocl` cannot wrap an existing handle. A buffer that is never used gives the wrapper,
        // and takes no memory, since drivers and systems allocate at first use.
        let builder = ocl::Buffer::builder().queue(self.device().ocl_queue()?.clone()).len(len);
        let mut wrapper = builder.build().map_err(ocl_error("clCreateBuffer"))?;
        // SAFETY: the handle is live, and is retained for the wrapper.
        *wrapper = unsafe { ocl::core::Mem::from_raw_copied_ptr(self.raw()) };
        Ok(wrapper)
    }

    /// # Safety
    /// Nothing else may use the memory while the result reads or writes it.
    pub unsafe fn adopt<P: OclPrm>(device: &Device, buffer: &ocl::Buffer<P>) -> Result<Self> {
        let _visit = exit::visit();
        let refuse = |reason| Err(Error::argument("from_ocl_buffer", reason));
        let context = buffer.mem_info(MemInfo::Context).map_err(ocl_error("clGetMemObjectInfo"))?;
        let own = device.ocl_context()?.as_core().as_ptr();
        if !matches!(context, MemInfoResult::Context(context) if context.as_ptr() == own) {
            return refuse("the buffer belongs to another context; see `Device::from_ocl_queue`");
        }
        let restricted = MemFlags::READ_ONLY
            | MemFlags::WRITE_ONLY
            | MemFlags::HOST_READ_ONLY
            | MemFlags::HOST_WRITE_ONLY
            | MemFlags::HOST_NO_ACCESS;
        if buffer.flags().map_err(ocl_error("clGetMemObjectInfo"))?.intersects(restricted) {
            return refuse("the buffer must be readable and writable, by kernels and by the host");
        }
        let raw = buffer.as_core().as_ptr();
        // SAFETY: the retain gives the reference that the handle releases.
        let handle = unsafe {
            Handle::create(ffi::clReleaseMemObject, |status| {
                *status = ffi::clRetainMemObject(raw);
                raw
            })
        };
        let handle = handle.map_err(failed("clRetainMemObject"))?;
        let bytes = (buffer.len() * size_of::<P>()) as u64;
        Ok(Self::over(device, bytes, Some(Allocation::new(handle, bytes)), true))
    }
}
