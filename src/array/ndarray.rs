//! Conversions to and from `ndarray`.

use super::{Array, View};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::expr::{Element, Expr, Rank1, Rank2};
use crate::shape::Shape;
use ndarray::{Array1, Array2, ArrayBase, Data, Ix1, Ix2};

impl<T: Element> Array<T, Rank1> {
    /// Uploads a 1-D array or view of any stride to `device`.
    ///
    /// # Errors
    /// If the device has no room.
    pub fn from_ndarray_on(
        device: &Device,
        array: &ArrayBase<impl Data<Elem = T>, Ix1>,
    ) -> Result<Self> {
        let packed = array.as_standard_layout();
        Self::from_slice_on(device, packed.as_slice().expect("the standard layout is a slice"))
    }
}

impl<T: Element> Array<T, Rank2> {
    /// Uploads a 2-D array or view of any memory order to `device`.
    ///
    /// # Errors
    /// If the device has no room.
    pub fn from_ndarray_on(
        device: &Device,
        array: &ArrayBase<impl Data<Elem = T>, Ix2>,
    ) -> Result<Self> {
        let (rows, cols) = array.dim();
        // A device transposes much faster than the host does.
        if let (None, Some(columns)) = (array.as_slice(), array.t().to_slice()) {
            return Self::from_slice_on(device, cols, rows, columns)?.t().eval();
        }
        let packed = array.as_standard_layout();
        Self::upload(
            device,
            Shape::matrix(rows, cols),
            packed.as_slice().expect("the standard layout is a slice"),
        )
    }
}

methods! {
    [] Rank1;
    /// Downloads the elements into an `ndarray` array.
    ///
    /// # Errors
    /// As [`to_vec`](Self::to_vec).
    pub fn to_ndarray(&self) -> Result<Array1<T>> {
        self.to_vec().map(Array1::from)
    }
}

methods! {
    [] Rank2;
    /// Downloads the elements into a row-major `ndarray` array.
    ///
    /// # Errors
    /// As [`to_vec`](Self::to_vec).
    pub fn to_ndarray(&self) -> Result<Array2<T>> {
        let shape = self.expr().node.valid()?.shape;
        Ok(Array2::from_shape_vec(shape.extents(), self.to_vec()?).expect("the length is the shape's"))
    }
}

macro_rules! conversions {
    ($($rank:ident $dimension:ident),*) => {$(
        impl<T: Element> Array<T, $rank> {
            /// Uploads an array or view of any memory order to the [best](Device::best) device.
            ///
            /// # Errors
            /// If there is no device, or it has no room.
            pub fn from_ndarray(array: &ArrayBase<impl Data<Elem = T>, $dimension>) -> Result<Self> {
                Self::from_ndarray_on(&Device::best()?, array)
            }
        }

        impl<T: Element, S: Data<Elem = T>> TryFrom<&ArrayBase<S, $dimension>> for Array<T, $rank> {
            type Error = Error;

            fn try_from(array: &ArrayBase<S, $dimension>) -> Result<Self> {
                Self::from_ndarray(array)
            }
        }

        conversions!(@down $dimension: &Array<T, $rank>, View<'_, T, $rank>, &Expr<T, $rank>);
    )*};
    (@down $dimension:ident: $($source:ty),*) => {$(
        impl<T: Element> TryFrom<$source> for ndarray::Array<T, $dimension> {
            type Error = Error;

            fn try_from(source: $source) -> Result<Self> {
                source.to_ndarray()
            }
        }
    )*};
}
conversions!(Rank1 Ix1, Rank2 Ix2);
