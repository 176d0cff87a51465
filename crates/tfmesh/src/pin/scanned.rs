//! The file that holds a pin.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use tf_config::File;

/// A file as it was when it was read. Only a checksum is kept, so that memory use depends on the number of pins and not
/// on the size of the files.
pub struct Scanned {
    /// As it is shown.
    pub path: PathBuf,
    /// The path by which the roots know the file. The file itself may be a link.
    pub absolute: PathBuf,
    /// With every link followed.
    pub real: PathBuf,
    pub checksum: u64,
    /// Whether it was read with Terragrunt's locals, includes and heredocs.
    pub is_evaluated: bool,
}

impl Scanned {
    pub fn new(path: PathBuf, absolute: PathBuf, real: PathBuf, bytes: &[u8], is_evaluated: bool) -> Self {
        Self { path, absolute, real, checksum: checksum(bytes), is_evaluated }
    }

    pub fn real_folder(&self) -> &Path {
        self.absolute.parent().unwrap_or(&self.absolute)
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub fn is_json(&self) -> bool {
        self.path.extension().is_some_and(|end| end == "json")
    }

    /// Fails if the file is no longer what was scanned.
    pub fn read_again(&self) -> Result<File> {
        let file = File::read(&self.path)?;
        ensure!(
            checksum(&file.bytes) == self.checksum,
            "{} has changed since tfmesh read it; run the command again",
            self.path.display()
        );
        Ok(file)
    }
}

fn checksum(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}
