//! Arrays that are computed from their indices, and use no memory inside an expression.

use super::{Element, Expr, Float, MatrixExpr, Number, VectorExpr};
use crate::ir::window::Window;
use crate::ir::{Affine, DType, Function, Kind, Node, NodeRef, build};
use crate::shape::Shape;

fn constant<T: Element>(value: T) -> NodeRef {
    build::constant(T::DTYPE, value.to_argument())
}

/// `len` copies of `value`.
pub fn full<T: Element>(len: usize, value: T) -> VectorExpr<T> {
    let filled = |shape| {
        Node::source(T::DTYPE, shape, None, Kind::Constant(value.to_argument().to_le_bytes()))
    };
    Expr::new(build::deferred(T::DTYPE, || Shape::vector(len).checked().map(filled)))
}

fn ramp_over<T: Number>(positions: NodeRef, start: T, step: T) -> NodeRef {
    let steps = build::apply(
        Function::Mul,
        T::DTYPE,
        [build::cast(positions, T::DTYPE.real()), constant(step)],
    );
    build::apply(Function::Add, T::DTYPE, [constant(start), steps])
}

/// `start + i * step` for `i` in `0..len`.
pub fn ramp<T: Number>(len: usize, start: T, step: T) -> VectorExpr<T> {
    Expr::new(ramp_over(build::positions(len), start, step))
}

/// `len` evenly spaced values, from exactly `first` to exactly `last`. A single value is `first`.
pub fn linspace<T: Float>(first: T, last: T, len: usize) -> VectorExpr<T> {
    let intervals = len.saturating_sub(1).max(1);
    // Ends so far apart that their difference overflows are spaced at half the scale.
    let is_finite = (last - first) * T::zero() == T::zero();
    let scale = T::from_f64(if is_finite { 1.0 } else { 0.5 });
    let step = (last * scale - first * scale) / T::from_f64(intervals as f64);
    let positions = build::positions(len);
    let mut values = ramp_over(positions.clone(), first * scale, step);
    if !is_finite {
        values =
            build::apply(Function::Mul, T::DTYPE, [values, build::number(T::DTYPE.real(), 2.0)]);
    }
    let end = build::constant(positions.dtype, intervals as u128);
    let is_last = build::apply(Function::EqElem, DType::Bool, [positions, end]);
    Expr::new(build::apply(Function::IfElse, T::DTYPE, [is_last, constant(last), values]))
}

/// The identity matrix with `size` rows and columns.
pub fn eye<T: Element>(size: usize) -> MatrixExpr<T> {
    let along = |axis| {
        build::view(
            build::positions(size),
            Window::new(Shape::matrix(size, size), Affine::ZERO, axis),
        )
    };
    let is_diagonal =
        build::apply(Function::EqElem, DType::Bool, [Affine::ROW, Affine::COLUMN].map(along));
    Expr::new(build::cast(is_diagonal, T::DTYPE))
}
