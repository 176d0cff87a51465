//! All the lock files of a run: loads each root again with the pending edits, judges its file, and fetches the hashes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use tf_config::lock_file::LockFile;
use tf_config::{Cause, File, Loader, Provider, Root};
use tf_versions::Version;

use super::entries::{Entries, locked_providers};
use super::loading::again;
use super::lock_hashes::Hasher;
use crate::output::redacted;
use crate::remote::platforms::DOWNLOADS_AT_ONCE;
use crate::remote::{AT_ONCE, side_by_side};
use crate::resolve::lock::{Change, Lock, Needs, Outcome, Providers, State, Verdict, file_of};
use crate::resolve::{Context, Moving, Subject};
use crate::workspace::{LockRole, Roots, Workspace};

pub struct Locks<'a> {
    pub workspace: &'a Workspace<'a>,
    /// The roots before any module was fetched.
    pub disk: &'a Roots,
    pub entries: Entries<'a>,
    /// The platforms from `--platform`.
    pub platforms: &'a [String],
    /// If false, no zip of a new version is downloaded, and no new text is produced.
    pub will_write: bool,
}

/// What one round of a run is about to do to the pins.
pub struct Round<'a> {
    pub context: &'a Context<'a>,
    pub moving: &'a Moving<'a>,
    /// The roots with the modules that they have today.
    pub before: &'a [Arc<Root>],
    /// Loads the files as they will be. None if no file changes.
    pub after: Option<Loader>,
    /// The release that each provider's pin moves for, by the end of the pin.
    pub provider_moves: HashMap<(&'a Path, usize), &'a Version>,
    /// Why lock files have failed in earlier rounds, by their real paths. They are not tried again.
    pub failures: &'a HashMap<PathBuf, String>,
}

pub struct Judged {
    pub real_path: PathBuf,
    pub lock: Lock,
    pub outcome: Outcome,
    /// Why the moves that reach these roots must not be made.
    pub objection: Option<String>,
}

impl Locks<'_> {
    pub fn judge(&self, round: &Round<'_>) -> Vec<Judged> {
        let roots = &round.context.roots.all;
        let mut by_file = BTreeMap::<&Path, Vec<usize>>::new();
        for (index, root) in roots.iter().enumerate() {
            let lock = root.lock.iter().filter(|_| round.context.scope.lock_role(root) == LockRole::Selected);
            lock.for_each(|lock| by_file.entry(&lock.real_path).or_default().push(index));
        }
        let matters = |root: &Root| self.entries.asks_for(root) || round.moving.touch(root).reaches_providers();
        by_file.retain(|_, sharers| sharers.iter().any(|index| matters(&roots[*index])));

        // Each list is needed to tell whether a locked version was removed. Asking here does them all side by side.
        let locked = by_file.values().flatten().map(|index| &roots[*index]).filter(|root| self.entries.asks_for(root));
        let providers =
            HashSet::<_>::from_iter(locked.flat_map(|root| locked_providers(root).map(|it| (root.tool, it))));
        side_by_side(&Vec::from_iter(providers), AT_ONCE, |(tool, it)| {
            self.entries.packages.versions(*tool, it).is_ok()
        });

        side_by_side(&Vec::from_iter(by_file), DOWNLOADS_AT_ONCE, |(path, sharers)| {
            self.judge_one(path, sharers, round)
        })
    }

    fn judge_one(&self, real_path: &Path, sharers: &[usize], round: &Round<'_>) -> Judged {
        let roots = Vec::from_iter(sharers.iter().map(|index| round.context.roots.all[*index].clone()));
        let after = Vec::from_iter(roots.iter().map(|root| match &round.after {
            Some(loader) => again(root, loader),
            None => root.clone(),
        }));
        let today = |(index, root): (&usize, &Arc<Root>)| match round.moving.moves_a_module_of(root) {
            true => round.before[*index].clone(),
            false => root.clone(),
        };
        let on_disk = roots.iter().filter_map(|root| round.context.roots.as_downloaded.get(&root.location).cloned());
        let lock = Lock {
            roots: roots.clone(),
            before: Needs::of(&Vec::from_iter(sharers.iter().zip(&roots).map(today))),
            after: Needs::of(&after),
            on_disk: Needs::of_downloads(&Vec::from_iter(on_disk)),
            preferred: preferred(&roots, round),
            has_ignored_files: roots.iter().any(|root| round.context.scope.has_ignored_files(root)),
            has_a_moved_module: roots.iter().any(|root| round.moving.moves_a_module_of(root)),
        };
        let own_path =
            roots.iter().flat_map(|root| &root.lock).find(|it| it.path == it.real_path).or(roots[0].lock.as_ref());
        let manifests = sharers.iter().flat_map(|index| &self.disk.all[*index].damaged_manifests)
            .map(|error| format!("{error}. The modules that this file lists count as not downloaded. Delete the file and run `terraform init`"));
        let doubts = roots.iter().flat_map(|root| round.context.doubts(root, Subject::Providers));
        let outcome = Outcome {
            path: self.workspace.base.path(own_path.map_or(real_path, |lock| &lock.path)),
            state: State::Current,
            unread: Vec::from_iter(BTreeSet::from_iter(doubts.map(|doubt| doubt.part))),
            stuck: Vec::new(),
            warnings: manifests.collect(),
        };
        let mut judged = Judged { real_path: real_path.into(), lock, outcome, objection: None };
        judged.outcome.state = match round.failures.get(real_path) {
            Some(cause) => State::Failed(cause.clone()),
            None => self
                .state_of(&mut judged, &after, round)
                .unwrap_or_else(|error| State::Failed(redacted(&format!("{error:#}")))),
        };
        judged
    }

    fn state_of(&self, judged: &mut Judged, after: &[Arc<Root>], round: &Round<'_>) -> Result<State> {
        let Judged { lock, outcome, objection, .. } = judged;
        let context = round.context;
        let roots = &lock.roots;
        let root = lock.root();
        for (planned, after) in roots.iter().zip(after) {
            // The root does not tell a unit's own broken file from an include that exists only in a generated stack.
            if planned.is_unit
                && planned.location.stack.is_none()
                && planned.unknowns().any(|it| it.cause == Cause::Broken)
            {
                self.workspace.loader().configs().unit(&planned.location.folder)?;
            }
            file_of(planned, &self.workspace.base)?;
            if let Some(unknown) = after.unknowns().nth(planned.unknowns().count()) {
                bail!("the planned edits would lead to {}", self.workspace.base.unknown(after, unknown));
            }
        }
        let file = file_of(root, &self.workspace.base)?;
        let doubt = roots.iter().find_map(|root| context.doubts(root, Subject::Providers).into_iter().next());
        outcome.warnings.extend(lock.warnings(file, doubt.is_none()));
        if context.needs_init(root, round.moving.touch(root)) {
            return Ok(State::ByInit);
        }
        let Verdict { mut changes, left, stuck } = match doubt {
            Some(_) => lock.judge_in_doubt(file, &self.entries)?,
            None => lock.judge(file, &self.entries)?,
        };
        outcome.stuck = stuck;
        outcome.warnings.extend(self.unlisted(root, file));
        if roots.iter().any(|root| round.moving.touch(root).reaches_providers()) {
            *objection = doubt.as_ref().map(|doubt| doubt.part.clone()).or(left.clone());
        }
        let advice = match context.suits_init(root) && doubt.as_ref().is_none_or(|doubt| doubt.init_resolves) {
            true => "Run `tfmesh apply --run-init`, or run `init -upgrade` in its folder",
            false => "Run `init -upgrade` in its folder",
        };
        let Some(doubt) = doubt else {
            return match left {
                Some(_) if context.may_run_init(root) => Ok(State::ByInit),
                Some(left) => Ok(State::Left(format!("it has {left}. {advice}"))),
                None => self.written(lock, file, changes, &mut outcome.warnings),
            };
        };
        let upgrade = changes.drain(..).next().map(|change| format!("{} may have an upgrade", change.provider));
        let reason =
            left.as_ref().or(upgrade.as_ref()).map(|why| format!("{why}, but the file also depends on {}", doubt.part));
        match reason {
            Some(_) if context.leaves_to_init(root, &doubt) => Ok(State::ByInit),
            Some(reason) if doubt.is_failed_fetch => bail!(reason),
            Some(reason) if left.is_some() => Ok(State::Left(format!("{reason}. {advice}"))),
            // More hashes for the same versions are right whatever the unknown part holds.
            reason => Ok(match (self.written(lock, file, changes, &mut outcome.warnings)?, reason) {
                (State::Current, Some(reason)) => State::Held(reason),
                (state, _) => state,
            }),
        }
    }

    /// Takes over what the real `init` has written, as far as it must change.
    pub fn finish(&self, lock: &Lock, upgraded: Option<File>, outcome: &mut Outcome) -> Result<()> {
        let file = file_of(lock.root(), &self.workspace.base)?;
        let upgraded = LockFile::parse(&upgraded.context("`init` removed the lock file")?)?;
        let Verdict { changes, stuck, .. } = lock.judge_after_init(file, &upgraded, &self.entries)?;
        ensure!(
            upgraded.entries().all(|(provider, entry)| lock.admits(provider, entry)),
            "`init` succeeded, but did not update the lock file; look for a hook or an argument that prevents that"
        );
        outcome.stuck = stuck;
        outcome.unread.clear();
        outcome.state = self.written(lock, file, changes, &mut outcome.warnings)?;
        Ok(())
    }

    fn written(
        &self,
        lock: &Lock,
        file: &LockFile,
        mut changes: Vec<Change>,
        warnings: &mut Vec<String>,
    ) -> Result<State> {
        let root = lock.root();
        let used = file.entries().filter(|(provider, _)| lock.after.all.contains_key(*provider)).collect();
        let hasher =
            Hasher { packages: &self.entries.packages, platforms: self.platforms, tool: root.tool, file, used };
        hasher.add_missing_platforms(&mut changes, |provider| self.entries.limits(root, provider).is_asked_for())?;
        if changes.is_empty() {
            return Ok(State::Current);
        }
        warnings.extend(changes.iter().filter_map(|change| hasher.losses(change)));
        if self.will_write {
            hasher.fill_new_versions(&mut changes)?;
        }
        let entries = changes.iter().map(|change| (&change.provider, change.to.clone())).collect();
        let texts = self.will_write.then(|| (file.text.clone(), file.with(&entries, root.tool)));
        Ok(State::Stale { changes, texts })
    }

    /// A warning for each provider whose registry did not answer.
    fn unlisted<'r>(&'r self, root: &'r Root, file: &'r LockFile) -> impl Iterator<Item = String> {
        let selected = file.entries().filter(|(provider, _)| self.entries.limits(root, provider).is_selected);
        selected.filter_map(|(provider, entry)| {
            let error = self.entries.packages.versions(root.tool, provider).err()?;
            Some(format!("not checked whether {provider} {} is still published: {error}", entry.version))
        })
    }
}

impl Judged {
    /// The real paths of the roots' own folders, their local sources and their local modules.
    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.lock.roots.iter().flat_map(|root| {
            let local = root.modules_without_tests().into_iter().filter(|module| module.package.is_none());
            local.map(|module| &module.folder).chain(&root.folders).chain([&root.location.folder])
        })
    }
}

fn preferred(roots: &[Arc<Root>], round: &Round<'_>) -> BTreeMap<Provider, Version> {
    let mut lowest = BTreeMap::<Provider, Version>::new();
    for (provider, requirements) in roots.iter().flat_map(|root| root.providers()) {
        let ends = requirements.into_iter().filter_map(|it| it.span.as_ref()).map(|span| round.context.roots.end(span));
        let moves = ends.filter_map(|end| round.provider_moves.get(&end).copied());
        let version = moves.chain(lowest.get(provider)).min().cloned();
        lowest.extend(version.map(|version| (provider.clone(), version)));
    }
    lowest
}
