//! The `h1:` hash of each zip that has been verified, by the zip's digest.
//!
//! It only saves downloads, so an entry that is damaged, or cannot be read or written, is simply worked out again.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use signed_sums::Digest;
use tempfile::NamedTempFile;

use crate::variables::Variables;

/// An entry has 113 bytes.
const MAX_ENTRY: u64 = 1000;

pub struct Cache(Option<PathBuf>);

impl Cache {
    pub fn new(variables: &Variables) -> Self {
        let variable = |name| variables.get(name).map(Path::new).filter(|path| path.is_absolute());
        let caches = variable(if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" }).map(Path::to_owned);
        Self(caches.or_else(|| Some(variable("HOME")?.join(".cache"))).map(|caches| caches.join("tfmesh/hashes")))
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

    /// A file without a name, which not even a kill leaves behind. It lies here if it can, since /tmp may be in memory.
    pub fn scratch_file(&self) -> io::Result<File> {
        self.folder().and_then(tempfile::tempfile_in).or_else(|_| tempfile::tempfile())
    }

    fn folder(&self) -> io::Result<&Path> {
        let folder = self.0.as_deref().ok_or_else(|| io::Error::other("HOME is not set"))?;
        fs::create_dir_all(folder).map(|()| folder)
    }
}

/// The second line ties the hash to its zip, so that an entry that is altered, cut short or renamed shows.
fn entry(zip: Digest, hash: &str) -> String {
    format!("{hash}\n{}\n", Digest::of(format!("{zip} {hash}").as_bytes()))
}
