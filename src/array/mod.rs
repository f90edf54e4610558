//! Arrays on a device, and views of them.

mod assign;
mod construct;
mod display;
#[cfg(feature = "ndarray")]
mod ndarray;
mod raw;
mod read;
mod reshape;
mod slicing;

pub use raw::Shareable;

use crate::device::Device;
use crate::error::or_panic;
use crate::exec::{self, Target};
use crate::expr::{Element, Rank, Rank0, Rank1, Rank2, Rank3, Rank4, Rank5, Rank6, dims_of};
use crate::ir::{Layout, NodeRef};
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};

/// An owned, dense, row-major array on a device, with elements of type `T` and rank `D`.
///
/// Use it through [`ClScalar`], [`ClVector`], [`ClMatrix`] and [`ClArray3`] to [`ClArray6`].
pub struct Array<T, D> {
    pub(crate) node: NodeRef,
    types: PhantomData<fn() -> (T, D)>,
}

/// One value on a device.
pub type ClScalar<T> = Array<T, Rank0>;
/// A vector on a device.
pub type ClVector<T> = Array<T, Rank1>;
/// A row-major matrix on a device.
pub type ClMatrix<T> = Array<T, Rank2>;
/// A row-major array of three axes on a device.
pub type ClArray3<T> = Array<T, Rank3>;
/// A row-major array of four axes on a device.
pub type ClArray4<T> = Array<T, Rank4>;
/// A row-major array of five axes on a device.
pub type ClArray5<T> = Array<T, Rank5>;
/// A row-major array of six axes on a device.
pub type ClArray6<T> = Array<T, Rank6>;

/// A borrowed part of an array: an offset, a shape and strides. Making one touches no device.
#[must_use = "a view does nothing by itself"]
pub struct View<'a, T, D> {
    pub(crate) array: &'a NodeRef,
    pub(crate) layout: Layout,
    types: PhantomData<fn() -> (T, D)>,
}

/// A borrowed vector.
pub type VectorView<'a, T> = View<'a, T, Rank1>;
/// A borrowed matrix.
pub type MatrixView<'a, T> = View<'a, T, Rank2>;

/// A part of an array that can be assigned to. Narrowing one consumes it;
/// [`view_mut`](Self::view_mut) reborrows.
#[must_use = "a view does nothing by itself"]
pub struct ViewMut<'a, T, D> {
    pub(crate) target: Target<'a>,
    types: PhantomData<fn() -> (T, D)>,
}

/// One element that can be assigned to.
pub type ScalarViewMut<'a, T> = ViewMut<'a, T, Rank0>;
/// A vector that can be assigned to.
pub type VectorViewMut<'a, T> = ViewMut<'a, T, Rank1>;
/// A matrix that can be assigned to.
pub type MatrixViewMut<'a, T> = ViewMut<'a, T, Rank2>;

impl<T: Element, D: Rank> Array<T, D> {
    pub(crate) fn from_node(node: NodeRef) -> Self {
        Self { node, types: PhantomData }
    }

    /// A view of all of it.
    pub fn view(&self) -> View<'_, T, D> {
        View::new(&self.node, Layout::dense(self.node.shape))
    }

    /// A mutable view of all of it.
    pub fn view_mut(&mut self) -> ViewMut<'_, T, D> {
        ViewMut::new(Target::whole(&mut self.node))
    }
}

impl<'a, T: Element, D: Rank> View<'a, T, D> {
    fn new(array: &'a NodeRef, layout: Layout) -> Self {
        Self { array, layout, types: PhantomData }
    }

    /// The same view.
    pub fn view(&self) -> Self {
        *self
    }
}

impl<'a, T: Element, D: Rank> ViewMut<'a, T, D> {
    fn new(target: Target<'a>) -> Self {
        Self { target, types: PhantomData }
    }

    /// A read-only view of the same elements.
    pub fn view(&self) -> View<'_, T, D> {
        View::new(self.target.array, self.target.layout)
    }

    /// A mutable view of the same elements, which leaves this one usable afterwards.
    pub fn view_mut(&mut self) -> ViewMut<'_, T, D> {
        ViewMut::new(Target { array: self.target.array, layout: self.target.layout })
    }
}

stored_methods! {
    [D: Rank] D;
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.view().layout.shape.len()
    }

    /// The length of each axis.
    pub fn dims(&self) -> D::Dims {
        dims_of::<D>(self.view().layout.shape)
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The device that holds the elements.
    pub fn device(&self) -> &'static Device {
        self.view().array.storage().buffer.device()
    }
}

stored_methods! {
    [] Rank2;
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.dims()[0]
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows(), self.cols())
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.dims()[1]
    }
}

impl<T: Element, D: Rank> Clone for Array<T, D> {
    /// An independent copy, made on the device.
    ///
    /// # Panics
    /// If the device has no room. [`eval`](Self::eval) makes a copy and returns that error.
    #[track_caller]
    fn clone(&self) -> Self {
        Self::from_node(or_panic(exec::copy(&self.node)))
    }
}

impl<T, D> Drop for Array<T, D> {
    fn drop(&mut self) {
        self.node.disown();
    }
}

impl<T, D> Clone for View<'_, T, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, D> Copy for View<'_, T, D> {}

// A failed assignment leaves its destination as it was, so a panic exposes nothing half-made.
impl<T, D> UnwindSafe for Array<T, D> {}
impl<T, D> RefUnwindSafe for Array<T, D> {}
impl<T, D> UnwindSafe for View<'_, T, D> {}
impl<T, D> RefUnwindSafe for View<'_, T, D> {}
