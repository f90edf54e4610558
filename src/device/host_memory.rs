//! Host-side memory work: mapping buffers, large copies and huge pages.

use super::commands::Commands;
use super::handle::check;
use super::queue::Queue;
use crate::error::Result;
use ocl::ffi;
use rayon::prelude::*;
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

pub(super) type Byte = MaybeUninit<u8>;

/// Below this size a block cannot hold a whole aligned huge page for certain.
const HUGE_PAGE_WORTHWHILE: usize = 4 << 20;

/// A range of a buffer that the host can address until this is dropped.
pub(super) struct Mapping {
    queue: ffi::cl_command_queue,
    memory: ffi::cl_mem,
    pub start: *mut Byte,
}

// SAFETY: any thread may use and unmap a mapping.
unsafe impl Send for Mapping {}

impl Mapping {
    /// With `wait`, the range is ready for use on return; otherwise only its address is known.
    ///
    /// # Safety
    /// `commands` and `memory` must outlive the mapping.
    pub unsafe fn new(
        commands: &Commands,
        memory: ffi::cl_mem,
        range: std::ops::Range<usize>,
        flags: ffi::cl_map_flags,
        wait: bool,
    ) -> Result<Self> {
        let (queue, mut start) = (commands.raw(), null_mut());
        let (offset, len) = (range.start, range.len());
        // SAFETY: the driver checks the range, and the call stores an event.
        let mapped = unsafe {
            commands.start("clEnqueueMapBuffer", |event| {
                let mut status = ffi::CL_SUCCESS;
                start = ffi::clEnqueueMapBuffer(
                    queue,
                    memory,
                    0,
                    flags,
                    offset,
                    len,
                    0,
                    null(),
                    event,
                    &mut status,
                );
                status
            })?
        };
        let mapping = Self { queue, memory, start: start.cast() };
        if wait {
            mapped.wait()?;
        }
        Ok(mapping)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let start = self.start.cast();
        // SAFETY: this is the pointer that the map returned, and the buffer is still live.
        let status = unsafe {
            ffi::clEnqueueUnmapMemObject(self.queue, self.memory, start, 0, null(), null_mut())
        };
        if let Err(error) = check("clEnqueueUnmapMemObject", status) {
            log::warn!("{error}");
        }
    }
}

/// The threads that copy, since one core reaches a fraction of the memory's or the bus's speed. They
/// are not rayon's global pool, which the program may want to configure, or keep busy.
static THREADS: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cores.min(12));
    pool.thread_name(|n| format!("clfuse-copy-{n}")).build().expect("threads can be started")
});

pub(super) fn copy_thread_count() -> usize {
    THREADS.current_num_threads()
}

/// Runs `work` there, while the calling thread does nothing else.
pub(super) fn on_copy_threads<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    if rayon::current_thread_index().is_none() {
        return THREADS.install(work);
    }
    // A worker of the program's own pool would run its other tasks during `install`, and one of those
    // may want a lock that this task holds. So a plain thread waits in its place.
    let outcome = std::thread::scope(|scope| scope.spawn(|| THREADS.install(work)).join());
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub(super) fn copy(from: &[Byte], to: &mut [Byte]) {
    const PIECE: usize = 512 << 10;
    let pieces = to.par_chunks_mut(PIECE).zip(from.par_chunks(PIECE));
    on_copy_threads(|| pieces.for_each(|(to, from)| to.copy_from_slice(from)));
}

/// Asks for huge pages behind a fresh block. They make its first touch several times cheaper, and
/// spare strided and transposed loops most of their TLB misses.
pub(super) fn prefer_huge_pages(start: *mut Byte, bytes: usize) {
    if bytes < HUGE_PAGE_WORTHWHILE {
        return;
    }
    #[cfg(target_os = "linux")]
    {
        let skip = start.align_offset(64 << 10);
        // SAFETY: this advice changes no contents, and may be refused.
        unsafe {
            libc::madvise(start.wrapping_add(skip).cast(), bytes - skip, libc::MADV_HUGEPAGE)
        };
    }
    #[cfg(not(target_os = "linux"))]
    let _ = start;
}

pub(super) fn prefer_huge_pages_for(queue: &Queue, memory: ffi::cl_mem, bytes: usize) {
    if bytes >= HUGE_PAGE_WORTHWHILE
        // SAFETY: the mapping ends within this function, and only its address is used.
        && let Ok(mapping) = unsafe { Mapping::new(&queue.main, memory, 0..bytes, ffi::CL_MAP_READ, false) }
    {
        prefer_huge_pages(mapping.start, bytes);
    }
}
