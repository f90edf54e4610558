//! `f16`, against the values of its bits.

use crate::common::*;
use clfuse::prelude::*;

fn assert_same(what: &str, got: &[f16], want: &[f16]) {
    assert_each(what, got, want, |_, a, b| is_same(a.to_f64(), b.to_f64()));
}

/// Each midpoint between two finite `f16`s, nudged down, not at all and up, and what it rounds to.
fn near_ties(nudge: impl Fn(f64) -> [f64; 3]) -> (Vec<f64>, Vec<f16>) {
    let around = |bits: u16| {
        let [low, high] = [bits, bits + 1].map(f16::from_bits);
        let tie = (low.to_f64() + high.to_f64().min(65_536.0)) / 2.0;
        nudge(tie).into_iter().zip([low, if bits.is_multiple_of(2) { low } else { high }, high])
    };
    let special =
        [(f64::NAN, f16::NAN), (1e30, f16::INFINITY), (1e-30, f16::ZERO), (0.0, f16::ZERO)];
    (0..0x7c00).flat_map(around).chain(special).flat_map(|(x, h)| [(x, h), (-x, -h)]).unzip()
}

#[test]
fn every_half_is_stored_viewed_and_widened() -> Outcome {
    let all: Vec<_> = (0..=u16::MAX).map(f16::from_bits).collect();
    let a = vector(&all);
    let transposed: Vec<_> = (0..all.len()).map(|n| all[n % 256 * 256 + n / 256]).collect();
    assert_same("transposed", &a.reshape(256, 256).t().to_vec()?, &transposed);
    let r = (a.cast::<f32>(), a.cast::<i16>(), a.eq_elem(f16::ZERO), a.ne_elem(&a)).eval()?;
    assert_bits("f32", &r.0.to_vec()?, &Vec::from_iter(all.iter().map(|x| x.to_f32())));
    assert_each("i16", &r.1.to_vec()?, &all, |_, got, x| *got == x.to_f32() as i16);
    assert_each("zero", &r.2.to_vec()?, &all, |_, got, x| *got == (x.to_f32() == 0.0));
    assert_each("NaN", &r.3.to_vec()?, &all, |_, got, x| *got == x.is_nan());
    assert_eq!(a.select(0x3c00..0x3c01).shift(0, f16::ONE).to_string(), "[1]");
    Ok(())
}

#[test]
fn single_precision_rounds_to_the_nearest_even_half() -> Outcome {
    let nudge = |tie: f64| [(tie as f32).next_down().into(), tie, (tie as f32).next_up().into()];
    let (values, want) = near_ties(nudge);
    let values: Vec<_> = values.iter().map(|&x| x as f32).collect();
    assert_same("f32", &vector(&values).cast::<f16>().to_vec()?, &want);
    let whole = vector(&[2049_i64, 2051, -65_519, 65_520, i64::MIN]).cast::<f16>().cast::<f32>();
    assert_eq!(whole.to_vec()?, [2048.0, 2052.0, -65_504.0, f32::INFINITY, f32::NEG_INFINITY]);
    Ok(())
}

#[test]
fn double_precision_is_rounded_once() -> Outcome {
    let (mut values, mut want) = near_ties(|tie| [tie.next_down(), tie, tie.next_up()]);
    values.extend([1.0 + 2_f64.powi(-11) + 2_f64.powi(-40), 1e300, 1e-300]);
    want.extend([f16::from_f32(1.0 + 2_f32.powi(-10)), f16::INFINITY, f16::ZERO]);
    let rounded = vector(&values).cast::<f16>().to_vec();
    with_f64(rounded.map(|got| assert_same("f64", &got, &want)).map_err(Into::into))
}
