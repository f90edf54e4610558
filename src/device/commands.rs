//! An OpenCL command queue, and waiting for one command on it.
//!
//! A wait must not outlast its command, whatever other threads enqueue meanwhile. PoCL's blocking
//! calls and `clFinish` wait until the queue is empty, so most drivers are asked for an event instead.

use super::handle::{Handle, check, failed};
use super::profile::Maker;
use crate::error::Result;
use ocl::ffi::{self, cl_int};
use std::ffi::c_void;
use std::sync::mpsc;

pub(super) struct Commands {
    pub queue: ocl::Queue,
    maker: Maker,
}

impl Commands {
    pub fn new(queue: ocl::Queue, maker: Maker) -> Self {
        Self { queue, maker }
    }

    /// NVIDIA's driver starts each command at once, except on Windows, and its blocking calls wait only
    /// for earlier work. There a flush would add 1 µs to each launch, and an event 8 µs to each read.
    fn is_prompt(&self) -> bool {
        matches!(self.maker, Maker::Nvidia(_)) && cfg!(target_os = "linux")
    }

    pub fn raw(&self) -> ffi::cl_command_queue {
        self.queue.as_core().as_ptr()
    }

    /// Enqueues a command, and has the driver start on it.
    ///
    /// # Safety
    /// `enqueue` must be an OpenCL call on this queue that stores an event in its argument on success.
    pub unsafe fn start(
        &self,
        call: &'static str,
        enqueue: impl FnOnce(*mut ffi::cl_event) -> cl_int,
    ) -> Result<Event> {
        // SAFETY: the caller's contract.
        let handle = unsafe {
            Handle::create(ffi::clReleaseEvent, |status| {
                let mut event = std::ptr::null_mut();
                *status = enqueue(&mut event);
                event
            })
        };
        let by_callback = self.maker == Maker::IntelCpu;
        let event = Event { handle: handle.map_err(failed(call))?, by_callback };
        self.flush();
        Ok(event)
    }

    /// Enqueues a read or write, and waits for it.
    ///
    /// # Safety
    /// As for [`start`](Self::start). `enqueue` also takes whether to block, and its event may be null.
    pub unsafe fn transfer(
        &self,
        call: &'static str,
        enqueue: impl FnOnce(ffi::cl_bool, *mut ffi::cl_event) -> cl_int,
    ) -> Result<()> {
        if self.is_prompt() {
            return check(call, enqueue(ffi::CL_TRUE, std::ptr::null_mut()));
        }
        // SAFETY: the caller's contract.
        unsafe { self.start(call, |event| enqueue(ffi::CL_FALSE, event)) }?.wait()
    }

    /// Waits for the commands so far.
    pub fn finish(&self) -> Result<()> {
        if self.is_prompt() {
            // SAFETY: the queue is live.
            return check("clFinish", unsafe { ffi::clFinish(self.raw()) });
        }
        self.marker()?.wait()
    }

    /// A driver may hold commands back until it is flushed or waited for.
    pub fn flush(&self) {
        if !self.is_prompt() {
            // SAFETY: the queue is live. A failure shows at the next wait.
            unsafe { ffi::clFlush(self.raw()) };
        }
    }

    /// The end of all that has been enqueued.
    pub fn marker(&self) -> Result<Event> {
        // SAFETY: the call stores an event.
        unsafe {
            self.start("clEnqueueMarkerWithWaitList", |event| {
                ffi::clEnqueueMarkerWithWaitList(self.raw(), 0, std::ptr::null(), event)
            })
        }
    }
}

/// The end of one enqueued command.
pub(super) struct Event {
    handle: Handle,
    /// For Intel's CPU runtime, where a thread in `clWaitForEvents` joins the workers, and leaves only
    /// once they are idle.
    by_callback: bool,
}

impl Event {
    pub fn wait(&self) -> Result<()> {
        if self.by_callback
            && let Some(status) = self.await_callback()
        {
            return check("a command", status);
        }
        // SAFETY: the list is one live event.
        check("clWaitForEvents", unsafe { ffi::clWaitForEvents(1, &self.handle.raw()) })
    }

    /// The command's final status, or `None` at once if the driver takes no callback.
    fn await_callback(&self) -> Option<cl_int> {
        extern "C" fn report(_: ffi::cl_event, status: cl_int, sender: *mut c_void) {
            // SAFETY: this is the box from below, and the driver calls back once.
            let _ =
                unsafe { Box::from_raw(sender.cast::<mpsc::SyncSender<cl_int>>()) }.send(status);
        }
        let (sender, receiver) = mpsc::sync_channel::<cl_int>(1);
        let sender = Box::into_raw(Box::new(sender)).cast();
        // SAFETY: the event is live, and the callback takes the box.
        let status = unsafe {
            ffi::clSetEventCallback(self.handle.raw(), ffi::CL_COMPLETE, Some(report), sender)
        };
        if status == ffi::CL_SUCCESS { receiver.recv().ok() } else { None }
    }
}
