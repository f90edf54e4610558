//! The frequencies of a spectrum's bins, and their order.

use super::scaled;
use crate::error::Error;
use crate::ir::build::{cast, deferred, positions};
use crate::ir::reorder::{choose, integer, rotate, with};
use crate::ir::slicing::axis_set;
use crate::ir::{DType, Function, NodeRef};

/// Those of the first `bins` of a transform of `len` samples. Any from `positive` on are negative.
pub(crate) fn frequencies(
    name: &'static str,
    dtype: DType,
    len: usize,
    spacing: f64,
    [bins, positive]: [usize; 2],
) -> NodeRef {
    deferred(dtype, || {
        if len == 0 {
            return Err(Error::argument(name, "a transform cannot have a length of 0"));
        }
        if spacing == 0.0 || !spacing.is_finite() {
            return Err(Error::argument(name, format!("the spacing cannot be {spacing}")));
        }
        let at = positions(bins);
        let negative = with(Function::Sub, &at, len as i64);
        let signed = choose(Function::Lt, &at, integer(&at, positive as i64), at.clone(), negative);
        Ok(scaled(cast(signed, dtype), 1.0 / (len as f64 * spacing)))
    })
}

/// Rotates each of `axes`, or all, by half its length: forward for a `sign` of 1, and back for -1.
pub(crate) fn shift(
    name: &'static str,
    x: NodeRef,
    axes: Option<&[usize]>,
    sign: isize,
) -> NodeRef {
    deferred(x.dtype, || {
        let shape = x.valid()?.shape;
        let axes = axes.map_or(Ok(shape.all_axes()), |axes| axis_set(name, shape, axes))?;
        let half = |axis: usize| (shape.axis_len(axis) / 2) as isize;
        Ok(axes.iter().fold(x, |x, axis| rotate(name, x, axis, sign * half(axis))))
    })
}
