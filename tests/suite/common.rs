//! Data and comparisons that the tests share.

use clfuse::prelude::*;
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed};
use std::fmt::Debug;

pub type Outcome = Result<(), Box<dyn std::error::Error>>;

/// Either side of every vector width, group size and block size.
pub const SIZES: [usize; 24] = [
    0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 63, 65, 255, 256, 257, 511, 1023, 1024, 1025,
    2049,
];

/// A fixed seed. `CLFUSE_TEST_SEED` picks another, and `CLFUSE_TEST_SCALE` multiplies the cases.
pub fn cases(count: u32) -> Config {
    let setting =
        |name, default| std::env::var(name).map_or(default, |text| text.parse().expect("a number"));
    Config {
        cases: count * setting("CLFUSE_TEST_SCALE", 1) as u32,
        rng_seed: RngSeed::Fixed(setting("CLFUSE_TEST_SEED", 2)),
        failure_persistence: None,
        max_shrink_iters: 60,
        ..Config::default()
    }
}

/// Lengths from 1 to `most`, of every order of magnitude.
pub fn up_to(most: usize) -> impl Strategy<Value = usize> {
    (0.0..1.0).prop_map(move |share: f64| (most as f64 + 1.0).powf(share) as usize)
}

/// A floating type, seen as a pair of `f64`s.
pub trait Sample: Float {
    const EPSILON: f64;
    /// The spacing of subnormal numbers.
    const TINIEST: f64;
    const IS_COMPLEX: bool;

    fn narrow(value: Complex64) -> Self;
    fn widen(self) -> Complex64;
}

macro_rules! sample {
    ($($real:ident $complex:ident),*) => {$(
        impl Sample for $real {
            const EPSILON: f64 = $real::EPSILON as f64;
            const TINIEST: f64 = $real::from_bits(1) as f64;
            const IS_COMPLEX: bool = false;

            fn narrow(value: Complex64) -> Self {
                value.re as $real
            }

            fn widen(self) -> Complex64 {
                Complex64::new(self.into(), 0.0)
            }
        }

        impl Sample for $complex {
            const EPSILON: f64 = <$real as Sample>::EPSILON;
            const TINIEST: f64 = $real::TINIEST;
            const IS_COMPLEX: bool = true;

            fn narrow(value: Complex64) -> Self {
                Self::new(value.re as $real, value.im as $real)
            }

            fn widen(self) -> Complex64 {
                Complex64::new(self.re.into(), self.im.into())
            }
        }
    )*};
}
sample!(f32 Complex32, f64 Complex64);

/// Values whose parts are uniform in [-1, 1).
pub fn noise<T: Sample>(len: usize, seed: u64) -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut part = || 2.0 * random.f64() - 1.0;
    (0..len).map(|_| T::narrow(Complex64::new(part(), part()))).collect()
}

/// 0, 1, 2, …
pub fn counting(len: usize) -> Vec<f32> {
    (0..len).map(|n| n as f32).collect()
}

pub fn vector<T: Element>(values: &[T]) -> ClVector<T> {
    ClVector::from_slice(values).expect("the tests need a device")
}

pub fn matrix<T: Element>(rows: usize, cols: usize, values: &[T]) -> ClMatrix<T> {
    ClMatrix::from_slice(rows, cols, values).expect("the tests need a device")
}

/// Equal to the bit, except that any NaN matches any other.
pub fn is_same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

#[track_caller]
pub fn assert_each<A: Debug, B: Debug>(
    what: &str,
    got: &[A],
    want: &[B],
    agrees: impl Fn(usize, &A, &B) -> bool,
) {
    assert_eq!(got.len(), want.len(), "{what}: lengths");
    if let Some(at) = (0..got.len()).find(|&at| !agrees(at, &got[at], &want[at])) {
        panic!("{what}: element {at} of {} is {:?}, not {:?}", got.len(), got[at], want[at]);
    }
}

#[track_caller]
pub fn assert_equal<T: PartialEq + Debug>(what: &str, got: &[T], want: &[T]) {
    assert_each(what, got, want, |_, a, b| a == b);
}

#[track_caller]
pub fn assert_bits<T: Sample>(what: &str, got: &[T], want: &[T]) {
    assert_each(what, got, want, |_, a, b| {
        is_same(a.widen().re, b.widen().re) && is_same(a.widen().im, b.widen().im)
    });
}

/// Element `n` may be off by `tolerance(n)`.
#[track_caller]
pub fn assert_near<T: Sample>(
    what: &str,
    got: &[T],
    want: &[Complex64],
    tolerance: impl Fn(usize) -> f64,
) {
    assert_each(what, got, want, |at, a, b| {
        let a = a.widen();
        a == *b || (a - b).norm() <= tolerance(at) || (a.is_nan() && b.is_nan())
    });
}

/// A sum in about twice the precision of `f64`, as a reference for sums in any type.
#[derive(Clone, Copy, Default)]
pub struct Exact {
    sum: Complex64,
    lost: Complex64,
    /// The sum of the terms' magnitudes, which error bounds are stated in.
    pub magnitude: f64,
}

impl Exact {
    pub fn add(&mut self, term: Complex64) {
        let sum = self.sum + term;
        let taken = sum - self.sum;
        self.lost += (self.sum - (sum - taken)) + (term - taken);
        self.sum = sum;
        self.magnitude += term.norm();
    }

    pub fn add_product(&mut self, a: Complex64, b: Complex64) {
        let i = Complex64::I;
        for (x, y, unit) in [
            (a.re, b.re, Complex64::ONE),
            (a.im, -b.im, Complex64::ONE),
            (a.re, b.im, i),
            (a.im, b.re, i),
        ] {
            if x != 0.0 && y != 0.0 {
                self.add(unit * (x * y));
                self.lost += unit * x.mul_add(y, -(x * y));
            }
        }
    }

    pub fn of(terms: impl IntoIterator<Item = Complex64>) -> Self {
        let mut sum = Self::default();
        terms.into_iter().for_each(|term| sum.add(term));
        sum
    }

    pub fn value(&self) -> Complex64 {
        self.sum + self.lost
    }

    /// The documented bound for a sum of `count` terms in `T`.
    pub fn bound<T: Sample>(&self, count: usize) -> f64 {
        ((count.max(1) as f64).log2() + 32.0) * T::EPSILON * self.magnitude
    }
}

#[track_caller]
pub fn assert_error<V>(result: clfuse::Result<V>, parts: &[&str]) {
    let Err(error) = result else { panic!("expected an error with {parts:?}") };
    let message = error.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}

pub fn best() -> Device {
    Device::best().expect("the tests need a device")
}

/// The outcome of checks in double precision. A device without that must say so instead.
pub fn with_f64(outcome: Outcome) -> Outcome {
    if best().has_f64() {
        return outcome;
    }
    let error = outcome.expect_err("there is no f64 to compute with");
    let is_named = matches!(error.downcast_ref(), Some(clfuse::Error::NoDoublePrecision { .. }));
    if is_named { Ok(()) } else { Err(error) }
}

/// How many entries of a list apply, where it has `each` in single precision and then as many in double.
pub fn precisions(each: usize) -> usize {
    if best().has_f64() { 2 * each } else { each }
}

/// Whether the device promises to keep this value, which it need not do for a subnormal `f32`.
pub fn is_kept<T: Sample>(value: Complex64) -> bool {
    let is_subnormal = |x: f64| x != 0.0 && x.abs() < f32::MIN_POSITIVE.into();
    size_of::<T::Real>() == 8
        || best().has_subnormals()
        || !(is_subnormal(value.re) || is_subnormal(value.im))
}

/// Whether real division and `sqrt` give the host's bits.
pub fn rounds_division<T: Sample>() -> bool {
    size_of::<T::Real>() == 8 || best().rounds_division()
}

/// A device of the test's own, so that other tests' memory and kernels do not count.
pub fn private_device() -> Device {
    let shared = best().ocl_queue().expect("the device opens");
    let queue =
        clfuse::ocl::Queue::new(&shared.context(), shared.device(), None).expect("a second queue");
    Device::from_ocl_queue(&queue).expect("the queue is in order")
}

/// Runs each `call: { spelling } result => values;` after a fresh `let`, and lists the rows. The
/// spelling's value gets the name between the bars, and the macro `$check` compares each result.
macro_rules! rows {
    (let $arrays:pat = $fresh:expr; $check:ident |$r:ident|
     $($call:literal: { $spelling:expr } $($result:expr => $want:expr),+;)*) => {{
        let mut rows = Vec::new();
        $({
            #![allow(unused)]
            let $arrays = $fresh;
            let $r = $spelling;
            $($check!($call, $result, $want);)+
            rows.push([$call, stringify!($spelling)]);
        })*
        rows
    }};
}
pub(crate) use rows;

/// Asserts that a page's rows of two code spans are these, in this order.
#[track_caller]
pub fn assert_lists_rows(page: &str, tested: &[[&str; 2]]) {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let tables = page.split("## Compiler messages").next().unwrap_or(page);
    let listed: Vec<_> =
        tables.lines().filter(|line| line.starts_with("| `")).map(squeezed).collect();
    let tested: Vec<_> = tested
        .iter()
        .map(|[call, spelling]| squeezed(&format!("|`{call}`|`{spelling}`|")))
        .collect();
    assert_equal("rows of the page", &listed, &tested);
}
