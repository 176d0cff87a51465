//! What the engines of one Terragrunt know of each other. Each engine has a private temporary folder, and marks its
//! state there with files that are named after Terragrunt's process id.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

const FOLDER_PREFIX: &str = "tf-engine-";

/// An engine holds a shared lock on this file during each run.
const RUNS: &str = "runs";
/// This file describes the exit code that Terragrunt has dropped, or will drop if the engine dies now.
const LOSS: &str = "loss";
/// This file exists while an engine that was shut down waits to end Terragrunt.
const WAITING: &str = "waiting";

#[derive(Clone)]
pub struct Roster {
    folder: PathBuf,
    terragrunt: u32,
}

impl Roster {
    /// Makes the folder of this engine in `parent`.
    pub fn folder_in(parent: &Path) -> io::Result<tempfile::TempDir> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        builder.prefix(FOLDER_PREFIX).tempdir_in(parent)
    }

    pub fn new(folder: &Path, terragrunt: u32) -> Self {
        Self { folder: folder.to_owned(), terragrunt }
    }

    /// The roster of a worker that died with an exit code at stake.
    #[cfg(unix)]
    pub(super) fn with_a_loss(folder: &Path) -> Option<Self> {
        let id_in = |name: &str| name.strip_prefix(LOSS)?.strip_prefix('-')?.parse().ok();
        let terragrunt = fs::read_dir(folder).ok()?.flatten().find_map(|entry| id_in(entry.file_name().to_str()?))?;
        Some(Self::new(folder, terragrunt))
    }

    #[cfg(unix)]
    pub(super) fn terragrunt(&self) -> u32 {
        self.terragrunt
    }

    /// No engine ends Terragrunt while the returned file is open.
    pub fn begin_run(&self) -> io::Result<File> {
        let file = File::create(self.file(&self.folder, RUNS))?;
        file.lock_shared()?;
        Ok(file)
    }

    pub fn set_loss(&self, description: Option<&str>) -> io::Result<()> {
        let file = self.file(&self.folder, LOSS);
        description.map_or_else(|| fs::remove_file(&file), |description| fs::write(&file, description))
    }

    /// The losses of all engines, in order.
    pub(super) fn losses(&self) -> Vec<String> {
        self.everyones(LOSS).filter_map(|file| fs::read_to_string(file).ok()).collect()
    }

    pub(super) fn mark_as_waiting(&self) {
        let _ = fs::write(self.file(&self.folder, WAITING), "");
    }

    pub fn is_an_engine_waiting(&self) -> bool {
        self.everyones(WAITING).any(|file| file.exists())
    }

    /// `None` while any engine has a run in progress. No known engine begins one while the returned files are open.
    pub(super) fn hold_if_idle(&self) -> Option<Vec<File>> {
        let files = self.everyones(RUNS).filter_map(|file| File::open(file).ok());
        files.map(|file| (!matches!(file.try_lock(), Err(TryLockError::WouldBlock))).then_some(file)).collect()
    }

    /// Sorted, so that two engines never each hold a lock that the other wants.
    fn everyones(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        let entries = self.folder.parent().and_then(|parent| fs::read_dir(parent).ok()).into_iter().flatten().flatten();
        let engines = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(FOLDER_PREFIX));
        let mut files: Vec<PathBuf> =
            engines.filter(Self::has_our_owner).map(|entry| self.file(&entry.path(), name)).collect();
        files.sort();
        files.into_iter()
    }

    /// Any user can make a folder in /tmp, and must not get to end or stall our Terragrunt with it.
    #[cfg(unix)]
    fn has_our_owner(entry: &fs::DirEntry) -> bool {
        use std::os::unix::fs::MetadataExt;

        entry.metadata().is_ok_and(|folder| folder.is_dir() && folder.uid() == rustix::process::geteuid().as_raw())
    }

    /// Each user has a temporary folder of their own.
    #[cfg(windows)]
    fn has_our_owner(_: &fs::DirEntry) -> bool {
        true
    }

    fn file(&self, folder: &Path, name: &str) -> PathBuf {
        folder.join(format!("{name}-{}", self.terragrunt))
    }
}
