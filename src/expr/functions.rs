//! The elementwise functions: each row of the table as a free function, a method and a `_mut` form.

use super::element::OrderedNumber;
use super::{
    Accepts, CastsTo, Element, Expr, Float, IntoExpr, Joined, Mix, Mixed, Number, Ordered, Rank,
    Real,
};
use crate::error::Result;
use crate::ir::{DType, Function, Kind, NodeRef, build, function_table, power};

/// Applies a function of the table to operands that are first brought to the type `common`.
fn call<const N: usize>(
    function: Function,
    common: DType,
    result: DType,
    operands: [NodeRef; N],
) -> NodeRef {
    if let (Function::Pow, [base, exponent]) = (function, &operands[..])
        && let Kind::Constant(bits) = exponent.kind
        && exponent.shape.rank() == 0
        && exponent.device.is_none()
        && let Some(exponent) = power::small_exponent(exponent.dtype, u128::from_le_bytes(bits))
    {
        return power::integer(build::cast(base.clone(), common), exponent);
    }
    build::apply(function, result, operands.map(|operand| build::cast(operand, common.computed())))
}

macro_rules! result_type {
    (Same $type:ty) => {
        $type
    };
    (Real $type:ty) => {
        <$type as Number>::Magnitude
    };
    (Complex $type:ty) => {
        <$type as Float>::Complex
    };
    (Mask $type:ty) => {
        bool
    };
}

macro_rules! in_place {
    (Complex $($row:tt)*) => {};
    (Mask $($row:tt)*) => {};
    ($result:ident $name:ident $bound:ident $($operand:ident: $type:ident)*) => {
        paste::paste! {
            destination_methods! {
                [D: Rank] D;
                #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), "), in place.")]
                ///
                /// # Errors
                /// As [`assign`](Self::assign).
                pub fn [<$name _mut>]<$($type: IntoExpr),*>(&mut self $(, $operand: $type)*) -> Result<&mut Self>
                where
                    T: $bound + Accepts<result_type!($result T)> $(+ Accepts<$type::Elem>)*,
                {
                    $(ranks_meet!(D, $type::Rank);)*
                    let others = [$($operand.into_expr().node),*];
                    by_pointer!(Self::update, self, stringify!($name), others, |own, others| {
                        let [$($operand),*] = others;
                        by_pointer!(call, Function::[<$name:camel>], T::DTYPE, <result_type!($result T)>::DTYPE, [own $(, $operand)*])
                    })
                }
            }
        }
    };
}

macro_rules! row {
    ($(#[$doc:meta])* $name:ident($x:ident) $($rest:tt)*) => {
        row!(@define $(#[$doc])* $name $x [] T, D, [] $($rest)*);
    };
    ($(#[$doc:meta])* $name:ident($x:ident, $y:ident) $($rest:tt)*) => {
        row!(@define $(#[$doc])* $name $x [$y: Y] Mixed<T, Y::Elem>, Joined<D, Y::Rank>, [T: Mix<Y::Elem>,] $($rest)*);
    };
    ($(#[$doc:meta])* $name:ident($x:ident, $y:ident, $z:ident) $($rest:tt)*) => {
        row!(@define $(#[$doc])* $name $x [$y: Y $z: Z]
            Mixed<Mixed<T, Y::Elem>, Z::Elem>, Joined<Joined<D, Y::Rank>, Z::Rank>,
            [T: Mix<Y::Elem>, Mixed<T, Y::Elem>: Mix<Z::Elem>,] $($rest)*);
    };
    (@define $(#[$doc:meta])* $name:ident $x:ident [$($operand:ident: $type:ident)*]
        $common:ty, $rank:ty, [$($mixing:tt)*] $bound:ident $result:ident
    ) => {
        function! {
            $(#[$doc])*
            fn $name[$($type: IntoExpr),*]($x $(, $operand: $type)*) -> Expr<result_type!($result $common), $rank>
            where [$($mixing)* $common: $bound] {
                all_ranks_meet!(D $(, $type::Rank)*);
                let function = paste::paste!(Function::[<$name:camel>]);
                by_pointer!(call, function, <$common>::DTYPE, <result_type!($result $common)>::DTYPE, [$x $(, $operand.into_expr().node)*])
            }
        }
        in_place!($result $name $bound $($operand: $type)*);
    };
}

macro_rules! rows {
    ($($(#[$doc:meta])* $name:ident $operands:tt: $bound:ident -> $result:ident, $cost:literal;)*) => {
        $(row!($(#[$doc])* $name $operands $bound $result);)*
    };
}
function_table!(rows);

function! {
    /// `x` to an integer power, with `0⁰ = 1`. Powers from -8 to 16, or of complex numbers
    /// from -4 to 8, become products.
    fn powi[](x, exponent: i32) -> Expr<T, D> where [T: Number] {
        power::integer(x, exponent)
    }
}

destination_methods! {
    [D: Rank] D;
    /// [`powi`](Self::powi), in place.
    ///
    /// # Errors
    /// As [`assign`](Self::assign).
    pub fn powi_mut(&mut self, exponent: i32) -> Result<&mut Self> where T: Number {
        self.update("powi", [], |own, []| power::integer(own, exponent))
    }
}

/// `then` where `mask` is true and `otherwise` elsewhere. What is not chosen has no effect, even if
/// it is NaN.
#[allow(clippy::type_complexity, reason = "it is the rule for three operands, spelled out")]
pub fn if_else<M, A, B>(
    mask: M,
    then: A,
    otherwise: B,
) -> Expr<Mixed<A::Elem, B::Elem>, Joined<Joined<M::Rank, A::Rank>, B::Rank>>
where
    M: IntoExpr<Elem = bool>,
    A: IntoExpr<Elem: Mix<B::Elem>>,
    B: IntoExpr,
{
    all_ranks_meet!(M::Rank, A::Rank, B::Rank);
    let dtype = Mixed::<A::Elem, B::Elem>::DTYPE;
    let [then, otherwise] =
        [then.into_expr().node, otherwise.into_expr().node].map(|x| build::cast(x, dtype));
    Expr::new(build::apply(Function::IfElse, dtype, [mask.into_expr().node, then, otherwise]))
}

/// Converts each element as Rust's `as` does; see [`Expr::cast`].
pub fn cast<U: Element, X: IntoExpr>(x: X) -> Expr<U, X::Rank>
where
    X::Elem: CastsTo<U>,
{
    Expr::new(build::cast(x.into_expr().node, U::DTYPE))
}

methods! {
    [D: Rank] D;
    /// Converts each element as Rust's `as` does: integers wrap, and floats saturate to integers,
    /// with NaN giving 0. A `bool` becomes 0 or 1, and a real number a complex one. An `f16` is
    /// rounded to once, with ties to even.
    pub fn cast<U: Element>(&self) -> Expr<U, D> where T: CastsTo<U> {
        cast(self)
    }

    /// `then` where this mask is true and `otherwise` elsewhere; see [`if_else`].
    #[allow(clippy::type_complexity, reason = "it is the rule for three operands, spelled out")]
    pub fn if_else<A, B>(&self, then: A, otherwise: B) -> Expr<Mixed<A::Elem, B::Elem>, Joined<Joined<D, A::Rank>, B::Rank>>
    where
        T: super::element::IsBool,
        A: IntoExpr<Elem: Mix<B::Elem>>,
        B: IntoExpr,
    {
        all_ranks_meet!(D, A::Rank, B::Rank);
        if_else::<_, A, B>(Expr::<bool, D>::new(self.into_expr().node), then, otherwise)
    }
}
