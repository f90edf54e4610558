//! The 3-D wave equation in a box with fixed walls. Writes wave.png, a slice through the middle.

#![allow(clippy::reversed_empty_ranges, reason = "in `s!`, a negative end counts from the back")]

mod common;

use clfuse::prelude::*;
use indicatif::ProgressIterator;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // A wave moves `courant` cells in each step, which must be below 1 / √3.
    let (side, steps, courant) = (160, 170, 0.5_f32);
    let from = |centre: f32| (linspace(0.0_f32, 1.0, side) - centre).sqr();
    let distance_squared = from(0.5).to_shape([side, 1, 1])
        + from(0.4).to_shape([1, side, 1])
        + from(0.3).to_shape([1, 1, side]);

    // A pulse at rest. The walls stay 0, since only the interior is ever written.
    let inside = s![1..-1, 1..-1, 1..-1];
    let mut u = ClArray3::<f32>::zeros([side; 3])?;
    u.slice_mut(inside).assign(exp(-600.0 * distance_squared).slice(inside))?;
    let mut before = u.clone();

    let first_energy = energy(&u, &before, courant)?;
    for _ in (0..steps).progress() {
        let neighbours = u.slice(s![..-2, 1..-1, 1..-1])
            + u.slice(s![2.., 1..-1, 1..-1])
            + u.slice(s![1..-1, ..-2, 1..-1])
            + u.slice(s![1..-1, 2.., 1..-1])
            + u.slice(s![1..-1, 1..-1, ..-2])
            + u.slice(s![1..-1, 1..-1, 2..]);
        let laplacian = neighbours - 6.0 * u.slice(inside);
        // One kernel, which overwrites the step before in place.
        (2.0 * u.slice(inside) - before.slice(inside) + courant.powi(2) * laplacian)
            .assign_to(before.slice_mut(inside))?;
        std::mem::swap(&mut u, &mut before);
    }

    let drift = energy(&u, &before, courant)? / first_energy - 1.0;
    println!("change of energy after {steps} steps: {drift:.1e}");
    assert!(drift.abs() < 1e-4);
    let middle = u.index_axis(Axis(0), side / 2).abs();
    common::save_png(1, "wave.png", &middle / middle.max())
}

/// What these steps conserve: the squared change in time, and the product of two steps' slopes.
fn energy(u: &ClArray3<f32>, before: &ClArray3<f32>, courant: f32) -> clfuse::Result<f32> {
    let slopes = |axis: Axis| {
        let slope = |x: &ClArray3<f32>| {
            x.slice_axis(axis, 1..) - x.slice_axis(axis, ..x.dims()[axis.0] - 1)
        };
        slope(u).dot(slope(before))
    };
    let strain: ScalarExpr<f32> = (0..3).map(Axis).map(slopes).sum();
    ((u - before).sqr().sum() + courant.powi(2) * strain).get()
}
