//! Caches the `h1:` hash of each verified zip, under the zip's SHA-256 digest.
//!
//! The cache only saves downloads. If an entry is damaged, or cannot be read or written, the hash is computed again.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use signed_sums::Digest;
use tempfile::NamedTempFile;

use crate::settings::variables::Variables;

/// An entry has 113 bytes.
const MAX_ENTRY: u64 = 1000;

pub struct Cache(Option<PathBuf>);

impl Cache {
    pub fn new(variables: &Variables) -> Self {
        Self(folder(variables, "hashes"))
    }

    pub fn get(&self, zip: Digest) -> Option<String> {
        let mut text = String::new();
        File::open(self.0.as_ref()?.join(zip.to_string())).ok()?.take(MAX_ENTRY).read_to_string(&mut text).ok()?;
        let hash = text.lines().next()?;
        (text == entry(zip, hash)).then(|| hash.to_owned())
    }

    pub fn put(&self, zip: Digest, hash: &str) -> io::Result<()> {
        let mut file = NamedTempFile::new_in(self.folder()?)?;
        file.write_all(entry(zip, hash).as_bytes())?;
        file.persist(self.folder()?.join(zip.to_string()))?;
        Ok(())
    }

    /// A temporary file without a name, so that nothing is left behind even if tfmesh is killed. The cache folder is
    /// preferred, because /tmp may be in memory. Also returns the folder that was used, or tried last.
    pub fn scratch_file(&self) -> (PathBuf, io::Result<File>) {
        let in_cache = self.folder().and_then(|folder| Ok((folder.to_owned(), Ok(tempfile::tempfile_in(folder)?))));
        in_cache.unwrap_or_else(|_| (std::env::temp_dir(), tempfile::tempfile()))
    }

    fn folder(&self) -> io::Result<&Path> {
        let folder = self.0.as_deref().ok_or_else(|| io::Error::other("HOME is not set"))?;
        fs::create_dir_all(folder).map(|()| folder)
    }
}

/// One of tfmesh's folders in the user's cache folder.
pub fn folder(variables: &Variables, name: &str) -> Option<PathBuf> {
    tf_install::cache_folder(&|name| variables.owned(name)).map(|caches| caches.join("tfmesh").join(name))
}

/// Another handle to the file, which is empty again. Each attempt of a download starts with this.
pub fn emptied(file: &File) -> io::Result<File> {
    let mut file = file.try_clone()?;
    file.set_len(0).and_then(|()| file.rewind()).map(|()| file)
}

/// The second line is a checksum of the hash and the zip's digest. It reveals an entry that was altered, cut short or
/// renamed.
fn entry(zip: Digest, hash: &str) -> String {
    format!("{hash}\n{}\n", Digest::of(format!("{zip} {hash}").as_bytes()))
}
