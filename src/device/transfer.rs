//! Moving elements between the host and a buffer.

use super::host_memory::{self, Byte, Mapping};
use super::profile::Maker;
use super::{Buffer, Form, exit, staging};
use crate::error::{Error, Result};
use crate::trace;
use num_complex::{Complex32, Complex64};
use ocl::ffi;
use std::mem::MaybeUninit;
use std::ptr::null;
use std::slice;

/// From this size on, several threads beat the driver's own copy.
const LARGE: usize = 4 << 20;

/// A type that is stored as its bytes. Only this crate can name it, which seals `Element`.
///
/// # Safety
/// The type has no padding, and any bytes are a value of it, or it is `bool` and says so.
pub unsafe trait Plain: Copy {
    #[doc(hidden)]
    const IS_BOOL: bool = false;
}

macro_rules! plain {
    ($($type:ty),*) => {$(
        // SAFETY: a number, or a `repr(C)` pair of equal numbers.
        unsafe impl Plain for $type {}
    )*};
}
plain!(half::f16, f32, f64, Complex32, Complex64, u8, u16, u32, u64, i8, i16, i32, i64);

// SAFETY: it says so.
unsafe impl Plain for bool {
    const IS_BOOL: bool = true;
}

enum Route {
    Driver,
    Mapped,
    Staged,
}

impl Buffer {
    fn route(&self, bytes: usize) -> Route {
        let device = self.device();
        // When PoCL is told to run the GPU's kernels it takes its transfers too, which tests them.
        let acts_as_gpu =
            device.0.facts.maker == Maker::PoclCpu && device.profile().form == Form::Gpu;
        match bytes {
            ..LARGE => Route::Driver,
            _ if device.0.facts.shares_memory && !acts_as_gpu => Route::Mapped,
            _ => Route::Staged,
        }
    }

    /// Stores `values` from element `first` on. With `is_shared`, other threads may launch kernels
    /// that read the other elements.
    pub fn write<T: Plain>(&self, first: usize, values: &[T], is_shared: bool) -> Result<()> {
        let (offset, len) = (first * size_of::<T>(), size_of_val(values));
        if len == 0 {
            return Ok(());
        }
        // SAFETY: any memory can be read as maybe-uninitialised bytes.
        let data: &[Byte] = unsafe { slice::from_raw_parts(values.as_ptr().cast(), len) };
        let (_visit, queue) = (exit::visit(), self.device().queue()?);
        match self.route(len) {
            // SAFETY: this waits until the driver is done with `data`.
            Route::Driver => unsafe {
                queue.main.transfer("clEnqueueWriteBuffer", |blocks, event| {
                    let from = data.as_ptr().cast();
                    ffi::clEnqueueWriteBuffer(
                        queue.raw(),
                        self.raw(),
                        blocks,
                        offset,
                        len,
                        from,
                        0,
                        null(),
                        event,
                    )
                })
            },
            // SAFETY: `len` bytes are mapped and ready, and the caller has the only use of them.
            Route::Mapped => unsafe {
                // No kernel may read any part of a buffer while it is mapped for writing.
                let _launcher = is_shared.then(|| self.device().launcher()).transpose()?;
                let (range, flags) = (offset..offset + len, ffi::CL_MAP_WRITE_INVALIDATE_REGION);
                let mapping = Mapping::new(&queue.main, self.raw(), range, flags, true)?;
                host_memory::copy(data, slice::from_raw_parts_mut(mapping.start, len));
                Ok(())
            },
            Route::Staged => staging::upload(self, offset, data),
        }
    }

    pub fn read_into<T: Plain>(&self, first: usize, values: &mut [T]) -> Result<()> {
        if T::IS_BOOL {
            // A read that fails half-way must not leave stray bytes in the caller's `bool`s.
            values.copy_from_slice(&self.read(first, values.len())?);
            return Ok(());
        }
        // SAFETY: only initialised bytes are written, and any of them are a `T`.
        let places = unsafe { slice::from_raw_parts_mut(values.as_mut_ptr().cast(), values.len()) };
        self.fill::<T>(first, places)
    }

    pub fn read<T: Plain>(&self, first: usize, len: usize) -> Result<Vec<T>> {
        let mut values = Vec::<T>::new();
        values.try_reserve_exact(len).map_err(|e| Error::argument("to_vec", e.to_string()))?;
        host_memory::prefer_huge_pages(values.as_mut_ptr().cast(), len * size_of::<T>());
        self.fill(first, &mut values.spare_capacity_mut()[..len])?;
        // SAFETY: `fill` wrote `len` elements, and bytes that become `bool`s are made 0 or 1.
        unsafe {
            if T::IS_BOOL {
                let bytes = slice::from_raw_parts_mut(values.as_mut_ptr().cast::<u8>(), len);
                bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
            }
            values.set_len(len);
        }
        Ok(values)
    }

    fn fill<T: Plain>(&self, first: usize, places: &mut [MaybeUninit<T>]) -> Result<()> {
        let (offset, len) = (first * size_of::<T>(), size_of_val(places));
        if len == 0 {
            return Ok(());
        }
        // SAFETY: maybe-uninitialised memory can be used as maybe-uninitialised bytes.
        let data: &mut [Byte] =
            unsafe { slice::from_raw_parts_mut(places.as_mut_ptr().cast(), len) };
        let (_visit, queue) = (exit::visit(), self.device().queue()?);
        trace::count(|totals| &mut totals.downloads);
        match self.route(len) {
            // SAFETY: this waits until the driver is done with `data`.
            Route::Driver => unsafe {
                queue.main.transfer("clEnqueueReadBuffer", |blocks, event| {
                    let to = data.as_mut_ptr().cast();
                    ffi::clEnqueueReadBuffer(
                        queue.raw(),
                        self.raw(),
                        blocks,
                        offset,
                        len,
                        to,
                        0,
                        null(),
                        event,
                    )
                })
            },
            // SAFETY: `len` bytes are mapped and ready, and the caller's borrow keeps writers out.
            Route::Mapped => unsafe {
                let range = offset..offset + len;
                let mapping = Mapping::new(&queue.main, self.raw(), range, ffi::CL_MAP_READ, true)?;
                host_memory::copy(slice::from_raw_parts(mapping.start, len), data);
                Ok(())
            },
            Route::Staged => staging::download(self, offset, data),
        }
    }
}
