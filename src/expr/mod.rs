//! Lazy expressions: their types, operators and functions.

mod custom;
mod element;
mod evaluate;
mod filters;
mod fourier;
mod functions;
mod generators;
mod iterate;
mod operand;
mod operators;
mod random;
mod rank;
mod reductions;
mod reorder;
mod tuple;

/// Every free function.
pub(crate) mod free {
    pub use super::filters::*;
    pub use super::fourier::*;
    pub use super::functions::*;
    pub use super::generators::*;
    pub use super::iterate::{iterate, iterate_while};
    pub use super::reductions::*;
    pub use super::reorder::*;
}

pub use custom::{Arguments, ClFunction};
pub use element::{
    Accepts, Bits, CastsTo, Element, Float, IndexElement, Integer, Mix, Mixed, Number, Ordered,
    Real,
};
pub use iterate::{LoopState, NextState};
pub use operand::IntoExpr;
pub use random::ClRng;
#[cfg(feature = "ndarray")]
pub use rank::NdarrayDim;
pub use rank::{AtLeastMatrix, Axes, Dims, HigherRank, Joined, Multiplies, Rank};
pub(crate) use rank::{Joins, Ranks};
pub use rank::{Rank0, Rank1, Rank2, Rank3, Rank4, Rank5, Rank6};
pub use tuple::{Destination, Destinations, ExprTuple};

use crate::device::Device;
use crate::error::Result;
use crate::ir::NodeRef;
use crate::shape::Shape;
use std::fmt;
use std::marker::PhantomData;

// With ndarray's own type, a program may import both preludes.
#[cfg(feature = "ndarray")]
pub use ndarray::Axis;

/// The number of an axis, counting from the outermost. `Axis(0)` of a matrix runs down its columns.
#[cfg(not(feature = "ndarray"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Axis(pub usize);

/// A lazy expression with elements of type `T` and rank `D`.
///
/// It is an immutable value: it means what its operands held when it was written, whatever happens
/// to them later, and keeps their memory alive meanwhile. Building one never fails; a mismatch of
/// shapes or devices is reported when it is evaluated. Clones share the tree, and a shared subtree
/// is computed once.
#[must_use = "an expression does nothing until it is evaluated or assigned"]
pub struct Expr<T, D> {
    pub(crate) node: NodeRef,
    types: PhantomData<fn() -> (T, D)>,
}

/// A lazy scalar, such as a reduction.
pub type ScalarExpr<T> = Expr<T, Rank0>;
/// A lazy vector.
pub type VectorExpr<T> = Expr<T, Rank1>;
/// A lazy matrix.
pub type MatrixExpr<T> = Expr<T, Rank2>;

// The cells within a node change only where a value is kept, so a panic cannot leave one half-made.
impl<T, D> std::panic::UnwindSafe for Expr<T, D> {}
impl<T, D> std::panic::RefUnwindSafe for Expr<T, D> {}

impl<T, D> Expr<T, D> {
    pub(crate) fn new(node: NodeRef) -> Self {
        Self { node, types: PhantomData }
    }

    /// The number of elements.
    ///
    /// # Errors
    /// If the expression holds a mismatch of shapes or devices.
    pub fn len(&self) -> Result<usize> {
        Ok(self.node.valid()?.shape.len())
    }

    /// Whether there are no elements.
    ///
    /// # Errors
    /// As [`len`](Self::len).
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.len()? == 0)
    }

    /// The same expression. It lets code for arrays and views work on expressions too.
    pub fn view(&self) -> Self {
        self.clone()
    }

    /// The device of its arrays; `None` if it is made only of generators and host scalars, or
    /// holds an error.
    pub fn device(&self) -> Option<&'static Device> {
        self.node.device
    }
}

impl<T, D: Rank> Expr<T, D> {
    /// The length of each axis.
    ///
    /// # Errors
    /// As [`len`](Self::len).
    pub fn dims(&self) -> Result<D::Dims> {
        Ok(dims_of::<D>(self.node.valid()?.shape))
    }
}

pub(crate) fn dims_of<D: Rank>(shape: Shape) -> D::Dims {
    let mut dims = D::Dims::default();
    dims.as_mut().copy_from_slice(&shape.lens());
    dims
}

impl<T> MatrixExpr<T> {
    /// The number of rows.
    ///
    /// # Errors
    /// As [`len`](Self::len).
    pub fn rows(&self) -> Result<usize> {
        Ok(self.dims()?[0])
    }

    /// The numbers of rows and columns.
    ///
    /// # Errors
    /// As [`len`](Self::len).
    pub fn shape(&self) -> Result<(usize, usize)> {
        Ok((self.rows()?, self.cols()?))
    }

    /// The number of columns.
    ///
    /// # Errors
    /// As [`len`](Self::len).
    pub fn cols(&self) -> Result<usize> {
        Ok(self.dims()?[1])
    }
}

impl<T, D> Clone for Expr<T, D> {
    fn clone(&self) -> Self {
        Self::new(self.node.clone())
    }
}

impl<T, D> fmt::Debug for Expr<T, D> {
    /// Shows the type and shape. The tree may be too large to print; see [`explain`](Expr::explain).
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.node.valid() {
            Ok(node) => write!(f, "Expr({} of {})", node.shape, std::any::type_name::<T>()),
            Err(error) => write!(f, "Expr(error: {error})"),
        }
    }
}
