//! Writing into arrays and mutable views.

use super::Array;
use crate::error::{Error, Result};
use crate::exec;
use crate::expr::{Accepts, Element, IndexElement, IntoExpr, Rank, Rank1};
use crate::ir::{NodeRef, build};
use crate::shape::Shape;
use smallvec::smallvec;

destination_methods! {
    [D: Rank] D;
    /// Writes `value` here, as if it were computed first. The call returns once the work is enqueued.
    ///
    /// The shape stays. A scalar fills it, an axis of length 1 is broadcast, and a vector and a
    /// matrix with as many elements go into each other in row-major order.
    ///
    /// # Errors
    /// If shapes or devices do not match, an index is out of range, a kernel cannot be built, or
    /// the device has no room. The elements are then as they were.
    pub fn assign<R: IntoExpr>(&mut self, value: R) -> Result<&mut Self> where T: Accepts<R::Elem> {
        ranks_meet!(D, R::Rank);
        exec::assign("assign", &mut [self.view_mut().target], smallvec![value.into_expr().node])?;
        Ok(self)
    }

    /// Assigns a function of the present elements and of `others`, which must fit this shape.
    pub(crate) fn update<const N: usize>(
        &mut self,
        name: &'static str,
        mut others: [NodeRef; N],
        function: impl FnOnce(NodeRef, [NodeRef; N]) -> NodeRef,
    ) -> Result<&mut Self> {
        let own = self.expr().node;
        for other in others.iter_mut().filter(|other| other.shape.rank() > 0 && other.shape != own.shape) {
            build::meet(name, own.shape, other.valid()?.shape)?;
            *other = build::fit(name, other.clone(), own.shape)?;
        }
        let value = function(own, others);
        exec::assign(name, &mut [self.view_mut().target], smallvec![value])?;
        Ok(self)
    }

    /// Uploads values, in row-major order.
    ///
    /// # Errors
    /// If the slice has another length, or the device has failed or has no room.
    pub fn write_from(&mut self, values: &[T]) -> Result<&mut Self> {
        let layout = self.view().layout;
        if values.len() != self.len() {
            return Err(Error::shapes("write_from", layout.shape, Shape::vector(values.len())));
        }
        let Some(first) = layout.contiguous_start() else {
            return self.assign(Array::<T, D>::upload(self.device(), layout.shape, values)?);
        };
        exec::make_writable(self.view_mut().target, true, |array| array.storage().buffer.write(first, values, array.is_shared()))?;
        Ok(self)
    }
}

destination_methods! {
    [] Rank1;
    /// Writes each element of `values`, or one scalar, at its index. Among equal indices, the last
    /// wins. Sorted indices are the quickest.
    ///
    /// The indices are checked first, which waits for the device.
    ///
    /// # Errors
    /// As [`assign`](Self::assign). An index out of range is named, and nothing is written.
    pub fn scatter<I, R>(&mut self, indices: I, values: R) -> Result<&mut Self>
    where
        I: IntoExpr<Elem: IndexElement, Rank = Rank1>,
        R: IntoExpr,
        T: Accepts<R::Elem>,
    {
        ranks_meet!(Rank1, R::Rank);
        exec::scatter(self.view_mut().target, indices.into_expr().node, values.into_expr().node)?;
        Ok(self)
    }
}

impl<T: Element, D: Rank> Array<T, D> {
    /// As [`assign`](Self::assign), but the array takes the shape of `value`.
    ///
    /// # Errors
    /// As [`assign`](Self::assign).
    pub fn set<R: IntoExpr<Rank = D>>(&mut self, value: R) -> Result<&mut Self>
    where
        T: Accepts<R::Elem>,
    {
        let value = value.into_expr();
        if value.node.valid()?.shape == self.node.shape {
            return self.assign(value);
        }
        let resized = exec::evaluate_one(build::cast(value.node, T::DTYPE), self.device())?;
        self.view_mut().target.replace(resized);
        Ok(self)
    }
}
