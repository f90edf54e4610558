//! Owned OpenCL objects and status codes.
//!
//! `ocl`'s own wrappers panic in `Drop` and on vendors' status codes, so everything that is created
//! and released at run time goes through `ocl::ffi` and these types.

use super::exit;
use crate::error::{Error, Result};
use ocl::enums::Status;
use ocl::ffi::{self, cl_int};
use std::ffi::c_void;

#[inline]
pub(super) fn check(call: &'static str, code: cl_int) -> Result<()> {
    if code == ffi::CL_SUCCESS { Ok(()) } else { Err(driver_error(call, code)) }
}

#[cold]
pub(super) fn driver_error(call: &'static str, code: cl_int) -> Error {
    let status = match <Status as num_traits::FromPrimitive>::from_i32(code) {
        Some(name) => format!("{name:?} ({code})"),
        None => format!("status {code}"),
    };
    Error::Driver { call, status }
}

pub(super) fn ocl_error<E: ToString>(call: &'static str) -> impl FnOnce(E) -> Error {
    move |error| Error::Driver { call, status: error.to_string() }
}

type Release = unsafe extern "system" fn(*mut c_void) -> cl_int;

/// One reference to an OpenCL object.
pub(super) struct Handle {
    raw: *mut c_void,
    release: Release,
}

// SAFETY: OpenCL calls are thread-safe, except `clSetKernelArg`, which `Program` guards with a lock.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    /// Runs a call that creates an object and reports a status.
    ///
    /// # Safety
    /// On success, `call` must return a reference that `release` gives up.
    pub(super) unsafe fn create(
        release: Release,
        call: impl FnOnce(&mut cl_int) -> *mut c_void,
    ) -> Result<Self, cl_int> {
        let mut status = ffi::CL_SUCCESS;
        let raw = call(&mut status);
        if status == ffi::CL_SUCCESS { Ok(Self { raw, release }) } else { Err(status) }
    }

    pub(super) fn raw(&self) -> *mut c_void {
        self.raw
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // A thread may hold locks here, so during an exit it leaks the object instead of stopping.
        let Some(_visit) = exit::try_visit() else { return };
        // SAFETY: this value owns one reference. The driver keeps an object until the commands
        // that use it are done. A failure here has no remedy, and `Drop` must not panic.
        unsafe { (self.release)(self.raw) };
    }
}

/// Names the call behind a failed [`Handle::create`].
pub(super) fn failed(call: &'static str) -> impl FnOnce(cl_int) -> Error {
    move |code| driver_error(call, code)
}
