//! The first call of each workload: with empty caches, then in a second process.

use crate::Outcome;
use crate::timing::Report;
use crate::workloads::{Arrays, WORKLOADS, host_inputs};
use clfuse::prelude::*;
use std::ffi::OsString;
use std::time::Instant;

/// Prints each workload's time. Another expression goes first, to leave out the device's start-up.
pub fn child() -> Outcome {
    let mut arrays = Arrays::new(&host_inputs(1 << 19))?;
    (ramp(9, 0_u8, 1) * 3).to_vec()?;
    for workload in &WORKLOADS {
        let started = Instant::now();
        (workload.call)(&mut arrays, false)?;
        Device::best()?.finish()?;
        println!("{}", started.elapsed().as_secs_f64() * 1e6);
    }
    Ok(())
}

pub fn run(device: &Device, environment: &[(OsString, OsString)], report: &mut Report) -> Outcome {
    let folder = tempfile::tempdir()?;
    let times = || -> Outcome<Vec<f64>> {
        // The drivers' own caches start empty too.
        let caches = ["CLFUSE_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"]
            .map(|name| (name, folder.path().join(name)));
        let output = std::process::Command::new(std::env::current_exe()?)
            .arg("--first-call-child")
            .envs(environment.iter().cloned())
            .envs(caches)
            .env("CLFUSE_DEVICE", device.name())
            .output()?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        Ok(String::from_utf8(output.stdout)?.lines().map(str::parse).collect::<Result<_, _>>()?)
    };
    let (first, second) = (times()?, times()?);
    for (n, workload) in WORKLOADS.iter().enumerate() {
        report.add(workload.name, 1 << 19, vec![("clfuse", first[n]), ("cached", second[n])]);
    }
    Ok(())
}
