//! Everything that can stand in an expression.

use super::{Element, Expr, Rank, Rank0};
use crate::array::{Array, View, ViewMut};
use crate::ir::{build, element_table, rolling};

/// An operand: a host scalar, or an array, view or expression, owned or borrowed.
///
/// `impl IntoExpr<Elem = T>` names any of them in a function of your own.
///
/// ```
/// use clfuse::prelude::*;
///
/// fn energy<T: Real>(x: impl IntoExpr<Elem = T>) -> ScalarExpr<T> {
///     sqr(x).sum() * T::from_f64(0.5)
/// }
/// let v = ClVector::from_slice(&[1.0_f32, 2.0, 4.0])?;
/// assert_eq!(energy(&v).get()?, 10.5);
/// assert_eq!(energy(v.select(1..) * 2.0).get()?, 40.0);
/// # Ok::<(), clfuse::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an operand",
    label = "expected an array, a view, an expression or a scalar",
    note = "the element types are f32, f64, Complex32, Complex64, integers of 8 to 64 bits, bool and f16",
    note = "a `Result` needs a `?` first, and a `usize` an `as`"
)]
pub trait IntoExpr {
    /// The type of its elements.
    type Elem: Element;
    /// Its rank.
    type Rank: Rank;

    /// An expression with the values that the operand has now.
    fn into_expr(self) -> Expr<Self::Elem, Self::Rank>;
}

// Being the one impl that fits a bare literal is what lets `&a * 2.0` infer the literal's type.
#[diagnostic::do_not_recommend]
impl<T: Element> IntoExpr for T {
    type Elem = T;
    type Rank = Rank0;

    fn into_expr(self) -> Expr<T, Rank0> {
        Expr::new(build::constant(T::DTYPE, self.to_argument()))
    }
}

macro_rules! scalar_reference {
    ($($dtype:ident: $type:ty, $class:ident, $register:literal;)*) => {$(
        scalar_reference!(@one &$type, $type);
        scalar_reference!(@one &&$type, $type);
    )*};
    (@one $reference:ty, $type:ty) => {
        #[diagnostic::do_not_recommend]
        impl IntoExpr for $reference {
            type Elem = $type;
            type Rank = Rank0;

            fn into_expr(self) -> Expr<$type, Rank0> {
                (*self).into_expr()
            }
        }
    };
}
element_table!(scalar_reference);

macro_rules! operand {
    ($($type:ty),* => |$this:ident| $node:expr) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Element, D: Rank> IntoExpr for $type {
            type Elem = T;
            type Rank = D;

            fn into_expr(self) -> Expr<T, D> {
                let $this = self;
                Expr::new($node)
            }
        }
    )*};
}

operand!(Expr<T, D> => |owned| owned.node);
operand!(Array<T, D> => |owned| owned.node.clone());
operand!(
    &Expr<T, D>, &&Expr<T, D>, &&&Expr<T, D>, &mut Expr<T, D>,
    &Array<T, D>, &&Array<T, D>, &&&Array<T, D>, &mut Array<T, D>, &&mut Array<T, D>
    => |borrowed| borrowed.node.clone()
);
operand!(View<'_, T, D>, &View<'_, T, D>, &&View<'_, T, D> => |view| rolling::part(view.array, view.layout));
operand!(
    ViewMut<'_, T, D>, &ViewMut<'_, T, D>, &&ViewMut<'_, T, D>, &mut ViewMut<'_, T, D>, &&mut ViewMut<'_, T, D>
    => |view| view.target.array.part(view.target.layout)
);
