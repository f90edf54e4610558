//! Arrays that are computed from their indices, and use no memory inside an expression.

use super::{Element, Expr, Float, MatrixExpr, Number, VectorExpr};
use crate::ir::{DType, Function, Kind, Node, build, spacing};
use crate::shape::Shape;

/// `len` copies of `value`.
pub fn full<T: Element>(len: usize, value: T) -> VectorExpr<T> {
    let filled = |shape| {
        Node::source(T::DTYPE, shape, None, Kind::Constant(value.to_argument().to_le_bytes()))
    };
    Expr::new(build::deferred(T::DTYPE, || Shape::new(&[len]).map(filled)))
}

/// `start + i * step` for `i` in `0..len`. Floating values are in order, and are rounded once; past
/// 2²⁴ values in single precision they are within two ulps.
pub fn ramp<T: Number>(len: usize, start: T, step: T) -> VectorExpr<T> {
    Expr::new(spacing::ramp(T::DTYPE, len, [start, step].map(T::to_argument)))
}

/// `len` evenly spaced values, in order from exactly `first` to exactly `last`, each within two ulps.
/// A single value is `first`.
pub fn linspace<T: Float>(first: T, last: T, len: usize) -> VectorExpr<T> {
    Expr::new(spacing::linspace(T::DTYPE, len, [first, last].map(T::to_argument)))
}

/// The identity matrix with `size` rows and columns.
pub fn eye<T: Element>(size: usize) -> MatrixExpr<T> {
    Expr::new(build::deferred(T::DTYPE, || {
        let shape = Shape::new(&[size, size])?;
        let indices = [0, 1].map(|axis| build::along_axis(build::positions(size), axis, shape));
        Ok(build::cast(build::apply(Function::EqElem, DType::Bool, indices), T::DTYPE))
    }))
}
