//! The fourteen workloads, beside the floor, a bare launch, a plain kernel and ndarray with rayon.

use crate::data::{check, values};
use crate::timing::{Report, time};
use crate::{Outcome, baselines, host};
use clfuse::prelude::*;
use ndarray::{Array1, ArrayViewMut1};
use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

/// Inputs and outputs on the device.
pub struct Arrays {
    a: ClVector<f32>,
    b: ClVector<f32>,
    c: ClVector<f32>,
    z: ClVector<Complex32>,
    w: ClVector<Complex32>,
    m: ClMatrix<f32>,
    k: ClMatrix<f32>,
    y: ClVector<f32>,
    second: ClVector<f32>,
    zy: ClVector<Complex32>,
    my: ClMatrix<f32>,
}

pub fn host_inputs(len: usize) -> host::Inputs {
    let real = [1, 2, 3].map(|seed| Array1::from(values(len, seed)));
    let join = |re: usize, im: usize| {
        ndarray::Zip::from(&real[re])
            .and(&real[im])
            .par_map_collect(|&re, &im| Complex32::new(re, im))
    };
    host::Inputs { complex: [join(0, 1), join(2, 0)], side: len.isqrt(), real }
}

impl Arrays {
    pub fn new(host: &host::Inputs) -> Outcome<Self> {
        let (len, side) = (host.real[0].len(), host.side);
        let [a, b, c] = host.real.each_ref().map(|x| ClVector::from_slice(x.as_slice().unwrap()));
        let [z, w] = host.complex.each_ref().map(|x| ClVector::from_slice(x.as_slice().unwrap()));
        let [m, k] = [0, 1].map(|n| {
            ClMatrix::from_slice(side, side, &host.real[n].as_slice().unwrap()[..side * side])
        });
        let (y, second, zy, my) = (
            ClVector::zeros(len)?,
            ClVector::zeros(len)?,
            ClVector::zeros(len)?,
            ClMatrix::zeros(side, side)?,
        );
        Ok(Self { a: a?, b: b?, c: c?, z: z?, w: w?, m: m?, k: k?, y, second, zy, my })
    }
}

/// Where a workload leaves its results.
#[derive(Clone, Copy)]
enum Results {
    /// The first so many elements of `y`, given the length and the side.
    Vector(fn(usize, usize) -> usize),
    Two,
    Complex,
    Matrix,
}

pub struct Workload {
    pub name: &'static str,
    /// Arrays of `f32` that must be read or written.
    passes: f64,
    results: Results,
    /// Builds the expression and assigns it; with `true`, explains it instead.
    pub call: fn(&mut Arrays, bool) -> clfuse::Result<String>,
    host: fn(&host::Inputs, ArrayViewMut1<f32>),
    plain: Option<&'static str>,
}

macro_rules! call {
    (|$x:ident| $value:expr => $destination:expr) => {
        |$x, explains| {
            let value = $value;
            if explains {
                value.explain()
            } else {
                value.assign_to($destination).map(|()| String::new())
            }
        }
    };
}

fn black_scholes(
    spot: &ClVector<f32>,
    strike: &ClVector<f32>,
    time: &ClVector<f32>,
) -> (VectorExpr<f32>, VectorExpr<f32>) {
    let normal = |d: VectorExpr<f32>| 0.5 + 0.5 * erf(d * FRAC_1_SQRT_2);
    let (spread, paid) = (0.3 * sqrt(time), strike * exp(-0.02 * time));
    let d = (ln(spot / strike) + 0.065 * time) / &spread;
    let call = spot * normal(d.clone()) - &paid * normal(d - spread);
    (call.clone(), call - spot + paid)
}

fn neighbours(m: &ClMatrix<f32>) -> MatrixExpr<f32> {
    let last = m.rows() - 1;
    (m.block(..last - 1, 1..last)
        + m.block(2.., 1..last)
        + m.block(1..last, ..last - 1)
        + m.block(1..last, 2..))
        * 0.25
}

fn softmax(m: &ClMatrix<f32>) -> MatrixExpr<f32> {
    let grown = exp(m - m.max_axis(Axis(1)).as_col());
    &grown / grown.sum_axis(Axis(1)).as_col()
}

const WHOLE: Results = Results::Vector(|len, _| len);

pub const WORKLOADS: [Workload; 14] = [
    Workload {
        name: "headline",
        passes: 3.0,
        results: WHOLE,
        call: call!(|x| &x.a / &x.b - 2.0 => &mut x.y),
        host: host::headline,
        plain: Some("y[i] = a[i] / b[i] - 2;"),
    },
    Workload {
        name: "maxwell",
        passes: 3.0,
        results: WHOLE,
        call: call!(|x| sqrt(FRAC_2_PI * &x.a) * &x.a * sqr(&x.b) * exp(-0.5 * &x.a * sqr(&x.b)) => &mut x.y),
        host: host::maxwell,
        plain: Some("y[i] = sqrt(M_2_PI_F * a[i]) * a[i] * b[i] * b[i] * exp(-0.5f * a[i] * b[i] * b[i]);"),
    },
    Workload {
        name: "sines",
        passes: 3.0,
        results: WHOLE,
        call: call!(|x| sin(&x.a) + sin(&x.b) => &mut x.y),
        host: host::sines,
        plain: Some("y[i] = sin(a[i]) + sin(b[i]);"),
    },
    Workload {
        name: "options",
        passes: 5.0,
        results: Results::Two,
        call: call!(|x| black_scholes(&x.a, &x.b, &x.c) => (&mut x.y, &mut x.second)),
        host: host::options,
        plain: Some(
            "float s = a[i], t = c[i], v = 0.3f * sqrt(t), paid = b[i] * exp(-0.02f * t), d = (log(s / b[i]) + 0.065f * t) / v;
             float call = s * (0.5f + 0.5f * erf(d * M_SQRT1_2_F)) - paid * (0.5f + 0.5f * erf((d - v) * M_SQRT1_2_F));
             y[i] = call; y[n + i] = call - s + paid;",
        ),
    },
    Workload {
        name: "complex",
        passes: 6.0,
        results: Results::Complex,
        call: call!(|x| (&x.z * &x.w + Complex32::new(1.0, 2.0)) / (&x.z + conj(&x.w)) => &mut x.zy),
        host: host::complex,
        plain: Some(
            "float2 z = ((__global float2 *)a)[i], w = ((__global float2 *)b)[i], q = (float2)(z.x + w.x, z.y - w.y);
             float2 p = (float2)(z.x * w.x - z.y * w.y + 1, z.x * w.y + z.y * w.x + 2);
             ((__global float2 *)y)[i] = (float2)(p.x * q.x + p.y * q.y, p.y * q.x - p.x * q.y) / (q.x * q.x + q.y * q.y);",
        ),
    },
    Workload {
        name: "shifted",
        passes: 2.0,
        results: Results::Vector(|len, _| len - 1),
        call: call!(|x| x.a.select(1..) - x.a.select(..x.a.len() - 1) => x.y.select_mut(..x.a.len() - 1)),
        host: host::shifted,
        plain: Some("y[i] = a[i + 1] - a[i];"),
    },
    Workload {
        name: "strided",
        passes: 2.5,
        results: Results::Vector(|len, _| len / 2),
        call: call!(|x| x.a.step_by(2) - x.b.rev().step_by(2) => x.y.select_mut(..x.a.len() / 2)),
        host: host::strided,
        plain: Some("y[i] = a[2 * i] - b[n - 1 - 2 * i];"),
    },
    Workload {
        name: "stencil",
        passes: 2.0,
        results: Results::Matrix,
        call: call!(|x| neighbours(&x.m) => x.my.block_mut(1..x.m.rows() - 1, 1..x.m.rows() - 1)),
        host: host::stencil,
        plain: Some(
            "int row = i / side, col = i % side;
             if (min(row, col) > 0 && max(row, col) < side - 1) y[i] = (a[i - side] + a[i + side] + a[i - 1] + a[i + 1]) * 0.25f;",
        ),
    },
    Workload {
        name: "transposed",
        passes: 3.0,
        results: Results::Matrix,
        call: call!(|x| &x.m + x.k.t() => &mut x.my),
        host: host::transposed,
        plain: Some("y[i] = a[i] + b[i % side * side + i / side];"),
    },
    Workload {
        name: "distance",
        passes: 2.0,
        results: Results::Vector(|_, _| 1),
        call: call!(|x| sum(sqr(&x.a - &x.b)) => x.y.at_mut(0)),
        host: host::distance,
        plain: None,
    },
    Workload {
        name: "standardize",
        passes: 3.0,
        results: WHOLE,
        call: call!(|x| (&x.a - x.a.mean()) / x.a.std(1) => &mut x.y),
        host: host::standardize,
        plain: None,
    },
    Workload {
        name: "column sums",
        passes: 1.0,
        results: Results::Vector(|_, side| side),
        call: call!(|x| sum_axis(&x.m * &x.m, Axis(0)) => x.y.select_mut(..x.m.cols())),
        host: host::column_sums,
        plain: Some("float sum = 0; for (int at = i; at < side * side; at += side) sum += a[at] * a[at]; y[i] = sum;"),
    },
    Workload {
        name: "softmax",
        passes: 2.0,
        results: Results::Matrix,
        call: call!(|x| softmax(&x.m) => &mut x.my),
        host: host::softmax,
        plain: None,
    },
    Workload {
        name: "cumsum",
        passes: 3.0,
        results: WHOLE,
        call: call!(|x| cumsum(&x.a * &x.b) => &mut x.y),
        host: host::cumsum,
        plain: None,
    },
];

fn parts(values: &[Complex32]) -> Vec<f32> {
    values.iter().flat_map(|z| [z.re, z.im]).collect()
}

pub fn run(device: &Device, report: &mut Report) -> Outcome {
    let large = if device.is_gpu() { 1 << 26 } else { 1 << 24 };
    let per_byte = baselines::copy_speed(device, 4 * large)?;
    for len in [1024, 1 << 19, large] {
        let inputs = host_inputs(len);
        let (mut arrays, side) = (Arrays::new(&inputs)?, inputs.side);
        let buffer = |values: &[f32]| baselines::buffer(device, values);
        let [a, b, c] = inputs.real.each_ref().map(|x| buffer(x.as_slice().unwrap()));
        let [z, w] = inputs.complex.each_ref().map(|x| buffer(&parts(x.as_slice().unwrap())));
        let (real, complex) = ([a?, b?, c?], [z?, w?, buffer(&[0.0])?]);

        for workload in &WORKLOADS {
            if !report.wants(workload.name) {
                continue;
            }
            arrays.my.assign(0.0)?;
            // At small sizes the two take turns, so that a busy spell of the host hits both.
            let (mut own, mut bare) = (f64::MAX, f64::MAX);
            for _ in 0..if len < large { 4 } else { 1 } {
                own = own.min(time(device, || Ok((workload.call)(&mut arrays, false).map(drop)?))?);
                if len < large {
                    bare = bare
                        .min(baselines::bare_launch(device, &(workload.call)(&mut arrays, true)?)?);
                }
            }
            let mut row = vec![("clfuse", own)];
            row.push(("floor", workload.passes * 4.0 * len as f64 * per_byte));
            row.extend((len < large).then_some(("launch", bare)));
            let (got, count) = match workload.results {
                Results::Vector(count) => {
                    (arrays.y.select(..count(len, side)).to_vec()?, count(len, side))
                }
                Results::Two => ([arrays.y.to_vec()?, arrays.second.to_vec()?].concat(), len),
                Results::Complex => (parts(&arrays.zy.to_vec()?), len),
                Results::Matrix => (arrays.my.to_vec()?, side * side),
            };
            let mut want = vec![0.0; got.len()];
            let mut on_host = || (workload.host)(&inputs, ArrayViewMut1::from(&mut want[..]));
            on_host();
            if !device.is_gpu() {
                row.push((
                    "ndarray",
                    time(device, || {
                        on_host();
                        Ok(())
                    })?,
                ));
            }
            let floor = if workload.name == "softmax" { 0.0 } else { 1.0 };
            check(workload.name, &got, &want, floor)?;
            if let Some(statement) = workload.plain {
                let buffers =
                    if matches!(workload.results, Results::Complex) { &complex } else { &real };
                let (elapsed, got) =
                    baselines::plain(device, statement, buffers, [count, len, side, want.len()])?;
                check("the plain kernel", &got, &want, floor)?;
                row.push(("plain", elapsed));
            }
            report.add(workload.name, len, row);
        }
    }
    Ok(())
}
