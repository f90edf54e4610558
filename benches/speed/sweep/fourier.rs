//! Fourier transforms of every kind and layout, and with the work that often goes with them.

use super::{Sweep, inputs};
use crate::Outcome;
use clfuse::prelude::*;

pub fn all(sweep: &mut Sweep) -> Outcome {
    let (len, both) = (sweep.large / 2, [Axis(0), Axis(1)]);
    let (z, x) = (inputs::<Complex32>(len, 1)?, inputs::<f32>(len, 2)?);
    for cols in [12, 100, 512, 1875, 6000, 100_000, len] {
        let rows = len / cols;
        let (z, x) = (z.select(..rows * cols), x.select(..rows * cols));
        let (z, x) = (z.reshape(rows, cols), x.reshape(rows, cols));
        let (bins, tall) = (x.rfft().eval()?, z.reshape(cols, rows));
        sweep.set::<Complex32>(format!("{rows}x{cols}"), rows * cols);
        cases! { sweep;
            "fft": 2, z.fft().eval();
            "rfft": 1, x.rfft().eval();
            "irfft": 1, bins.irfft(cols).eval();
            "fft down the columns": 2, tall.fft_axis(Axis(0)).eval();
            "spectral filter": 2, ifft(z.fft() * z.row(0).as_row()).eval();
            "real spectral filter": 1, (x.rfft() * bins.row(0).as_row()).irfft(cols).eval();
            "decibels": 0.75, ((x * hann::<f32>(cols).as_row()).rfft().norm_sqr().log10() * 10.0).eval();
            "mean power": 1, z.fft().norm_sqr().mean_axis(Axis(0)).eval();
        }
    }
    for [rows, cols] in
        [[1080, 1920], [2048, 2048], [3000, 4000]].into_iter().filter(|d| d[0] * d[1] <= len)
    {
        let (z, x) = (z.select(..rows * cols), x.select(..rows * cols));
        let (z, x) = (z.reshape(rows, cols), x.reshape(rows, cols));
        sweep.set::<Complex32>(format!("{rows}x{cols}"), rows * cols);
        cases! { sweep;
            "fft of a transpose": 2, z.t().fft().eval();
            "fft of 2 axes": 2, z.fft_axis(both).eval();
            "rfft of 2 axes": 1, x.rfft_axis(both).eval();
            "centred magnitudes": 1.5, z.fft_axis(both).abs().fft_shift().eval();
            "63 x 63 filter": 1, x.fft_convolve(x.block(..63, ..63), Mode::Same).eval();
        }
    }
    sweep.set::<f32>(len, len);
    for taps in [65, 501, 2001, 20_001] {
        let filter = || x.fft_convolve(x.select(..taps), Mode::Same).eval();
        sweep.case(&format!("FIR of {taps} taps"), 2.0, filter)?;
    }
    Ok(())
}
