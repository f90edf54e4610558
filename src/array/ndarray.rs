//! Conversions to and from `ndarray`, and slicing with its macro `s!`.

use super::slicing::{method, views};
use super::{Array, View, ViewMut};
use crate::device::Device;
use crate::error::{Error, Result, or_panic};
use crate::exec;
use crate::expr::{Element, Expr, NdarrayDim, Rank};
use crate::ir::Layout;
use crate::ir::slicing::out_of_bounds;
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
    let (shape, mut kept) = (layout.shape, 0);
    for (axis, &part) in parts.iter().filter(|part| !part.is_new_axis()).enumerate() {
        let len = shape.axis_len(axis);
        // It must lie below `limit`.
        let from_start = |index: isize, limit: usize| {
            let place =
                if index < 0 { len.checked_add_signed(index) } else { Some(index.unsigned_abs()) };
            let kind = if part.is_index() { "index" } else { "range" };
            place
                .filter(|&place| place < limit)
                .ok_or_else(|| out_of_bounds(NAME, format!("{kind} {part}"), shape, axis))
        };
        match part {
            SliceInfoElem::Index(index) => {
                layout = layout.index_axis(NAME, kept, from_start(index, len)?)?
            }
            SliceInfoElem::Slice { start, end, step } => {
                let (start, end) = (
                    from_start(start, len + 1)?,
                    end.map_or(Ok(len), |end| from_start(end, len + 1))?,
                );
                layout = layout.slice_axis(NAME, kept, &(start..end.max(start)))?;
                if step < 0 {
                    layout = layout.rev_axis(NAME, kept)?;
                }
                if step != 1 {
                    layout = layout.step_by_axis(NAME, kept, step.unsigned_abs())?;
                }
                kept += 1;
            }
            SliceInfoElem::NewAxis => {}
        }
    }
    let results = parts.iter().filter(|part| !part.is_index()).enumerate();
    results
        .filter(|(_, part)| part.is_new_axis())
        .try_fold(layout, |layout, (axis, _)| layout.insert_axis(NAME, axis))
}
