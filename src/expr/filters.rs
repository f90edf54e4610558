//! Convolutions and recurrences.

use super::element::MixedTotal;
use super::{Element, Expr, IntoExpr, Mix, Mixed, Number};
use crate::ir::convolve::{self, Mode};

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
