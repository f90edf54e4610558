//! Fourier transforms, and what goes with them.

use super::{Axes, Axis, Element, Expr, Float, IntoExpr, Mix, Mixed, Real, VectorExpr};
use crate::ir::convolve::Mode;
use crate::ir::{fourier, tapers};
use crate::shape::PerAxis;

fn numbers(axes: &[Axis]) -> PerAxis<usize> {
    axes.iter().map(|axis| axis.0).collect()
}

/// Defines a transform along the last axis, and its twin over some axes.
macro_rules! transforms {
    ($(
        $(#[$doc:meta])*
        $name:ident($($len:ident)?): $bound:ident -> $result:ty, $note:literal;
    )*) => {$(paste::paste! {
        function! {
            $(#[$doc])*
            ///
            /// A length of 0 is an error at evaluation. Each length has kernels of its own, which are compiled at
            /// its first use.
            fn $name[](x $(, $len: usize)?) -> Expr<$result, D> where [T: $bound] {
                const { assert!(D::AXES > 0, "a scalar has no axis to transform") };
                by_pointer!(fourier::$name, stringify!($name), x, None $(, $len)?)
            }
        }

        function! {
            #[doc = concat!("[`", stringify!($name), "`](crate::", stringify!($name), "()) over one axis or an array of them. ", $note)]
            ///
            /// An axis that is missing or repeated is an error at evaluation.
            fn [<$name _axis>][A: Axes<D>](x, axes: A $(, $len: usize)?) -> Expr<$result, D> where [T: $bound] {
                let axes = numbers(axes.as_slice());
                by_pointer!(fourier::$name, stringify!([<$name _axis>]), x, Some(&axes[..]) $(, $len)?)
            }
        }
    })*};
}

transforms! {
    /// The discrete Fourier transform along the last axis: bin `k` is the sum of `x[j] * exp(-2πi jk / n)`.
    /// Real values are taken as complex.
    fft(): Float -> T::Complex, "";
    /// The inverse of [`fft`](crate::fft()), which divides by the length.
    ifft(): Float -> T::Complex, "";
    /// The first `n / 2 + 1` bins of [`fft`](crate::fft()), which for `n` real values tell the rest.
    rfft(): Real -> T::Complex, "The last one named is the one that is halved.";
    /// The inverse of [`rfft`](crate::rfft()): `n` real values from `n / 2 + 1` bins. Fewer bins are an error at
    /// evaluation, and any more are ignored. So are the imaginary parts of bin 0 and, if `n` is even, bin `n / 2`.
    irfft(n): Float -> T::Real, "The last one named is the one that gets `n` values.";
}

function! {
    /// [`convolve`](crate::convolve()) through Fourier transforms, which is quicker for long kernels. A long signal is
    /// taken block by block.
    ///
    /// Its error is relative to the largest result, and a NaN or an infinity reaches results far from it.
    fn fft_convolve[K: IntoExpr<Rank = D>](x, kernel: K, mode: Mode) -> Expr<Mixed<T, K::Elem>, D>
    where [T: Mix<K::Elem>, Mixed<T, K::Elem>: Float] {
        const { assert!(D::AXES > 0, "a scalar has no axis to filter along") };
        by_pointer!(fourier::fft_convolve, Mixed::<T, K::Elem>::DTYPE, x, kernel.into_expr().node, mode)
    }
}

macro_rules! shifts {
    ($($(#[$doc:meta])* $name:ident = $sign:literal;)*) => {$(paste::paste! {
        function! {
            $(#[$doc])*
            fn $name[](x) -> Expr<T, D> where [] {
                fourier::shift(stringify!($name), x, None, $sign)
            }
        }

        function! {
            #[doc = concat!("[`", stringify!($name), "`](crate::", stringify!($name), "()) along one axis or an array of them.")]
            ///
            /// An axis that is missing or repeated is an error at evaluation.
            fn [<$name _axis>][A: Axes<D>](x, axes: A) -> Expr<T, D> where [] {
                fourier::shift(stringify!([<$name _axis>]), x, Some(&numbers(axes.as_slice())), $sign)
            }
        }
    })*};
}

shifts! {
    /// Moves bin 0 to the middle, index `n / 2`, along every axis.
    fft_shift = 1;
    /// The inverse of [`fft_shift`](crate::fft_shift()), which differs from it for odd lengths.
    ifft_shift = -1;
}

/// The frequency of each bin of [`fft`](crate::fft()), for `n` samples that lie `spacing` apart: 0, then the
/// positive ones, then the negative ones. An `n` or a `spacing` of 0 is an error at evaluation.
pub fn fft_freq<T: Real>(n: usize, spacing: T) -> VectorExpr<T> {
    Expr::new(fourier::frequencies("fft_freq", T::DTYPE, n, spacing.into(), [n, n.div_ceil(2)]))
}

/// As [`fft_freq`], for the `n / 2 + 1` bins of [`rfft`](crate::rfft()).
pub fn rfft_freq<T: Real>(n: usize, spacing: T) -> VectorExpr<T> {
    Expr::new(fourier::frequencies("rfft_freq", T::DTYPE, n, spacing.into(), [n / 2 + 1; 2]))
}

/// Hann's window, `0.5 - 0.5 cos(2πj / (len - 1))`.
///
/// All windows are symmetric, as in NumPy. For a periodic one, take the first `len` values of `len + 1`.
pub fn hanning<T: Real>(len: usize) -> VectorExpr<T> {
    Expr::new(tapers::cosines(T::DTYPE, len, &[0.0, 1.0]))
}

/// [`hanning`], by its name in SciPy.
pub fn hann<T: Real>(len: usize) -> VectorExpr<T> {
    hanning(len)
}

/// Hamming's window, `0.54 - 0.46 cos(2πj / (len - 1))`.
pub fn hamming<T: Real>(len: usize) -> VectorExpr<T> {
    Expr::new(tapers::cosines(T::DTYPE, len, &[0.08, 0.92]))
}

/// Blackman's window, `0.42 - 0.5 cos(2πj / (len - 1)) + 0.08 cos(4πj / (len - 1))`.
pub fn blackman<T: Real>(len: usize) -> VectorExpr<T> {
    Expr::new(tapers::cosines(T::DTYPE, len, &[0.0, 0.36, 0.64]))
}

/// Bartlett's window: a triangle that is 0 at both ends.
pub fn bartlett<T: Real>(len: usize) -> VectorExpr<T> {
    Expr::new(tapers::triangle(T::DTYPE, len))
}

/// Kaiser's window. A larger `beta` gives lower side lobes, and one beyond ±700 is an error at evaluation.
pub fn kaiser<T: Real>(len: usize, beta: T) -> VectorExpr<T> {
    Expr::new(tapers::kaiser(T::DTYPE, len, beta.into()))
}
