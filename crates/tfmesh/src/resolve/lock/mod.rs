//! Decides the changes that make one lock file what `terraform providers lock` would write.

mod choice;
mod clauses;
mod needs;
mod outcome;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use tf_config::lock_file::{Entry, LockFile};
use tf_config::{Affects, Cause, Error, Part, Provider, Root, Unknown};
use tf_versions::{Tool, Version};

use self::choice::Chooser;
pub use self::choice::{Limits, Providers};
use self::clauses::Clauses;
pub use self::needs::Needs;
pub use self::outcome::{Change, Outcome, Outcomes, State};
use crate::workspace::Base;

/// A lock file, with what its roots need before and after the moves.
pub struct Lock {
    /// Every root that uses the file, with the modules that it moves to. Never empty.
    pub roots: Vec<Arc<Root>>,
    pub before: Needs,
    pub after: Needs,
    /// What the modules in this checkout's downloads ask for, if a fresh clone gets other ones.
    pub on_disk: BTreeMap<Provider, Clauses>,
    /// For each provider whose pins move, the lowest release that one of them moves for.
    pub preferred: BTreeMap<Provider, Version>,
    pub has_a_moved_module: bool,
    /// Whether git ignores a file of the roots' modules.
    pub has_ignored_files: bool,
}

#[derive(Default)]
pub struct Verdict {
    /// Empty if the file is up to date.
    pub changes: Vec<Change>,
    /// Why the file must change in a way that only the real tool can write.
    pub left: Option<String>,
    /// The versions that should not be locked, and that nothing can replace.
    pub stuck: Vec<String>,
}

/// Fails if the lock file, or a file of the root's modules, does not parse. The caller names the lock file.
pub fn file_of<'a>(root: &'a Root, base: &Base) -> Result<&'a LockFile> {
    let file = root.lock.as_ref().context("there is no lock file")?.file.as_ref().map_err(|error| match error {
        Error::Invalid { place, problem } => anyhow!(
            "the file is malformed at line {}: {problem}. Correct the file, or delete it and run `terraform init` or \
             `tofu init`",
            place.line
        ),
        other => other.clone().into(),
    })?;
    let is_unparsed = |it: &&Unknown| it.part == Part::File && it.cause == Cause::Broken && it.affects == Affects::Both;
    match root.unknowns().find(is_unparsed) {
        Some(unknown) => bail!(base.unknown(root, unknown)),
        None => Ok(file),
    }
}

impl Lock {
    /// The root whose tool and rules count for the file.
    pub fn root(&self) -> &Arc<Root> {
        &self.roots[0]
    }

    /// For roots that are known in full.
    pub fn judge(&self, file: &LockFile, providers: &dyn Providers) -> Result<Verdict> {
        let mut verdict = Verdict::default();
        for (provider, clauses) in &self.after.all {
            let from = file.get(provider);
            let chooser = self.chooser(provider, from, providers);
            // Terraform before 1.6 refuses an entry that only tests need. A fresh clone refuses one that only a file
            // which git ignores needs.
            let may_add = self.after.without_tests.contains_key(provider) && !self.has_ignored_files;
            let is_left_out = from.is_none() && !(may_add && chooser.limits.is_for_all);
            if !self.is_affected(provider) && (is_left_out || !chooser.limits.is_asked_for()) {
                continue;
            }
            let version = chooser.choose(clauses).with_context(|| format!("provider {provider}"))?;
            verdict.stuck.extend(chooser.objection_to(&version).map(|why| stuck(provider, &version, &why)));
            let written = self.written_clauses(provider, from).unwrap_or(clauses);
            if !written.has_a_sure_spelling() {
                let recorded = from.filter(|from| from.version == version).map(|it| Clauses::of_text(&it.constraints));
                if recorded.is_none_or(|recorded| recorded != *written || recorded.has_a_sure_spelling()) {
                    verdict.left = Some(format!(
                        "constraints on {provider} with prereleases or build metadata, which tfmesh cannot spell as \
                         Terraform does"
                    ));
                }
                continue;
            }
            verdict.changes.extend(Change::between(provider, from, version, written.to_string()));
        }
        let is_dropped = |provider: &Provider| self.is_affected(provider) && !self.after.all.contains_key(provider);
        let dropped = file.entries().filter(|(provider, _)| is_dropped(provider));
        verdict.changes.extend(dropped.map(|(provider, entry)| Change::removal(provider, entry)));
        Ok(verdict)
    }

    /// For roots with an unknown part. The changes are only the upgrades that seem possible, and must not be written.
    pub fn judge_in_doubt(&self, file: &LockFile, providers: &dyn Providers) -> Result<Verdict> {
        let mut verdict = Verdict::default();
        let no_clauses = Clauses::default();
        for provider in BTreeSet::from_iter(self.after.all.keys().chain(file.entries().map(|(provider, _)| provider))) {
            let known = self.after.all.get(provider).unwrap_or(&no_clauses);
            let chooser = self.chooser(provider, file.get(provider), providers);
            if !self.is_affected(provider) && !chooser.limits.is_asked_for() {
                continue;
            }
            let Some(from) = file.get(provider) else {
                // The unknown part may give the name of an implied provider another source.
                let is_missing = *known != no_clauses && self.after.without_tests.contains_key(provider);
                verdict.left = is_missing.then(|| format!("{provider} has no entry")).or(verdict.left);
                continue;
            };
            let locked = &from.version;
            if !self.admits(provider, from) {
                verdict.left = Some(format!("{provider} {locked} is outside `{known}`"));
                continue;
            }
            // The recorded clauses include those of the unknown part, unless they are plainly out of date.
            let recorded = Clauses::of_text(&from.constraints);
            let clauses = if recorded.contains(known) { &recorded } else { known };
            if clauses.admits(locked) {
                let version = chooser.choose(clauses).with_context(|| format!("provider {provider}"))?;
                match chooser.objection_to(locked) {
                    Some(why) if version == *locked => verdict.stuck.push(stuck(provider, locked, &why)),
                    Some(why) => verdict.left = Some(format!("{provider} {locked} {why}")),
                    None => {
                        verdict.changes.extend(Change::between(provider, Some(from), version, from.constraints.clone()))
                    }
                }
            }
        }
        Ok(verdict)
    }

    /// `init -upgrade` has written `upgraded`, whose constraints are complete. This takes from it only what must change.
    pub fn judge_after_init(&self, file: &LockFile, upgraded: &LockFile, providers: &dyn Providers) -> Result<Verdict> {
        let mut verdict = Verdict::default();
        for (provider, new) in upgraded.entries() {
            let from = file.get(provider);
            let chooser = self.chooser(provider, from, providers);
            let version = match from.filter(|from| from.version == new.version && chooser.limits.named.is_none()) {
                Some(from) if chooser.objection_to(&from.version).is_none() => from.version.clone(),
                _ => chooser
                    .choose(&Clauses::of_text(&new.constraints))
                    .with_context(|| format!("provider {provider}"))?,
            };
            let stays = from.is_some_and(|from| from.version == version);
            if let Some(ban) = chooser
                .limits
                .ban_on(&new.version)
                .filter(|_| from.is_none_or(|it| it.version != new.version) && !stays)
            {
                bail!("`init` locked {provider} {}, which {ban}; put that limit in the configuration too", new.version);
            }
            verdict.stuck.extend(chooser.objection_to(&version).map(|why| stuck(provider, &version, &why)));
            if !stays || self.has_a_moved_module || self.is_affected(provider) || chooser.limits.is_asked_for() {
                verdict.changes.extend(Change::between(provider, from, version, new.constraints.clone()));
            }
        }
        let dropped =
            file.entries().filter(|(provider, _)| self.has_a_moved_module && upgraded.get(provider).is_none());
        verdict.changes.extend(dropped.map(|(provider, entry)| Change::removal(provider, entry)));
        Ok(verdict)
    }

    /// Problems that tfmesh does not fix here, but that can make a later command fail.
    pub fn warnings(&self, file: &LockFile, is_known_in_full: bool) -> Vec<String> {
        let of_one = |(provider, entry): (&Provider, &Entry)| {
            if is_known_in_full && !self.after.all.contains_key(provider) {
                return (!self.is_affected(provider)).then(|| {
                    format!(
                        "{provider} is no longer used, so `init -lockfile=readonly` fails; run `init` without that flag \
                         to remove the entry"
                    )
                });
            }
            let has_no_hash = entry.content_hashes().is_empty();
            has_no_hash.then(|| format!("{provider} had no `h1:` hash; pass --platform to add one for each platform"))
        };
        let is_new_for_tests = |provider: &&Provider| {
            self.is_affected(provider)
                && file.get(provider).is_none()
                && !self.after.without_tests.contains_key(*provider)
        };
        let for_tests = self.after.all.keys().filter(is_new_for_tests).filter(|_| self.root().tool == Tool::Terraform);
        let for_tests = for_tests.map(|it| {
            format!("not checked with Terraform before 1.6, which loads no tests, and so does not need {it}")
        });
        file.entries().filter_map(of_one).chain(for_tests).collect()
    }

    /// A provider whose new version does not suit the modules that this checkout has downloaded.
    pub fn outgrows_downloads<'c>(&self, changes: &'c [Change]) -> Option<&'c Provider> {
        let is_outgrown = |change: &&Change| {
            let new = change.new_version();
            new.zip(self.on_disk.get(&change.provider)).is_some_and(|(new, on_disk)| !on_disk.admits(new))
        };
        changes.iter().find(is_outgrown).map(|change| &change.provider)
    }

    /// Whether the known constraints allow the entry's version.
    pub fn admits(&self, provider: &Provider, entry: &Entry) -> bool {
        self.after.all.get(provider).and_then(Clauses::constraint).is_none_or(|known| known.allows(&entry.version))
    }

    fn is_affected(&self, provider: &Provider) -> bool {
        self.before.all.get(provider) != self.after.all.get(provider)
    }

    /// `init` records the clauses of the modules that only tests call, and `providers lock` does not. The file keeps its
    /// own habit.
    fn written_clauses(&self, provider: &Provider, from: Option<&Entry>) -> Option<&Clauses> {
        let with_tests =
            self.before.all.get(provider).filter(|all| Some(*all) != self.before.without_tests.get(provider));
        let has_tests = with_tests.zip(from).is_some_and(|(all, from)| all.to_string() == from.constraints);
        self.after.without_tests.get(provider).filter(|_| !has_tests)
    }

    fn chooser<'a>(
        &'a self,
        provider: &'a Provider,
        from: Option<&'a Entry>,
        providers: &'a dyn Providers,
    ) -> Chooser<'a> {
        Chooser {
            provider,
            tool: self.root().tool,
            providers,
            limits: providers.limits(self.root(), provider),
            locked: from.map(|entry| &entry.version),
            preferred: self.preferred.get(provider),
            on_disk: self.on_disk.get(provider),
        }
    }
}

fn stuck(provider: &Provider, version: &Version, objection: &str) -> String {
    format!("{provider} {version} {objection}, and the constraints allow no other version")
}
