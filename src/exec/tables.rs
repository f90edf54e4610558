//! The tables of constants that devices keep, such as the twiddle factors of Fourier transforms.

use crate::device::{Buffer, Device};
use crate::error::Result;
use crate::ir::DType;
use crate::ir::fourier::Table;
use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use std::sync::{Arc, LazyLock};

/// For all devices together. Those that were used least recently make room.
const MOST_BYTES: usize = 32 << 20;

/// By the number of the device.
type Tables = LruCache<(usize, Arc<Table>), Arc<Buffer>, FxBuildHasher>;

static TABLES: LazyLock<Mutex<Tables>> =
    LazyLock::new(|| Mutex::new(LruCache::unbounded_with_hasher(FxBuildHasher)));

/// The lock is not held while a table is computed, so two threads may both compute one.
pub(super) fn fetch(table: &Arc<Table>, device: &Device) -> Result<Arc<Buffer>> {
    let key = (device.number(), table.clone());
    if let Some(buffer) = TABLES.lock().get(&key) {
        return Ok(buffer.clone());
    }
    let buffer = Arc::new(upload(table, device)?);
    let mut tables = TABLES.lock();
    tables.put(key, buffer.clone());
    let mut bytes: usize = tables.iter().map(|entry| entry.1.len()).sum();
    while bytes > MOST_BYTES {
        bytes -= tables.pop_lru().map_or(bytes, |oldest| oldest.1.len());
    }
    Ok(buffer)
}

fn upload(table: &Table, device: &Device) -> Result<Buffer> {
    let (parts, real) = (table.parts(), table.dtype.real());
    let buffer = Buffer::new(device, (parts.len() * real.size()) as u64)?;
    match real {
        DType::F32 => buffer.write(0, &Vec::from_iter(parts.iter().map(|&x| x as f32)), false)?,
        _ => buffer.write(0, &parts, false)?,
    }
    Ok(buffer)
}
