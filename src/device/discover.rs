//! Finding and ranking devices.

use super::handle::ocl_error;
use super::profile;
use super::settings::settings;
use super::{Device, Shared, exit, pool::Pool};
use crate::error::{Error, Result};
use parking_lot::Mutex;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

const POCL_HINT: &str = " (PoCL needs a cache folder that it can write: set POCL_CACHE_DIR, \
                         XDG_CACHE_HOME or HOME to one)";

/// All devices, best first, whether or not their drivers are sound. Discovery runs once: on PoCL,
/// threads that race to be first find nothing.
pub(crate) fn found() -> Result<&'static [Device]> {
    static DEVICES: OnceLock<Result<Vec<Device>>> = OnceLock::new();
    let found = DEVICES.get().unwrap_or_else(|| {
        let _visit = exit::visit_compiler();
        DEVICES.get_or_init(search)
    });
    found.as_deref().map_err(Clone::clone)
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

    let (mut found, mut reasons) = (Vec::new(), Vec::new());
    for platform in ocl::core::get_platform_ids().map_err(ocl_error("clGetPlatformIDs"))? {
        let name = ocl::Platform::from(platform).name().unwrap_or_default();
        // Without a type, `ocl` takes one from the environment. A driver whose hardware is absent
        // reports an error; the other platforms still count.
        let ids = ocl::core::get_device_ids(platform, Some(ocl::DeviceType::ALL), None)
            .unwrap_or_default();
        if ids.is_empty() {
            reasons.push(format!(
                "{name} offers none{}",
                if name == profile::POCL { POCL_HINT } else { "" }
            ));
        }
        for id in ids {
            match profile::Facts::read(id.into()) {
                Ok(facts) => found.push((id, facts)),
                Err(error) => {
                    log::warn!("skipping a device of {name}: {error}");
                    reasons.push(format!("{name}: {error}"));
                }
            }
        }
    }
    found.sort_by_key(|(_, facts)| (!facts.is_gpu, facts.shares_memory));
    if found.is_empty() {
        return Err(Error::NoDevice { reasons: reasons.join("; ") });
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
        verdict: OnceLock::new(),
        handle: OnceLock::new(),
        facts,
    }))))
}
