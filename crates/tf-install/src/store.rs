//! The store's layout on disk, which docs/reference/versions.md describes. Later releases must be able to read it.

use std::env::consts;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tf_versions::{Tool, Version};

use crate::{Error, Progress};

const FORMAT: &str = "v1";

pub struct Store(PathBuf);

pub struct Entry {
    pub tool: Tool,
    pub version: Version,
    /// The fingerprint of the key that signed the release.
    pub signer: String,
    pub program: PathBuf,
    /// False if the binary is damaged, and must be installed again before it runs.
    pub is_whole: bool,
}

/// The temporary file or folder of a download, which is either in progress or was killed.
pub struct Partial {
    pub tool: Tool,
    /// `None` for a cached file, such as the list of releases.
    pub version: Option<Version>,
    pub path: PathBuf,
    /// The download holds this lock for as long as it lives.
    pub(crate) lock: PathBuf,
}

/// One folder of the store: the releases of one tool that one key signed, for this platform.
pub(crate) struct Shelf {
    pub folder: PathBuf,
    tool: Tool,
}

/// This machine's platform as the vendors' file names spell it, such as `linux_amd64`.
pub(crate) fn platform() -> String {
    let os = if consts::OS == "macos" { "darwin" } else { consts::OS };
    let arch = match consts::ARCH {
        "x86_64" => "amd64",
        "x86" => "386",
        "aarch64" => "arm64",
        other => other,
    };
    format!("{os}_{arch}")
}

/// The user's folder for caches, in which the engine and tfmesh each have a folder. A variable that holds a relative
/// path counts as unset.
pub fn cache_folder(variable: &dyn Fn(&str) -> Option<String>) -> Option<PathBuf> {
    let folder = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
    folder(if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" })
        .or_else(|| Some(folder("HOME")?.join(".cache")))
}

impl Store {
    pub fn at(folder: &Path) -> Self {
        Self(folder.join(FORMAT))
    }

    /// Every version that is installed for this platform.
    pub fn entries(&self) -> Result<Vec<Entry>, Error> {
        let mut entries = Vec::new();
        for tool in Tool::BOTH {
            for signer in names_in(&self.0)? {
                let shelf = self.shelf(&signer, tool);
                let entry = |version| Entry {
                    tool,
                    program: shelf.program(&version),
                    is_whole: shelf.is_whole(&version),
                    version,
                    signer: signer.clone(),
                };
                entries.extend(shelf.versions()?.into_iter().map(entry));
            }
        }
        entries
            .sort_by(|one, other| one.tool.program().cmp(other.tool.program()).then(one.version.cmp(&other.version)));
        Ok(entries)
    }

    /// Every partial download for this platform.
    pub fn partials(&self) -> Result<Vec<Partial>, Error> {
        let mut partials = Vec::new();
        for signer in names_in(&self.0)? {
            for shelf in Tool::BOTH.map(|tool| self.shelf(&signer, tool)) {
                partials.extend(names_in(&shelf.folder)?.iter().filter_map(|file_name| {
                    let name = file_name.strip_prefix('.')?.strip_suffix(".partial")?;
                    let (path, lock) = (shelf.folder.join(file_name), shelf.lock_path(name));
                    Some(Partial { tool: shelf.tool, version: name.parse().ok(), path, lock })
                }));
            }
        }
        partials.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(partials)
    }

    pub(crate) fn shelf(&self, signer: &str, tool: Tool) -> Shelf {
        Shelf { folder: self.0.join(signer).join(tool.name()).join(platform()), tool }
    }
}

impl Shelf {
    pub fn file_name(&self) -> String {
        format!("{}{}", self.tool.program(), consts::EXE_SUFFIX)
    }

    pub fn program(&self, version: &Version) -> PathBuf {
        self.folder.join(version.to_string()).join(self.file_name())
    }

    pub fn versions(&self) -> Result<Vec<Version>, Error> {
        let versions = names_in(&self.folder)?.into_iter().flat_map(|name| name.parse::<Version>());
        Ok(versions.filter(|version| self.program(version).is_file()).collect())
    }

    /// Whether the binary exists, and is not what a failed copy of the store leaves behind.
    pub fn is_whole(&self, version: &Version) -> bool {
        let recorded = fs::read_to_string(self.lock_path(&version.to_string())).unwrap_or_default();
        has_content(&self.program(version), recorded.trim().parse().unwrap_or(0))
    }

    /// The lock is held until the returned file is dropped or the process ends, even by a crash.
    pub fn lock(&self, name: &str, progress: Progress<'_>) -> Result<File, Error> {
        let path = self.lock_path(name);
        let lock = fs::create_dir_all(&self.folder).and_then(|()| open_lock(&path)).map_err(Error::store(&path))?;
        if lock.try_lock().is_err() {
            progress(format!(
                "waiting for another process that is fetching {} {name}; it holds {}",
                self.tool,
                path.display()
            ));
            lock.lock().map_err(Error::store(&path))?;
        }
        Ok(lock)
    }

    pub fn lock_path(&self, name: &str) -> PathBuf {
        self.folder.join(format!(".{name}.lock"))
    }

    /// Reads a cached file, such as the list of releases, and returns its age too.
    pub fn recall(&self, name: &str) -> Option<(Vec<u8>, Duration)> {
        let path = self.folder.join(name);
        let age = fs::metadata(&path).and_then(|file| file.modified()).ok()?.elapsed().unwrap_or(Duration::MAX);
        Some((fs::read(path).ok()?, age))
    }

    /// Writes a cached file. The caller must hold the lock of the same name.
    pub fn remember(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        let (staged, path) = (self.folder.join(format!(".{name}.partial")), self.folder.join(name));
        // A killed process of another user may have left this file, which can be removed but not written.
        let _ = fs::remove_file(&staged);
        fs::write(&staged, bytes).and_then(|()| fs::rename(&staged, &path)).map_err(Error::store(&path))
    }

    /// The version is first renamed away, so that no other process finds a part of it. The caller must hold the
    /// version's lock.
    pub fn remove(&self, version: &Version) -> Result<(), Error> {
        let (folder, staging) = (self.folder.join(version.to_string()), self.stage(version)?);
        match fs::rename(&folder, staging.folder.join("removed")) {
            // Another `prune` has removed the version already.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            moved => moved.and_then(|()| fs::remove_dir_all(&staging.folder)).map_err(Error::store(&folder)),
        }
    }

    /// Makes an empty staging folder. The caller must hold the version's lock, so an existing staging folder can only
    /// be the remains of a killed process.
    pub fn stage(&self, version: &Version) -> Result<Staging, Error> {
        let folder = self.folder.join(format!(".{version}.partial"));
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir(&folder).map_err(Error::store(&folder))?;
        Ok(Staging { folder, destination: self.folder.join(version.to_string()) })
    }
}

/// Removed when dropped, unless it was installed.
pub(crate) struct Staging {
    pub folder: PathBuf,
    destination: PathBuf,
}

impl Staging {
    pub fn install(self) -> Result<(), Error> {
        // The version's folder may exist without its binary, and the rename would then fail.
        let _ = fs::remove_dir_all(&self.destination);
        fs::rename(&self.folder, &self.destination).map_err(Error::store(&self.destination))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// Another user's lock file can be locked without being writable. A lock file is never removed or replaced, because
/// other processes may hold a lock on it.
pub(crate) fn open_lock(path: &Path) -> io::Result<File> {
    let writable = File::options().read(true).write(true).create(true).truncate(false).open(path);
    writable.or_else(|error| File::open(path).map_err(|_| error))
}

/// Writes a binary's size to its version's lock file, if that file is writable. The number has a fixed width and
/// overwrites the old one, so that no reader finds the file empty.
pub(crate) fn record_size(mut lock: &File, program: &Path) {
    let _ = fs::metadata(program).and_then(|file| lock.write_all(format!("{:020}\n", file.len()).as_bytes()));
}

/// False for a file that is missing, empty, cut short or only zeros at its start. The system hands such a file to the
/// shell, which does nothing and exits 0.
pub(crate) fn has_content(program: &Path, least_size: u64) -> bool {
    let mut start = [0; 4];
    let is_blank = File::open(program).and_then(|mut file| file.read(&mut start)).is_ok() && start == [0; 4];
    !is_blank && fs::metadata(program).is_ok_and(|file| file.is_file() && file.len() >= least_size.max(1))
}

/// Makes the binary executable again. A store that was copied in a zip or as a CI artifact loses its executable bits.
#[cfg(unix)]
pub(crate) fn restore_mode(program: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;

    let mode = fs::metadata(program)?.permissions().mode();
    if mode & 0o111 == 0 { fs::set_permissions(program, PermissionsExt::from_mode(mode | 0o111)) } else { Ok(()) }
}

fn names_in(folder: &Path) -> Result<Vec<String>, Error> {
    match fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(Vec::new()),
        entries => entries
            .and_then(|entries| entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect())
            .map_err(Error::store(folder)),
    }
}
