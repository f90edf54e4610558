//! Draws the spectrogram of a WAV file: time runs to the right, and frequency upward.
//!
//! `cargo run --release --example spectrogram -- [input.wav [output.png]]`. Without an input it takes a siren.

mod common;

use clfuse::prelude::*;
use hound::{SampleFormat, WavReader, WavSpec};
use std::error::Error;
use std::f32::consts::TAU;
use std::process::ExitCode;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// The samples of a frame, and those from one frame to the next.
const FRAME: usize = 1024;
const HOP: usize = 256;

/// A longer sound has several frames in each column of pixels.
const MOST_COLUMNS: usize = 2000;

/// The decibels from white down to black.
const RANGE: f32 = 90.0;

/// The samples of all channels in turn, at any scale.
fn decode(path: &str) -> hound::Result<(Vec<f32>, WavSpec)> {
    let mut reader = WavReader::open(path)?;
    let samples: hound::Result<_> = match reader.spec().sample_format {
        SampleFormat::Float => reader.samples::<f32>().collect(),
        SampleFormat::Int => reader.samples::<i32>().map(|sample| Ok(sample? as f32)).collect(),
    };
    Ok((samples?, reader.spec()))
}

/// A row for each moment and a column for each channel, and the rows in a second.
fn read(path: &str) -> Outcome<(ClMatrix<f32>, u32)> {
    let (samples, spec) =
        decode(path).map_err(|error| format!("cannot read {path} as a WAV file: {error}"))?;
    if samples.is_empty() {
        return Err(format!("{path} has no samples").into());
    }
    let channels = usize::from(spec.channels);
    Ok((ClMatrix::from_slice(samples.len() / channels, channels, &samples)?, spec.sample_rate))
}

fn siren() -> clfuse::Result<(ClMatrix<f32>, u32)> {
    let seconds = ramp(160_000, 0.0_f32, 1.0 / 16_000.0);
    let phase = TAU * 900.0 * &seconds + 900.0 * (0.5 * TAU * &seconds).sin();
    Ok(((3.0 * phase.sin()).tanh().as_col().eval()?, 16_000))
}

fn run() -> Outcome<()> {
    let (sound, rate) = match std::env::args().nth(1) {
        Some(path) => read(&path)?,
        None => siren()?,
    };
    // The first frame is centred on the first sample. Zeros fill the frames of the last column.
    let frames = sound.rows().div_ceil(HOP);
    let merged = frames.div_ceil(MOST_COLUMNS);
    let columns = frames.div_ceil(merged);
    let after = (columns * merged - 1) * HOP + FRAME / 2 - sound.rows();
    let signal = sound.mean_axis(Axis(1)).pad([(FRAME / 2, after)], Edge::Constant(0.0)).eval()?;

    let frames = signal.windows(FRAME, HOP).to_shape([columns, merged, FRAME]);
    let spectra = (frames * hann::<f32>(FRAME).to_shape([1, 1, FRAME])).rfft();
    let decibels = (spectra.norm_sqr().mean_axis(Axis(1)).log10() * 10.0).eval()?;

    let seconds = sound.rows() as f64 / f64::from(rate);
    println!("{seconds:.1} s from left to right, and 0 to {} Hz from bottom to top", rate / 2);
    let brightness = (&decibels - decibels.max()) / RANGE + 1.0;
    common::save_png(2, "spectrogram.png", brightness.t().rev_axis(Axis(0)))
}

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
