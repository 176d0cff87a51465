//! All the lock files of a run.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tf_config::LOCK_FILE;
use tf_config::lock_file::Provider;
use tf_config::terragrunt::Configs;
use tf_versions::{Tool, Version};

use super::lock_hashes::Hasher;
use crate::address::redacted;
use crate::remote::platforms::DOWNLOADS_AT_ONCE;
use crate::remote::{Packages, Remote, side_by_side};
use crate::resolve::lock::{Lock, Needs, Outcome, Outcomes, State, Verdict};
use crate::resolve::{Limits, ProviderLimit};
use crate::settings::Locking;
use crate::write::Staging;

pub struct Locks<'a> {
    /// Each folder with its lock file, or with the reason why that file cannot be used.
    locks: Vec<(PathBuf, Result<Lock, String>)>,
    hasher: Hasher<'a>,
    /// If false, no zip of a new version is downloaded, and no new text is produced.
    will_write: bool,
}

/// What a run is about to do to the pins.
#[derive(Default)]
pub struct Moves {
    /// The new bytes of each file that changes, by its real path.
    pub files: HashMap<PathBuf, Vec<u8>>,
    pub providers: Vec<ProviderMove>,
}

pub struct ProviderMove {
    pub source: String,
    /// The real paths of the folders that the pin applies to.
    pub folders: Vec<PathBuf>,
    /// The release that the pin was moved for.
    pub version: Version,
}

pub fn stage(outcomes: &Outcomes, staging: &mut Staging) -> Result<()> {
    for Outcome { path, state, .. } in &outcomes.0 {
        if let State::Stale { texts: Some((old, new)), .. } = state {
            staging.add(path, old.as_bytes(), new.as_bytes())?;
        }
    }
    Ok(())
}

fn cause(error: anyhow::Error) -> String {
    redacted(&format!("{error:#}"))
}

impl<'a> Locks<'a> {
    pub fn read(
        mut folders: Vec<PathBuf>,
        tool: Option<Tool>,
        locking: &'a Locking,
        remote: &'a Remote<'a>,
        will_write: bool,
    ) -> Self {
        folders.retain(|folder| folder.join(LOCK_FILE).symlink_metadata().is_ok());
        let configs = Configs::default();
        let read =
            side_by_side(&folders, DOWNLOADS_AT_ONCE, |folder| Lock::read(folder, tool, &configs).map_err(cause));
        let hasher = Hasher { packages: Packages::new(remote), platforms: &locking.platforms };
        Self { locks: folders.into_iter().zip(read).collect(), hasher, will_write }
    }

    /// How far the remote modules let the pins move.
    pub fn limits(&self) -> Limits {
        let bounds = self.locks.iter().flat_map(|(_, lock)| lock).flat_map(|lock| {
            lock.bounds().map(|(provider, constraint)| ProviderLimit {
                folder: lock.folder.clone(),
                source: provider.to_string(),
                constraint,
                origin: lock.path.clone(),
            })
        });
        Limits { providers: bounds.collect(), held: Vec::new() }
    }

    /// A folder that failed in `earlier` is not tried again.
    pub fn judge(&self, moves: Moves, earlier: &Outcomes) -> Outcomes {
        let are_pins_moving = !moves.files.is_empty();
        let after = Configs::with_new_bytes(moves.files);
        let judge_one = |(folder, lock): &(PathBuf, Result<Lock, String>)| {
            let path = folder.join(LOCK_FILE);
            let state = match (earlier.failure_of(&path), lock) {
                (Some(cause), _) | (None, Err(cause)) => State::Failed(cause.clone()),
                (None, Ok(lock)) => {
                    let state = self.state_of(lock, are_pins_moving.then_some(&after), &moves.providers);
                    state.unwrap_or_else(|error| State::Failed(cause(error)))
                }
            };
            let Ok(lock) = lock else {
                let found = tf_config::providers(&Path::new(".").join(folder), Tool::Terraform, &after);
                let folders = found.into_iter().flat_map(|found| found.folders).chain([folder.clone()]).collect();
                return Outcome { path, folders, state, unread: Vec::new(), warnings: Vec::new() };
            };
            let folders = lock.folders().iter().chain([folder]).cloned().collect();
            let unread = lock.unread().iter().map(|what| redacted(what)).collect();
            Outcome { path, folders, state, unread, warnings: lock.warnings() }
        };
        Outcomes(side_by_side(&self.locks, DOWNLOADS_AT_ONCE, judge_one))
    }

    fn state_of(&self, lock: &Lock, after: Option<&Configs>, moved: &[ProviderMove]) -> Result<State> {
        let after = after.map(|configs| Needs::read(&lock.folder, lock.tool, configs)).transpose()?;
        let real = |folder: &PathBuf| Path::new(".").join(folder).canonicalize().ok();
        let preferred = |provider: &Provider| {
            let own = Vec::from_iter(lock.folders().iter().filter_map(real));
            let is_ours = |ProviderMove { source, folders, .. }: &&ProviderMove| {
                folders.iter().any(|folder| own.contains(folder))
                    && Provider::parse(source, lock.tool).is_ok_and(|named| named == *provider)
            };
            moved.iter().filter(is_ours).map(|moved| moved.version.clone()).collect()
        };
        let mut changes = match lock.judge(after.as_ref(), &preferred, &self.hasher.packages)? {
            Verdict::Left(reason) => return Ok(State::Left(redacted(&reason))),
            Verdict::Changes(changes) => changes,
        };
        self.hasher.add_missing_platforms(lock, &mut changes)?;
        if changes.is_empty() {
            return Ok(State::Current);
        }
        if self.will_write {
            self.hasher.fill_new_versions(lock, &mut changes)?;
        }
        let entries = changes.iter().map(|change| (&change.provider, change.to.clone())).collect();
        let texts = self.will_write.then(|| (lock.file.text.clone(), lock.file.with(&entries, lock.tool)));
        Ok(State::Stale { changes, texts })
    }
}
