//! Lending arrays to code that uses `ocl` directly, and adopting its buffers.

#![allow(unsafe_code, reason = "the callers vouch for what other code does to a buffer")]

use super::{Array, ClMatrix, ClVector};
use crate::device::{Buffer, Device};
use crate::error::{Error, Result};
use crate::exec;
use crate::expr::{Element, HigherRank, Rank};
use crate::ir::{Node, element_table};
use crate::shape::Shape;
use ocl::prm::{Double2, Float2};

/// Names the `ocl` type that has an element type's layout. Every element type has one.
pub trait Shareable: Element {
    /// `Float2` and `Double2` for complex numbers, `u8` (0 or 1) for `bool`, `u16` for `f16`,
    /// otherwise the same.
    type Ocl: ocl::OclPrm;
}

macro_rules! shareable {
    ($($dtype:ident: $type:ty, $class:ident, $register:literal;)*) => {$(
        impl Shareable for $type {
            type Ocl = shareable!($dtype $type);
        }
    )*};
    (C32 $type:ty) => { Float2 };
    (C64 $type:ty) => { Double2 };
    (Bool $type:ty) => { u8 };
    (F16 $type:ty) => { u16 };
    ($dtype:ident $type:ty) => { $type };
}
element_table!(shareable);

impl<T: Shareable, D: Rank> Array<T, D> {
    /// Lends the array's buffer to be read, by a hand-written kernel or another library.
    ///
    /// Work enqueued on the device's [queue](Device::ocl_queue), which is the buffer's default, sees
    /// everything issued before it and need not be waited for.
    ///
    /// # Errors
    /// If the array is empty, and so has no buffer.
    ///
    /// # Safety
    /// `read` must not write to the buffer. It must not keep the buffer, or use it on another queue,
    /// beyond its return: the array may move to another, and the pool may reuse this one.
    pub unsafe fn with_buffer<R>(&self, read: impl FnOnce(&ocl::Buffer<T::Ocl>) -> R) -> Result<R> {
        // SAFETY: the caller keeps the buffer within the call, during which the array is borrowed.
        Ok(read(&unsafe { self.node.storage().buffer.lend(self.len())? }))
    }

    /// As [`with_buffer`](Self::with_buffer), to be written too. Live expressions keep their values.
    ///
    /// # Errors
    /// If the array is empty, or expressions read it and the device has no room for their copy.
    ///
    /// # Safety
    /// `write` must stay within the array's length, and store only 0 and 1 in a `bool`. It must not
    /// keep the buffer, or use it on another queue, beyond its return.
    pub unsafe fn with_buffer_mut<R>(
        &mut self,
        write: impl FnOnce(&ocl::Buffer<T::Ocl>) -> R,
    ) -> Result<R> {
        let len = self.len();
        exec::make_writable(self.view_mut().target, false, |array| {
            // SAFETY: as in `with_buffer`, and no expression reads this buffer any more.
            Ok(write(&unsafe { array.storage().buffer.lend(len)? }))
        })
    }

    unsafe fn adopt(device: &Device, shape: Shape, buffer: &ocl::Buffer<T::Ocl>) -> Result<Self> {
        if shape.len() != buffer.len() {
            return Err(Error::shapes("from_ocl_buffer", shape, Shape::vector(buffer.len())));
        }
        // SAFETY: the callers' contract.
        let buffer = unsafe { Buffer::adopt(device, buffer)? };
        Ok(Self::from_node(Node::array(buffer, T::DTYPE, shape)))
    }
}

impl<T: Shareable> ClVector<T> {
    /// A vector over an existing buffer, without a copy.
    ///
    /// An assignment moves the array to a fresh buffer if it overlaps itself, or while other
    /// expressions read the array. [`with_buffer`](Self::with_buffer) always gives the current one.
    ///
    /// # Errors
    /// If the buffer is not in the device's context, or cannot be both read and written.
    ///
    /// # Safety
    /// Work on the buffer from other queues must be finished. While the array or an expression over
    /// it lives, other code must not write to the buffer or adopt it again. A `bool` must be 0 or 1.
    pub unsafe fn from_ocl_buffer(device: &Device, buffer: &ocl::Buffer<T::Ocl>) -> Result<Self> {
        // SAFETY: the caller's contract.
        unsafe { Self::adopt(device, Shape::vector(buffer.len()), buffer) }
    }
}

impl<T: Shareable> ClMatrix<T> {
    /// A row-major matrix over an existing buffer; see [`ClVector::from_ocl_buffer`].
    ///
    /// # Errors
    /// As for a vector, and if the buffer does not have `rows * cols` elements.
    ///
    /// # Safety
    /// As for a vector.
    pub unsafe fn from_ocl_buffer(
        device: &Device,
        rows: usize,
        cols: usize,
        buffer: &ocl::Buffer<T::Ocl>,
    ) -> Result<Self> {
        // SAFETY: the caller's contract.
        unsafe { Self::adopt(device, Shape::new(&[rows, cols])?, buffer) }
    }
}

impl<T: Shareable, D: HigherRank> Array<T, D> {
    /// A row-major array over an existing buffer; see [`ClVector::from_ocl_buffer`].
    ///
    /// # Errors
    /// As for a vector, and if the buffer has another number of elements than the shape.
    ///
    /// # Safety
    /// As for a vector.
    pub unsafe fn from_ocl_buffer(
        device: &Device,
        dims: D::Dims,
        buffer: &ocl::Buffer<T::Ocl>,
    ) -> Result<Self> {
        // SAFETY: the caller's contract.
        unsafe { Self::adopt(device, Shape::new(dims.as_ref())?, buffer) }
    }
}
