//! Making arrays.

use super::{Array, ClMatrix, ClScalar, ClVector};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::exec;
use crate::expr::{Element, HigherRank, Rank};
use crate::shape::Shape;

impl<T: Element, D: Rank> Array<T, D> {
    pub(super) fn upload(device: &Device, shape: Shape, values: &[T]) -> Result<Self> {
        if shape.len() != values.len() {
            return Err(Error::shapes("from_slice", shape, Shape::vector(values.len())));
        }
        let node = exec::uninitialized(device, T::DTYPE, shape)?;
        node.storage().buffer.write(0, values, false)?;
        Ok(Self::from_node(node))
    }

    fn zeroed(device: &Device, shape: Shape) -> Result<Self> {
        let node = exec::uninitialized(device, T::DTYPE, shape)?;
        device.launcher()?.zero(&node.storage().buffer)?;
        Ok(Self::from_node(node))
    }
}

impl<T: Element> ClScalar<T> {
    /// Uploads a value to the [best](Device::best) device.
    ///
    /// # Errors
    /// If there is no device.
    pub fn new(value: T) -> Result<Self> {
        Self::new_on(&Device::best()?, value)
    }

    /// Uploads a value to `device`.
    ///
    /// # Errors
    /// If the device has no room.
    pub fn new_on(device: &Device, value: T) -> Result<Self> {
        Self::upload(device, Shape::SCALAR, &[value])
    }
}

impl<T: Element> ClVector<T> {
    /// Uploads values to the [best](Device::best) device.
    ///
    /// # Errors
    /// If there is no device, or it has no room.
    pub fn from_slice(values: &[T]) -> Result<Self> {
        Self::from_slice_on(&Device::best()?, values)
    }

    /// Uploads values to `device`.
    ///
    /// # Errors
    /// If the device has no room.
    pub fn from_slice_on(device: &Device, values: &[T]) -> Result<Self> {
        Self::upload(device, Shape::vector(values.len()), values)
    }

    /// `len` zeros on the [best](Device::best) device.
    ///
    /// # Errors
    /// If there is no device, or it has no room.
    pub fn zeros(len: usize) -> Result<Self> {
        Self::zeros_on(&Device::best()?, len)
    }

    /// `len` zeros on `device`.
    ///
    /// # Errors
    /// If the device has no room.
    pub fn zeros_on(device: &Device, len: usize) -> Result<Self> {
        Self::zeroed(device, Shape::new(&[len])?)
    }
}

impl<T: Element> ClMatrix<T> {
    /// Uploads values, in row-major order, to the [best](Device::best) device.
    ///
    /// # Errors
    /// If there are not `rows * cols` values, there is no device, or it has no room.
    pub fn from_slice(rows: usize, cols: usize, values: &[T]) -> Result<Self> {
        Self::from_slice_on(&Device::best()?, rows, cols, values)
    }

    /// Uploads values, in row-major order, to `device`.
    ///
    /// # Errors
    /// If there are not `rows * cols` values, or the device has no room.
    pub fn from_slice_on(device: &Device, rows: usize, cols: usize, values: &[T]) -> Result<Self> {
        Self::upload(device, Shape::new(&[rows, cols])?, values)
    }

    /// A matrix of zeros on the [best](Device::best) device.
    ///
    /// # Errors
    /// If there is no device, or it has no room.
    pub fn zeros(rows: usize, cols: usize) -> Result<Self> {
        Self::zeros_on(&Device::best()?, rows, cols)
    }

    /// A matrix of zeros on `device`.
    ///
    /// # Errors
    /// If the device has no room.
    pub fn zeros_on(device: &Device, rows: usize, cols: usize) -> Result<Self> {
        Self::zeroed(device, Shape::new(&[rows, cols])?)
    }
}

impl<T: Element, D: HigherRank> Array<T, D> {
    /// Uploads values, in row-major order, to the [best](Device::best) device.
    ///
    /// # Errors
    /// If the shape has another number of elements, there is no device, or it has no room.
    pub fn from_slice(dims: D::Dims, values: &[T]) -> Result<Self> {
        Self::from_slice_on(&Device::best()?, dims, values)
    }

    /// Uploads values, in row-major order, to `device`.
    ///
    /// # Errors
    /// If the shape has another number of elements, or the device has no room.
    pub fn from_slice_on(device: &Device, dims: D::Dims, values: &[T]) -> Result<Self> {
        Self::upload(device, Shape::new(dims.as_ref())?, values)
    }

    /// An array of zeros on the [best](Device::best) device.
    ///
    /// # Errors
    /// If there is no device, or it has no room.
    pub fn zeros(dims: D::Dims) -> Result<Self> {
        Self::zeros_on(&Device::best()?, dims)
    }

    /// An array of zeros on `device`.
    ///
    /// # Errors
    /// If the device has no room.
    pub fn zeros_on(device: &Device, dims: D::Dims) -> Result<Self> {
        Self::zeroed(device, Shape::new(dims.as_ref())?)
    }
}
