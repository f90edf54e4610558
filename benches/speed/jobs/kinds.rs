//! One job for each kind of composition that needs a mechanism of its own.

use super::{Bench, Job, complex_matrix, differences, matrix, vector};
use crate::Outcome;
use clfuse::prelude::*;

pub(super) const JOBS: &[(&str, Job)] = &[
    ("layer norm", layer_norm),
    ("asian option", asian_option),
    ("blur", blur),
    ("n-body", n_body),
    ("euler steps", euler_steps),
    ("euler loop", euler_loop),
    ("interpolation", interpolation),
    ("covariance", covariance),
    ("complex product", complex_product),
];

fn layer_norm(bench: &mut Bench, name: &str) -> Outcome {
    let (rows, cols) = (bench.scaled(50_000), 1000);
    let (x, gain, bias) = (matrix(rows, cols, 1)?, vector(cols, 2)?, vector(cols, 3)?);
    bench.time((name, &[rows, cols], 2 * x.len()), || {
        let spread = sqrt(x.var_axis(Axis(1), 0) + 1e-5);
        let scores = (&x - x.mean_axis(Axis(1)).as_col()) / spread.as_col();
        (scores * gain.as_row() + bias.as_row()).eval()
    })
}

fn asian_option(bench: &mut Bench, name: &str) -> Outcome {
    let (paths, steps) = (bench.scaled(1_000_000), 64);
    bench.time((name, &[paths, steps], 0), || {
        let moves = 0.025 * ClRng::new(1).normal::<f32>(paths * steps).reshape(paths, steps) + 3e-4;
        let average = exp(moves.cumsum_axis(Axis(1))).mean_axis(Axis(1));
        maximum(average - 1.0, 0.0).mean().eval()
    })
}

/// Nine taps along the rows, then nine down the columns.
fn blur(bench: &mut Bench, name: &str) -> Outcome {
    let (rows, cols) = (bench.scaled(6000), 8000);
    let image = matrix(rows, cols, 1)?;
    let taps = [0.02_f32, 0.06, 0.12, 0.19, 0.22, 0.19, 0.12, 0.06, 0.02];
    bench.time((name, &[rows, cols], 2 * image.len()), || {
        let along: MatrixExpr<f32> =
            (0..9).map(|k| taps[k] * image.block(.., k..k + cols - 8)).sum();
        (0..9).map(|k| taps[k] * along.block(k..k + rows - 8, ..)).sum::<MatrixExpr<f32>>().eval()
    })
}

fn n_body(bench: &mut Bench, name: &str) -> Outcome {
    let bodies = bench.scaled(16_000 * 16_000).isqrt();
    let [x, y, z, mass] = [1, 2, 3, 4].map(|seed| vector(bodies, seed));
    let (place, mass) = ([x?, y?, z?], mass?);
    bench.time((name, &[bodies], 0), || {
        let [dx, dy, dz] = place.each_ref().map(differences);
        let inverse = rsqrt(dx.sqr() + dy.sqr() + dz.sqr() + 0.01);
        let pull = mass.as_row() * &inverse * &inverse * &inverse;
        let [x, y, z] = [dx, dy, dz].map(|apart| (apart * &pull).sum_axis(Axis(1)));
        Ok((x, y, z).eval()?.0)
    })
}

type Point = (VectorExpr<f32>, VectorExpr<f32>, VectorExpr<f32>);

fn lorenz_step((x, y, z): Point) -> Point {
    let (dx, dy, dz) = (10.0 * (&y - &x), &x * (28.0 - &z) - &y, &x * &y - 2.667 * &z);
    (x + 0.002 * dx, y + 0.002 * dy, z + 0.002 * dz)
}

/// Twenty, written out. The small size shows what the host spends on so long an expression.
fn euler_steps(bench: &mut Bench, name: &str) -> Outcome {
    for len in [1024, bench.scaled(1 << 22)] {
        let (x, y, z) = (vector(len, 1)?, vector(len, 2)?, vector(len, 3)?);
        bench.time((name, &[len], 0), || {
            let start = (x.expr(), y.expr(), z.expr());
            Ok((0..20).fold(start, |point, _| lorenz_step(point)).eval()?.0)
        })?;
    }
    Ok(())
}

fn euler_loop(bench: &mut Bench, name: &str) -> Outcome {
    let (len, steps) = (bench.scaled(1 << 22), 1000);
    let (x, y, z) = (vector(len, 1)?, vector(len, 2)?, vector(len, 3)?);
    bench.time((name, &[len, steps], 0), || {
        Ok(iterate(steps, (&x, &y, &z), |point, _| lorenz_step(point)).eval()?.0)
    })
}

fn interpolation(bench: &mut Bench, name: &str) -> Outcome {
    let (len, knots) = (bench.scaled(50_000_000), 100_001);
    let (x, table) = (vector(len, 1)?, vector(knots, 2)?);
    bench.time((name, &[len], 2 * len), || {
        let place = (&x - 0.5) * 99_999.0;
        let below = place.floor().cast::<u32>();
        let (low, high) = (table.gather(&below), table.gather(&below + 1));
        (&low + place.fract() * (high - &low)).eval()
    })
}

fn covariance(bench: &mut Bench, name: &str) -> Outcome {
    let (rows, cols) = (bench.scaled(50_000), 1000);
    let x = matrix(rows, cols, 1)?;
    bench.time((name, &[rows, cols], 0), || {
        let centred = &x - x.mean_axis(Axis(0)).as_row();
        (centred.t().matmul(&centred) / (rows - 1) as f32).eval()
    })
}

fn complex_product(bench: &mut Bench, name: &str) -> Outcome {
    let side = if bench.device.is_gpu() { 1500 } else { 600 };
    let (a, b) = (complex_matrix(side, side, 1)?, complex_matrix(side, side, 3)?);
    bench.time((name, &[side; 3], 0), || a.matmul(&b).eval())
}
