//! The 2-D heat equation with cold edges. Writes heat.png.

mod common;

use clfuse::prelude::*;
use indicatif::ProgressIterator;
use std::f32::consts::PI;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (last, steps, rate) = (512, 4000, 0.2);
    // Each product of sines keeps its shape and decays at its own known rate.
    let mode = |k: f32| {
        let wave = linspace(0.0, k * PI, last + 1).sin();
        wave.as_col() * wave.as_row()
    };
    let decay = |k: f32| {
        (1.0 - 8.0 * f64::from(rate * (k * PI / 2.0 / last as f32).sin().powi(2))).powi(steps)
            as f32
    };

    let mut u = (mode(1.0) + mode(5.0)).eval()?;
    let mut next = u.clone();
    for _ in (0..steps).progress() {
        let centre = u.block(1..last, 1..last);
        let (up, down) = (u.block(..last - 1, 1..last), u.block(2.., 1..last));
        let (left, right) = (u.block(1..last, ..last - 1), u.block(1..last, 2..));
        next.block_mut(1..last, 1..last)
            .assign(centre + rate * (up + down + left + right - 4.0 * centre))?;
        std::mem::swap(&mut u, &mut next);
    }

    let error = (&u - decay(1.0) * mode(1.0) - decay(5.0) * mode(5.0)).norm_max().get()?;
    println!("largest error after {steps} steps: {error:.1e}");
    assert!(error < 1e-4);
    common::save_png(1, "heat.png", &u / u.max())
}
