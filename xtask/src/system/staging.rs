//! Writing files so that an interrupted run leaves none that looks finished.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::files;

const PREFIX: &str = ".staging-";

/// A hidden folder in which files are written and checked. Each file is then moved into place by one rename.
pub struct Staging {
    folder: TempDir,
    destination: PathBuf,
    /// A shared lock on the destination. The operating system releases the lock even if xtask is killed.
    _in_use: Option<File>,
}

impl Staging {
    pub fn new(destination: &Path) -> Result<Self> {
        fs_err::create_dir_all(destination)?;
        Self::clear_abandoned(destination);
        let in_use = File::open(destination).ok().filter(|folder| folder.lock_shared().is_ok());
        let folder = TempDir::with_prefix_in(PREFIX, destination)
            .with_context(|| format!("cannot write in {}", destination.display()))?;
        Ok(Self { folder, destination: destination.to_owned(), _in_use: in_use })
    }

    /// Removes the staging folders that killed runs left in `destination`, unless another run is working there. This is
    /// only clean-up, so errors are ignored.
    pub fn clear_abandoned(destination: &Path) {
        let Some(_alone) = File::open(destination).ok().filter(|folder| folder.try_lock().is_ok()) else { return };
        for entry in fs::read_dir(destination).into_iter().flatten().flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        fs::write(self.path(name), bytes)
            .with_context(|| format!("cannot write {name} in {}", self.destination.display()))
    }

    pub fn copy_executable(&self, source: &Path, name: &str) -> Result<PathBuf> {
        files::copy_executable(source, &self.path(name)).map(|()| self.path(name))
    }

    pub fn install(&self, name: &str) -> Result<PathBuf> {
        let path = self.destination.join(name);
        fs::rename(self.path(name), &path).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_is_in_use_is_not_cleared() {
        let destination = tempfile::tempdir().unwrap();
        let busy = Staging::new(destination.path()).unwrap();
        busy.write("file", b"").unwrap();
        drop(Staging::new(destination.path()).unwrap());
        assert!(busy.path("file").exists());
    }
}
