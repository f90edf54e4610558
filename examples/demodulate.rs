//! I/Q demodulation: recovers the message from a noisy, frequency-modulated complex signal.

use clfuse::prelude::*;
use std::f32::consts::TAU;

fn main() -> clfuse::Result<()> {
    let (len, decimation, period, depth) = (1 << 20, 16, 4096, 30.0);
    // The phase of a wave with this period. Wrapping in integers keeps it exact at any length.
    let phase = |period: u32| (ramp(len, 0, 1) % period).cast::<f32>() * (TAU / period as f32);
    let mut rng = ClRng::new(7);
    let noise = 0.05 * complex(rng.normal::<f32>(len), rng.normal::<f32>(len));
    let received = (cis(phase(8) + depth * phase(period).sin()) + noise).eval()?;

    // A low-pass filter: a sinc under a Hann window, which keeps half of the band that is left after decimation.
    let time = ramp(129, -64.0_f32, 1.0);
    let angle = &time * (TAU / (4 * decimation) as f32);
    let sinc = if_else(time.eq_elem(0.0), 1.0, angle.sin() / &angle);
    let taps = sinc * (1.0 + (&time * (TAU / 130.0)).cos());
    let taps = (&taps / taps.sum()).eval()?;

    // Mix down, filter and decimate: one kernel, which computes only the samples that are kept.
    let mixed = &received * cis(-phase(8));
    let baseband = mixed.convolve(&taps, Mode::Same).step_by(decimation).eval()?;
    // The message is the turn of the phase from one sample to the next.
    let turns = arg(baseband.select(1..) * baseband.select(..baseband.len() - 1).conj());
    let message = turns / (depth * TAU * decimation as f32 / period as f32);

    let sent = phase(period).step_by(decimation).select(1..).cos();
    let error = (message - sent).rms().get()?;
    println!("recovered a tone of amplitude 1 with an rms error of {error:.3}");
    assert!(error < 0.03);
    Ok(())
}
