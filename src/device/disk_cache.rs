//! Program binaries on disk. Every failure here only costs a compile.
//!
//! An entry is a checksum and a binary. The checksum also covers the key, and is checked before the
//! driver sees a byte: a damaged binary can kill the process.

use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

/// Entries are spread over 16 folders of this size, so that a store scans only one.
const FOLDER_BYTES: u64 = 16 << 20;
const EXTENSION: &str = "clfuse";

static ROOT: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let chosen = std::env::var_os("CLFUSE_CACHE_DIR").filter(|path| !path.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("clfuse")))
});

pub(super) struct Entry {
    name: String,
}

impl Entry {
    pub fn new(key: &[&str]) -> Self {
        let digest = Sha256::digest(key.join("\0"));
        Self { name: digest.iter().map(|byte| format!("{byte:02x}")).collect() }
    }

    fn path(&self) -> Option<PathBuf> {
        Some(ROOT.as_ref()?.join(&self.name[..1]).join(&self.name).with_extension(EXTENSION))
    }

    fn checksum(&self, binary: &[u8]) -> [u8; 32] {
        Sha256::new().chain_update(&self.name).chain_update(binary).finalize().into()
    }

    pub fn load(&self) -> Option<Vec<u8>> {
        let path = self.path()?;
        let metadata = fs::symlink_metadata(&path).ok()?;
        if !metadata.is_file() || metadata.len() > FOLDER_BYTES {
            return None;
        }
        let mut file = File::open(&path).ok().filter(is_private)?;
        let (mut checksum, mut binary) = ([0; 32], Vec::new());
        file.read_exact(&mut checksum).and_then(|()| file.read_to_end(&mut binary)).ok()?;
        if checksum != self.checksum(&binary) {
            log::warn!("rebuilding the damaged cache entry {}", path.display());
            return None;
        }
        // Marks the entry as used, for eviction. Windows allows that only to a writer.
        let _ = File::options()
            .write(true)
            .open(&path)
            .and_then(|file| file.set_modified(SystemTime::now()));
        Some(binary)
    }

    /// Asks for the binary only once there is a file to put it in.
    pub fn store(&self, binary: impl FnOnce() -> Option<Vec<u8>>) {
        if let Some(path) = self.path()
            && let Err(error) = self.write(&path, binary)
        {
            log::debug!("cannot write {}: {error}", path.display());
        }
    }

    fn write(&self, path: &Path, binary: impl FnOnce() -> Option<Vec<u8>>) -> io::Result<()> {
        let folder = path.parent().expect("an entry lies in a folder");
        let mut folders = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(folder)?;

        // With the same extension, a file left by a killed process is evicted in its turn.
        let mut file = tempfile::NamedTempFile::with_suffix_in(format!(".{EXTENSION}"), folder)?;
        let Some(binary) = binary() else { return Ok(()) };
        file.write_all(&self.checksum(&binary))?;
        file.write_all(&binary)?;
        file.persist(path)?;
        evict(folder, FOLDER_BYTES)
    }
}

/// An entry is code, so one that another user could have written is not run.
#[cfg(unix)]
fn is_private(file: &File) -> bool {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: the call takes nothing and cannot fail.
    let user = unsafe { libc::geteuid() };
    file.metadata().is_ok_and(|metadata| metadata.uid() == user && metadata.mode() & 0o022 == 0)
}

#[cfg(not(unix))]
fn is_private(_: &File) -> bool {
    true
}

/// Keeps the most recently used entries that fit in `limit` bytes. Other files are left alone.
fn evict(folder: &Path, limit: u64) -> io::Result<()> {
    let describe = |entry: fs::DirEntry| {
        let (metadata, path) = (entry.metadata().ok()?, entry.path());
        (path.extension()? == EXTENSION).then_some((
            metadata.modified().ok()?,
            metadata.len(),
            path,
        ))
    };
    let mut entries: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(describe).collect();
    entries.sort_unstable();
    let mut total = 0;
    for (_, bytes, path) in entries.into_iter().rev() {
        total += bytes;
        if total > limit {
            // Another process may have removed it first.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn eviction_drops_the_oldest_entries_and_nothing_else() -> io::Result<()> {
        let folder = tempfile::tempdir()?;
        let names = ["notes.txt", "old.clfuse", "middle.clfuse", "new.clfuse"];
        for (age, name) in (1..).zip(names) {
            let mut file = File::create(folder.path().join(name))?;
            file.write_all(&[0; 100])?;
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(age))?;
        }
        evict(folder.path(), 250)?;
        assert_eq!(names.map(|name| folder.path().join(name).exists()), [true, false, true, true]);
        Ok(())
    }

    #[test]
    fn every_part_of_the_key_counts() {
        let names =
            [["a", "b"], ["a", "c"], ["c", "b"], ["ab", ""]].map(|key| Entry::new(&key).name);
        assert!((1..4).all(|n| !names[..n].contains(&names[n])));
    }
}
