//! Replaces several files so that either all of them change or none does.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::{Builder, TempPath};

const PREFIX: &str = ".tfmesh-";
const RANDOM_LETTERS: usize = 6;

/// New contents that wait in temporary files. Dropping this without `commit` changes nothing.
pub struct Staging {
    files: Vec<Staged>,
    _claim: Vec<File>,
}

struct Staged {
    path: PathBuf,
    new: TempPath,
    /// The old contents, to restore if a later file cannot be replaced.
    old: TempPath,
}

impl Staging {
    /// `folder` is the one that the run works in.
    pub fn new(folder: &Path) -> Self {
        Self { files: Vec::new(), _claim: claim(folder).0 }
    }

    /// `path` must exist. A link stays a link.
    pub fn add(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        let staged = path.canonicalize().and_then(|path| Staged::new(path, bytes));
        self.files.push(staged.with_context(|| format!("cannot change {}, so no file was changed", path.display()))?);
        Ok(())
    }

    pub fn commit(self) -> Result<()> {
        let mut replaced = Vec::new();
        for Staged { path, new, old } in self.files {
            if let Err(failure) = new.persist(&path) {
                let stuck = replaced
                    .into_iter()
                    .filter_map(|(path, old): (PathBuf, TempPath)| old.persist(&path).err().map(|_| path));
                let result = match Vec::from_iter(stuck) {
                    stuck if stuck.is_empty() => "no file was changed".into(),
                    stuck => format!("these files were changed and could not be restored: {stuck:?}"),
                };
                bail!("cannot change {} ({}), so {result}", path.display(), failure.error);
            }
            replaced.push((path, old));
        }
        Ok(())
    }
}

impl Staged {
    fn new(path: PathBuf, bytes: &[u8]) -> io::Result<Self> {
        let mut names = Builder::new();
        names.prefix(PREFIX).rand_bytes(RANDOM_LETTERS);
        let (folder, was) = (path.parent().unwrap_or(&path), fs::metadata(&path)?);
        let write = |bytes: &[u8]| {
            let mut file = names.tempfile_in(folder)?;
            file.write_all(bytes)?;
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Keep the owner when root, as in a container, edits a user's files. For other users this call may
                // fail, which is harmless.
                let _ = fchown(file.as_file(), Some(was.uid()), Some(was.gid()));
            }
            file.as_file().set_permissions(was.permissions())?;
            file.as_file().sync_all()?;
            io::Result::Ok(file.into_temp_path())
        };
        // Not every file system has hard links.
        let linked = names.make_in(folder, |name| fs::hard_link(&path, name)).map(|link| link.into_temp_path());
        Ok(Self { old: linked.or_else(|_| write(&fs::read(&path)?))?, new: write(bytes)?, path })
    }
}

/// Whether the name is that of a temporary file of `Staging`.
pub fn is_leftover(name: &str) -> bool {
    let is_random = |rest: &str| rest.len() == RANDOM_LETTERS && rest.bytes().all(|byte| byte.is_ascii_alphanumeric());
    name.strip_prefix(PREFIX).is_some_and(is_random)
}

/// Removes the temporary files that a killed run left in and below `folder`, unless another run is writing there. A
/// file that cannot be removed is not an error.
pub fn clear(folder: &Path, leftovers: &[PathBuf]) {
    if !leftovers.is_empty()
        && let (_locks, true) = claim(folder)
    {
        leftovers.iter().for_each(|path| drop(fs::remove_file(path)));
    }
}

/// Takes an exclusive lock on the folder and a shared lock on each folder above it, so that runs in nested folders
/// detect each other. This never waits, because a user's own `flock` may hold one of the locks. The flag is true if
/// nothing else held a conflicting lock.
fn claim(folder: &Path) -> (Vec<File>, bool) {
    let (folder, mut locks, mut is_alone) = (folder.canonicalize().unwrap_or_default(), Vec::new(), true);
    for (height, folder) in folder.ancestors().enumerate() {
        let Ok(lock) = File::open(folder) else { continue };
        let locked = if height == 0 { lock.try_lock() } else { lock.try_lock_shared() };
        is_alone &= !matches!(locked, Err(fs::TryLockError::WouldBlock));
        locks.push(lock);
    }
    (locks, is_alone)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn staged_in(folder: &Path) -> Staging {
        let mut staging = Staging::new(folder);
        for name in ["a", "b"] {
            fs::write(folder.join(name), "old").unwrap();
            staging.add(&folder.join(name), b"new").unwrap();
        }
        staging
    }

    #[test]
    fn an_earlier_file_is_put_back_if_a_later_one_cannot_be_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let (staging, later) = (staged_in(folder.path()), folder.path().join("b"));
        fs::remove_file(&later).and_then(|()| fs::create_dir(&later)).unwrap();
        assert!(staging.commit().unwrap_err().to_string().ends_with("so no file was changed"));
        assert_eq!(
            (fs::read_to_string(folder.path().join("a")).unwrap().as_str(), folder.path().read_dir().unwrap().count()),
            ("old", 2)
        );
    }

    #[test]
    #[cfg(unix)]
    fn the_files_of_a_run_that_is_still_writing_are_not_cleared() {
        let outer = tempfile::tempdir().unwrap();
        let inner = outer.path().join("inner");
        fs::create_dir(&inner).unwrap();
        let staging = staged_in(&inner);
        clear(outer.path(), &Vec::from_iter(staging.files.iter().map(|file| file.new.to_path_buf())));
        staging.commit().unwrap();
    }
}
