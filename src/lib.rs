//! Lazy array expressions, fused into single kernels for any OpenCL device.
//!
//! ```
//! use clfuse::prelude::*;
//!
//! let a = ClVector::from_slice(&[2.0_f32, 9.0, -4.0, 1.0])?;
//! let b = ClVector::from_slice(&[1.0_f32, 3.0, 2.0, 4.0])?;
//! let y = (&a / &b - 2.0).eval()?; // one kernel
//! assert_eq!(y.to_vec()?, [0.0, 1.0, -4.0, -1.75]);
//! # Ok::<(), clfuse::Error>(())
//! ```
//!
//! [`ClScalar`], [`ClVector`], [`ClMatrix`] and [`ClArray3`] to [`ClArray6`] live on a [`Device`].
//! Operators and functions on them and on their [`View`]s build an [`Expr`], which [`eval`](Expr::eval) or [`assign`](Array::assign)
//! turns into a kernel. Each function on this page is also a method. The [`guide`] covers the rest.

#![deny(unsafe_code)]

#[macro_use]
mod forms;

mod array;
mod choice;
mod codegen;
mod device;
mod error;
mod exec;
mod expr;
mod fuse;
mod ir;
mod kernel;
mod loops;
mod shape;
#[cfg(test)]
mod tests;
mod trace;

pub use array::{Array, Shareable, View, ViewMut};
pub use device::Memory;
pub use error::{Error, Result};
#[cfg(feature = "ndarray")]
pub use expr::NdarrayDim;
pub use expr::{Arguments, Destination, Destinations, LoopState, Multiplies, NextState};
pub use prelude::*;
pub use shape::Shape;
pub use {half, num_complex, ocl};

#[doc = include_str!("../docs/guide.md")]
pub mod guide {}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}

#[cfg(doctest)]
#[doc = include_str!("../docs/filters.md")]
mod filters {}

#[cfg(doctest)]
#[doc = include_str!("../docs/fourier.md")]
mod fourier {}

/// Every type, trait and function that expressions need. It leaves `Result` and `Error` alone.
pub mod prelude {
    pub use crate::array::{ClArray3, ClArray4, ClArray5, ClArray6, ClMatrix, ClScalar, ClVector};
    pub use crate::array::{MatrixView, MatrixViewMut, ScalarViewMut, VectorView, VectorViewMut};
    pub use crate::device::Device;
    pub use crate::expr::free::*;
    pub use crate::expr::{
        Accepts, Bits, CastsTo, Element, Float, IndexElement, Mix, Mixed, Number, Ordered, Real,
    };
    pub use crate::expr::{AtLeastMatrix, Axes, Dims, HigherRank, Integer};
    pub use crate::expr::{Axis, Joined, Rank, Rank0, Rank1, Rank2, Rank3, Rank4, Rank5, Rank6};
    pub use crate::expr::{ClFunction, ClRng, ExprTuple, IntoExpr};
    pub use crate::expr::{Expr, MatrixExpr, ScalarExpr, VectorExpr};
    pub use crate::ir::{convolve::Mode, padding::Edge};
    pub use crate::trace::{Trace, trace};
    pub use half::f16;
    #[cfg(feature = "ndarray")]
    pub use ndarray::{NewAxis, s};
    pub use num_complex::{Complex32, Complex64};
}
