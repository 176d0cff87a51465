//! Keeps each package's configuration files, under its commit or its archive's digest.
//!
//! The store only saves downloads. A damaged entry is fetched again. If the cache folder cannot be written, a temporary
//! folder serves for the run.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow};
use signed_sums::{Digest, HashingWriter};
use tempfile::{NamedTempFile, TempDir};
use tf_config::Fetched;
use walkdir::WalkDir;

use crate::output::note;
use crate::remote::cache;
use crate::settings::variables::Variables;

/// An entry's folder has these two.
const FILES: &str = "files";
const CHECKSUM: &str = "checksum";

pub struct Store {
    preferred: Option<PathBuf>,
    folder: OnceLock<Result<(PathBuf, Option<TempDir>), String>>,
}

impl Store {
    /// Touches no disk yet.
    pub fn new(variables: &Variables) -> Self {
        Self { preferred: cache::folder(variables, "modules"), folder: OnceLock::new() }
    }

    pub fn get(&self, id: &str) -> Option<PathBuf> {
        let entry = self.entry(id).ok()?;
        let files = entry.join(FILES);
        (fs::read_to_string(entry.join(CHECKSUM)).ok()? == checksum(id, &files).ok()?).then_some(files)
    }

    /// `fill` writes the package's files into an empty folder.
    pub fn get_or_put(&self, id: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        if let Some(known) = self.get(id) {
            return Ok(known);
        }
        let staged = self.scratch_folder()?;
        let files = staged.path().join(FILES);
        fs::create_dir(&files)?;
        fill(&files)?;
        fs::write(staged.path().join(CHECKSUM), checksum(id, &files)?)?;
        let entry = self.entry(id)?;
        // What is in the way is damaged, or else another run has just put the same package there.
        if fs::rename(&staged, &entry).is_err() && self.get(id).is_none() {
            let replaced = fs::remove_dir_all(&entry).and_then(|()| fs::rename(&staged, &entry));
            replaced.with_context(|| format!("cannot replace {}; delete it", entry.display()))?;
        }
        Ok(entry.join(FILES))
    }

    /// The package of a name that never changes its meaning, such as a registry's version.
    pub fn recall(&self, name: &str) -> Option<Fetched> {
        let [own_name, id, inside]: [String; 3] =
            serde_json::from_slice(&fs::read(self.note(name).ok()?).ok()?).ok()?;
        Some(Fetched { folder: self.get(&id).filter(|_| own_name == hashed(name))?, inside })
    }

    /// A failure only costs the next run a download.
    pub fn remember(&self, name: &str, Fetched { folder, inside }: &Fetched) {
        let write = || {
            let id = folder.parent().and_then(Path::file_name).context("no entry")?.to_string_lossy();
            let mut file = NamedTempFile::new_in(self.folder()?)?;
            serde_json::to_writer(&mut file, &[&hashed(name), &*id, inside])?;
            anyhow::Ok(file.persist(self.note(name)?)?)
        };
        let _ = write();
    }

    pub fn scratch_folder(&self) -> Result<TempDir> {
        let folder = self.folder()?;
        TempDir::new_in(folder).with_context(|| format!("cannot write in {}", folder.display()))
    }

    pub fn scratch_file(&self) -> Result<File> {
        let folder = self.folder()?;
        tempfile::tempfile_in(folder).with_context(|| format!("cannot write in {}", folder.display()))
    }

    fn entry(&self, id: &str) -> Result<PathBuf> {
        anyhow::ensure!(!id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit()), "{id:?} is not an id");
        Ok(self.folder()?.join(id))
    }

    fn note(&self, name: &str) -> Result<PathBuf> {
        Ok(self.folder()?.join(format!("{}.json", hashed(name))))
    }

    fn folder(&self) -> Result<&Path> {
        let choose = || {
            let preferred = self.preferred.as_deref().ok_or_else(|| io::Error::other("HOME is not set"));
            preferred.and_then(private_folder).map(|folder| (folder, None)).or_else(|error| {
                note(&format!("warning: cannot cache modules, so the next run will fetch them again: {error}"));
                let temporary = TempDir::new()?;
                io::Result::Ok((private_folder(&temporary.path().join("modules"))?, Some(temporary)))
            })
        };
        let chosen = self.folder.get_or_init(|| choose().map_err(|error| error.to_string()));
        Ok(&chosen.as_ref().map_err(|cause| anyhow!("cannot make a folder for modules: {cause}"))?.0)
    }
}

/// Only the user may read the folder, because modules can be private.
fn private_folder(path: &Path) -> io::Result<PathBuf> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)?;
    tempfile::tempfile_in(path)?;
    std::path::absolute(path)
}

/// A name may hold a password.
fn hashed(name: &str) -> String {
    Digest::of(name.as_bytes()).to_string()
}

/// Reveals a file that was altered or removed, and an entry that was renamed.
fn checksum(id: &str, files: &Path) -> io::Result<String> {
    let mut all = HashingWriter::new(io::sink());
    writeln!(all, "{id}")?;
    for entry in WalkDir::new(files).sort_by_file_name() {
        let entry = entry?;
        writeln!(all, "{} {}", entry.depth(), entry.path().strip_prefix(files).unwrap_or(files).display())?;
        if entry.file_type().is_file() {
            let length = io::copy(&mut File::open(entry.path())?, &mut all)?;
            writeln!(all, "{length}")?;
        } else if entry.path_is_symlink() {
            writeln!(all, "{}", fs::read_link(entry.path())?.display())?;
        }
    }
    Ok(all.finish().1.to_string())
}
