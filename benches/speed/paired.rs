//! Jobs that are checked against a loop on the host, and on a CPU timed beside it.

use crate::Outcome;
use crate::data::check;
use crate::timing::{Report, time};
use clfuse::prelude::*;

pub struct Bench<'a> {
    pub device: &'a Device,
    pub report: &'a mut Report,
    pub per_byte: f64,
}

impl Bench<'_> {
    /// Times a job that must move `bytes`, and compares its `result` with what `on_host` writes.
    pub fn job<D: Rank>(
        &mut self,
        (name, dims, bytes): (&str, &[usize], usize),
        mut result: clfuse::Array<f32, D>,
        value: impl Fn() -> Expr<f32, D>,
        on_host: impl Fn(&mut ndarray::Array<f32, D::Ix>),
    ) -> Outcome {
        let own = time(self.device, || Ok(result.assign(value()).map(drop)?))?;
        let mut row = vec![("clfuse", own), ("floor", bytes as f64 * self.per_byte)];
        let got = result.to_ndarray()?;
        let mut want = got.mapv(|_| 0.0);
        on_host(&mut want);
        check(name, got.as_slice().unwrap(), want.as_slice().unwrap(), 1.0)?;
        if self.device.is_gpu() {
            row.push(("answer", result.abs().mean().get()?.into()));
        } else {
            row.push((
                "ndarray",
                time(self.device, || {
                    on_host(&mut want);
                    Ok(())
                })?,
            ));
        }
        self.report.add(name, Vec::from_iter(dims.iter().map(usize::to_string)).join("x"), row);
        Ok(())
    }
}
