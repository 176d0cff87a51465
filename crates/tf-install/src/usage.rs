//! Which versions are in use, and removing those that are not.
//!
//! Each version has one more lock file. A run holds a shared lock on it, and its modification time is the last use.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tf_versions::Version;

use crate::Error;
use crate::store::{Entry, Shelf, Store};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pruned {
    /// In a dry run, it only would be.
    Removed,
    /// It is running, or being installed.
    InUse,
    UsedLately,
}

fn record_of(shelf: &Shelf, version: &Version) -> PathBuf {
    shelf.lock_path(&format!("{version}.used"))
}

/// It is never truncated or removed, since others may hold a lock on it.
fn open_or_create(lock: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(lock)
}

/// Records a use, and keeps the version from being pruned while the file is open. A store that cannot be written or
/// locked still serves runs.
pub(crate) fn hold(shelf: &Shelf, version: &Version) -> Option<File> {
    let path = record_of(shelf, version);
    let record = open_or_create(&path).or_else(|_| File::open(&path)).ok()?;
    record.lock_shared().ok()?;
    // Only a file's owner may set its time, but whoever may write it can truncate it, which sets the time too.
    let _ = record.set_len(0).and_then(|()| record.set_modified(SystemTime::now()));
    Some(record)
}

impl Store {
    /// Removes the entry unless it is in use, or was used within `unused_for`. An entry with no record of a use gets
    /// one now. A dry run changes nothing.
    pub fn prune(&self, entry: &Entry, unused_for: Duration, dry_run: bool) -> Result<Pruned, Error> {
        let (shelf, version) = (self.shelf(&entry.signer, entry.tool), &entry.version);
        let record = record_of(&shelf, version);
        let mut locks = Vec::new();
        for path in [&shelf.lock_path(&version.to_string()), &record] {
            let lock = match if dry_run { File::open(path) } else { open_or_create(path) } {
                Err(error) if dry_run && error.kind() == io::ErrorKind::NotFound => continue,
                opened => opened.map_err(Error::store(path))?,
            };
            match lock.try_lock() {
                Ok(()) => locks.push(lock),
                Err(TryLockError::WouldBlock) => return Ok(Pruned::InUse),
                Err(TryLockError::Error(error)) => return Err(Error::store(path)(error)),
            }
        }
        // An older engine may have installed the version again, and recorded nothing.
        let age = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok()?.elapsed().ok();
        if age(&record).min(age(&entry.program)).unwrap_or_default() < unused_for {
            return Ok(Pruned::UsedLately);
        }
        if !dry_run {
            shelf.remove(version)?;
        }
        Ok(Pruned::Removed)
    }
}
