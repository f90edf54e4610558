//! A buffer, and how much of it is still wanted.
//!
//! A small view must not keep a large buffer alive. So a storage counts what its leaves read. Once
//! the array is gone and they read less than half, it is listed as *sparse*, for `exec` to move them out.

use super::readers::Readers;
use super::{Layout, NodeRef};
use crate::device::{Buffer, Device};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

pub(crate) struct Storage {
    pub buffer: Buffer,
    /// Every leaf over this storage except the array's own. A write consults them, so that each
    /// keeps the values it was made with.
    readers: Mutex<Readers>,
    /// The weights of the leaves that read here.
    wanted: AtomicU64,
    greatest: AtomicU64,
}

/// The weight of an array's own leaf, which is more than any buffer holds.
pub(super) const WHOLE: u64 = 1 << 60;

const UNKNOWN: u64 = u64::MAX;

/// A view's bytes, and what a buffer of its own would cost beside them.
pub(super) fn weight(bytes: usize) -> u64 {
    bytes as u64 + 1024
}

/// By the number of their device.
static SPARSE: Mutex<BTreeMap<usize, Vec<Weak<Storage>>>> = Mutex::new(BTreeMap::new());
/// Spares every evaluation that lock.
static HAS_SPARSE: AtomicBool = AtomicBool::new(false);

impl Storage {
    /// It is made for an array's leaf, which is counted.
    pub(super) fn new(buffer: Buffer) -> Arc<Self> {
        let (wanted, greatest) = (WHOLE.into(), UNKNOWN.into());
        Arc::new(Self { buffer, readers: Mutex::default(), wanted, greatest })
    }

    /// No element is greater, if these are indices that have passed a check.
    pub fn greatest(&self) -> Option<u64> {
        Some(self.greatest.load(Ordering::Acquire)).filter(|&greatest| greatest != UNKNOWN)
    }

    /// All elements were found to lie below `len`.
    pub fn limit_indices(&self, len: u64) {
        self.greatest.fetch_min(len - 1, Ordering::Release);
    }

    /// Every write must call this first.
    #[inline]
    pub fn forget_checks(&self) {
        self.greatest.store(UNKNOWN, Ordering::Release);
    }

    pub(super) fn register(&self, leaf: &NodeRef, weight: u64) {
        self.wanted.fetch_add(weight, Ordering::Relaxed);
        self.readers.lock().add(leaf);
    }

    /// A leaf of this weight will never read here again.
    pub(super) fn sign_off(self: &Arc<Self>, weight: u64) {
        let before = self.wanted.fetch_sub(weight, Ordering::AcqRel);
        if before == weight {
            // Leaves that have moved may still refer to this storage.
            self.buffer.release();
        } else if self.is_worth_keeping_for(before) && !self.is_worth_keeping_for(before - weight) {
            let mut sparse = SPARSE.lock();
            sparse.entry(self.buffer.device().number()).or_default().push(Arc::downgrade(self));
            HAS_SPARSE.store(true, Ordering::Relaxed);
        }
    }

    /// Whether views of this total weight may keep the buffer, rather than get copies of their own.
    pub fn is_worth_keeping_for(&self, weight: u64) -> bool {
        weight >= self.buffer.len() as u64 / 2
    }

    /// The live leaves that may read an element of `region` here.
    pub fn readers_of(&self, region: &Layout) -> SmallVec<[NodeRef; 4]> {
        let mut found = SmallVec::new();
        self.readers.lock().find(region, |leaf| found.push(leaf));
        found
    }

    /// The readers of the device's storages that have become sparse since the last call.
    #[inline]
    pub fn take_sparse_readers(device: &Device) -> Vec<NodeRef> {
        if !HAS_SPARSE.load(Ordering::Relaxed) {
            return Vec::new();
        }
        let mut sparse = SPARSE.lock();
        let storages = sparse.remove(&device.number()).unwrap_or_default();
        HAS_SPARSE.store(!sparse.is_empty(), Ordering::Relaxed);
        drop(sparse);
        let live = storages.iter().filter_map(Weak::upgrade);
        live.flat_map(|storage| storage.readers.lock().all()).collect()
    }
}
