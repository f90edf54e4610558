//! The filters as one would write them by hand under rayon.

use rayon::prelude::*;

/// The results of a task.
const CHUNK: usize = 1 << 14;

/// Adds a row of taps to `y`. Thirty-two sums stay in registers while the taps go by.
pub fn add_correlation(y: &mut [f32], x: &[f32], taps: &[f32]) {
    let (blocks, rest) = y.as_chunks_mut::<32>();
    for (n, block) in blocks.iter_mut().enumerate() {
        let mut sums = *block;
        for (tap, window) in taps.iter().zip(x[32 * n..].windows(32)) {
            (0..32).for_each(|lane| sums[lane] += tap * window[lane]);
        }
        *block = sums;
    }
    for (n, y) in rest.iter_mut().enumerate() {
        *y += dot(taps, &x[32 * blocks.len() + n..]);
    }
}

/// Over all of the taps, with eight running sums.
#[inline(always)]
fn dot(taps: &[f32], x: &[f32]) -> f32 {
    let ((taps, last_taps), (x, last)) = (taps.as_chunks::<8>(), x[..taps.len()].as_chunks::<8>());
    let (mut sums, mut rest) = ([0.0; 8], 0.0);
    for n in 0..taps.len() {
        for lane in 0..8 {
            sums[lane] += taps[n][lane] * x[n][lane];
        }
    }
    for n in 0..last_taps.len() {
        rest += last_taps[n] * last[n];
    }
    let fours: [f32; 4] = std::array::from_fn(|lane| sums[lane] + sums[lane + 4]);
    (fours[0] + fours[2]) + (fours[1] + fours[3]) + rest
}

pub fn fir(y: &mut [f32], x: &[f32], taps: &[f32]) {
    y.par_chunks_mut(CHUNK / 8).enumerate().for_each(|(n, y)| {
        y.fill(0.0);
        add_correlation(y, &x[n * CHUNK / 8..], taps);
    });
}

pub fn five_by_five(y: &mut [f32], x: &[f32], side: usize, taps: &[f32]) {
    y.par_chunks_mut(side - 4).enumerate().for_each(|(row, y)| {
        y.fill(0.0);
        (0..5).for_each(|n| add_correlation(y, &x[(row + n) * side..], &taps[5 * n..][..5]));
    });
}

/// Each task converts its samples once.
pub fn decimated_magnitudes(y: &mut [f32], x: &[i16], taps: &[f32], step: usize) {
    y.par_chunks_mut(512).enumerate().for_each(|(n, y)| {
        let own = &x[512 * n * step..][..(y.len() - 1) * step + taps.len()];
        let own: Vec<_> = own.iter().map(|&x| f32::from(x)).collect();
        for (n, y) in y.iter_mut().enumerate() {
            *y = dot(taps, &own[n * step..]).abs();
        }
    });
}

/// The full convolution, by polyphase branches of equal length.
pub fn resampled<const UP: usize, const DOWN: usize>(y: &mut [f32], x: &[f32], taps: &[f32]) {
    let branch = |first: usize| taps[first..].iter().step_by(UP).rev().copied().collect();
    let branches: [Vec<f32>; UP] = std::array::from_fn(branch);
    y.par_chunks_mut(CHUNK).enumerate().for_each(|(task, y)| {
        for (n, y) in (task * CHUNK..).zip(y) {
            let (taps, end) = (&branches[n * DOWN % UP], n * DOWN / UP + 1);
            let (start, missing) = (end.saturating_sub(taps.len()), end.saturating_sub(x.len()));
            *y = dot(&taps[start + taps.len() - end..taps.len() - missing], &x[start..]);
        }
    });
}

/// Each line is sequential, and takes all sections in one pass.
pub fn biquads<const N: usize>(y: &mut [f32], x: &[f32], line: usize, sections: [[f32; 6]; N]) {
    y.par_chunks_mut(line).zip(x.par_chunks(line)).for_each(|(y, x)| {
        let mut states = [[0.0; 2]; N];
        for (y, &x) in y.iter_mut().zip(x) {
            *y = sections.iter().zip(&mut states).fold(x, |x, ([b0, b1, b2, _, a1, a2], z)| {
                let y = b0 * x + z[0];
                *z = [b1 * x + z[1] - a1 * y, b2 * x - a2 * y];
                y
            });
        }
    });
}

pub fn exponential_average(y: &mut [f32], x: &[f32], keep: f32) {
    let mut average = 0.0;
    for (y, x) in y.iter_mut().zip(x) {
        average = keep * average + (1.0 - keep) * x;
        *y = average;
    }
}

/// A running sum in `f64`, which each task begins afresh.
pub fn rolling_sums(y: &mut [f32], x: &[f32], window: usize, scale: f64) {
    let chunk = CHUNK.max(8 * window);
    y.par_chunks_mut(chunk).enumerate().for_each(|(n, y)| {
        let x = &x[n * chunk..];
        let mut sum: f64 = x[..window - 1].iter().map(|&x| f64::from(x)).sum();
        let mut leaving = 0.0;
        for ((y, &first), &last) in y.iter_mut().zip(x).zip(&x[window - 1..]) {
            sum += f64::from(last) - leaving;
            (*y, leaving) = ((sum * scale) as f32, first.into());
        }
    });
}

/// By van Herk's method: the extremes from each place to the end of its block, and on from there.
pub fn rolling_extremes(
    y: &mut [f32],
    x: &[f32],
    window: usize,
    better: impl Fn(f32, f32) -> f32 + Sync,
) {
    y.par_chunks_mut(window).enumerate().for_each(|(n, y)| {
        let (own, next) = x[n * window..].split_at(window);
        let mut best = own[y.len() - 1..].iter().copied().reduce(&better).unwrap();
        for (y, &x) in y.iter_mut().zip(own).rev() {
            best = better(best, x);
            *y = best;
        }
        let mut best = own[window - 1];
        for (y, &x) in y[1..].iter_mut().zip(next) {
            best = better(best, x);
            *y = better(*y, best);
        }
    });
}
