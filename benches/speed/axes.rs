//! Jobs on three and four axes. On a CPU they are smaller, and beside loops fused by hand under rayon.

use crate::data::values;
use crate::paired::Bench;
use crate::timing::Report;
use crate::{Outcome, baselines};
use clfuse::prelude::*;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array3, Array4, Zip};
use rayon::prelude::*;

pub fn run(device: &Device, report: &mut Report) -> Outcome {
    let (side, share) = if device.is_gpu() { (400, 1) } else { (250, 4) };
    let mut bench =
        Bench { device, report, per_byte: baselines::copy_speed(device, (256 << 20) / share)? };
    if bench.report.wants("stencil") {
        stencil(&mut bench, side)?;
    }
    if bench.report.wants("channels first") {
        channels_first(&mut bench, [64 / share, 512, 512, 3])?;
    }
    if bench.report.wants("variance") {
        variance(&mut bench, [64 / share, 64, 128, 128])?;
    }
    if bench.report.wants("products") {
        products(&mut bench, [1_000_000 / share, 4, 4])?;
        products(&mut bench, [4096 / share, 64, 64])?;
    }
    Ok(())
}

/// The seven-point Laplacian of the interior.
fn stencil(bench: &mut Bench, side: usize) -> Outcome {
    let host = Array3::from_shape_vec([side; 3], values(side.pow(3), 1))?;
    let (u, n) = (ClArray3::from_ndarray(&host)?, side - 2);
    let part = |i: usize, j: usize, k: usize| u.slice(s![i..i + n, j..j + n, k..k + n]);
    let value = || {
        part(0, 1, 1)
            + part(2, 1, 1)
            + part(1, 0, 1)
            + part(1, 2, 1)
            + part(1, 1, 0)
            + part(1, 1, 2)
            - 6.0 * part(1, 1, 1)
    };
    let all = host.as_slice().unwrap();
    let on_host = |y: &mut Array3<f32>| {
        y.as_slice_mut().unwrap().par_chunks_mut(n).enumerate().for_each(|(row, y)| {
            let line = |i: usize, j: usize, k: usize| {
                &all[((row / n + i) * side + row % n + j) * side + k..][..y.len()]
            };
            let lines = [
                line(0, 1, 1),
                line(2, 1, 1),
                line(1, 0, 1),
                line(1, 2, 1),
                line(1, 1, 0),
                line(1, 1, 2),
            ];
            let ([a, b, c, d, e, f], centre) = (lines, line(1, 1, 1));
            for k in 0..y.len() {
                y[k] = a[k] + b[k] + c[k] + d[k] + e[k] + f[k] - 6.0 * centre[k];
            }
        });
    };
    bench.job(
        ("stencil", &[side; 3], 4 * (u.len() + n.pow(3))),
        ClArray3::zeros([n; 3])?,
        value,
        on_host,
    )
}

fn channels_first(bench: &mut Bench, dims @ [images, rows, cols, channels]: [usize; 4]) -> Outcome {
    let host = Array4::from_shape_vec(dims, values(dims.iter().product(), 1))?
        .mapv(|x| (255.0 * (x - 0.5)) as u8);
    let (pixels, host_means) = (ClArray4::from_ndarray(&host)?, values(channels, 2));
    let means = ClVector::from_slice(&host_means)?;
    let value = || {
        ((pixels.cast::<f32>() - means.to_shape([1, 1, 1, channels])) / 58.0).permute([0, 3, 1, 2])
    };
    let on_host = |y: &mut Array4<f32>| {
        let planes = y.as_slice_mut().unwrap().par_chunks_mut(rows * cols).enumerate();
        planes.for_each(|(plane, y)| {
            let (image, channel) = (host.index_axis(Axis(0), plane / channels), plane % channels);
            for (y, pixel) in y.iter_mut().zip(image.as_slice().unwrap().chunks_exact(channels)) {
                *y = (f32::from(pixel[channel]) - host_means[channel]) / 58.0;
            }
        });
    };
    let result = ClArray4::zeros([images, channels, rows, cols])?;
    bench.job(("channels first", &dims, 5 * pixels.len()), result, value, on_host)
}

/// Of each channel, over axes 0, 2 and 3.
fn variance(bench: &mut Bench, dims: [usize; 4]) -> Outcome {
    let host = Array4::from_shape_vec(dims, values(dims.iter().product(), 1))?;
    let x = ClArray4::from_ndarray(&host)?;
    let value = || x.var_axis([Axis(0), Axis(2), Axis(3)], 1);
    // One pass, in eight lanes of `f64`, which are precise enough for that here.
    let on_host = |y: &mut Array1<f32>| {
        Zip::from(y).and(host.axis_iter(Axis(1))).par_for_each(|y, channel| {
            let (mut sums, mut squares, count) = ([0.0; 8], [0.0; 8], channel.len() as f64);
            for eight in
                channel.outer_iter().flat_map(|plane| plane.to_slice().unwrap().chunks_exact(8))
            {
                for (lane, &x) in eight.iter().enumerate() {
                    sums[lane] += f64::from(x);
                    squares[lane] += f64::from(x).powi(2);
                }
            }
            let [sum, square] = [sums, squares].map(|lanes| lanes.iter().sum::<f64>());
            *y = ((square - sum * sum / count) / (count - 1.0)) as f32;
        });
    };
    bench.job(("variance", &dims, 4 * x.len()), ClVector::zeros(dims[1])?, value, on_host)
}

/// Plain loops, which become vector instructions. With iterators that depends on what is inlined.
#[inline(always)]
fn product_4x4(a: &[f32; 16], b: &[f32; 16]) -> [f32; 16] {
    let mut c = [0.0; 16];
    for row in 0..4 {
        for k in 0..4 {
            for col in 0..4 {
                c[4 * row + col] += a[4 * row + k] * b[4 * k + col];
            }
        }
    }
    c
}

fn products(bench: &mut Bench, dims: [usize; 3]) -> Outcome {
    let [host_a, host_b] =
        [1, 2].map(|seed| Array3::from_shape_vec(dims, values(dims.iter().product(), seed)));
    let (host_a, host_b) = (host_a?, host_b?);
    let (a, b) = (ClArray3::from_ndarray(&host_a)?, ClArray3::from_ndarray(&host_b)?);
    let on_host = |c: &mut Array3<f32>| {
        if dims[1] > 4 {
            let all =
                Zip::from(c.outer_iter_mut()).and(host_a.outer_iter()).and(host_b.outer_iter());
            return all.par_for_each(|mut c, a, b| general_mat_mul(1.0, &a, &b, 0.0, &mut c));
        }
        let [a, b] = [&host_a, &host_b].map(|side| side.as_slice().unwrap().as_chunks().0);
        let all = (c.as_slice_mut().unwrap().as_chunks_mut().0, a, b).into_par_iter();
        all.for_each(|(c, a, b)| *c = product_4x4(a, b));
    };
    bench.job(("products", &dims, 12 * a.len()), ClArray3::zeros(dims)?, || a.matmul(&b), on_host)
}
