//! Convolutions, recurrences and rolling reductions. On a CPU they are smaller, and beside the loops in `host`.

mod host;

use crate::data::values;
use crate::paired::Bench;
use crate::timing::Report;
use crate::{Outcome, baselines};
use clfuse::prelude::*;

const SECTION: [f32; 6] = [0.1, 0.2, 0.1, 1.0, -0.9, 0.3];

/// Times a job on data with these axes, which has this many bytes.
fn job<D: Rank>(
    bench: &mut Bench,
    (name, dims, bytes): (&str, &[usize], usize),
    value: impl Fn() -> Expr<f32, D>,
    on_host: impl Fn(&mut [f32]),
) -> Outcome {
    if !bench.report.wants(name) {
        return Ok(());
    }
    let result = value().eval()?;
    let bytes = bytes + 4 * result.len();
    bench.job((name, dims, bytes), result, value, |y| on_host(y.as_slice_mut().unwrap()))
}

pub fn run(device: &Device, report: &mut Report) -> Outcome {
    let side = if device.is_gpu() { 8192 } else { 4096 };
    let mut bench =
        Bench { device, report, per_byte: baselines::copy_speed(device, 4 * side * side)? };
    for side in [side, 128] {
        let x = values(side * side, 1);
        let v = ClVector::from_slice(&x)?;
        convolutions(&mut bench, &x, &v)?;
        recurrences(&mut bench, &x, &v)?;
        rolling(&mut bench, &x, &v)?;
    }
    Ok(())
}

fn taps(count: usize) -> Outcome<(Vec<f32>, ClVector<f32>)> {
    let taps = values(count, 2);
    Ok((taps.clone(), ClVector::from_slice(&taps)?))
}

fn convolutions(bench: &mut Bench, x: &[f32], v: &ClVector<f32>) -> Outcome {
    let (len, side) = (x.len(), x.len().isqrt());
    for count in [15, 101] {
        let ((taps, kernel), name) = (taps(count)?, format!("FIR of {count} taps"));
        job(
            bench,
            (&name, &[len], 4 * len),
            || v.correlate(&kernel, Mode::Valid),
            |y| host::fir(y, x, &taps),
        )?;
    }
    let (square, kernel) = taps(25)?;
    let value = || v.reshape(side, side).correlate(kernel.reshape(5, 5), Mode::Valid);
    job(bench, ("5 x 5 filter", &[side; 2], 4 * len), value, |y| {
        host::five_by_five(y, x, side, &square)
    })?;

    let samples: Vec<_> = x.iter().map(|x| (1000.0 * x) as i16).collect();
    let ((low_pass, kernel), narrow) = (taps(63)?, ClVector::from_slice(&samples)?);
    let value = || narrow.cast::<f32>().correlate(&kernel, Mode::Valid).step_by(8).abs();
    let on_host = |y: &mut [f32]| host::decimated_magnitudes(y, &samples, &low_pass, 8);
    job(bench, ("i16, 63 taps, every 8th, abs", &[len], 2 * len), value, on_host)?;

    let (low_pass, kernel) = taps(72)?;
    let value = || v.upsample(3).convolve(&kernel, Mode::Full).step_by(2);
    job(bench, ("resample by 3/2, 72 taps", &[len], 4 * len), value, |y| {
        host::resampled::<3, 2>(y, x, &low_pass)
    })
}

fn recurrences(bench: &mut Bench, x: &[f32], v: &ClVector<f32>) -> Outcome {
    let (len, side, four) = (x.len(), x.len().isqrt(), [SECTION; 4]);
    job(
        bench,
        ("biquad", &[len], 4 * len),
        || v.sos_filter(&[SECTION]),
        |y| host::biquads(y, x, len, [SECTION]),
    )?;
    job(
        bench,
        ("4 biquads", &[len], 4 * len),
        || v.sos_filter(&four),
        |y| host::biquads(y, x, len, four),
    )?;
    let value = || v.reshape(side, side).sos_filter(&four);
    job(bench, ("4 biquads, many channels", &[side; 2], 4 * len), value, |y| {
        host::biquads(y, x, side, four)
    })?;
    let value = || linear_scan(0.9, 0.1 * v);
    job(bench, ("exponential average", &[len], 4 * len), value, |y| {
        host::exponential_average(y, x, 0.9)
    })
}

fn rolling(bench: &mut Bench, x: &[f32], v: &ClVector<f32>) -> Outcome {
    let (len, windows) = (x.len(), |len: usize| v.windows(len, 1));
    let named = |name| (name, std::slice::from_ref(&len), 4 * len);
    let least = |a: f32, b: f32| if b < a { b } else { a };
    let greatest = |a: f32, b: f32| if b > a { b } else { a };
    job(
        bench,
        named("rolling sum of 20"),
        || windows(20).sum_axis(Axis(1)),
        |y| host::rolling_sums(y, x, 20, 1.0),
    )?;
    job(
        bench,
        named("rolling mean of 250"),
        || windows(250).mean_axis(Axis(1)),
        |y| host::rolling_sums(y, x, 250, 0.004),
    )?;
    job(
        bench,
        named("rolling maximum of 1,024"),
        || windows(1024).max_axis(Axis(1)),
        |y| host::rolling_extremes(y, x, 1024, greatest),
    )?;
    if len > 100_000 {
        let on_host = |y: &mut [f32]| host::rolling_extremes(y, x, 100_000, least);
        job(
            bench,
            named("rolling minimum of 100,000"),
            || windows(100_000).min_axis(Axis(1)),
            on_host,
        )?;
    }
    Ok(())
}
