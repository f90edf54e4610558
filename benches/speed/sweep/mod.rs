//! Every function, operation, layout and way of calling, ranked by its time over the floor.

/// Times each `name: passes, call;`.
macro_rules! cases {
    ($sweep:expr; $($name:literal: $passes:expr, $call:expr;)*) => {
        $($sweep.case($name, $passes as f64, || $call.map(drop))?;)*
    };
}

mod arithmetic;
mod axes;
mod compositions;
mod filters;
mod fourier;
mod functions;
mod matrices;
mod rows;
mod vectors;

use crate::timing::{Report, time_briefly};
use crate::{Outcome, baselines};
use clfuse::Result;
use clfuse::prelude::*;

struct Sweep<'a> {
    device: &'a Device,
    report: &'a mut Report,
    /// The elements of a large array.
    large: usize,
    per_byte: f64,
    /// A bare launch, and one that is waited for.
    least: [f64; 2],
    /// What the rows' names begin with, their size, and the bytes of one pass.
    setting: (String, String, usize),
}

impl Sweep<'_> {
    fn set<T: Element>(&mut self, size: impl ToString, len: usize) {
        let name = std::any::type_name::<T>()
            .replace("num_complex::Complex<f", "c")
            .replace('>', "")
            .replace("half::binary16::", "");
        self.setting = (name, size.to_string(), len * size_of::<T>());
    }

    /// `passes` is the arrays of the setting's size that must be read or written.
    fn case<V>(&mut self, name: &str, passes: f64, call: impl FnMut() -> Result<V>) -> Outcome {
        self.timed(name, |sweep| Ok(passes * sweep.setting.2 as f64 * sweep.per_byte), call)
    }

    /// As [`case`](Self::case), but the floor is the time of its `arithmetic` if that is longer.
    fn bounded<V>(
        &mut self,
        name: &str,
        passes: f64,
        arithmetic: f64,
        call: impl FnMut() -> Result<V>,
    ) -> Outcome {
        self.timed(
            name,
            |sweep| Ok(arithmetic.max(passes * sweep.setting.2 as f64 * sweep.per_byte)),
            call,
        )
    }

    fn timed<V>(
        &mut self,
        name: &str,
        floor: impl FnOnce(&Self) -> Outcome<f64>,
        mut call: impl FnMut() -> Result<V>,
    ) -> Outcome {
        let (name, size) = (format!("{} {name}", self.setting.0), &self.setting.1);
        if self.report.wants(&format!("{name} {size}")) {
            let counts = trace(&mut call).1;
            let launch = self.least[usize::from(counts.downloads > 0)];
            let elapsed = time_briefly(self.device, || Ok(call().map(drop)?))?;
            let row = vec![
                ("clfuse", elapsed),
                ("floor", floor(self)?),
                ("launch", launch),
                ("launches", counts.launches as f64),
            ];
            self.report.add(&name, size, row);
        }
        Ok(())
    }
}

/// A scan of integers writes wider elements than it reads.
fn scan_passes<T: Number>() -> f64 {
    1.0 + size_of::<T::Total>() as f64 / size_of::<T>() as f64
}

/// Parts in [0.5, 1.5).
fn inputs<T: Float>(len: usize, seed: u64) -> Result<ClVector<T>> {
    let (mut rng, mut x) = (ClRng::new(seed), ClVector::<T>::zeros(len)?);
    let mut part = || rng.uniform::<T::Real>(len) + <T::Real as Float>::from_f64(0.5);
    x.assign(part())?;
    if size_of::<T>() > size_of::<T::Real>() {
        // The root of -1 is the one way to write i that also compiles for real types.
        x += sqrt(full(len, -T::one())) * part();
    }
    Ok(x)
}

fn run(device: &Device, report: &mut Report, parts: &[fn(&mut Sweep) -> Outcome]) -> Outcome {
    let large = if device.is_gpu() { 1 << 26 } else { 1 << 24 };
    let per_byte = baselines::copy_speed(device, 4 * large)?;
    let least = [baselines::least_call(device, false)?, baselines::least_call(device, true)?];
    let mut sweep = Sweep { device, report, large, per_byte, least, setting: Default::default() };
    parts.iter().try_for_each(|part| part(&mut sweep))?;
    report.sort_worst_first();
    Ok(())
}

pub fn functions(device: &Device, report: &mut Report) -> Outcome {
    run(device, report, &[functions::all])
}

pub fn axes(device: &Device, report: &mut Report) -> Outcome {
    run(device, report, &[axes::all])
}

pub fn filters(device: &Device, report: &mut Report) -> Outcome {
    run(device, report, &[filters::all])
}

pub fn fourier(device: &Device, report: &mut Report) -> Outcome {
    run(device, report, &[fourier::all])
}

pub fn operations(device: &Device, report: &mut Report) -> Outcome {
    run(device, report, &[vectors::all, matrices::all])
}

pub fn rows(device: &Device, report: &mut Report) -> Outcome {
    run(device, report, &[rows::all])
}

pub fn compositions(device: &Device, report: &mut Report) -> Outcome {
    run(device, report, &[compositions::all])
}
