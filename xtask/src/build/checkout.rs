//! A private, clean copy of one commit.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::output::progress;
use crate::plan::{CommitSha, Manifest};
use crate::system::{Staging, files, process};

pub struct Checkout {
    /// Stays the same from run to run, with its `target/`, so that cargo rebuilds only what changed.
    pub folder: PathBuf,
    pub commit: CommitSha,
    /// Seconds since the epoch.
    pub commit_time: String,
    _lock: File,
}

impl Checkout {
    /// Copies `commit` from the repository at `root` into `work_folder`, and holds that folder until dropped.
    pub fn new(root: &Path, commit: &CommitSha, work_folder: &Path) -> Result<Self> {
        let sha = commit.as_str();
        let kind = process::read(process::git(root, &["cat-file", "-t", sha])).with_context(|| {
            format!("git cannot read commit {sha}. If it is not in this clone, run `git fetch origin {sha}`")
        })?;
        ensure!(
            kind == "commit",
            "{sha} is a {kind}, not a commit; use what `git rev-parse '{sha}^{{commit}}'` prints"
        );

        let folder = work_folder.join("source");
        fs_err::create_dir_all(&folder)?;
        let lock = lock(&work_folder.join("lock"))?;
        Staging::clear_abandoned(work_folder);
        clear_git_locks(&folder)?;
        let mut checkout =
            Self { folder: folder.canonicalize()?, commit: commit.clone(), commit_time: String::new(), _lock: lock };
        checkout.git(&["init", "--quiet", "--template="])?;
        let source = root.to_str().context("the clone's path is not UTF-8")?;
        checkout.git(&["fetch", "--quiet", "--no-tags", "--depth=1", "--", source, sha])?;
        checkout.commit_time = checkout.git(&["show", "--no-patch", "--no-show-signature", "--format=%ct", sha])?;
        // Undo whatever a test or an earlier commit left, apart from the build cache.
        checkout.git(&["checkout", "--quiet", "--force", "--detach", sha])?;
        checkout.git(&["clean", "--quiet", "-ffdx", "--exclude=/target"])?;
        Ok(checkout)
    }

    pub fn manifest(&self) -> Result<Manifest> {
        Manifest::of_commit(&files::read_text(&self.folder.join(Manifest::FILE))?, &self.commit)
    }

    pub fn target_folder(&self) -> PathBuf {
        self.folder.join("target")
    }

    fn git(&self, args: &[&str]) -> Result<String> {
        // The user's own settings must not change the files' bytes or run anything.
        let settings = ["core.autocrlf=false", "core.hooksPath=/dev/null", "core.attributesFile=/dev/null"];
        let all: Vec<&str> = settings.iter().flat_map(|setting| ["-c", setting]).chain(args.iter().copied()).collect();
        process::read(process::git(&self.folder, &all)).with_context(|| {
            format!("`git {}` failed in {}, a cache that you may delete", args[0], self.folder.display())
        })
    }
}

/// The caller holds the checkout, so any lock of git's in it was left by a run that was killed.
fn clear_git_locks(checkout: &Path) -> Result<()> {
    let entries = walkdir::WalkDir::new(checkout.join(".git")).into_iter().flatten();
    let mut locks = entries.filter(|entry| entry.path().extension().is_some_and(|extension| extension == "lock"));
    locks.try_for_each(|lock| files::remove_if_present(lock.path()))
}

fn lock(path: &Path) -> Result<File> {
    let file = fs_err::File::create(path)?.into_file();
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        progress::note("waiting for another xtask that builds in this clone");
    }
    file.lock().with_context(|| format!("cannot lock {}", path.display()))?;
    Ok(file)
}
