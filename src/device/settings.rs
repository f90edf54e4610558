//! The environment variables that choose a device and its loops, or make it act as a lesser one.

use super::Form;
use crate::error::{Error, Result};
use std::sync::LazyLock;

#[derive(Debug, Default)]
pub(super) struct Settings {
    /// A family of loops, and whether it may be extended.
    pub form: Option<(Form, bool)>,
    pub simulated: Simulated,
}

/// What a device is to go without. The numbers are upper limits.
#[derive(Debug, Default)]
pub(super) struct Simulated {
    pub group: Option<usize>,
    /// The group limit that shows only once a kernel is built.
    pub kernel_group: Option<usize>,
    pub local_bytes: Option<usize>,
    /// Whether the driver is to be checked as if it were new.
    pub untested: bool,
    pub small_stack: bool,
    pub wide_vectors: bool,
    pub no_f64: bool,
    pub no_subnormals: bool,
    pub inexact_division: bool,
}

/// They are read once per process.
pub(super) fn settings() -> Result<&'static Settings> {
    static SETTINGS: LazyLock<Result<Settings>> =
        LazyLock::new(|| Ok(Settings { form: form()?, simulated: simulated()? }));
    SETTINGS.as_ref().map_err(Clone::clone)
}

pub(crate) fn setting(variable: &str) -> Option<String> {
    let value = std::env::var_os(variable)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn form() -> Result<Option<(Form, bool)>> {
    let variable = "CLFUSE_KERNELS";
    let form = |value: String| match value.to_lowercase().as_str() {
        "gpu" => Ok((Form::Gpu, false)),
        "gpu-extended" => Ok((Form::Gpu, true)),
        "cpu" => Ok((Form::Cpu, false)),
        _ => Err(Error::Setting { variable, value, choices: "gpu, gpu-extended, cpu".into() }),
    };
    setting(variable).map(form).transpose()
}

fn simulated() -> Result<Simulated> {
    let (variable, mut simulated) = ("CLFUSE_SIMULATE", Simulated::default());
    for part in setting(variable).iter().flat_map(|list| list.split(',')).map(str::trim) {
        let (name, number) = part.split_once('=').unwrap_or((part, ""));
        match (name, number.parse().ok()) {
            ("group", limit @ Some(1..)) => simulated.group = limit,
            ("kernel-group", limit @ Some(1..)) => simulated.kernel_group = limit,
            // The least that OpenCL 1.0 allows.
            ("local", limit @ Some(16_384..)) => simulated.local_bytes = limit,
            _ if part == "untested" => simulated.untested = true,
            _ if part == "small-stack" => simulated.small_stack = true,
            _ if part == "wide-vectors" => simulated.wide_vectors = true,
            _ if part == "no-f64" => simulated.no_f64 = true,
            _ if part == "no-subnormals" => simulated.no_subnormals = true,
            _ if part == "inexact-division" => simulated.inexact_division = true,
            _ => {
                let choices = "group=N, kernel-group=N, local=BYTES (16384 or more), small-stack, \
                               wide-vectors, no-f64, no-subnormals, inexact-division, untested";
                return Err(Error::Setting {
                    variable,
                    value: part.into(),
                    choices: choices.into(),
                });
            }
        }
    }
    Ok(simulated)
}
