//! Convolutions and recurrences.

use super::element::MixedTotal;
use super::{
    Accepts, Axis, Element, Expr, Float, IntoExpr, Joined, Mix, Mixed, Number, Rank, Real,
};
use crate::ir::convolve::{self, Mode};
use crate::ir::recurrence::{self, Cascade};
use crate::ir::{Node, NodeRef, build};

function! {
    /// The convolution with a kernel of the same rank, with zeros outside, as in `scipy.signal`. A kernel's
    /// axis of length 1 leaves that axis alone. For other edges, [`pad`](crate::pad()) and take [`Mode::Valid`].
    ///
    /// Only the results that a view keeps are computed, and the zeros of an [`upsample`](crate::upsample()) are
    /// passed over. An empty kernel is an error at evaluation. Integers give `i64`, or `u64` if unsigned.
    fn convolve[K: IntoExpr<Rank = D>](x, kernel: K, mode: Mode) -> Expr<MixedTotal<T, K::Elem>, D>
    where [T: Mix<K::Elem>, Mixed<T, K::Elem>: Number] {
        const { assert!(D::AXES > 0, "a scalar has no axis to filter along") };
        convolve::convolve(Mixed::<T, K::Elem>::DTYPE, x, kernel.into_expr().node, mode)
    }
}

function! {
    /// [`convolve`](crate::convolve()) with the kernel reversed and conjugated, so that it slides along as it is.
    fn correlate[K: IntoExpr<Rank = D>](x, kernel: K, mode: Mode) -> Expr<MixedTotal<T, K::Elem>, D>
    where [T: Mix<K::Elem>, Mixed<T, K::Elem>: Number] {
        const { assert!(D::AXES > 0, "a scalar has no axis to filter along") };
        convolve::correlate(Mixed::<T, K::Elem>::DTYPE, x, kernel.into_expr().node, mode)
    }
}

function! {
    /// `y[i] = a[i] * y[i - 1] + b[i]` along the last axis, from `y[-1] = 0`. The two are broadcast as by an
    /// operator, so `a` may be a scalar. Integers give `i64`, or `u64` if unsigned, and wrap.
    fn linear_scan[B: IntoExpr](a, b: B) -> Expr<MixedTotal<T, B::Elem>, Joined<D, B::Rank>>
    where [T: Mix<B::Elem>, Mixed<T, B::Elem>: Number] {
        ranks_meet!(D, B::Rank);
        recurrence::linear_scan("linear_scan", Mixed::<T, B::Elem>::DTYPE, [a, b.into_expr().node], None)
    }
}

function! {
    /// [`linear_scan`](crate::linear_scan()) along one axis. A missing axis is an error at evaluation.
    fn linear_scan_axis[B: IntoExpr](a, b: B, axis: Axis) -> Expr<MixedTotal<T, B::Elem>, Joined<D, B::Rank>>
    where [T: Mix<B::Elem>, Mixed<T, B::Elem>: Number] {
        ranks_meet!(D, B::Rank);
        recurrence::linear_scan("linear_scan_axis", Mixed::<T, B::Elem>::DTYPE, [a, b.into_expr().node], Some(axis.0))
    }
}

fn in_f64<C: Real>(sections: &[[C; 6]]) -> Vec<[f64; 6]> {
    sections.iter().map(|section| section.map(Into::into)).collect()
}

fn last_axis(x: &Node) -> usize {
    x.shape.rank().saturating_sub(1)
}

function! {
    /// A cascade of second-order sections along the last axis, from rest, as SciPy's `sosfilt`. Each section is
    /// `[b0, b1, b2, a0, a1, a2]`, in `f32` or `f64` whatever the data's precision.
    ///
    /// No sections, an `a0` of 0, or a coefficient beyond the range of the data's type is an error at evaluation.
    fn sos_filter[C: Real](x, sections: &[[C; 6]]) -> Expr<T, D> where [T: Float] {
        Cascade { name: "sos_filter", sections: &in_f64(sections), axis: last_axis(&x) }.filter(x)
    }
}

function! {
    /// [`sos_filter`](crate::sos_filter()) along one axis. A missing axis is an error at evaluation.
    fn sos_filter_axis[C: Real](x, sections: &[[C; 6]], axis: Axis) -> Expr<T, D> where [T: Float] {
        Cascade { name: "sos_filter_axis", sections: &in_f64(sections), axis: axis.0 }.filter(x)
    }
}

/// The results and the next state.
type WithState<T, D> = (Expr<T, D>, Expr<T, <D as Rank>::Larger>);

fn filter_from<T: Element, D: Rank>(
    cascade: &Cascade,
    x: NodeRef,
    state: NodeRef,
) -> WithState<T, D> {
    let both = cascade.filter_from(x, build::cast(state, T::DTYPE));
    let [results, state] =
        both.unwrap_or_else(|error| [(); 2].map(|()| Node::invalid(T::DTYPE, error.clone())));
    (Expr::new(results), Expr::new(state))
}

function! {
    /// [`sos_filter`](crate::sos_filter()) for a signal that comes in blocks. It begins from `state`, and gives
    /// the results and the state for the next block.
    ///
    /// The state is SciPy's `zi`: an axis for the sections, then the data's axes with 2 for the filtered one.
    /// For a vector that is a matrix of `sections.len()` by 2. Zeros are a state of rest.
    fn sos_filter_from[C: Real, S: IntoExpr](x, sections: &[[C; 6]], state: S) -> WithState<T, D>
    where [T: Float + Accepts<S::Elem>] as it is {
        let cascade = Cascade { name: "sos_filter_from", sections: &in_f64(sections), axis: last_axis(&x) };
        filter_from(&cascade, x, state.into_expr().node)
    }
}

function! {
    /// [`sos_filter_from`](crate::sos_filter_from()) along one axis.
    fn sos_filter_axis_from[C: Real, S: IntoExpr](x, sections: &[[C; 6]], axis: Axis, state: S) -> WithState<T, D>
    where [T: Float + Accepts<S::Elem>] as it is {
        let cascade = Cascade { name: "sos_filter_axis_from", sections: &in_f64(sections), axis: axis.0 };
        filter_from(&cascade, x, state.into_expr().node)
    }
}
