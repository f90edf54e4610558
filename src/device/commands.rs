//! An OpenCL command queue, and waiting for one command on it.
//!
//! A wait must not outlast its command, whatever other threads enqueue meanwhile. PoCL's blocking
//! calls and `clFinish` wait until the queue is empty, so nothing here uses them.

use super::handle::{Handle, check, failed};
use crate::error::Result;
use ocl::ffi::{self, cl_int};
use std::ffi::c_void;
use std::sync::mpsc;

pub(super) struct Commands {
    pub queue: ocl::Queue,
    /// For Intel's CPU runtime, where a thread in `clWaitForEvents` joins the workers, and leaves only
    /// once they are idle.
    pub waits_by_callback: bool,
}

impl Commands {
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
        let event =
            Event { handle: handle.map_err(failed(call))?, by_callback: self.waits_by_callback };
        self.flush();
        Ok(event)
    }

    /// A driver may hold commands back until it is flushed or waited for.
    pub fn flush(&self) {
        // SAFETY: the queue is live. A failure shows at the next wait.
        unsafe { ffi::clFlush(self.raw()) };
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
