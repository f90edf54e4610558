//! The first call of each workload and of some long expressions: with empty caches, then in a second process.

use crate::Outcome;
use crate::data::values;
use crate::timing::Report;
use crate::workloads::{Arrays, WORKLOADS, host_inputs};
use clfuse::Result;
use clfuse::prelude::*;
use std::ffi::OsString;
use std::time::Instant;

const LEN: usize = 1 << 19;

type Long = fn(&ClVector<f32>) -> Result<()>;

/// Each has about 1,000 operations.
const LONG: [(&str, Long); 7] = [
    ("polynomial", |x| (0..500).fold(x.expr(), |y, k| y * x + k as f32).eval().map(drop)),
    ("weighted slices", |x| {
        let tap = |k: usize| x.select(k..k + LEN / 2) * k as f32;
        (0..500).map(tap).sum::<VectorExpr<f32>>().eval().map(drop)
    }),
    ("scattered slices", |x| {
        let slice = |k: usize| x.select(k * k / 4..).select(..LEN / 2).expr();
        (0..1000).map(slice).sum::<VectorExpr<f32>>().eval().map(drop)
    }),
    ("functions", |x| functions(x.expr()).eval().map(drop)),
    ("sum of functions", |x| functions(x.expr()).sum().eval().map(drop)),
    ("complex functions", |x| functions(complex(x, x)).eval().map(drop)),
    ("f64 functions", |x| functions(x.cast::<f64>()).eval().map(drop)),
];

/// Arithmetic and functions, in an order that never repeats.
fn functions<T: Float>(x: VectorExpr<T>) -> VectorExpr<T> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..1000).fold(x.clone(), |y, _| match rng.u8(..12) {
        0 => y.sin(),
        1 => y.exp(),
        2 => y.tanh(),
        3 => y.sqrt(),
        4 => y.ln(),
        5 => &x / y,
        6 | 7 => y * &x,
        8 => y - &x,
        _ => y + T::from_f64(rng.f64()),
    })
}

/// Prints each one's time. Another expression goes first, to leave out the device's start-up.
pub fn child(section: &str) -> Outcome {
    let (mut arrays, x) = (Arrays::new(&host_inputs(LEN))?, ClVector::from_slice(&values(LEN, 1))?);
    (ramp(9, 0_u8, 1) * 3).to_vec()?;
    let time = |name: &str, call: &mut dyn FnMut() -> Outcome| -> Outcome {
        let started = Instant::now();
        call()?;
        Device::best()?.finish()?;
        println!("{name},{}", started.elapsed().as_secs_f64() * 1e6);
        Ok(())
    };
    match section {
        "first-call" => WORKLOADS.iter().try_for_each(|load| {
            time(load.name, &mut || Ok((load.call)(&mut arrays, false).map(drop)?))
        }),
        _ => LONG.iter().try_for_each(|(name, call)| time(name, &mut || Ok(call(&x)?))),
    }
}

pub fn run(
    section: &str,
    device: &Device,
    environment: &[(OsString, OsString)],
    report: &mut Report,
) -> Outcome {
    let folder = tempfile::tempdir()?;
    let times = || -> Outcome<Vec<(String, f64)>> {
        // The drivers' own caches start empty too.
        let caches = ["CLFUSE_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"]
            .map(|name| (name, folder.path().join(name)));
        let output = std::process::Command::new(std::env::current_exe()?)
            .args(["--first-call-child", section])
            .envs(environment.iter().cloned())
            .envs(caches)
            .env("CLFUSE_DEVICE", device.name())
            .output()?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        let parse = |(name, time): (&str, &str)| Ok((name.into(), time.parse()?));
        let lines = String::from_utf8(output.stdout)?;
        lines.lines().filter_map(|line| line.split_once(',')).map(parse).collect()
    };
    for ((name, first), (_, second)) in times()?.into_iter().zip(times()?) {
        report.add(&name, LEN, vec![("clfuse", first), ("cached", second)]);
    }
    Ok(())
}
