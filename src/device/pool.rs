//! Freed buffers kept for reuse, and the count of memory in use.

use super::Device;
use super::buffer::Allocation;
use crate::error::Result;
use std::collections::VecDeque;

/// The pool keeps at most this many buffers, and this share of the device's memory limit.
const MAX_BUFFERS: usize = 256;
const SHARE_OF_MEMORY: u64 = 4;

/// The device memory that this process holds through clfuse, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Memory {
    /// Held by arrays and by the expressions that read them.
    pub in_use: u64,
    /// The part of that which no array owns: only unevaluated expressions keep it alive.
    pub unevaluated: u64,
    /// Freed and kept for reuse.
    pub pooled: u64,
    /// The most that both together may reach.
    pub limit: u64,
}

pub(super) struct Pool {
    pub memory: Memory,
    /// Released since the queue was last finished. The driver may still hold this much.
    pub released: u64,
    /// Oldest first.
    free: VecDeque<Allocation>,
}

/// Rounds a request up to one of eight sizes per doubling, so at most an eighth is wasted.
pub(super) fn size_class(bytes: u64) -> u64 {
    bytes.next_multiple_of((1 << bytes.max(128).ilog2()) / 8)
}

impl Pool {
    pub fn new(limit: u64) -> Self {
        Self {
            memory: Memory { in_use: 0, unevaluated: 0, pooled: 0, limit },
            released: 0,
            free: VecDeque::new(),
        }
    }

    /// The most recently freed buffer of this size, which is the likeliest to be in a cache. A board
    /// never holds anything else, or old data could pass for an entry.
    pub fn take(&mut self, bytes: u64, is_board: bool) -> Option<Allocation> {
        let fits = |free: &Allocation| free.bytes == bytes && (free.epoch > 0) == is_board;
        let position = self.free.iter().rposition(fits)?;
        self.memory.pooled -= bytes;
        self.memory.in_use += bytes;
        self.free.remove(position)
    }

    pub fn leave_to_expressions(&mut self, allocation: &mut Allocation) {
        if !std::mem::replace(&mut allocation.is_unevaluated, true) {
            self.memory.unevaluated += allocation.bytes;
        }
    }

    pub fn put(&mut self, mut allocation: Allocation) {
        if std::mem::take(&mut allocation.is_unevaluated) {
            self.memory.unevaluated -= allocation.bytes;
        }
        self.memory.in_use -= allocation.bytes;
        self.memory.pooled += allocation.bytes;
        self.free.push_back(allocation);
        self.trim(self.memory.limit / SHARE_OF_MEMORY);
    }

    pub fn trim(&mut self, keep: u64) {
        while self.memory.pooled > keep || self.free.len() > MAX_BUFFERS {
            let oldest = self.free.pop_front().expect("pooled bytes belong to a buffer");
            self.memory.pooled -= oldest.bytes;
            self.released += oldest.bytes;
        }
    }

    /// Whether `bytes` more fit without waiting for the driver to let go of released buffers.
    pub fn has_room(&self, bytes: u64) -> bool {
        let Memory { in_use, pooled, limit, .. } = self.memory;
        in_use + pooled + self.released + bytes <= limit
    }

    pub fn has_backlog(&self) -> bool {
        self.released > self.memory.limit / SHARE_OF_MEMORY
    }
}

impl Device {
    /// How much of the device's memory is in use and how much is pooled.
    pub fn memory(&self) -> Memory {
        self.0.pool.lock().memory
    }

    /// Caps the memory that clfuse takes on this device. The default is all of it.
    ///
    /// Existing arrays stay. A request past the cap gives [`OutOfMemory`](crate::Error::OutOfMemory).
    pub fn set_memory_limit(&self, bytes: u64) {
        self.0.pool.lock().memory.limit = bytes.min(self.0.facts.total_bytes);
    }

    /// Finishes the device's work and hands its pooled buffers back to the driver.
    ///
    /// # Errors
    /// As [`finish`](Self::finish).
    pub fn release_pool(&self) -> Result<()> {
        self.0.pool.lock().trim(0);
        self.settle()
    }

    /// Waits until the driver can free every buffer released so far.
    pub(super) fn settle(&self) -> Result<()> {
        self.0.pool.lock().released = 0;
        self.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::size_class;

    #[test]
    fn size_classes_waste_at_most_an_eighth() {
        for bytes in (1..5000).chain([(1 << 30) + 1, (3 << 40) - 1]) {
            let class = size_class(bytes);
            assert!(class >= bytes && class - bytes <= (bytes / 8).max(15), "{bytes}: {class}");
            assert_eq!(size_class(class), class);
        }
    }
}
