//! Inputs that `benches/peers.py` can make too, and checking results.

use crate::Outcome;
use rayon::prelude::*;

/// Values in [0.5, 1.5), from a hash of the position and the seed.
pub fn values(len: usize, seed: u32) -> Vec<f32> {
    let value = |n: usize| {
        let mut x = (n as u32).wrapping_add(seed.wrapping_mul(0x9E37_79B9));
        x = (x ^ x >> 16).wrapping_mul(0x7FEB_352D);
        x = (x ^ x >> 15).wrapping_mul(0x846C_A68B);
        0.5 + ((x ^ x >> 16) >> 9) as f32 / 8_388_608.0
    };
    (0..len).into_par_iter().map(value).collect()
}

/// Compares every element, relative to its size or to `floor` if that is larger.
pub fn check(name: &str, got: &[f32], want: &[f32], floor: f32) -> Outcome {
    let is_close = |(got, want): (&f32, &f32)| (got - want).abs() <= 2e-5 * want.abs().max(floor);
    match got.par_iter().zip(want).position_first(|pair| !is_close(pair)) {
        None if got.len() == want.len() => Ok(()),
        None => Err(format!("{name}: {} results, not {}", got.len(), want.len()).into()),
        Some(at) => Err(format!("{name}: element {at} is {}, not {}", got[at], want[at]).into()),
    }
}
