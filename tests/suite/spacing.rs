//! `linspace` and `ramp` against exact arithmetic.

use crate::accuracy::ulps;
use crate::common::*;
use clfuse::prelude::*;
use proptest::prelude::*;

/// Checks the order, the ends and every element, where `exact(n)` is the true value.
fn check<T: Sample + Real>(got: &[T], exact: impl Fn(usize) -> f64, limit: f64) {
    let (first, last) = (exact(0), exact(got.len() - 1));
    assert_eq!([got[0], got[got.len() - 1]], [first, last].map(T::from_f64));
    assert_each("order", &got[1..], &got[..got.len() - 1], |_, next, before| {
        if first < last { next >= before } else { next <= before }
    });
    assert_each("value", got, got, |n, &got, _| ulps(got, exact(n).into(), 0.0, 0.0) <= limit);
}

/// The ends are whole numbers of `unit`, so that each true value is a fraction of integers.
fn spaces<T: Sample + Real>([first, last]: [i32; 2], unit: f64, len: usize) -> Outcome {
    let [low, high] = [first, last].map(|end| T::from_f64(f64::from(end) * unit));
    let intervals = len as i64 - 1;
    let exact = |n: usize| {
        let weighted = i64::from(first) * (intervals - n as i64) + i64::from(last) * n as i64;
        weighted as f64 / intervals as f64 * unit
    };
    check(&linspace(low, high, len).to_vec()?, exact, 2.0);
    Ok(())
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn linspace_is_ordered_and_accurate(ends in prop::array::uniform2(prop_oneof![-9..9, -(1 << 24)..1 << 24]), power in -100..=103, len in 2..3000_usize) {
        spaces::<f32>(ends, 2_f64.powi(power), len).unwrap();
        with_f64(spaces::<f64>(ends, 2_f64.powi(9 * power), len)).unwrap();
    }
}

#[test]
fn more_values_than_f32_can_count() -> Outcome {
    // π in `f32`.
    spaces::<f32>([0, 13_176_795], 2_f64.powi(-22), 50_000_017)?;
    spaces::<f32>([-7, 2], 1.0, 30_000_001)?;
    for (start, step) in [(0.0_f32, 0.1_f32), (2e6, -0.1), (5e6, -0.1)] {
        let exact = |n: usize| f64::from(step).mul_add(n as f64, start.into());
        check(&ramp(25_000_000, start, step).to_vec()?, exact, 2.0);
    }
    Ok(())
}

#[test]
fn values_near_zero_keep_their_digits() -> Outcome {
    assert_eq!(linspace(1.0_f32, 0.0, 10_000_001).at(9_999_999).get()?, 1e-7);
    assert_eq!(linspace(-0.3_f32, 0.6, 10).at(3).get()?, 0.0);
    let exact = |n: usize| f64::from(-1e-3_f32).mul_add(n as f64, 1.0);
    check(&ramp(2000, 1.0_f32, -1e-3).to_vec()?, exact, 0.5);
    Ok(())
}

#[test]
fn round_and_extreme_ends() -> Outcome {
    let tenths: Vec<_> = (0..=10).map(|n| n as f32 / 10.0).collect();
    assert_eq!(linspace(0.0_f32, 1.0, 11).to_vec()?, tenths);
    assert_eq!(linspace(-f32::MAX, f32::MAX, 3).to_vec()?, [-f32::MAX, 0.0, f32::MAX]);
    assert_eq!(linspace(f32::MAX, -f32::MAX, 2).to_vec()?, [f32::MAX, -f32::MAX]);
    assert_eq!(linspace(1e-30_f32, 2e38, 3).to_vec()?, [1e-30, 1e38, 2e38]);
    assert_eq!(linspace(3.0_f32, 9.0, 1).concat(linspace(3.0_f32, 9.0, 0)).to_vec()?, [3.0]);
    let endless = linspace(0.0, f32::INFINITY, 3).to_vec()?;
    assert_eq!(endless, [0.0, f32::INFINITY, f32::INFINITY]);
    let (z, w) = (Complex32::new(2.0, -4.0), Complex32::new(1.0, -2.0));
    assert_eq!(linspace(Complex32::ZERO, z, 3).to_vec()?, [Complex32::ZERO, w, z]);
    assert_eq!(ramp(3, z, -w).to_vec()?, [z, w, Complex32::ZERO]);
    Ok(())
}
