//! Fourier transforms. Each is checked against `host`, and on a CPU is smaller and timed beside that.

mod host;

use crate::data::values;
use crate::timing::{Report, time, time_briefly};
use crate::{Outcome, baselines};
use clfuse::prelude::*;
use num_traits::Float as _;
use rayon::prelude::*;

struct Bench<'a> {
    device: &'a Device,
    report: &'a mut Report,
    per_byte: f64,
    /// The complex points of a large array.
    points: usize,
}

impl Bench<'_> {
    fn new<'a>(device: &'a Device, report: &'a mut Report, points: usize) -> Outcome<Bench<'a>> {
        Ok(Bench { device, report, per_byte: baselines::copy_speed(device, 8 * points)?, points })
    }

    /// Times `value` of the elements `x`, taken with these axes.
    fn job<X: Element, T: Float, S: Dims, D: Rank>(
        &mut self,
        (name, dims, x): (&str, S, &[X]),
        value: impl Fn(Expr<X, S::Rank>) -> Expr<T, D>,
        on_host: impl Fn(&[X], &mut [T]),
    ) -> Outcome {
        let size = Vec::from_iter(dims.as_ref().iter().map(usize::to_string)).join("x");
        if !self.report.wants(&format!("{name} {size}")) {
            return Ok(());
        }
        let x = &x[..dims.as_ref().iter().product()];
        let input = ClVector::from_slice(x)?;
        let value = || value(input.to_shape(dims).expr());
        let mut result = value().eval()?;
        let own = time(self.device, || Ok(result.assign(value()).map(drop)?))?;
        let mut want = vec![T::zero(); result.len()];
        on_host(x, &mut want);
        let wanted = ClVector::from_slice(&want)?;
        let error =
            ((result.to_shape([want.len()]) - &wanted).norm_l2() / wanted.norm_l2()).get()?;
        if error.is_nan() || error.into() > 20.0 * T::Real::epsilon().into() {
            return Err(format!("{name} of {size}: the error is {error}").into());
        }
        let bytes = size_of_val(x) + size_of_val(&want[..]);
        let last = match self.device.is_gpu() {
            true => ("answer", result.abs().mean().get()?.into()),
            false => ("rustfft", time(self.device, surely(|| on_host(x, &mut want)))?),
        };
        self.report.add(
            name,
            size,
            vec![("clfuse", own), ("floor", bytes as f64 * self.per_byte), last],
        );
        Ok(())
    }
}

fn surely(mut call: impl FnMut()) -> impl FnMut() -> Outcome {
    move || {
        call();
        Ok(())
    }
}

fn complex_values(len: usize, seed: u32) -> Vec<Complex32> {
    let parts = values(len, seed).into_par_iter().zip(values(len, seed + 1));
    parts.map(|(re, im)| Complex32::new(re - 1.0, im - 1.0)).collect()
}

pub fn run(device: &Device, report: &mut Report) -> Outcome {
    let mut bench = Bench::new(device, report, if device.is_gpu() { 1 << 25 } else { 1 << 23 })?;
    let z = complex_values(bench.points, 1);
    long(&mut bench, &z)?;
    for points in [bench.points, 1 << 16] {
        rows(&mut bench, &z[..points])?;
        fused(&mut bench, &z[..points])?;
    }
    bench.job(("fft", [1, 1024], &z), fft, host::complex(&[1024], 1))
}

fn rows(bench: &mut Bench, z: &[Complex32]) -> Outcome {
    let points = z.len();
    for len in [256, 1000, 1024, 4096, 1009] {
        bench.job(("fft", [points / len, len], z), fft, host::complex(&[len], 1))?;
    }
    let wide = z[..points / 2].par_iter().map(|z| Complex64::new(z.re.into(), z.im.into()));
    let wide: Vec<_> = wide.collect();
    bench.job(("fft in f64", [points / 4096, 2048], &wide), fft, host::complex(&[2048], 1))?;
    bench.job(("rfft", [points / 2048, 4096], &values(2 * points, 1)), rfft, host::real(4096))
}

fn long(bench: &mut Bench, z: &[Complex32]) -> Outcome {
    let half = z.len() / 2;
    for dims in [[z.len() >> 16, 1 << 16], [1, half]] {
        bench.job(("fft", dims, z), fft, host::complex(&dims, 1))?;
    }
    let (square, cube) = ([half.isqrt(); 2], [half >> 16, 256, 256]);
    bench.job(
        ("fft of 2 axes", square, z),
        |z| z.fft_axis([0, 1].map(Axis)),
        host::complex(&square, 2),
    )?;
    bench.job(
        ("fft of 3 axes", cube, z),
        |z| z.fft_axis([0, 1, 2].map(Axis)),
        host::complex(&cube, 3),
    )
}

fn fused(bench: &mut Bench, z: &[Complex32]) -> Outcome {
    let gains = complex_values(1024, 3);
    let h = ClVector::from_slice(&gains)?;
    let filter = |z| ifft(fft(z) * h.as_row());
    bench.job(
        ("spectral filter", [z.len() / 1024, 1024], z),
        filter,
        host::spectral_filter(&gains),
    )?;

    let (x, window) = (values(2 * z.len(), 1), values(1024, 2));
    let samples: Vec<_> = x.par_iter().map(|x| (30_000.0 * (x - 1.0)) as i16).collect();
    let w = ClVector::from_slice(&window)?;
    let welch = |x: VectorExpr<i16>| {
        (x.windows(1024, 512).cast::<f32>() * w.as_row()).rfft().norm_sqr().mean_axis(Axis(0))
    };
    bench.job(("Welch spectrum", [x.len()], &samples), welch, host::welch(&window, 512))?;

    let taps = values(4001, 2);
    let kernel = ClVector::from_slice(&taps)?;
    let fir = |x: VectorExpr<f32>| x.fft_convolve(&kernel, Mode::Valid);
    bench.job(("FIR of 4,001 taps", [x.len()], &x), fir, host::fir(&taps))
}

/// As `fourier_lengths` in `benches/peers.py`: all to 64, those with small factors, and some of any kind.
fn spread_of_lengths() -> Vec<usize> {
    let without = |len: usize, prime: usize| {
        (0..24).fold(len, |n, _| if n % prime == 0 { n / prime } else { n })
    };
    let smooth = (65..=1 << 20).filter(|&len| [2, 3, 5, 7].into_iter().fold(len, without) == 1);
    let any = (0..80).map(|n| (65.0 * 1.1_f64.powi(n)) as usize);
    let mut all: Vec<_> =
        (2..=64).chain(smooth.step_by(12)).chain(any).chain((7..=20).map(|n| 1 << n)).collect();
    all.sort_unstable();
    all.dedup();
    all
}

/// Rows of each length, with about as many points in all.
pub fn lengths(device: &Device, report: &mut Report) -> Outcome {
    let bench = Bench::new(device, report, if device.is_gpu() { 1 << 24 } else { 1 << 21 })?;
    let (z, mut want) = (complex_values(bench.points, 1), vec![Complex32::ZERO; bench.points]);
    let (input, mut result) = (ClVector::from_slice(&z)?, ClVector::from_slice(&z)?);
    for len in spread_of_lengths() {
        let (rows, size) = (z.len() / len, format!("{}x{len}", z.len() / len));
        if !bench.report.wants(&format!("fft {size}")) {
            continue;
        }
        let (points, started) = (rows * len, std::time::Instant::now());
        let mut call = || -> Outcome {
            let spectra = input.select(..points).reshape(rows, len).fft();
            Ok(result.select_mut(..points).reshape_mut(rows, len).assign(spectra).map(drop)?)
        };
        call()?;
        let first = started.elapsed().as_secs_f64() * 1e6;
        let floor = (16 * points) as f64 * bench.per_byte;
        let mut row =
            vec![("clfuse", time_briefly(device, call)?), ("floor", floor), ("first call", first)];
        if device.is_gpu() {
            row.push(("answer", result.select(..points).abs().mean().get()?.into()));
        } else {
            let on_host = host::complex(&[len], 1);
            let call = surely(|| on_host(&z[..points], &mut want[..points]));
            row.push(("rustfft", time_briefly(device, call)?));
        }
        bench.report.add("fft", size, row);
    }
    Ok(())
}
