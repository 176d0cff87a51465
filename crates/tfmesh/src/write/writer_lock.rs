//! Keeps two runs from writing the same files at once.
//!
//! A run locks a file in its own folder. Before it writes anywhere, it also checks each folder above that place for
//! another run's lock. Both runs lock before they check, so at least one sees the other, even in nested folders. The
//! folder itself is not locked, because a user's `flock . tfmesh apply` holds that lock.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use same_file::Handle;

use crate::workspace::leftovers::WRITER_LOCK;

pub struct WriterLock {
    /// The real path of the run's folder.
    folder: PathBuf,
    /// The locked file of each folder.
    held: BTreeMap<PathBuf, Handle>,
}

impl WriterLock {
    /// Locks nothing yet, so that a run without changes works in a read-only folder.
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.canonicalize().unwrap_or_else(|_| folder.to_owned()), held: BTreeMap::new() }
    }

    /// Fails if another run may be writing the file at the real path `path`.
    pub fn cover(&mut self, path: &Path) -> Result<()> {
        let parent = path.parent().unwrap_or(path);
        if !parent.ancestors().any(|folder| self.held.contains_key(folder)) {
            // A link can lead out of the run's folder, and the run's folder may be read-only.
            let own = self.folder.clone();
            if !(parent.starts_with(&own) && self.take(&own).is_ok()) {
                self.take(parent).map_err(|cause| match cause.kind() {
                    ErrorKind::WouldBlock => busy(parent),
                    _ => cause.into(),
                })?;
            }
        }
        let is_locked = |folder: &Path| {
            let path = folder.join(WRITER_LOCK);
            path.is_file()
                && File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
        };
        let other = parent.ancestors().find(|folder| !self.held.contains_key(*folder) && is_locked(folder));
        other.map_or(Ok(()), |folder| Err(busy(folder)))
    }

    /// `path` must be covered. A file that cannot be removed is not an error.
    pub fn remove_leftover(&mut self, path: &Path) {
        match path.parent().filter(|_| path.ends_with(WRITER_LOCK)) {
            // Only the holder of a lock may remove its file, which happens when this run ends.
            Some(folder) if !self.held.contains_key(folder) => drop(self.take(folder)),
            Some(_) => {}
            None => drop(fs::remove_file(path)),
        }
    }

    fn take(&mut self, folder: &Path) -> io::Result<()> {
        let path = folder.join(WRITER_LOCK);
        let file = match File::create_new(&path) {
            // NFS locks only a file that is open for writing, but another user's file may only be readable.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                File::options().write(true).open(&path).or_else(|_| File::open(&path))
            }
            created => created,
        }?;
        // On a file system without locks, the comparison before each rename still protects the files.
        if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            return Err(ErrorKind::WouldBlock.into());
        }
        // The previous holder may have removed the file between our opening and our locking it.
        let handle = Handle::from_file(file)?;
        if !Handle::from_path(&path).is_ok_and(|now| now == handle) {
            return Err(ErrorKind::WouldBlock.into());
        }
        self.held.insert(folder.to_owned(), handle);
        Ok(())
    }
}

impl Drop for WriterLock {
    fn drop(&mut self) {
        for folder in self.held.keys() {
            let _ = fs::remove_file(folder.join(WRITER_LOCK));
        }
    }
}

fn busy(folder: &Path) -> anyhow::Error {
    anyhow!("another tfmesh is writing in {}; run the command again when that one has ended", folder.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_runs_that_could_write_the_same_file_exclude_each_other() {
        let top = tempfile::tempdir().unwrap();
        let top = top.path().canonicalize().unwrap();
        let inner = top.join("inner");
        let beside = top.join("beside");
        fs::create_dir(&inner).and_then(|()| fs::create_dir(&beside)).unwrap();
        // A run in `beside` reaches the file through a link.
        for first in [&top, &inner, &beside] {
            for second in [&top, &inner, &beside] {
                let mut holder = WriterLock::new(first);
                holder.cover(&inner.join("a")).unwrap();
                let refusal = WriterLock::new(second).cover(&inner.join("a")).unwrap_err();
                assert!(refusal.to_string().starts_with("another tfmesh"), "{refusal}");
                assert_eq!(WriterLock::new(&beside).cover(&beside.join("b")).is_ok(), *first != top);
            }
        }
        assert!([top, inner, beside].iter().all(|folder| !folder.join(WRITER_LOCK).exists()));
    }
}
