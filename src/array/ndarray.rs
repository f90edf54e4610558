//! Conversions to and from `ndarray`, and slicing with its macro `s!`.

use super::slicing::{method, views};
use super::{Array, View, ViewMut};
use crate::device::Device;
use crate::error::{Error, Result, or_panic};
use crate::exec;
use crate::expr::{Element, Expr, NdarrayDim, Rank};
use crate::ir::Layout;
use crate::shape::{Dims, Shape};
use ndarray::{ArrayBase, Data, Dimension, SliceArg, SliceInfoElem};

impl<T: Element, D: Rank> Array<T, D> {
    /// Uploads an array or view of any memory order to the [best](Device::best) device.
    ///
    /// # Errors
    /// If there is no device, or it has no room.
    pub fn from_ndarray(array: &ArrayBase<impl Data<Elem = T>, D::Ix>) -> Result<Self> {
        Self::from_ndarray_on(&Device::best()?, array)
    }

    /// Uploads an array or view of any memory order to `device`.
    ///
    /// # Errors
    /// If the device has no room.
    pub fn from_ndarray_on(
        device: &Device,
        array: &ArrayBase<impl Data<Elem = T>, D::Ix>,
    ) -> Result<Self> {
        let shape = Shape::new(array.shape())?;
        if let Some(values) = array.as_slice() {
            return Self::upload(device, shape, values);
        }
        let mut order: Dims = (0..array.ndim()).collect();
        order.sort_by_key(|&axis| std::cmp::Reverse(array.strides()[axis]));
        let in_memory_order = array.view().into_dyn().permuted_axes(&order[..]);
        let Some(values) = in_memory_order.as_slice() else {
            let packed = array.as_standard_layout();
            return Self::upload(
                device,
                shape,
                packed.as_slice().expect("the standard layout is a slice"),
            );
        };
        // A device transposes much faster than the host does.
        let uploaded = Self::upload(device, Shape::new(in_memory_order.shape())?, values)?;
        let mut result = Self::from_node(exec::uninitialized(device, T::DTYPE, shape)?);
        result.view_mut().through::<D>(|x| x.permute("from_ndarray", &order))?.assign(uploaded)?;
        Ok(result)
    }
}

methods! {
    [D: Rank] D;
    /// Downloads the elements into a row-major `ndarray` array.
    ///
    /// # Errors
    /// As [`to_vec`](Self::to_vec).
    pub fn to_ndarray(&self) -> Result<ndarray::Array<T, D::Ix>> {
        let (lens, mut dim) = (self.expr().node.valid()?.shape.lens(), D::Ix::zeros(D::AXES));
        lens.iter().enumerate().for_each(|(axis, &len)| dim[axis] = len);
        Ok(ndarray::Array::from_shape_vec(dim, self.to_vec()?).expect("the length is the shape's"))
    }
}

impl<T: Element, D: Rank<Ix = I>, I, S: Data<Elem = T>> TryFrom<&ArrayBase<S, I>> for Array<T, D> {
    type Error = Error;

    fn try_from(array: &ArrayBase<S, I>) -> Result<Self> {
        Self::from_ndarray(array)
    }
}

macro_rules! downloads {
    ($($source:ty),*) => {$(
        impl<T: Element, D: Rank<Ix = I>, I> TryFrom<$source> for ndarray::Array<T, I> {
            type Error = Error;

            fn try_from(source: $source) -> Result<Self> {
                source.to_ndarray()
            }
        }
    )*};
}
downloads!(&Array<T, D>, View<'_, T, D>, &Expr<T, D>);

views! {
    /// The part that ndarray's `s![…]` describes, with the meaning that it has there: negative indices
    /// count from the end, and a negative step reverses its range.
    [D: Rank] slice[S: SliceArg<D::Ix, OutDim: NdarrayDim>](info: S): D => <S::OutDim as NdarrayDim>::Rank
        = |x| slice(x, info.as_ref()),
        fails "If an index or a range is out of bounds, or a step is 0.";
}

fn slice(mut layout: Layout, parts: &[SliceInfoElem]) -> Result<Layout> {
    const NAME: &str = "slice";
    // New axes come last, so that there are never more axes than at either end.
    let mut axis = 0;
    for &part in parts.iter().filter(|part| !part.is_new_axis()) {
        let len = layout.shape.axis_len(axis);
        let from_start = |index: isize| match index {
            0.. => Ok(index.unsigned_abs()),
            _ => len.checked_add_signed(index).ok_or_else(|| Error::OutOfBounds {
                operation: NAME,
                what: format!("index {index}"),
                len,
            }),
        };
        match part {
            SliceInfoElem::Index(index) => {
                layout = layout.index_axis(NAME, axis, from_start(index)?)?
            }
            SliceInfoElem::Slice { start, end, step } => {
                let (start, end) = (from_start(start)?, end.map_or(Ok(len), from_start)?);
                layout = layout.slice_axis(NAME, axis, &(start..end.max(start)))?;
                layout = if step < 0 { layout.rev_axis(NAME, axis)? } else { layout };
                layout = if step == 1 {
                    layout
                } else {
                    layout.step_by_axis(NAME, axis, step.unsigned_abs())?
                };
                axis += 1;
            }
            SliceInfoElem::NewAxis => {}
        }
    }
    let mut new_axes = parts
        .iter()
        .filter(|part| !part.is_index())
        .enumerate()
        .filter(|part| part.1.is_new_axis());
    new_axes.try_fold(layout, |layout, (axis, _)| layout.insert_axis(NAME, axis))
}
