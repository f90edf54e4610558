//! Ordinary jobs, written as a user would write them. `benches/peers.py` has the same ones, and the mean
//! magnitude of each one's result is compared with theirs.

mod fields;
mod kinds;
mod middling;
mod more_fields;

use crate::data::values;
use crate::timing::{Report, time};
use crate::{Outcome, baselines};
use clfuse::Result;
use clfuse::prelude::*;

struct Bench<'a> {
    device: &'a Device,
    report: &'a mut Report,
    per_byte: f64,
}

type Job = fn(&mut Bench, &str) -> Outcome;

impl Bench<'_> {
    /// The length of an axis that a CPU gets a sixteenth of.
    fn scaled(&self, len: usize) -> usize {
        if self.device.is_gpu() { len } else { len / 16 }
    }

    /// Times a job that must read or write `elements` of four bytes. That is 0 if arithmetic is its limit.
    fn time<T: Float<Real = f32>, D: Rank>(
        &mut self,
        (name, dims, elements): (&str, &[usize], usize),
        mut job: impl FnMut() -> Result<clfuse::Array<T, D>>,
    ) -> Outcome {
        let mut row = vec![("clfuse", time(self.device, || Ok(job().map(drop)?))?)];
        row.extend((elements > 0).then_some(("floor", 4.0 * elements as f64 * self.per_byte)));
        row.push(("launches", trace(&mut job).1.launches as f64));
        row.push(("answer", job()?.abs().mean().get()?.into()));
        self.report.add(name, Vec::from_iter(dims.iter().map(usize::to_string)).join("x"), row);
        Ok(())
    }
}

fn vector(len: usize, seed: u32) -> Result<ClVector<f32>> {
    ClVector::from_slice(&values(len, seed))
}

fn matrix(rows: usize, cols: usize, seed: u32) -> Result<ClMatrix<f32>> {
    ClMatrix::from_slice(rows, cols, &values(rows * cols, seed))
}

fn complex_matrix(rows: usize, cols: usize, seed: u32) -> Result<ClMatrix<Complex32>> {
    complex(matrix(rows, cols, seed)? - 1.0, matrix(rows, cols, seed + 1)? - 1.0).eval()
}

/// Each element less each other one.
fn differences(x: &ClVector<f32>) -> MatrixExpr<f32> {
    x.as_row() - x.as_col()
}

fn run(device: &Device, report: &mut Report, jobs: &[(&str, Job)]) -> Outcome {
    let per_byte =
        baselines::copy_speed(device, if device.is_gpu() { 256 << 20 } else { 64 << 20 })?;
    let mut bench = Bench { device, report, per_byte };
    for (name, job) in jobs {
        if bench.report.wants(name) {
            job(&mut bench, name)?;
        }
    }
    Ok(())
}

pub fn kinds(device: &Device, report: &mut Report) -> Outcome {
    run(device, report, kinds::JOBS)
}

pub fn fields(device: &Device, report: &mut Report) -> Outcome {
    run(device, report, fields::JOBS)
}

pub fn more_fields(device: &Device, report: &mut Report) -> Outcome {
    run(device, report, more_fields::JOBS)
}

pub fn middling(device: &Device, report: &mut Report) -> Outcome {
    run(device, report, middling::JOBS)
}
