//! Ten jobs from fields that the other benchmarks lack.

use super::{Bench, Job, complex_matrix, differences, matrix, vector};
use crate::Outcome;
use clfuse::prelude::*;

pub(super) const JOBS: &[(&str, Job)] = &[
    ("geodesy: nearest station", nearest_station),
    ("genomics: scaled expression", scaled_expression),
    ("radar: beam power", beam_power),
    ("hydrology: shallow water", shallow_water),
    ("vision: corner response", corner_response),
    ("chemistry: pair energy", pair_energy),
    ("insurance: annuities", annuities),
    ("language: cross entropy", cross_entropy),
    ("spectroscopy: best match", best_match),
    ("tomography: back projection", back_projection),
];

/// The haversine distance from each point to the nearest station.
fn nearest_station(bench: &mut Bench, name: &str) -> Outcome {
    let (points, stations) = (bench.scaled(30_000), 3000);
    let (lat, lon) = (vector(points, 1)?, vector(points, 2)?);
    let (station_lat, station_lon) = (vector(stations, 3)?, vector(stations, 4)?);
    bench.time((name, &[points, stations], 0), || {
        let north = sin((lat.as_col() - station_lat.as_row()) * 0.5).sqr();
        let east = sin((lon.as_col() - station_lon.as_row()) * 0.5).sqr();
        let chord = north + lat.cos().as_col() * station_lat.cos().as_row() * east;
        (12_742.0 * asin(sqrt(chord.min_axis(Axis(1))))).eval()
    })
}

/// Counts are scaled by each cell's total, and their logarithms standardised for each gene.
fn scaled_expression(bench: &mut Bench, name: &str) -> Outcome {
    let (cells, genes) = (bench.scaled(20_000), 2500);
    let counts = matrix(cells, genes, 1)?;
    bench.time((name, &[cells, genes], 3 * counts.len()), || {
        let level = ln_1p(&counts / counts.sum_axis(Axis(1)).as_col() * 1e4);
        let centred = &level - level.mean_axis(Axis(0)).as_row();
        clamp(centred / level.std_axis(Axis(0), 1).as_row(), -10.0, 10.0).eval()
    })
}

/// The mean power from each direction of an array of antennas.
fn beam_power(bench: &mut Bench, name: &str) -> Outcome {
    let (beams, antennas, samples) = (360, 48, bench.scaled(100_000));
    let (weights, signal) =
        (complex_matrix(beams, antennas, 1)?, complex_matrix(antennas, samples, 3)?);
    bench.time((name, &[beams, antennas, samples], 0), || {
        (10.0 * weights.conj().matmul(&signal).norm_sqr().mean_axis(Axis(1)).log10()).eval()
    })
}

/// One Lax-Friedrichs step, of depth and two momenta.
fn shallow_water(bench: &mut Bench, name: &str) -> Outcome {
    let (rows, cols) = (bench.scaled(4000), 5000);
    let (h, p, q) = (matrix(rows, cols, 1)?, matrix(rows, cols, 2)?, matrix(rows, cols, 3)?);
    let part = |x: &MatrixExpr<f32>, i: usize, j: usize| x.block(i..i + rows - 2, j..j + cols - 2);
    let step = |u: MatrixExpr<f32>, east: MatrixExpr<f32>, south: MatrixExpr<f32>| {
        let around = part(&u, 0, 1) + part(&u, 2, 1) + part(&u, 1, 0) + part(&u, 1, 2);
        let outflow =
            part(&east, 1, 2) - part(&east, 1, 0) + part(&south, 2, 1) - part(&south, 0, 1);
        0.25 * around - 0.01 * outflow
    };
    bench.time((name, &[rows, cols], 6 * h.len()), || {
        let (pressure, cross) = (4.9 * h.sqr(), &p * &q / &h);
        let depth = step(h.expr(), p.expr(), q.expr());
        let eastward = step(p.expr(), p.sqr() / &h + &pressure, cross.clone());
        let southward = step(q.expr(), cross, q.sqr() / &h + &pressure);
        Ok((depth, eastward, southward).eval()?.1)
    })
}

/// Harris's, from products of gradients that are summed over 3 x 3.
fn corner_response(bench: &mut Bench, name: &str) -> Outcome {
    let (rows, cols) = (bench.scaled(5000), 7000);
    let image = matrix(rows, cols, 1)?;
    let window = |x: MatrixExpr<f32>| -> MatrixExpr<f32> {
        (0..9).map(|k| x.block(k / 3..k / 3 + rows - 4, k % 3..k % 3 + cols - 4)).sum()
    };
    bench.time((name, &[rows, cols], 2 * image.len()), || {
        let dx = image.block(1..rows - 1, 2..) - image.block(1..rows - 1, ..cols - 2);
        let dy = image.block(2.., 1..cols - 1) - image.block(..rows - 2, 1..cols - 1);
        let (xx, yy, xy) = (window(dx.sqr()), window(dy.sqr()), window(dx * dy));
        (&xx * &yy - xy.sqr() - 0.04 * (xx + yy).sqr()).eval()
    })
}

/// Lennard-Jones, in a periodic box and with a cut-off.
fn pair_energy(bench: &mut Bench, name: &str) -> Outcome {
    let atoms = bench.scaled(12_000 * 12_000).isqrt();
    let place = [vector(atoms, 1)?, vector(atoms, 2)?, vector(atoms, 3)?];
    bench.time((name, &[atoms], 0), || {
        let nearest_image = |apart: MatrixExpr<f32>| (&apart - apart.round_ties_even()).sqr();
        let squared: MatrixExpr<f32> = place.iter().map(differences).map(nearest_image).sum();
        let sixth = (1e-3 / &squared).powi(3);
        if_else(squared.gt(1e-3) & squared.lt(0.1), sixth.sqr() - &sixth, 0.0).sum().eval()
    })
}

/// The present value of a yearly payment for life, from each person's rates of death.
fn annuities(bench: &mut Bench, name: &str) -> Outcome {
    let (people, years) = (bench.scaled(600_000), 85);
    let (rates, discount) = (matrix(people, years, 1)?, vector(years, 2)?);
    bench.time((name, &[people, years], rates.len()), || {
        let alive = (1.0 - 0.02 * &rates).cumprod_axis(Axis(1));
        (alive * discount.as_row()).sum_axis(Axis(1)).eval()
    })
}

/// Against soft labels.
fn cross_entropy(bench: &mut Bench, name: &str) -> Outcome {
    let (tokens, words) = (bench.scaled(8000), 5003);
    let (logits, labels) = (matrix(tokens, words, 1)?, matrix(tokens, words, 2)?);
    bench.time((name, &[tokens, words], 2 * logits.len()), || {
        let shifted = &logits - logits.max_axis(Axis(1)).as_col();
        let log_chance = &shifted - shifted.exp().sum_axis(Axis(1)).ln().as_col();
        (-(&labels * log_chance).mean()).eval()
    })
}

/// Pearson's correlation of each spectrum with a reference.
fn best_match(bench: &mut Bench, name: &str) -> Outcome {
    let (count, bands) = (bench.scaled(120_000), 420);
    let (spectra, reference) = (matrix(count, bands, 1)?, vector(bands, 2)?);
    bench.time((name, &[count, bands], spectra.len()), || {
        let (ours, theirs) =
            (&spectra - spectra.mean_axis(Axis(1)).as_col(), &reference - reference.mean());
        let spreads = sqrt(ours.sqr().sum_axis(Axis(1)) * theirs.sqr().sum());
        ((&ours * theirs.as_row()).sum_axis(Axis(1)) / spreads).eval()
    })
}

/// Each pixel adds up the nearest detector's reading from every angle.
fn back_projection(bench: &mut Bench, name: &str) -> Outcome {
    let (angles, side, detectors) = (bench.scaled(180), 700, 1000);
    let (sinogram, angle) = (vector(angles * detectors, 1)?, (3.0 * vector(angles, 2)?).eval()?);
    let place = linspace(-349.5_f32, 349.5, side).eval()?;
    let starts = ramp(angles, 0, detectors as u32).eval()?;
    bench.time((name, &[angles, side, side], 0), || {
        let across = angle.cos().to_shape([angles, 1, 1]) * place.to_shape([1, 1, side]);
        let down = angle.sin().to_shape([angles, 1, 1]) * place.to_shape([1, side, 1]);
        let index = (across + down + 500.0).cast::<u32>() + starts.to_shape([angles, 1, 1]);
        sinogram.gather(index).sum_axis(Axis(0)).eval()
    })
}
