//! Evaluating several expressions at once.

use super::evaluate::device_for;
use super::{Accepts, Element, IntoExpr, Rank};
use crate::array::{Array, ViewMut};
use crate::device::Device;
use crate::error::Result;
use crate::exec::{self, Target, Values};
use smallvec::smallvec;

/// Something to assign to: `&mut array`, or a mutable view.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a destination",
    label = "expected `&mut array` or a mutable view"
)]
pub trait Destination {
    /// The type of its elements.
    type Elem: Element;
    /// Its rank.
    type Rank: Rank;

    #[doc(hidden)]
    fn target(&mut self) -> Target<'_>;
}

macro_rules! destination {
    ($($type:ty),*) => {$(
        impl<T: Element, D: Rank> Destination for $type {
            type Elem = T;
            type Rank = D;

            fn target(&mut self) -> Target<'_> {
                self.view_mut().target
            }
        }
    )*};
}
destination!(&mut Array<T, D>, ViewMut<'_, T, D>, &mut ViewMut<'_, T, D>);

/// A tuple of destinations that accept the tuple of operands `R`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot take these results",
    label = "expected a tuple with one `&mut array` or mutable view for each result"
)]
pub trait Destinations<R> {
    #[doc(hidden)]
    fn receive(self, results: R) -> Result<()>;
}

/// A tuple of up to eight operands, of any ranks and types, that are evaluated together.
///
/// All of them read the old values of every array. Elementwise results of one shape are one kernel,
/// which computes shared subtrees once.
///
/// ```
/// use clfuse::prelude::*;
/// let mut x = ClVector::from_slice(&[1.0_f32, 2.0])?;
/// let mut y = ClVector::from_slice(&[10.0_f32, 20.0])?;
/// (&x + &y, &x - &y).assign_to((&mut x, &mut y))?;
/// let (low, high) = (y.min(), x.max()).eval()?;
/// assert_eq!((low.get()?, high.get()?), (-18.0, 22.0));
/// # Ok::<(), clfuse::Error>(())
/// ```
pub trait ExprTuple: Sized {
    /// A tuple of new arrays.
    type Arrays;

    #[doc(hidden)]
    fn evaluate(self, device: Option<&Device>) -> Result<Self::Arrays>;

    /// Computes each result into a new array.
    ///
    /// # Errors
    /// As [`Expr::eval`](crate::Expr::eval).
    fn eval(self) -> Result<Self::Arrays> {
        self.evaluate(None)
    }

    /// As [`eval`](Self::eval), on a given device.
    ///
    /// # Errors
    /// As [`Expr::eval_on`](crate::Expr::eval_on).
    fn eval_on(self, device: &Device) -> Result<Self::Arrays> {
        self.evaluate(Some(device))
    }

    /// Writes each result into its destination.
    ///
    /// # Errors
    /// As [`Array::assign`]. An error leaves every destination as it was.
    fn assign_to(self, destinations: impl Destinations<Self>) -> Result<()> {
        destinations.receive(self)
    }

    /// The kernels that [`eval`](Self::eval) would run, with their OpenCL source. Runs nothing.
    ///
    /// # Errors
    /// As [`Expr::explain`](crate::Expr::explain).
    fn explain(&self) -> Result<String>
    where
        Self: Clone;
}

macro_rules! tuple {
    ($($n:tt $result:ident $destination:ident),*) => {
        impl<$($result: IntoExpr),*> ExprTuple for ($($result,)*) {
            type Arrays = ($(Array<$result::Elem, $result::Rank>,)*);

            fn evaluate(self, device: Option<&Device>) -> Result<Self::Arrays> {
                let values: Values = smallvec![$(self.$n.into_expr().node),*];
                let device = match device { Some(device) => device, None => device_for(&values)? };
                let arrays = exec::evaluate(values, device)?;
                Ok(($(Array::from_node(arrays[$n].clone()),)*))
            }

            fn explain(&self) -> Result<String> where Self: Clone {
                let results = self.clone();
                let values = [$(results.$n.into_expr().node),*];
                exec::explain(&values, device_for(&values)?)
            }
        }

        impl<$($result: IntoExpr, $destination: Destination<Elem: Accepts<$result::Elem>>),*>
            Destinations<($($result,)*)> for ($($destination,)*)
        {
            fn receive(mut self, results: ($($result,)*)) -> Result<()> {
                $(ranks_meet!($destination::Rank, $result::Rank);)*
                let values: Values = smallvec![$(results.$n.into_expr().node),*];
                exec::assign("assign", &mut [$(self.$n.target()),*], values)
            }
        }
    };
}

tuple!(0 R0 D0);
tuple!(0 R0 D0, 1 R1 D1);
tuple!(0 R0 D0, 1 R1 D1, 2 R2 D2);
tuple!(0 R0 D0, 1 R1 D1, 2 R2 D2, 3 R3 D3);
tuple!(0 R0 D0, 1 R1 D1, 2 R2 D2, 3 R3 D3, 4 R4 D4);
tuple!(0 R0 D0, 1 R1 D1, 2 R2 D2, 3 R3 D3, 4 R4 D4, 5 R5 D5);
tuple!(0 R0 D0, 1 R1 D1, 2 R2 D2, 3 R3 D3, 4 R4 D4, 5 R5 D5, 6 R6 D6);
tuple!(0 R0 D0, 1 R1 D1, 2 R2 D2, 3 R3 D3, 4 R4 D4, 5 R5 D5, 6 R6 D6, 7 R7 D7);
