//! Per-thread counts of the work sent to devices.

use std::cell::Cell;

/// What one thread asked of its devices during a call of [`trace`].
///
/// The crate's own upkeep is left out: checking a new driver, and copying the small views that
/// outlive a large array.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trace {
    /// Kernel launches.
    pub launches: usize,
    /// Kernels compiled from source. One loaded from the disk cache does not count.
    pub compiles: usize,
    /// Copies from device memory to device memory.
    pub copies: usize,
    /// Reads from a device to the host.
    pub downloads: usize,
    /// Buffers requested from the driver. One reused from the pool does not count.
    pub allocations: usize,
}

thread_local! {
    // No destructor, so counting still works while other thread-locals are dropped.
    static TOTALS: Cell<Trace> = const {
        Cell::new(Trace { launches: 0, compiles: 0, copies: 0, downloads: 0, allocations: 0 })
    };
}

/// Runs `work` and counts what it asked of any device from this thread. Calls may nest.
///
/// ```
/// use clfuse::prelude::*;
/// let a = ClVector::from_slice(&[1.0_f32, 2.0])?;
/// let (y, trace) = clfuse::trace(|| (&a * &a - 2.0).eval());
/// assert_eq!((y?.to_vec()?, trace.launches), (vec![-1.0, 2.0], 1));
/// # Ok::<(), clfuse::Error>(())
/// ```
pub fn trace<R>(work: impl FnOnce() -> R) -> (R, Trace) {
    let before = TOTALS.get();
    let value = work();
    let after = TOTALS.get();
    let counts = Trace {
        launches: after.launches.wrapping_sub(before.launches),
        compiles: after.compiles.wrapping_sub(before.compiles),
        copies: after.copies.wrapping_sub(before.copies),
        downloads: after.downloads.wrapping_sub(before.downloads),
        allocations: after.allocations.wrapping_sub(before.allocations),
    };
    (value, counts)
}

/// Runs `work` without counting it.
pub(crate) fn untraced<R>(work: impl FnOnce() -> R) -> R {
    let before = TOTALS.get();
    let value = work();
    TOTALS.set(before);
    value
}

pub(crate) fn count(field: impl FnOnce(&mut Trace) -> &mut usize) {
    let mut totals = TOTALS.get();
    let counter = field(&mut totals);
    *counter = counter.wrapping_add(1);
    TOTALS.set(totals);
}
