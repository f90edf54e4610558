//! Devices, their queues, memory and programs. The only module that calls OpenCL.

#![allow(unsafe_code)]

mod arguments;
mod buffer;
mod builtins;
mod commands;
mod discover;
mod disk_cache;
mod exit;
mod handle;
mod host_memory;
mod pool;
mod profile;
mod program;
mod queue;
mod raw;
mod settings;
mod staging;
mod transfer;
mod trust;

pub(crate) use arguments::Argument;
pub(crate) use buffer::Buffer;
pub(crate) use builtins::Builtins;
pub(crate) use discover::found;
pub use pool::Memory;
pub(crate) use profile::{Form, LARGE_STACK, Profile};
pub(crate) use program::Program;
pub(crate) use settings::setting;
pub use transfer::Plain;

use crate::error::Result;
use parking_lot::Mutex;
use std::fmt;
use std::sync::OnceLock;

/// A handle to an OpenCL device, cheap to clone and shared by all threads.
///
/// Work on one device runs in the order it was issued. A device is opened on first use and stays
/// open until the process exits.
#[derive(Clone)]
pub struct Device(&'static Shared);

struct Shared {
    id: ocl::Device,
    /// Tells devices of one model apart.
    number: usize,
    name: String,
    facts: profile::Facts,
    profile: Profile,
    queue: OnceLock<Result<queue::Queue>>,
    pool: Mutex<pool::Pool>,
    /// Whether its driver gives right answers, once that is known.
    verdict: OnceLock<Result<()>>,
    /// A handle that lives for ever, so that arrays can lend theirs without being borrowed.
    handle: OnceLock<Device>,
}

impl Device {
    /// The name that the driver gives.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The platform's name and the driver's version.
    pub fn driver(&self) -> &str {
        &self.0.facts.driver
    }

    /// Whether this is a GPU, discrete or integrated.
    pub fn is_gpu(&self) -> bool {
        self.0.facts.is_gpu
    }

    /// Whether the device computes with `f64` and `Complex64`.
    pub fn has_f64(&self) -> bool {
        self.0.profile.has_f64
    }

    /// Whether `f32` arithmetic keeps subnormal numbers. Otherwise it may take them for zero.
    pub fn has_subnormals(&self) -> bool {
        self.0.facts.has_subnormals
    }

    /// Whether `f32` division and `sqrt` are correctly rounded. Otherwise they are within 2.5 and 3 ulps.
    pub fn rounds_division(&self) -> bool {
        self.0.facts.rounds_division
    }

    /// Waits until all work issued so far is done.
    ///
    /// # Errors
    /// If the device failed while it ran that work.
    pub fn finish(&self) -> Result<()> {
        self.queue()?.finish()
    }

    pub(crate) fn is_cpu(&self) -> bool {
        self.0.facts.is_cpu
    }

    pub(crate) fn profile(&self) -> &'static Profile {
        &self.0.profile
    }

    pub(crate) fn number(&self) -> usize {
        self.0.number
    }

    pub(crate) fn leaked(&self) -> &'static Self {
        self.0.handle.get_or_init(|| self.clone())
    }

    fn queue(&self) -> Result<&'static queue::Queue> {
        let opened = self.0.queue.get().unwrap_or_else(|| {
            let _visit = exit::visit_compiler();
            self.0.queue.get_or_init(|| queue::Queue::open(self.0.id, &self.0.facts))
        });
        opened.as_ref().map_err(Clone::clone)
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (device {})", self.0.name, self.0.number)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
