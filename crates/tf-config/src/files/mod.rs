//! The disk, with any pending edits in place. Every read of a configuration goes through [`Files`].

pub mod memo;
pub mod paths;

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::memo::Memo;
use crate::{Error, File};

/// Generated JSON configurations reach some tens of megabytes.
const MAX_SIZE: u64 = 256 << 20;
/// The size limit for files that are decoded in one piece, such as mise.toml.
const MAX_SMALL_SIZE: u64 = 1 << 20;

/// An edit replaces the bytes of a file that exists. No edit adds or removes a file.
///
/// Each folder is listed once, so make a new value to see files that have appeared since.
#[derive(Clone, Default)]
pub struct Files {
    edits: Arc<HashMap<PathBuf, Vec<u8>>>,
    folders: Arc<Folders>,
}

/// Loading a root asks the same questions about its folder many times.
#[derive(Default)]
struct Folders {
    names: Memo<PathBuf, Arc<BTreeSet<OsString>>>,
    real_paths: Memo<PathBuf, PathBuf>,
    has_git: Memo<PathBuf, bool>,
}

impl Files {
    /// `edits` has the new bytes of each file, by the file's real path.
    pub fn with_edits(edits: HashMap<PathBuf, Vec<u8>>) -> Self {
        Self { edits: Arc::new(edits), folders: Arc::default() }
    }

    pub fn read(&self, path: &Path) -> Result<File, Error> {
        self.read_up_to(path, MAX_SIZE)
    }

    pub(crate) fn read_up_to(&self, path: &Path, limit: u64) -> Result<File, Error> {
        let real = if self.edits.is_empty() { None } else { self.real(path) };
        match real.and_then(|real| self.edits.get(&real)) {
            Some(bytes) => Ok(File { path: path.to_owned(), bytes: bytes.clone() }),
            None => File::read_up_to(path, limit),
        }
    }

    pub(crate) fn read_small(&self, path: &Path) -> Result<File, Error> {
        self.read_up_to(path, MAX_SMALL_SIZE)
    }

    pub fn read_small_if_present(&self, path: &Path) -> Result<Option<File>, Error> {
        if_present(self.read_small(path))
    }

    pub(crate) fn names_in(&self, folder: &Path) -> Result<Arc<BTreeSet<OsString>>, Error> {
        if let Some(known) = self.folders.names.get(folder) {
            return Ok(known);
        }
        let names = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
        Ok(self.folders.names.keep(folder.into(), Arc::new(names.map_err(|cause| Error::read(folder, cause))?)))
    }

    /// The paths in a folder, in order. A folder that cannot be listed has none.
    pub(crate) fn paths_in(&self, folder: &Path) -> Vec<PathBuf> {
        self.names_in(folder).unwrap_or_default().iter().map(|name| folder.join(name)).collect()
    }

    /// The path without links or `..`. Returns None if nothing is there.
    pub fn real(&self, path: &Path) -> Option<PathBuf> {
        let known = &self.folders.real_paths;
        known.get(path).or_else(|| Some(known.keep(path.into(), path.canonicalize().ok()?)))
    }

    pub(crate) fn exists(&self, path: &Path) -> bool {
        path.exists()
    }

    pub(crate) fn is_file(&self, path: &Path) -> bool {
        path.is_file()
    }

    pub(crate) fn is_folder(&self, path: &Path) -> bool {
        path.is_dir()
    }

    pub(crate) fn is_link(&self, path: &Path) -> bool {
        path.is_symlink()
    }

    /// The top of the git repository that holds `folder`. In a worktree or a submodule, `.git` is a file.
    pub(crate) fn repository<'a>(&self, folder: &'a Path) -> Option<&'a Path> {
        let known = &self.folders.has_git;
        let look = |folder: &Path| known.keep(folder.into(), self.exists(&folder.join(".git")));
        folder.ancestors().find(|folder| known.get(*folder).unwrap_or_else(|| look(folder)))
    }
}

/// These read the disk as it is, for files that no pending edit can change.
impl File {
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::read_up_to(path, MAX_SIZE)
    }

    /// For a file that a variable may name. The pipe of a shell's `<(COMMAND)` already has its writer, so it is read.
    pub(crate) fn read_if_present(path: &Path) -> Result<Option<Self>, Error> {
        let is_the_shells = path.starts_with("/dev/fd") || path.starts_with("/proc/self/fd");
        if_present(if is_the_shells { Self::read_any_kind(path, MAX_SIZE) } else { Self::read(path) })
    }

    /// Reads a file of at most 1 MiB. Returns None if the file does not exist.
    pub fn read_small_if_present(path: &Path) -> Result<Option<Self>, Error> {
        if_present(Self::read_up_to(path, MAX_SMALL_SIZE))
    }

    /// Whether the path leads to a FIFO, a socket or a device, which a reader could wait for without end. /dev/null
    /// does not count, because people name it to turn a file off.
    pub fn is_special(path: &Path) -> bool {
        fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir())
            && !path.canonicalize().is_ok_and(|real| real == Path::new("/dev/null"))
    }

    fn read_up_to(path: &Path, limit: u64) -> Result<Self, Error> {
        if Self::is_special(path) {
            return Err(Error::read(path, io::Error::other("it is not a regular file")));
        }
        Self::read_any_kind(path, limit)
    }

    fn read_any_kind(path: &Path, limit: u64) -> Result<Self, Error> {
        let read = || {
            let file = fs::File::open(path)?;
            let size = file.metadata()?.len();
            let mut bytes = Vec::new();
            if size <= limit {
                bytes.try_reserve_exact(size as usize + 1)?;
            }
            if size > limit || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
                return Err(io::Error::other(format!("the file is over the limit of {} MiB", limit >> 20)));
            }
            Ok(bytes)
        };
        read().map(|bytes| Self { path: path.to_owned(), bytes }).map_err(|cause| Error::read(path, cause))
    }
}

fn if_present(read: Result<File, Error>) -> Result<Option<File>, Error> {
    match read {
        Err(error) if error.is_missing_file() => Ok(None),
        read => read.map(Some),
    }
}
