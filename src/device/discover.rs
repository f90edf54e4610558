//! Finding and ranking devices.

use super::handle::ocl_error;
use super::profile;
use super::settings::{setting, settings};
use super::{Device, Shared, exit, pool::Pool};
use crate::error::{Error, Result};
use parking_lot::Mutex;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Discovery runs once: on PoCL, threads that race to be first find nothing.
pub(super) fn all() -> Result<&'static [Device]> {
    static DEVICES: OnceLock<Result<Vec<Device>>> = OnceLock::new();
    let found = DEVICES.get().unwrap_or_else(|| {
        let _visit = exit::visit_compiler();
        DEVICES.get_or_init(search)
    });
    found.as_deref().map_err(Clone::clone)
}

pub(super) fn best() -> Result<Device> {
    static BEST: OnceLock<Result<Device>> = OnceLock::new();
    let choose_and_log = || {
        let device = choose(all()?)?;
        log::info!("using {device}, {}", device.driver());
        Ok(device)
    };
    BEST.get_or_init(choose_and_log).clone()
}

fn choose(devices: &[Device]) -> Result<Device> {
    let variable = "CLFUSE_DEVICE";
    let Some(value) = setting(variable) else { return Ok(devices[0].clone()) };
    let wanted = value.to_lowercase();
    let found = devices.iter().find(|device| match wanted.as_str() {
        "gpu" => device.is_gpu(),
        "cpu" => device.0.facts.is_cpu,
        part => device.name().to_lowercase().contains(part),
    });
    found.cloned().ok_or_else(|| {
        let kind = |device: &Device| if device.is_gpu() { "gpu" } else { "cpu" };
        let names = devices.iter().map(|device| format!("{} ({})", device.name(), kind(device)));
        Error::Setting { variable, value, choices: names.collect::<Vec<_>>().join(", ") }
    })
}

fn search() -> Result<Vec<Device>> {
    settings()?;
    // Asked directly, because `ocl` retries for ten seconds when there is no platform.
    let mut platforms = 0;
    // SAFETY: a null list asks for the count alone.
    let status = unsafe { ocl::ffi::clGetPlatformIDs(0, std::ptr::null_mut(), &mut platforms) };
    if status != ocl::ffi::CL_SUCCESS || platforms == 0 {
        return Err(Error::NoPlatform);
    }

    let mut found = Vec::new();
    for platform in ocl::core::get_platform_ids().map_err(ocl_error("clGetPlatformIDs"))? {
        // A driver whose hardware is absent reports an error; the other platforms still count.
        for id in ocl::core::get_device_ids(platform, None, None).unwrap_or_default() {
            match profile::Facts::read(id.into()) {
                Ok(facts) => found.push((id, facts)),
                Err(error) => log::warn!("skipping a device: {error}"),
            }
        }
    }
    found.sort_by_key(|(_, facts)| (!facts.is_gpu, facts.shares_memory));
    if found.is_empty() {
        return Err(Error::NoPlatform);
    }
    found.into_iter().map(|(id, facts)| register(id.into(), facts)).collect()
}

pub(super) fn register(id: ocl::Device, facts: profile::Facts) -> Result<Device> {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    Ok(Device(Box::leak(Box::new(Shared {
        id,
        name: profile::text(id, ocl::ffi::CL_DEVICE_NAME)?,
        profile: profile::Profile::read(id, &facts)?,
        number: COUNT.fetch_add(1, Ordering::Relaxed),
        queue: OnceLock::new(),
        pool: Mutex::new(Pool::new(facts.total_bytes)),
        handle: OnceLock::new(),
        facts,
    }))))
}
