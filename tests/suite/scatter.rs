//! `scatter` against a plain loop, in which the last write wins.

use crate::common::*;
use clfuse::prelude::*;
use proptest::prelude::*;

/// Scatters each position's `value` into a reversed view.
fn scatters<T: Element>(indices: &[u32], len: usize, value: impl Fn(usize) -> T) -> Outcome {
    let (mut y, mut want) = (ClVector::<T>::zeros(len + 1)?, vec![T::default(); len + 1]);
    let values: Vec<_> = (1..=indices.len()).map(value).collect();
    y.select_mut(1..).rev().scatter(vector(indices), vector(&values))?;
    indices.iter().zip(values).for_each(|(&index, value)| want[len - index as usize] = value);
    assert_equal("scatter", &y.to_vec()?, &want);
    Ok(())
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn indices_in_any_order(count in prop::sample::select(&SIZES[..]), len in 1..3000_u32, order in 0..5, seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut indices: Vec<_> = (0..count).map(|_| random.u32(..len)).collect();
        match order {
            0 => {}
            1 | 2 => indices.sort(),
            _ => indices.sort_by(|a, b| b.cmp(a)),
        }
        if order % 2 == 0 {
            indices.dedup();
        }
        scatters(&indices, len as usize, |n| n as f32).unwrap();
    }
}

#[test]
fn the_last_of_millions_of_writes_wins() -> Outcome {
    let alternating: Vec<_> = (0..2_000_000).map(|n| n % 2).collect();
    let spread: Vec<_> = (0..2_000_000_u32).map(|n| n.wrapping_mul(n) % 70_001).collect();
    let runs: Vec<_> = (0..2_000_000).map(|n| n / 1001).collect();
    for indices in [alternating, spread, runs] {
        scatters(&indices, 70_001, |n| n as u64)?;
        scatters(&indices, 70_001, |n| n as u8)?;
        scatters(&indices, 70_001, |n| Complex32::new(n as f32, -(n as f32)))?;
        with_f64(scatters(&indices, 70_001, |n| Complex64::new(n as f64, -(n as f64))))?;
    }
    Ok(())
}

#[test]
fn an_index_out_of_range_is_found_at_any_place() -> Outcome {
    let mut y = ClVector::<f32>::zeros(4)?;
    for indices in [&[4_u64][..], &[4, 1, 0], &[0, 1, 4], &[1, 4, 4, 1]] {
        assert_error(y.scatter(vector(indices), 1.0), &["scatter", "index 4", "length 4"]);
    }
    assert_error(y.select_mut(..0).scatter(vector(&[0_u32]), 1.0), &["index 0", "length 0"]);
    assert_eq!(y.to_vec()?, [0.0; 4]);
    Ok(())
}

#[test]
fn sorted_indices_take_one_launch_beside_their_check() -> Outcome {
    let (mut y, rising) = (ClVector::<f32>::zeros(1 << 20)?, ramp(1 << 20, 0_u32, 1).eval()?);
    let check = trace(|| rising.max().get()).1;
    for indices in [rising.expr(), rising.rev().expr(), &rising / 3] {
        let (result, scatter) = trace(|| y.scatter(indices, 1.0).map(drop));
        assert_eq!((result, scatter.launches, scatter.downloads), (Ok(()), check.launches + 1, 1));
    }
    Ok(())
}
