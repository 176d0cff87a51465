//! All the lock files of a run: loads each root again with the pending edits, judges its file, and fetches the hashes.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use tf_config::{Cause, LOCK_FILE, Loader, Provider, Root};
use tf_versions::Version;

use super::lock_hashes::Hasher;
use crate::output::redacted;
use crate::pin::Pin;
use crate::remote::platforms::DOWNLOADS_AT_ONCE;
use crate::remote::{Packages, Remote, side_by_side};
use crate::resolve::Limits;
use crate::resolve::lock::{Lock, Needs, Outcome, Outcomes, Releases, State, Verdict};
use crate::settings::Locking;
use crate::workspace::{Roots, Workspace};
use crate::write::Staging;

pub struct Locks<'a> {
    workspace: &'a Workspace<'a>,
    /// Each root with its lock file, or with the reason why that file cannot be used.
    locks: Vec<(&'a Root, Result<Lock<'a>, String>)>,
    hasher: Hasher<'a>,
    /// If false, no zip of a new version is downloaded, and no new text is produced.
    will_write: bool,
}

/// What a run is about to do to the pins.
#[derive(Default)]
pub struct Moves<'a> {
    /// The new bytes of each file that changes, by its real path.
    pub files: HashMap<PathBuf, Vec<u8>>,
    /// Each provider's pin that moves, with the release that it moves for.
    pub providers: Vec<(&'a Pin, &'a Version)>,
}

type MovesByFolder<'a> = HashMap<&'a Path, Vec<(&'a Pin, &'a Version)>>;

impl<'a> Locks<'a> {
    pub fn new(
        workspace: &'a Workspace<'a>,
        roots: &'a Roots,
        locking: &'a Locking,
        remote: &'a Remote<'a>,
        will_write: bool,
    ) -> Result<Self> {
        let lock_of = |root: &'a Root| {
            // The root does not tell a unit's own broken file from an include that exists only in a generated stack.
            if root.is_unit && root.unknowns().any(|unknown| unknown.cause == Cause::Broken) {
                workspace.loader().configs().unit(&root.location.folder)?;
            }
            Lock::of(root, &workspace.base)
        };
        let locks = workspace.locked(roots)?.into_iter().map(|root| (root, lock_of(root).map_err(cause))).collect();
        let hasher = Hasher { packages: Packages::new(remote), platforms: &locking.platforms };
        Ok(Self { workspace, locks, hasher, will_write })
    }

    pub fn limits(&self) -> Limits {
        let usable = self.locks.iter().filter_map(|(root, lock)| Some((root, lock.as_ref().ok()?)));
        let by_root = usable.map(|(root, lock)| (root.location.folder.clone(), lock.limits())).collect();
        Limits { by_root, held: HashMap::new() }
    }

    /// A folder that failed in `earlier` is not tried again.
    pub fn judge(&self, moves: Moves<'_>, earlier: &Outcomes) -> Outcomes {
        let after = (!moves.files.is_empty()).then(|| self.workspace.loader_after(moves.files));
        let mut by_folder = MovesByFolder::new();
        for (pin, version) in moves.providers {
            pin.folders().for_each(|folder| by_folder.entry(folder).or_default().push((pin, version)));
        }
        let failures = HashMap::<_, _>::from_iter(earlier.failures().map(|(outcome, cause)| (&outcome.path, cause)));
        let judge_one = |(root, lock): &(&Root, Result<Lock<'_>, String>)| {
            let path = self.workspace.base.path(&root.location.folder.join(LOCK_FILE));
            let state = match (failures.get(&path).copied(), lock) {
                (Some(cause), _) | (None, Err(cause)) => State::Failed(cause.clone()),
                (None, Ok(lock)) => {
                    let state = self.state_of(root, lock, after.as_ref(), &by_folder);
                    state.unwrap_or_else(|error| State::Failed(cause(error)))
                }
            };
            let unread = lock.iter().flat_map(|lock| &lock.needs.unread).map(|what| redacted(what)).collect();
            let manifests = root.damaged_manifests.iter().map(|error| {
                format!(
                    "{error}. The modules that this file lists count as not downloaded. Delete the file and run \
                     `terraform init`"
                )
            });
            let warnings =
                manifests.chain(lock.iter().flat_map(Lock::warnings)).chain(self.hasher.lost_hashes(&state)).collect();
            Outcome { path, folders: folders_of(root).into_iter().cloned().collect(), state, unread, warnings }
        };
        Outcomes(side_by_side(&self.locks, DOWNLOADS_AT_ONCE, judge_one))
    }

    fn state_of(
        &self,
        root: &Root,
        lock: &Lock<'_>,
        after: Option<&Loader>,
        moves: &MovesByFolder<'_>,
    ) -> Result<State> {
        let after = after.map(|loader| Needs::of(&loader.load(&root.location, |_| root.tool), &self.workspace.base));
        let releases = |provider: &Provider| {
            let published = self.hasher.packages.versions(root.tool, provider)?;
            let own_moves = folders_of(root).into_iter().filter_map(|folder| moves.get(folder.as_path())).flatten();
            let is_for_the_provider = |pin: &Pin| {
                Provider::parse(pin.source.as_ref().unwrap_or(&pin.name), root.tool).is_ok_and(|it| it == *provider)
            };
            Ok(Releases {
                published: published.iter().map(|listed| listed.version.clone()).collect(),
                preferred: own_moves.filter(|(pin, _)| is_for_the_provider(pin)).map(|&(_, to)| to.clone()).collect(),
            })
        };
        let mut changes = match lock.judge(after.as_ref(), &releases)? {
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

pub fn stage(outcomes: &Outcomes, staging: &mut Staging) -> Result<()> {
    for Outcome { path, state, .. } in &outcomes.0 {
        if let State::Stale { texts: Some((old, new)), .. } = state {
            staging.add(path, old.as_bytes(), new.as_bytes())?;
        }
    }
    Ok(())
}

/// The real paths of the root's own folder, its local source and its local modules.
fn folders_of(root: &Root) -> BTreeSet<&PathBuf> {
    let local = root.modules_without_tests().into_iter().filter(|module| module.package.is_none());
    local.map(|module| &module.folder).chain(&root.folders).collect()
}

fn cause(error: anyhow::Error) -> String {
    redacted(&format!("{error:#}"))
}
