//! Choosing devices. Only those whose drivers give right answers are handed out.

mod known_answers;

use crate::device::{self, Device};
use crate::error::{Error, Result};
use crate::trace;
use std::sync::OnceLock;

impl Device {
    /// The device that constructors use: a discrete GPU, else any GPU, else a CPU.
    ///
    /// `CLFUSE_DEVICE` overrides the choice with `gpu`, `cpu` or part of a device's name. It is
    /// read once per process.
    ///
    /// A driver that clfuse has not been tested on first answers a few small checks, and is passed
    /// over if it fails one. The outcome is kept on disk with the kernels.
    ///
    /// # Errors
    /// If there is no OpenCL device, none matches `CLFUSE_DEVICE`, or those that do fail their checks.
    pub fn best() -> Result<Self> {
        static BEST: OnceLock<Result<Device>> = OnceLock::new();
        let choose = || {
            let device = first_sound(wanted(device::found()?)?)?;
            log::info!("using {device}, {}", device.driver());
            Ok(device)
        };
        BEST.get_or_init(choose).clone()
    }

    /// The usable devices of all platforms, best first.
    ///
    /// # Errors
    /// If there is no OpenCL device, or all fail the checks that [`best`](Self::best) describes.
    pub fn all() -> Result<Vec<Self>> {
        let found = device::found()?;
        first_sound(found.iter().collect())?;
        Ok(found.iter().filter(|device| vet(device).is_ok()).cloned().collect())
    }

    /// The device that runs its work on an existing queue, in that queue's context.
    ///
    /// One queue always gives the same device. Like any device it stays open until the process
    /// exits, so adopt a few long-lived queues, not one per task.
    ///
    /// # Errors
    /// If the queue runs out of order, its device cannot compile kernels, or its driver fails the
    /// checks that [`best`](Self::best) describes.
    pub fn from_ocl_queue(queue: &ocl::Queue) -> Result<Self> {
        let device = Self::adopt(queue)?;
        vet(&device).map(|()| device)
    }
}

/// The devices that `CLFUSE_DEVICE` allows. There is at least one.
fn wanted(devices: &[Device]) -> Result<Vec<&Device>> {
    let variable = "CLFUSE_DEVICE";
    let value = device::setting(variable).unwrap_or_default();
    let matches = |device: &&Device| match value.to_lowercase().as_str() {
        "gpu" => device.is_gpu(),
        "cpu" => device.is_cpu(),
        part => device.name().to_lowercase().contains(part),
    };
    let matching: Vec<_> = devices.iter().filter(matches).collect();
    if matching.is_empty() {
        let kind = |device: &Device| if device.is_gpu() { "gpu" } else { "cpu" };
        let names = devices.iter().map(|device| format!("{} ({})", device.name(), kind(device)));
        return Err(Error::Setting {
            variable,
            value,
            choices: names.collect::<Vec<_>>().join(", "),
        });
    }
    Ok(matching)
}

/// If none is sound, the error is the first one's.
fn first_sound(devices: Vec<&Device>) -> Result<Device> {
    let is_sound = |device: &&&Device| {
        vet(device).inspect_err(|error| log::warn!("passing over a device: {error}")).is_ok()
    };
    let device = devices.iter().find(is_sound).unwrap_or(&devices[0]);
    vet(device).map(|()| (*device).clone())
}

fn vet(device: &Device) -> Result<()> {
    device.vetted(env!("CARGO_PKG_VERSION"), || {
        let fault = trace::untraced(|| known_answers::find_fault(device));
        // The checks leave nothing behind in the device's memory.
        device.release_pool().and(fault)
    })
}
