//! Which versions are in use, and removing those that are not.
//!
//! Each version has a lock file that records its use. A run holds a shared lock on that file, and sets the file's
//! modification time.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tf_versions::Version;

use crate::Error;
use crate::store::{Entry, Partial, Shelf, Store, open_lock};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pruned {
    /// The version was removed, or would be removed if this were not a dry run.
    Removed,
    /// The version is running, or is being installed.
    InUse,
    UsedLately,
}

fn record_of(shelf: &Shelf, version: &Version) -> PathBuf {
    shelf.lock_path(&format!("{version}.used"))
}

/// Records a use, and keeps the version from being pruned while the returned file is open. Returns `None` if the store
/// cannot be written or locked, because a run must work with such a store too.
pub(crate) fn hold(shelf: &Shelf, version: &Version) -> Option<File> {
    let record = fs::create_dir_all(&shelf.folder).and_then(|()| open_lock(&record_of(shelf, version))).ok()?;
    record.lock_shared().ok()?;
    // Only a file's owner may set its time. Any user who may write the file can truncate it, which sets the time too.
    let _ = record.set_len(0).and_then(|()| record.set_modified(SystemTime::now()));
    Some(record)
}

impl Store {
    /// Removes the entry unless it is in use, or was used within `unused_for`. An entry without a record of its last
    /// use is recorded as used now. A dry run changes nothing.
    pub fn prune(&self, entry: &Entry, unused_for: Duration, dry_run: bool) -> Result<Pruned, Error> {
        let (shelf, version) = (self.shelf(&entry.signer, entry.tool), &entry.version);
        let record = record_of(&shelf, version);
        let Some(_locks) = try_locks(&[&shelf.lock_path(&version.to_string()), &record], dry_run)? else {
            return Ok(Pruned::InUse);
        };
        // The binary's own age counts too, because an older engine may have installed the version again without a
        // record.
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

impl Partial {
    /// Removes the download unless it is in progress. A dry run changes nothing.
    pub fn prune(&self, dry_run: bool) -> Result<Pruned, Error> {
        let Some(_lock) = try_locks(&[&self.lock], dry_run)? else { return Ok(Pruned::InUse) };
        let removed = self.path.symlink_metadata().and_then(|found| match found.is_dir() {
            _ if dry_run => Ok(()),
            true => fs::remove_dir_all(&self.path),
            false => fs::remove_file(&self.path),
        });
        match removed {
            // The download has finished since the store was listed.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Pruned::UsedLately),
            removed => removed.map(|()| Pruned::Removed).map_err(Error::store(&self.path)),
        }
    }
}

/// Returns `None` if another process holds one of the locks. A dry run creates no lock file.
fn try_locks(paths: &[&Path], dry_run: bool) -> Result<Option<Vec<File>>, Error> {
    let mut locks = Vec::new();
    for path in paths {
        let lock = match if dry_run { File::open(path) } else { open_lock(path) } {
            Err(error) if dry_run && error.kind() == io::ErrorKind::NotFound => continue,
            opened => opened.map_err(Error::store(path))?,
        };
        match lock.try_lock() {
            Ok(()) => locks.push(lock),
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(Error::store(path)(error)),
        }
    }
    Ok(Some(locks))
}
