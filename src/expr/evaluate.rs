//! Evaluating one expression.

use super::{Accepts, Destination, Element, Expr, IntoExpr, Rank, Rank0};
use crate::array::Array;
use crate::device::Device;
use crate::error::Result;
use crate::exec;
use crate::ir::NodeRef;
use smallvec::smallvec;

/// The device of the first value that has one, or else the best.
pub(super) fn device_for(values: &[NodeRef]) -> Result<&'static Device> {
    for value in values {
        if let Some(device) = value.valid()?.device {
            return Ok(device);
        }
    }
    Ok(Device::best()?.leaked())
}

methods! {
    [D: Rank] D;
    /// These values as an expression, which borrows nothing and keeps them whatever happens later.
    pub fn expr(&self) -> Expr<T, D> {
        self.into_expr()
    }

    /// Computes the values into a new array. The call returns once the work is enqueued.
    ///
    /// # Errors
    /// If shapes or devices do not match, an index is out of range, a kernel cannot be built, or
    /// the device has no room.
    pub fn eval(&self) -> Result<Array<T, D>> {
        let value = self.into_expr().node;
        let device = device_for(std::slice::from_ref(&value))?;
        exec::evaluate_one(value, device).map(Array::from_node)
    }

    /// The kernels that [`eval`](Self::eval) would run, with their OpenCL source. Runs nothing.
    ///
    /// # Errors
    /// If shapes or devices do not match.
    pub fn explain(&self) -> Result<String> {
        let value = [self.into_expr().node];
        exec::explain(&value, device_for(&value)?)
    }
}

impl<T: Element, D: Rank> Expr<T, D> {
    /// As [`eval`](Self::eval), on a given device. It places an expression made only of generators.
    ///
    /// # Errors
    /// As [`eval`](Self::eval), and if the expression reads an array on another device.
    pub fn eval_on(&self, device: &Device) -> Result<Array<T, D>> {
        exec::evaluate_one(self.node.clone(), device).map(Array::from_node)
    }

    /// [`assign`](Array::assign), with the right side written first so that it may read the array
    /// that the destination borrows.
    ///
    /// ```
    /// use clfuse::prelude::*;
    /// let mut x = ClVector::from_slice(&[1.0_f32, 2.0, 3.0])?;
    /// (x.select(..2) * 10.0).assign_to(x.select_mut(1..))?;
    /// assert_eq!(x.to_vec()?, [1.0, 10.0, 20.0]);
    /// # Ok::<(), clfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`assign`](Array::assign).
    pub fn assign_to<W: Destination<Elem: Accepts<T>>>(self, mut destination: W) -> Result<()> {
        ranks_meet!(W::Rank, D);
        exec::assign("assign", &mut [destination.target()], smallvec![self.node])
    }

    /// Evaluates and downloads the elements, in row-major order.
    ///
    /// # Errors
    /// As [`eval`](Self::eval), and if the device has failed.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.eval()?.to_vec()
    }

    /// As [`to_vec`](Self::to_vec), into a slice.
    ///
    /// # Errors
    /// As [`to_vec`](Self::to_vec), and if the slice has another length.
    pub fn read_into(&self, values: &mut [T]) -> Result<()> {
        self.eval()?.read_into(values)
    }
}

methods! {
    [] Rank0;
    /// Waits for the value and downloads it.
    ///
    /// # Errors
    /// As [`to_vec`](Self::to_vec).
    pub fn get(&self) -> Result<T> {
        Ok(self.to_vec()?[0])
    }
}
