//! Whether a driver may be used: it is known to be sound, or has passed its checks once.

use super::Device;
use super::disk_cache::Entry;
use super::profile::Maker;
use super::settings::settings;
use crate::error::{Error, Result};

/// The drivers that pass the crate's tests, and how their versions begin.
pub(super) const TESTED: [(Maker, &str); 3] =
    [(Maker::Nvidia(9), "580."), (Maker::PoclCpu, "3.1"), (Maker::IntelCpu, "2026.22.")];

impl Device {
    /// `find_fault` runs checks and describes the first that fails. It is called at most once for each
    /// driver and version of the checks, since the verdict is kept on disk.
    pub(crate) fn vetted(
        &self,
        version: &str,
        find_fault: impl FnOnce() -> Result<Option<String>>,
    ) -> Result<()> {
        if self.0.facts.is_tested && !settings()?.simulated.untested {
            return Ok(());
        }
        let judge = || {
            let (name, driver) = (self.name(), self.driver());
            // Other loops are other code, which the driver may treat differently.
            let entry =
                Entry::new(&["verdict", version, name, driver, &format!("{:?}", settings()?)]);
            // No text means no fault.
            let check = match entry.load() {
                Some(text) => String::from_utf8_lossy(&text).into_owned(),
                None => {
                    log::info!("checking {self}, whose driver is new to clfuse");
                    let fault = find_fault()?.unwrap_or_default();
                    entry.store(|| Some(fault.clone().into_bytes()));
                    fault
                }
            };
            match check.is_empty() {
                true => Ok(()),
                false => {
                    Err(Error::FaultyDriver { device: name.into(), driver: driver.into(), check })
                }
            }
        };
        self.0.verdict.get_or_init(judge).clone()
    }
}
