//! The crate's one error type.

use crate::shape::{Shape, joined};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Everything that can go wrong.
///
/// An error of shape, index, build or allocation leaves the destination as it was.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// No OpenCL driver is installed.
    #[error(
        "no OpenCL platform was found: install your GPU's OpenCL driver, or \
         PoCL to run on the CPU (Debian and Ubuntu: `apt install pocl-opencl-icd`)"
    )]
    NoPlatform,

    /// OpenCL drivers are installed, but none offers a usable device.
    #[error("the installed OpenCL drivers have no usable device: {reasons}")]
    NoDevice { reasons: String },

    /// A driver failed one of the checks whose answers are known.
    #[error(
        "{device} is refused, because its driver ({driver}) computes wrongly: {check}. Update the driver, or use another device"
    )]
    FaultyDriver { device: String, driver: String, check: String },

    /// An environment variable holds a value that selects nothing.
    #[error("{variable}={value} matches nothing; the choices are: {choices}")]
    Setting { variable: &'static str, value: String, choices: String },

    /// Two shapes do not fit together.
    #[error("shape mismatch in `{operation}`: {left} and {right}{hint}")]
    ShapeMismatch { operation: &'static str, left: Shape, right: Shape, hint: &'static str },

    /// Two operands live on different devices.
    #[error("device mismatch in `{operation}`: {left} and {right}; move one with `to_device`")]
    DeviceMismatch { operation: &'static str, left: String, right: String },

    /// A range or index does not lie within its axis.
    #[error("`{operation}`: {what} is out of bounds for length {len}")]
    OutOfBounds { operation: &'static str, what: String, len: usize },

    /// An operation has no result for this argument, such as `min` of nothing.
    #[error("`{operation}`: {reason}")]
    InvalidArgument { operation: &'static str, reason: String },

    /// An array or expression would have more than 2⁴⁸ elements, not counting its empty axes.
    #[error("a shape of {} is too large: the limit is 2^48 elements", joined(dims, " x "))]
    TooLarge { dims: Vec<usize> },

    /// An array is larger than one allocation on its device can be.
    #[error("an array of {bytes} bytes is too large for {device}, whose limit is {limit} bytes")]
    AllocationLimit { device: String, bytes: u64, limit: u64 },

    /// The device has no room, even with its queue finished and its pool empty.
    #[error("{device} is out of memory: {bytes} bytes requested, {in_use} of {total} bytes in use{}", eval_hint(*unevaluated))]
    OutOfMemory { device: String, bytes: u64, in_use: u64, unevaluated: u64, total: u64 },

    /// The device cannot compute in double precision.
    #[error("{device} has no f64 (it lacks cl_khr_fp64): use f32 or Complex32 there")]
    NoDoublePrecision { device: String },

    /// The driver's compiler rejected a kernel.
    #[error("{device} could not build a kernel:\n{log}")]
    Build { device: String, log: String },

    /// An OpenCL call failed.
    #[error("{call} failed: {status}")]
    Driver { call: &'static str, status: String },
}

fn eval_hint(unevaluated: u64) -> String {
    match unevaluated {
        0 => String::new(),
        bytes => format!(
            "; {bytes} of those are held only by unevaluated expressions, and `eval` lets go of \
             an expression's operands"
        ),
    }
}

/// The message, since this is what `unwrap` and a `main` that returns an error print.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

impl Error {
    pub(crate) fn shapes(operation: &'static str, left: Shape, right: Shape) -> Self {
        Self::ShapeMismatch { operation, left, right, hint: "" }
    }

    pub(crate) fn argument(operation: &'static str, reason: impl Into<String>) -> Self {
        Self::InvalidArgument { operation, reason: reason.into() }
    }
}

/// Unwraps for the calls that cannot return a `Result`, and panics at the user's line.
#[track_caller]
pub(crate) fn or_panic<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}
