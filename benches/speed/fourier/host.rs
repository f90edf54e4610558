//! The same transforms by `rustfft` and `realfft`, with the rows shared out by rayon.

use clfuse::prelude::Complex32;
use ndarray::parallel::prelude::*;
use ndarray::{ArrayViewMut3, Axis, aview1};
use num_complex::Complex;
use rayon::prelude::*;
use realfft::RealFftPlanner;
use rustfft::{Fft, FftNum, FftPlanner};

/// The least elements worth a task.
const TASK: usize = 1 << 13;

/// The columns that are copied out together, which fill two cache lines.
const COLUMNS: usize = 16;

fn zeros<T: FftNum>(len: usize) -> Vec<Complex<T>> {
    vec![Complex::new(T::zero(), T::zero()); len]
}

/// Transforms the last `axes` of an array with these lengths.
pub fn complex<T: FftNum>(
    dims: &[usize],
    axes: usize,
) -> impl Fn(&[Complex<T>], &mut [Complex<T>]) + use<T> {
    let plans = dims.iter().rev().take(axes).map(|&len| FftPlanner::new().plan_fft_forward(len));
    let plans: Vec<_> = plans.collect();
    move |x, y| {
        let (rows, mut inner) = (&plans[0], plans[0].len());
        let chunk = TASK.next_multiple_of(inner);
        y.par_chunks_mut(chunk).zip(x.par_chunks(chunk)).for_each_init(
            || zeros(rows.get_immutable_scratch_len()),
            |scratch, (y, x)| rows.process_immutable_with_scratch(x, y, scratch),
        );
        for plan in &plans[1..] {
            columns(&**plan, y, inner);
            inner *= plan.len();
        }
    }
}

fn columns<T: FftNum>(plan: &dyn Fft<T>, y: &mut [Complex<T>], inner: usize) {
    let (len, outer) = (plan.len(), y.len() / plan.len() / inner);
    let mut all = ArrayViewMut3::from_shape([outer, len, inner], y).unwrap();
    all.outer_iter_mut().into_par_iter().for_each(|mut plane| {
        plane.axis_chunks_iter_mut(Axis(1), COLUMNS).into_par_iter().for_each_init(
            || (zeros(COLUMNS * len), zeros(plan.get_inplace_scratch_len())),
            |(lines, scratch), mut block| {
                for (p, row) in block.rows().into_iter().enumerate() {
                    row.iter().enumerate().for_each(|(line, &z)| lines[line * len + p] = z);
                }
                plan.process_with_scratch(lines, scratch);
                for (p, mut row) in block.rows_mut().into_iter().enumerate() {
                    row.iter_mut().enumerate().for_each(|(line, z)| *z = lines[line * len + p]);
                }
            },
        )
    });
}

pub fn real(len: usize) -> impl Fn(&[f32], &mut [Complex32]) {
    let plan = RealFftPlanner::new().plan_fft_forward(len);
    move |x, y| {
        let rows = y.par_chunks_mut(len / 2 + 1).zip(x.par_chunks(len));
        rows.with_min_len(TASK.div_ceil(len)).for_each_init(
            || (plan.make_input_vec(), plan.make_scratch_vec()),
            |(row, scratch), (y, x)| {
                row.copy_from_slice(x);
                plan.process_with_scratch(row, y, scratch).unwrap();
            },
        );
    }
}

pub fn spectral_filter(gains: &[Complex32]) -> impl Fn(&[Complex32], &mut [Complex32]) {
    let (len, mut planner) = (gains.len(), FftPlanner::new());
    let (forward, inverse) = (planner.plan_fft_forward(len), planner.plan_fft_inverse(len));
    move |x, y| {
        let rows = y.par_chunks_mut(len).zip(x.par_chunks(len)).with_min_len(TASK.div_ceil(len));
        rows.for_each_init(
            || zeros(2 * len),
            |scratch, (y, x)| {
                forward.process_immutable_with_scratch(x, y, scratch);
                y.iter_mut().zip(gains).for_each(|(z, gain)| *z *= gain * (1.0 / len as f32));
                inverse.process_with_scratch(y, scratch);
            },
        );
    }
}

pub fn welch(window: &[f32], hop: usize) -> impl Fn(&[i16], &mut [f32]) {
    let (len, plan) = (window.len(), RealFftPlanner::new().plan_fft_forward(window.len()));
    move |x, y| {
        let frames = (x.len() - len) / hop + 1;
        let part = |first: usize| {
            let (mut frame, mut bins) = (plan.make_input_vec(), plan.make_output_vec());
            let (mut scratch, mut sums) = (plan.make_scratch_vec(), vec![0.0; bins.len()]);
            for samples in x[first * hop..].windows(len).step_by(hop).take(64) {
                frame
                    .iter_mut()
                    .zip(samples)
                    .zip(window)
                    .for_each(|((y, &x), w)| *y = x as f32 * w);
                plan.process_with_scratch(&mut frame, &mut bins, &mut scratch).unwrap();
                sums.iter_mut().zip(&bins).for_each(|(sum, z)| *sum += z.norm_sqr());
            }
            aview1(&sums).to_owned()
        };
        let sums = (0..frames).into_par_iter().step_by(64).map(part).reduce_with(|a, b| a + b);
        y.iter_mut().zip(sums.unwrap()).for_each(|(y, sum)| *y = sum / frames as f32);
    }
}

/// The valid results, by overlap-save.
pub fn fir(taps: &[f32]) -> impl Fn(&[f32], &mut [f32]) {
    let (len, mut planner) = ((4 * taps.len()).next_power_of_two(), RealFftPlanner::new());
    let (forward, inverse) = (planner.plan_fft_forward(len), planner.plan_fft_inverse(len));
    let (hop, mut padded, mut gains) = (len - taps.len() + 1, vec![0.0; len], zeros(len / 2 + 1));
    padded.iter_mut().zip(taps).for_each(|(y, tap)| *y = tap / len as f32);
    forward.process(&mut padded, &mut gains).unwrap();
    move |x, y| {
        y.par_chunks_mut(hop).enumerate().for_each_init(
            || (vec![0.0; len], zeros(len / 2 + 1), zeros(len)),
            |(block, bins, scratch), (number, y)| {
                let samples = &x[number * hop..x.len().min(number * hop + len)];
                block[..samples.len()].copy_from_slice(samples);
                block[samples.len()..].fill(0.0);
                forward.process_with_scratch(block, bins, scratch).unwrap();
                bins.iter_mut().zip(&gains).for_each(|(z, gain)| *z *= gain);
                inverse.process_with_scratch(bins, block, scratch).unwrap();
                y.copy_from_slice(&block[len - hop..][..y.len()]);
            },
        );
    }
}
