//! Loops that run within a kernel.

use super::{Expr, IntoExpr, Joined, ScalarExpr};
use crate::ir::NodeRef;
use crate::ir::iterate::{self, LoopBody};

/// The parts of a state, without their types.
pub struct Nodes(Vec<NodeRef>);

/// What a loop starts from: an operand, or a tuple of up to eight. They are brought to one shape.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the state of a loop",
    label = "expected an array, a view, an expression or a scalar, or a tuple of up to eight"
)]
pub trait LoopState {
    /// The same as expressions, all of one rank. The body gets these, and the loop gives them.
    type Exprs;

    #[doc(hidden)]
    fn into_nodes(self) -> Nodes;

    #[doc(hidden)]
    fn exprs(nodes: Nodes) -> Self::Exprs;
}

/// What a loop's body gives: an operand for each of the expressions `S`, of its element type.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the next state",
    label = "expected one operand for each part of the state, with that part's element type"
)]
pub trait NextState<S> {
    #[doc(hidden)]
    fn into_nodes(self) -> Nodes;
}

impl<X: IntoExpr> LoopState for X {
    type Exprs = Expr<X::Elem, X::Rank>;

    fn into_nodes(self) -> Nodes {
        Nodes(vec![self.into_expr().node])
    }

    fn exprs(nodes: Nodes) -> Self::Exprs {
        Expr::new(nodes.0[0].clone())
    }
}

impl<X: IntoExpr<Elem = T>, T, D> NextState<Expr<T, D>> for X {
    fn into_nodes(self) -> Nodes {
        Nodes(vec![self.into_expr().node])
    }
}

macro_rules! joined {
    ($only:ident) => { $only::Rank };
    ($first:ident, $($other:ident),+) => { Joined<$first::Rank, joined!($($other),+)> };
}

macro_rules! tuple {
    ($($n:tt $operand:ident $element:ident),*) => {
        tuple!(@of joined!($($operand),*); $($n $operand $element),*);
    };
    (@of $rank:ty; $($n:tt $operand:ident $element:ident),*) => {
        impl<$($operand: IntoExpr),*> LoopState for ($($operand,)*) {
            type Exprs = ($(Expr<$operand::Elem, $rank>,)*);

            fn into_nodes(self) -> Nodes {
                all_ranks_meet!($($operand::Rank),*);
                Nodes(vec![$(self.$n.into_expr().node),*])
            }

            fn exprs(nodes: Nodes) -> Self::Exprs {
                ($(Expr::new(nodes.0[$n].clone()),)*)
            }
        }

        impl<$($operand: IntoExpr<Elem = $element>, $element,)* D>
            NextState<($(Expr<$element, D>,)*)> for ($($operand,)*)
        {
            fn into_nodes(self) -> Nodes {
                Nodes(vec![$(self.$n.into_expr().node),*])
            }
        }
    };
}

tuple!(0 X0 T0);
tuple!(0 X0 T0, 1 X1 T1);
tuple!(0 X0 T0, 1 X1 T1, 2 X2 T2);
tuple!(0 X0 T0, 1 X1 T1, 2 X2 T2, 3 X3 T3);
tuple!(0 X0 T0, 1 X1 T1, 2 X2 T2, 3 X3 T3, 4 X4 T4);
tuple!(0 X0 T0, 1 X1 T1, 2 X2 T2, 3 X3 T3, 4 X4 T4, 5 X5 T5);
tuple!(0 X0 T0, 1 X1 T1, 2 X2 T2, 3 X3 T3, 4 X4 T4, 5 X5 T5, 6 X6 T6);
tuple!(0 X0 T0, 1 X1 T1, 2 X2 T2, 3 X3 T3, 4 X4 T4, 5 X5 T5, 6 X6 T6, 7 X7 T7);

/// The state after `count` steps of `body`, which each element takes in registers.
///
/// The result is lazy, and has the bits of the loop written out. `body` is called once, with the state
/// and the number of the step. It may read other arrays, and a random vector that it draws is fresh at
/// each step. Evaluate several results as a tuple, or the loop runs once for each.
///
/// A body that is not elementwise in the state is an error at evaluation, and so is a `count` outside
/// the range of `u32`. Another count needs no other kernel.
///
/// ```
/// use clfuse::prelude::*;
/// let a = ClVector::from_slice(&[4.0_f32, 9.0, 1e4])?;
/// let roots = iterate(20, &a, |x, _step| 0.5 * (&x + &a / &x));
/// assert_eq!(roots.to_vec()?, [2.0, 3.0, 100.0]);
///
/// let (_, tenth) = iterate(10, (1_u32, 0_u32), |(a, b), _step| (b.clone(), a + b));
/// assert_eq!(tenth.get()?, 55);
/// # Ok::<(), clfuse::Error>(())
/// ```
pub fn iterate<S: LoopState, N: NextState<S::Exprs>>(
    count: impl TryInto<u32>,
    start: S,
    body: impl FnOnce(S::Exprs, ScalarExpr<u32>) -> N,
) -> S::Exprs {
    run(count, start, |_| None, body)
}

/// As [`iterate`], but each element stops for good before the first step at which its `test` fails.
///
/// ```
/// use clfuse::prelude::*;
/// let start = ClVector::from_slice(&[1_u32, 6, 27])?;
/// let collatz = |n: VectorExpr<u32>| if_else((&n % 2).eq_elem(0), &n / 2, 3 * &n + 1);
/// let (_, steps) =
///     iterate_while(1000, (&start, 0_u32), |(n, _)| n.gt(1), |(n, k), _| (collatz(n), k + 1));
/// assert_eq!(steps.to_vec()?, [0, 8, 111]);
/// # Ok::<(), clfuse::Error>(())
/// ```
pub fn iterate_while<S: LoopState, M: IntoExpr<Elem = bool>, N: NextState<S::Exprs>>(
    count: impl TryInto<u32>,
    start: S,
    test: impl FnOnce(S::Exprs) -> M,
    body: impl FnOnce(S::Exprs, ScalarExpr<u32>) -> N,
) -> S::Exprs {
    run(count, start, |state| Some(test(state).into_expr().node), body)
}

fn run<S: LoopState, N: NextState<S::Exprs>>(
    count: impl TryInto<u32>,
    start: S,
    test: impl FnOnce(S::Exprs) -> Option<NodeRef>,
    body: impl FnOnce(S::Exprs, ScalarExpr<u32>) -> N,
) -> S::Exprs {
    let closures = |state: &[NodeRef], step| {
        let state = || S::exprs(Nodes(state.to_vec()));
        LoopBody { test: test(state()), next: body(state(), Expr::new(step)).into_nodes().0 }
    };
    S::exprs(Nodes(iterate::iterate(count.try_into().ok(), start.into_nodes().0, closures)))
}
