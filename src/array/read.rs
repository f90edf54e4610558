//! Downloading arrays and views.

use super::Array;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::expr::Rank;
use crate::shape::Shape;

stored_methods! {
    [D: Rank] D;
    /// Waits for the elements and downloads them, in row-major order.
    ///
    /// # Errors
    /// If the device has failed, or has no room to pack a strided view.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let view = self.view();
        match view.layout.contiguous_start() {
            Some(first) => view.array.storage().buffer.read(first, view.len()),
            None => view.eval()?.to_vec(),
        }
    }

    /// As [`to_vec`](Self::to_vec), into a slice.
    ///
    /// # Errors
    /// As [`to_vec`](Self::to_vec), and if the slice has another length.
    pub fn read_into(&self, values: &mut [T]) -> Result<()> {
        let view = self.view();
        if values.len() != view.len() {
            return Err(Error::shapes("read_into", view.layout.shape, Shape::vector(values.len())));
        }
        match view.layout.contiguous_start() {
            Some(first) => view.array.storage().buffer.read_into(first, values),
            None => view.eval()?.read_into(values),
        }
    }

    /// A copy on `device`. Between two devices, it passes through the host.
    ///
    /// # Errors
    /// If either device has failed or has no room.
    pub fn to_device(&self, device: &Device) -> Result<Array<T, D>> {
        if self.device() == device {
            return self.eval();
        }
        Array::upload(device, self.view().layout.shape, &self.to_vec()?)
    }
}
