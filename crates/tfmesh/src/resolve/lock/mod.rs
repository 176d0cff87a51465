//! Decides the changes that make one lock file what `terraform providers lock` would write.

mod clauses;
mod needs;
mod outcome;

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, bail};
use tf_config::lock_file::{Entry, LockFile};
use tf_config::{Affects, Cause, Error, Part, Provider, Root, Unknown};
use tf_versions::{Tool, Version};

use self::clauses::Clauses;
pub use self::needs::Needs;
pub use self::outcome::{Outcome, Outcomes, State};
use super::together::LockLimits;
use crate::workspace::Base;

/// A lock file, and its root as it is on disk.
pub struct Lock<'a> {
    pub tool: Tool,
    pub file: &'a LockFile,
    pub needs: Needs,
}

pub enum Verdict {
    /// Empty if the file is up to date.
    Changes(Vec<Change>),
    /// tfmesh cannot know the correct clauses, so the file must stay as it is. The text gives the reason.
    Left(String),
}

#[derive(Clone)]
pub struct Change {
    pub provider: Provider,
    pub from: Option<Entry>,
    /// The new entry. Its hashes are added later, by `Hasher`.
    pub to: Entry,
    /// The id of the key that signed the new hashes.
    pub signer: Option<String>,
}

/// What there is to choose from, for a provider that needs a new version.
pub struct Releases {
    pub published: Vec<Version>,
    /// The versions that the provider's pins move to. They may be below the newest that a widened range admits.
    pub preferred: Vec<Version>,
}

impl<'a> Lock<'a> {
    /// Fails if the lock file, or a file of the root's modules, does not parse. The caller names the lock file.
    pub fn of(root: &'a Root, base: &Base) -> Result<Self> {
        let file = root.lock.as_ref().context("there is no lock file")?.file.as_ref().map_err(|error| match error {
            Error::Invalid { place, problem } => anyhow!(
                "the file is malformed at line {}: {problem}. Correct the file, or delete it and run `terraform init` \
                 or `tofu init`",
                place.line
            ),
            other => other.clone().into(),
        })?;
        let is_unparsed =
            |it: &&Unknown| it.part == Part::File && it.cause == Cause::Broken && it.affects == Affects::Both;
        if let Some(unknown) = root.unknowns().find(is_unparsed) {
            bail!(base.unknown(unknown));
        }
        Ok(Self { tool: root.tool, file, needs: Needs::of(root, base) })
    }

    /// How far the root's pins may move, so that the lock file can follow them.
    pub fn limits(&self) -> LockLimits {
        let inferred = |provider: &Provider| Some((provider.clone(), self.of_unread_modules(provider)?.constraint()?));
        LockLimits {
            inferred: self.needs.known.keys().filter_map(inferred).collect(),
            hold: self.needs.computed.as_ref().map(|part| format!("the lock file also depends on {part}")),
        }
    }

    /// `after` is what the root needs once the pins have moved, if any do.
    pub fn judge(&self, after: Option<&Needs>, releases: &dyn Fn(&Provider) -> Result<Releases>) -> Result<Verdict> {
        let after = after.unwrap_or(&self.needs);
        if let Some(moved) = after.unread.difference(&self.needs.unread).chain(&after.moved).next() {
            return Ok(Verdict::Left(format!(
                "tfmesh cannot know the provider constraints of {moved} until it is downloaded"
            )));
        }
        let mut changes = Vec::new();
        for (provider, clauses) in &after.known {
            let left_for = |part: &String| {
                Ok(Verdict::Left(format!(
                    "the entry for {provider} may be out of date, and tfmesh cannot know how {part} constrains that \
                     provider"
                )))
            };
            let clauses = match (after.computed.as_ref().or(after.unread.first()), self.of_unread_modules(provider)) {
                (None, _) => clauses.clone(),
                (Some(_), Some(inferred)) => clauses.and(&inferred),
                (Some(part), None) => return left_for(part),
            };
            if !clauses.has_a_sure_spelling() {
                return Ok(Verdict::Left(format!(
                    "the constraints on {provider} name prereleases or build metadata, and tfmesh cannot \
                     spell those as Terraform does"
                )));
            }
            let from = self.file.get(provider);
            let (version, hashes) = match (from.filter(|from| clauses.admits(&from.version)), &after.computed) {
                (Some(kept), _) if kept.constraints == clauses.to_string() => continue,
                (_, Some(part)) => return left_for(part),
                (Some(kept), None) => (kept.version.clone(), kept.hashes.clone()),
                (None, None) => {
                    let chosen = releases(provider).and_then(|releases| releases.choose(&clauses));
                    (chosen.with_context(|| format!("provider {provider}"))?, BTreeSet::new())
                }
            };
            let to = Entry { version, constraints: clauses.to_string(), hashes };
            changes.push(Change { provider: provider.clone(), from: from.cloned(), to, signer: None });
        }
        Ok(Verdict::Changes(changes))
    }

    /// Problems that tfmesh does not fix here, but that can make a later command fail.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.file.entries().filter_map(|(provider, entry)| match self.is_used(provider) {
            false => Some(format!(
                "{provider} is no longer used, so `init -lockfile=readonly` fails; run `init` without that \
                 flag to remove the entry"
            )),
            true => entry
                .content_hashes()
                .is_empty()
                .then(|| format!("{provider} had no `h1:` hash; pass --platform to add one for each platform")),
        })
    }

    /// The providers that the configuration on disk uses, and that are locked.
    pub fn used_entries(&self) -> impl Iterator<Item = (&Provider, &Entry)> {
        self.file.entries().filter(|(provider, _)| self.is_used(provider))
    }

    fn is_used(&self, provider: &Provider) -> bool {
        !self.needs.unread.is_empty() || self.needs.known.contains_key(provider)
    }

    /// Infers the clauses of the modules that are not on disk: they are the locked clauses that no module on disk has.
    /// Returns None if the lock file was already out of date, because its clauses may then include local ones that have
    /// been removed.
    fn of_unread_modules(&self, provider: &Provider) -> Option<Clauses> {
        if self.needs.unread.is_empty() {
            return Some(Clauses::default());
        }
        let locked = Clauses::of_text(&self.file.get(provider)?.constraints);
        let known = self.needs.known.get(provider).cloned().unwrap_or_default();
        locked.contains(&known).then(|| locked.less(&known))
    }
}

impl Releases {
    fn choose(&self, clauses: &Clauses) -> Result<Version> {
        let preferred = self.published.iter().filter(|it| self.preferred.contains(it) && clauses.admits(it));
        let chosen = preferred.min().or_else(|| clauses.select(&self.published));
        chosen.cloned().with_context(|| format!("no release satisfies all of the constraints, `{clauses}`"))
    }
}

impl Change {
    pub fn is_new_version(&self) -> bool {
        self.from.as_ref().is_none_or(|from| from.version != self.to.version)
    }
}
