//! Ten more jobs from other fields, written once the first ten had been tuned for.

use super::{Bench, Job, matrix, vector};
use crate::Outcome;
use clfuse::prelude::*;

pub(super) const JOBS: &[(&str, Job)] = &[
    ("meteorology: enstrophy", enstrophy),
    ("astronomy: clipped stack", clipped_stack),
    ("finance: sharpe ratios", sharpe_ratios),
    ("robotics: rotated points", rotated_points),
    ("biology: turing patterns", turing_patterns),
    ("aerodynamics: lattice collision", lattice_collision),
    ("radio: error vector", error_vector),
    ("graphics: tone mapping", tone_mapping),
    ("seismology: trigger", trigger),
    ("marketing: memberships", memberships),
];

/// The mean squared vorticity at each level of the atmosphere.
#[allow(clippy::reversed_empty_ranges, reason = "negative ends count from the back")]
fn enstrophy(bench: &mut Bench, name: &str) -> Outcome {
    let dims = [bench.scaled(37), 721, 1440];
    let (u, v) = (array(dims, 1)?, array(dims, 2)?);
    bench.time((name, &dims, 2 * u.len()), || {
        let eastward = v.slice(s![.., 1..-1, 2..]) - v.slice(s![.., 1..-1, ..-2]);
        let northward = u.slice(s![.., 2.., 1..-1]) - u.slice(s![.., ..-2, 1..-1]);
        ((eastward - northward) * 0.5).sqr().mean_axis([Axis(1), Axis(2)]).eval()
    })
}

/// The mean of exposures, without the values that lie far from it.
fn clipped_stack(bench: &mut Bench, name: &str) -> Outcome {
    let dims = [24, bench.scaled(1300), 1700];
    let frames = array(dims, 1)?;
    bench.time((name, &dims, frames.len() / 24 * 25), || {
        let apart = (&frames - frames.mean_axis(Axis(0)).insert_axis(Axis(0))).abs();
        let is_kept = apart.lt(1.5 * frames.std_axis(Axis(0), 0).insert_axis(Axis(0)));
        let total = if_else(&is_kept, &frames, 0.0).sum_axis(Axis(0));
        (total / is_kept.cast::<f32>().sum_axis(Axis(0))).eval()
    })
}

/// Of each asset, from its daily prices.
fn sharpe_ratios(bench: &mut Bench, name: &str) -> Outcome {
    let (days, assets) = (2520, bench.scaled(15_000));
    let prices = matrix(days, assets, 1)?;
    bench.time((name, &[days, assets], prices.len()), || {
        let returns = ln(prices.block(1.., ..) / prices.block(..days - 1, ..)) - 0.01;
        (15.87 * returns.mean_axis(Axis(0)) / returns.std_axis(Axis(0), 1)).eval()
    })
}

/// Each point is turned by a quaternion of its own, which is first given unit length.
fn rotated_points(bench: &mut Bench, name: &str) -> Outcome {
    let count = bench.scaled(7_000_000);
    let (turns, points) = (matrix(count, 4, 1)?, matrix(count, 3, 2)?);
    let cross = |a: &MatrixExpr<f32>, b: &MatrixExpr<f32>| {
        let roll = |x: &MatrixExpr<f32>, by| x.rotate_axis(Axis(1), by);
        roll(a, -1) * roll(b, 1) - roll(a, 1) * roll(b, -1)
    };
    bench.time((name, &[count], 10 * count), || {
        let unit = &turns / turns.norm_l2_axis(Axis(1)).as_col();
        let (real, axis) = (unit.block(.., ..1), unit.block(.., 1..));
        let twice = 2.0 * cross(&axis, &points.expr());
        (&points + real * &twice + cross(&axis, &twice)).eval()
    })
}

/// One step of Gray and Scott's reaction and diffusion, on a torus.
fn turing_patterns(bench: &mut Bench, name: &str) -> Outcome {
    let (rows, cols) = (bench.scaled(4500), 5500);
    let (u, v) = (matrix(rows, cols, 1)?, matrix(rows, cols, 2)?);
    let laplacian = |x: &ClMatrix<f32>| {
        let along = |axis| x.rotate_axis(axis, 1) + x.rotate_axis(axis, -1);
        along(Axis(0)) + along(Axis(1)) - 4.0 * x
    };
    bench.time((name, &[rows, cols], 4 * u.len()), || {
        let reaction = &u * v.sqr();
        let next_u = &u + 0.16 * laplacian(&u) - &reaction + 0.035 * (1.0 - &u);
        let next_v = &v + 0.08 * laplacian(&v) + reaction - 0.1 * &v;
        Ok((next_u, next_v).eval()?.0)
    })
}

/// The nine populations of a lattice Boltzmann model relax towards their equilibrium.
fn lattice_collision(bench: &mut Bench, name: &str) -> Outcome {
    let dims = [9, bench.scaled(1500), 2600];
    let (f, east, north, weight) =
        (array(dims, 1)?, array([9, 1, 1], 2)?, array([9, 1, 1], 3)?, array([9, 1, 1], 4)?);
    bench.time((name, &dims, 2 * f.len()), || {
        let total = |x: Expr<f32, Rank3>| x.sum_axis(Axis(0)).insert_axis(Axis(0));
        let density = total(f.expr());
        let (u, v) = (total(&f * &east) / &density, total(&f * &north) / &density);
        let along = (&east * &u + &north * &v) * 3.0;
        let series = 1.0 + &along + 0.5 * along.sqr() - 1.5 * (u.sqr() + v.sqr());
        (&f + 1.7 * (density * &weight * series - &f)).eval()
    })
}

/// The root mean square of each symbol's distance to the nearest point of a constellation.
fn error_vector(bench: &mut Bench, name: &str) -> Outcome {
    let (count, points) = (bench.scaled(9_000_000), 64);
    let symbols = complex(vector(count, 1)?, vector(count, 2)?).eval()?;
    let constellation = complex(vector(points, 3)?, vector(points, 4)?).eval()?;
    bench.time((name, &[count, points], 0), || {
        let squared = (symbols.as_col() - constellation.as_row()).norm_sqr();
        squared.min_axis(Axis(1)).mean().sqrt().eval()
    })
}

/// Reinhard's: colours are scaled by the geometric mean of the luminance, compressed, and given a gamma.
fn tone_mapping(bench: &mut Bench, name: &str) -> Outcome {
    let dims = [bench.scaled(3200), 4800, 3];
    let (image, weights) = (array(dims, 1)?, array([1, 1, 3], 2)?);
    bench.time((name, &dims, 3 * image.len()), || {
        let luminance = (&image * &weights).sum_axis(Axis(2));
        let gain = 0.18_f32 / (&luminance + 1e-4).ln().mean().exp();
        let scale = &gain / (1.0 + &gain * luminance);
        (&image * scale.insert_axis(Axis(2))).pow(1.0 / 2.2).eval()
    })
}

/// The largest ratio of a short to a long mean of each trace's energy.
fn trigger(bench: &mut Bench, name: &str) -> Outcome {
    let (traces, samples, short, long) = (bench.scaled(7000), 6000, 50, 500);
    let motion = matrix(traces, samples, 1)?;
    bench.time((name, &[traces, samples], motion.len()), || {
        let energy = motion.sqr().cumsum_axis(Axis(1));
        let recent = |len: usize| {
            (energy.block(.., long..) - energy.block(.., long - len..samples - len)) / len as f32
        };
        (recent(short) / recent(long)).max_axis(Axis(1)).eval()
    })
}

/// The chance that each customer belongs to each of some Gaussian clusters.
fn memberships(bench: &mut Bench, name: &str) -> Outcome {
    let (customers, clusters, traits) = (bench.scaled(2_500_000), 12, 6);
    let x = array([customers, 1, traits], 1)?;
    let (centre, spread) = (array([1, clusters, traits], 2)?, array([1, clusters, traits], 3)?);
    bench.time((name, &[customers, clusters, traits], customers * (clusters + traits)), || {
        let score = -(((&x - &centre) / &spread).sqr() * 0.5 + spread.ln()).sum_axis(Axis(2));
        let grown = (&score - score.max_axis(Axis(1)).as_col()).exp();
        (&grown / grown.sum_axis(Axis(1)).as_col()).eval()
    })
}

fn array(dims: [usize; 3], seed: u32) -> clfuse::Result<ClArray3<f32>> {
    vector(dims.iter().product(), seed)?.to_shape(dims).eval()
}
