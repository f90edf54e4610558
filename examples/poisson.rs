//! Solves Poisson's equation on a periodic square by Fourier transforms, and checks the known solution.

use clfuse::prelude::*;
use std::f32::consts::TAU;

fn main() -> clfuse::Result<()> {
    let (rows, cols, both) = (384, 500, [Axis(0), Axis(1)]);
    let angles = |len: usize| ramp(len, 0.0, TAU / len as f32);
    let (y, x) = (angles(rows).as_col(), angles(cols).as_row());

    // The source is the Laplacian of the solution.
    let solution = (x.sin() + y.cos()).exp();
    let source = ((x.cos().sqr() - x.sin() + y.sin().sqr() - y.cos()) * &solution).eval()?;

    // The Laplacian multiplies each wave by minus the square of its wavenumber. The mean is free, and is set to 0.
    let down = fft_freq(rows, 1.0 / rows as f32).as_col();
    let along = rfft_freq(cols, 1.0 / cols as f32).as_row();
    let squares = down.sqr() + along.sqr();
    let inverse = if_else(squares.gt(0.0), -1.0 / &squares, 0.0);
    let found = (source.rfft_axis(both) * inverse).irfft_axis(both, cols).eval()?;

    let error = (&found - &solution + solution.mean()).norm_max().get()?;
    println!("largest error on {rows} x {cols} points: {error:.1e}");
    assert!(error < 1e-5);
    Ok(())
}
