//! `+ - * / %`, `& | ^ << >>` and their unary and compound forms, for every kind of operand.

use super::{
    Accepts, Bits, Element, Expr, Integer, IntoExpr, Joined, Mix, Mixed, Number, Ordered, Rank,
    Rank0, Rank1, Rank2, Rank3, Rank4, Rank5, Rank6,
};
use crate::array::{Array, View, ViewMut};
use crate::error::{Error, Result, or_panic};
use crate::ir::{Function, Node, build, element_table};
use std::ops;

/// Passes each type that stands for an array in an operation to a macro.
macro_rules! for_each_operand {
    ($callback:ident $arguments:tt) => {
        $callback!(Array<T, D>, $arguments);
        $callback!(&Array<T, D>, $arguments);
        $callback!(&&Array<T, D>, $arguments);
        $callback!(&mut Array<T, D>, $arguments);
        $callback!(View<'_, T, D>, $arguments);
        $callback!(&View<'_, T, D>, $arguments);
        $callback!(&ViewMut<'_, T, D>, $arguments);
        $callback!(Expr<T, D>, $arguments);
        $callback!(&Expr<T, D>, $arguments);
    };
}

macro_rules! binary {
    ($operand:ty, ($trait:ident $method:ident [$($bound:tt)*])) => {
        impl<T: Element + Mix<R::Elem>, D: Rank, R: IntoExpr> ops::$trait<R> for $operand
        where
            Mixed<T, R::Elem>: $($bound)*,
        {
            type Output = Expr<Mixed<T, R::Elem>, Joined<D, R::Rank>>;

            fn $method(self, right: R) -> Self::Output {
                ranks_meet!(D, R::Rank);
                let operands = [self.into_expr().node, right.into_expr().node];
                Expr::new(build::apply(paste::paste!(Function::[<$method:camel>]), Mixed::<T, R::Elem>::DTYPE, operands))
            }
        }
    };
}

macro_rules! scalar_on_the_left {
    ($operand:ty, ($scalar:ty: $($trait:ident $method:ident)*)) => {$(
        impl<T: Element, D: Rank> ops::$trait<$operand> for $scalar
        where
            $scalar: Mix<T>,
        {
            type Output = Expr<Mixed<$scalar, T>, D>;

            fn $method(self, right: $operand) -> Self::Output {
                let operands = [self.into_expr().node, right.into_expr().node];
                Expr::new(build::apply(paste::paste!(Function::[<$method:camel>]), Mixed::<$scalar, T>::DTYPE, operands))
            }
        }
    )*};
}

/// Gives each row of the table the operators of its class.
macro_rules! scalars_on_the_left {
    ($($dtype:ident: $type:ty, $class:ident, $register:literal;)*) => {
        $(scalars_on_the_left!($class $type);)*
    };
    (Complex $type:ty) => {
        for_each_operand!(scalar_on_the_left ($type: Add add Sub sub Mul mul Div div));
    };
    (Real $type:ty) => {
        scalars_on_the_left!(Complex $type);
        for_each_operand!(scalar_on_the_left ($type: Rem rem));
    };
    (Mask $type:ty) => {
        for_each_operand!(scalar_on_the_left ($type: BitAnd bitand BitOr bitor BitXor bitxor));
    };
    (Half $type:ty) => {};
    ($integer:ident $type:ty) => {
        for_each_operand!(scalar_on_the_left ($type: Shl shl Shr shr));
        scalars_on_the_left!(Real $type);
        scalars_on_the_left!(Mask $type);
    };
}
element_table!(scalars_on_the_left);

macro_rules! in_place {
    ($destination:ty, $trait:ident $method:ident $symbol:literal [$($bound:tt)*]) => {
        paste::paste! {
            impl<T: $($bound)*, D: Rank> $destination {
                #[doc = concat!("`self ", $symbol, "= right`, returning the error where the operator panics.")]
                ///
                /// # Errors
                /// As [`assign`](Self::assign).
                pub fn [<$method _mut>]<R: IntoExpr>(&mut self, right: R) -> Result<&mut Self>
                where
                    T: Accepts<R::Elem>,
                {
                    ranks_meet!(D, R::Rank);
                    self.update(Function::[<$method:camel>].name(), [right.into_expr().node], |own, [right]| {
                        build::apply(Function::[<$method:camel>], T::DTYPE, [own, right])
                    })
                }
            }

            impl<T: $($bound)* + Accepts<R::Elem>, D: Rank, R: IntoExpr> ops::[<$trait Assign>]<R> for $destination {
                /// # Panics
                #[doc = concat!("If [`", stringify!($method), "_mut`](Self::", stringify!($method), "_mut) would fail.")]
                #[track_caller]
                fn [<$method _assign>](&mut self, right: R) {
                    ranks_meet!(D, R::Rank);
                    or_panic(self.[<$method _mut>](right));
                }
            }
        }
    };
}

macro_rules! operator {
    ($trait:ident $method:ident $symbol:literal [$($bound:tt)*]) => {
        for_each_operand!(binary ($trait $method [$($bound)*]));
        in_place!(Array<T, D>, $trait $method $symbol [$($bound)*]);
        in_place!(ViewMut<'_, T, D>, $trait $method $symbol [$($bound)*]);

        paste::paste! {
            /// Grows the tree, and computes nothing.
            impl<T: $($bound)* + Accepts<R::Elem>, D: Rank, R: IntoExpr> ops::[<$trait Assign>]<R> for Expr<T, D>
            where
                D: Covers<R::Rank>,
            {
                fn [<$method _assign>](&mut self, right: R) {
                    ranks_meet!(D, R::Rank);
                    self.node = build::apply(Function::[<$method:camel>], T::DTYPE, [self.node.clone(), right.into_expr().node]);
                }
            }
        }
    };
}

/// A rank that an operand of rank `R` does not raise.
#[diagnostic::on_unimplemented(message = "compound assignment cannot raise an expression's rank")]
pub trait Covers<R> {}
impl<D: Rank + super::rank::Joins<With<R> = D>, R: Rank> Covers<R> for D {}

operator!(Add add "+" [Number]);
operator!(Sub sub "-" [Number]);
operator!(Mul mul "*" [Number]);
operator!(Div div "/" [Number]);
operator!(Rem rem "%" [Number + Ordered]);
operator!(BitAnd bitand "&" [Bits]);
operator!(BitOr bitor "|" [Bits]);
operator!(BitXor bitxor "^" [Bits]);
operator!(Shl shl "<<" [Integer]);
operator!(Shr shr ">>" [Integer]);

macro_rules! unary {
    ($operand:ty, ($trait:ident $method:ident $bound:ident)) => {
        impl<T: $bound, D: Rank> ops::$trait for $operand {
            type Output = Expr<T, D>;

            fn $method(self) -> Expr<T, D> {
                Expr::new(build::apply(Function::$trait, T::DTYPE, [self.into_expr().node]))
            }
        }
    };
}
for_each_operand!(unary (Neg neg Number));
for_each_operand!(unary (Not not Bits));

macro_rules! unary_in_place {
    ($($destination:ty),*) => {$(
        impl<T: Element, D: Rank> $destination {
            /// Negates each element in place.
            ///
            /// # Errors
            /// As [`assign`](Self::assign).
            pub fn neg_mut(&mut self) -> Result<&mut Self> where T: Number {
                self.update("neg", [], |own, []| build::apply(Function::Neg, T::DTYPE, [own]))
            }

            /// Inverts each element's bits in place.
            ///
            /// # Errors
            /// As [`assign`](Self::assign).
            pub fn not_mut(&mut self) -> Result<&mut Self> where T: Bits {
                self.update("not", [], |own, []| build::apply(Function::Not, T::DTYPE, [own]))
            }
        }
    )*};
}
unary_in_place!(Array<T, D>, ViewMut<'_, T, D>);

const NO_OPERANDS: &str =
    "an iterator of no operands has no shape; `fold` from a first value, such as `full(n, 0.0)`";

macro_rules! fold {
    ($trait:ident $method:ident $function:ident $nothing:literal) => {
        /// No arrays give no shape, which is an error at evaluation.
        impl<T: Number, D: Rank, R: IntoExpr<Elem = T, Rank = D>> std::iter::$trait<R>
            for Expr<T, D>
        {
            fn $method<I: Iterator<Item = R>>(operands: I) -> Self {
                let nodes = operands.map(|operand| operand.into_expr().node);
                let folded =
                    nodes.reduce(|a, b| build::apply(Function::$function, T::DTYPE, [a, b]));
                Self::new(folded.unwrap_or_else(|| match D::AXES {
                    0 => build::number(T::DTYPE, $nothing),
                    _ => Node::invalid(T::DTYPE, Error::argument(stringify!($method), NO_OPERANDS)),
                }))
            }
        }
    };
}
fold!(Sum sum Add 0.0);
fold!(Product product Mul 1.0);

macro_rules! bundle {
    ($(#[$doc:meta])* $name:ident<$($parameter:ident),*>: $($bound:tt)*) => {
        $(#[$doc])*
        pub trait $name<$($parameter),*>: Sized + $($bound)* {}
        impl<S: $($bound)*, $($parameter),*> $name<$($parameter),*> for S {}
    };
}

bundle!(LeftOf<R, O>: ops::Add<R, Output = O> + ops::Sub<R, Output = O> + ops::Mul<R, Output = O> + ops::Div<R, Output = O>);

bundle!(
    /// Lets a generic scalar stand on the left of arrays of its own type.
    OnTheLeft<>: LeftOfRank<Rank0> + LeftOfRank<Rank1> + LeftOfRank<Rank2> + LeftOfRank<Rank3>
        + LeftOfRank<Rank4> + LeftOfRank<Rank5> + LeftOfRank<Rank6>
);

bundle!(LeftOfRank<D>:
    LeftOf<Array<Self, D>, Expr<Self, D>>
    + LeftOf<Expr<Self, D>, Expr<Self, D>>
    + for<'a> LeftOf<&'a Array<Self, D>, Expr<Self, D>>
    + for<'a> LeftOf<&'a Expr<Self, D>, Expr<Self, D>>
    + for<'a> LeftOf<View<'a, Self, D>, Expr<Self, D>>
    + for<'a, 'b> LeftOf<&'a View<'b, Self, D>, Expr<Self, D>>
);
