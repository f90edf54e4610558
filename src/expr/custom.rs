//! Users' own elementwise functions.

use super::{Element, Expr, IntoExpr, Joined, Rank};
use crate::ir::{Custom, DType, Operation, build};
use std::marker::PhantomData;
use std::sync::Arc;

/// An elementwise function with a body in OpenCL C. It fuses like a builtin.
///
/// `A` is a tuple of one to four parameter types, and `R` is the result type. In the body they are
/// `float`, `double`, `float2` and `double2` (complex, as `.x` and `.y`), `char` to `ulong`, and
/// `bool`. An `f16` is its bits, in a `ushort`.
///
/// ```
/// use clfuse::prelude::*;
///
/// // SAFETY: the body only computes with its parameters.
/// let leaky = unsafe {
///     ClFunction::<(f32, f32), f32>::new(["x", "slope"], "return x > 0 ? x : slope * x;")
/// };
/// let x = ClVector::from_slice(&[-2.0_f32, 3.0])?;
/// assert_eq!((leaky.call(&x, 0.5) + 1.0).to_vec()?, [0.0, 4.0]); // one kernel
/// # Ok::<(), clfuse::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ClFunction<A, R> {
    definition: Arc<Custom>,
    types: PhantomData<fn(A) -> R>,
}

/// The parameter lists of a [`ClFunction`]: tuples of one to four element types.
pub trait Arguments {
    /// An array with a name for each parameter.
    type Names<'a>: IntoIterator<Item = &'a str>;

    #[doc(hidden)]
    const DTYPES: &[DType];
}

impl<A: Arguments, R: Element> ClFunction<A, R> {
    /// Declares a function from the names of its parameters and the statements of its body.
    ///
    /// A body that does not compile gives [`Error::Build`](crate::Error::Build), with the compiler's
    /// log, when an expression that uses it is evaluated.
    ///
    /// # Safety
    /// The names and the body become kernel code as they are. The body must end, must touch no
    /// memory but its own variables, and must have no undefined behaviour. That holds for any
    /// parameter values: it may also run on stand-ins for lanes past the end of an array.
    #[allow(unsafe_code, reason = "the caller vouches for raw source")]
    pub unsafe fn new(names: A::Names<'_>, body: &str) -> Self {
        let parameters =
            names.into_iter().map(str::to_owned).zip(A::DTYPES.iter().copied()).collect();
        let definition = Arc::new(Custom { parameters, result: R::DTYPE, body: body.to_owned() });
        Self { definition, types: PhantomData }
    }
}

macro_rules! arity {
    ($count:literal, $rank:ty, $($operand:ident $element:ident $own_rank:ident),*) => {
        impl<$($element: Element),*> Arguments for ($($element,)*) {
            type Names<'a> = [&'a str; $count];
            const DTYPES: &[DType] = &[$($element::DTYPE),*];
        }

        impl<$($element: Element,)* R: Element> ClFunction<($($element,)*), R> {
            /// Applies the function to each element. Shapes meet as they do for operators.
            #[allow(clippy::type_complexity, reason = "it is the rule for ranks, spelled out")]
            pub fn call<$($own_rank: Rank),*>(
                &self,
                $($operand: impl IntoExpr<Elem = $element, Rank = $own_rank>),*
            ) -> Expr<R, $rank> {
                all_ranks_meet!($($own_rank),*);
                let operands = smallvec::smallvec![$($operand.into_expr().node),*];
                Expr::new(build::elementwise("call", Operation::Custom(self.definition.clone()), R::DTYPE, operands))
            }
        }
    };
}

arity!(1, D0, a A D0);
arity!(2, Joined<D0, D1>, a A D0, b B D1);
arity!(3, Joined<Joined<D0, D1>, D2>, a A D0, b B D1, c C D2);
arity!(4, Joined<Joined<Joined<D0, D1>, D2>, D3>, a A D0, b B D1, c C D2, d E D3);
