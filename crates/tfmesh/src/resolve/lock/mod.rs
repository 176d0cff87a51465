//! Decides the changes to one lock file.

mod clauses;
mod outcome;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use tf_config::lock_file::{Entry, LockFile, Provider};
use tf_config::terragrunt::Configs;
use tf_config::{Error, File, LOCK_FILE};
use tf_versions::{Constraint, Tool, Version};

use self::clauses::Clauses;
pub use self::outcome::{Outcome, Outcomes, State};
use crate::remote::Packages;

/// The size limit for a lock file. A file with a hundred providers has 150 kB.
const MAX_SIZE: u64 = 4 << 20;

/// A lock file, and its folder's configuration as it is on disk.
pub struct Lock {
    pub path: PathBuf,
    pub folder: PathBuf,
    pub tool: Tool,
    pub file: LockFile,
    needs: Needs,
}

/// The clauses for each provider that a folder uses.
pub struct Needs {
    local: BTreeMap<Provider, Clauses>,
    /// The clauses of the remote modules that are on disk.
    remote: BTreeMap<Provider, Clauses>,
    /// Descriptions of the modules that are not on disk, and of anything else that could not be read.
    unread: BTreeSet<String>,
    /// The entries of `unread` that are on disk at another version.
    moved: BTreeSet<String>,
    warnings: Vec<String>,
    /// The folder itself, and the folders of its local modules.
    folders: BTreeSet<PathBuf>,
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

impl Needs {
    pub fn read(folder: &Path, tool: Tool, configs: &Configs) -> Result<Self> {
        let found = tf_config::providers(&Path::new(".").join(folder), tool, configs)?;
        let mut local = BTreeMap::new();
        let mut remote = BTreeMap::new();
        for need in &found.needs {
            let provider =
                Provider::parse(&need.source, tool).with_context(|| format!("provider {:?}", need.source))?;
            let clauses: &mut Clauses =
                if need.is_remote { &mut remote } else { &mut local }.entry(provider).or_default();
            need.constraint.iter().for_each(|constraint| clauses.add(constraint));
        }
        let tf_config::Providers { unread, moved, warnings, folders, .. } = found;
        Ok(Self { local, remote, unread, moved, warnings, folders })
    }

    fn known(&self) -> BTreeMap<Provider, Clauses> {
        let mut all = self.local.clone();
        for (provider, clauses) in &self.remote {
            let known = all.entry(provider.clone()).or_default();
            *known = known.and(clauses);
        }
        all
    }
}

impl Lock {
    /// `tool` is used only if the file does not say which tool wrote it.
    pub fn read(folder: &Path, tool: Option<Tool>, configs: &Configs) -> Result<Self> {
        let path = folder.join(LOCK_FILE);
        ensure!(
            path.metadata().is_ok_and(|file| file.len() <= MAX_SIZE),
            "expected a file of at most {} MiB",
            MAX_SIZE >> 20
        );
        let saved = File::read(&path)?;
        // The caller names the file.
        if let Err(Error::Invalid { problem, .. }) = saved.text() {
            bail!(problem);
        }
        let file = LockFile::parse(&saved).map_err(|error| match error {
            Error::Invalid { place, problem } => anyhow!(
                "the file is malformed at line {}: {problem}. Correct the file, or delete it and run `terraform init` \
                 or `tofu init`",
                place.line
            ),
            other => other.into(),
        })?;
        let by_host =
            Tool::BOTH.into_iter().find(|tool| file.entries().any(|(provider, _)| provider.host == tool.registry()));
        let tool = tf_config::lock_file_writer(folder)?.or(tool).or(by_host).unwrap_or(Tool::Terraform);
        Ok(Self { needs: Needs::read(folder, tool, configs)?, path, folder: folder.to_owned(), tool, file })
    }

    pub fn folders(&self) -> &BTreeSet<PathBuf> {
        &self.needs.folders
    }

    /// The remote modules' constraint on each provider. No pin in this folder may move past that constraint.
    pub fn bounds(&self) -> impl Iterator<Item = (&Provider, Constraint)> {
        self.needs.local.keys().filter_map(|provider| {
            let read = self.needs.remote.get(provider).cloned().unwrap_or_default();
            Some((provider, read.and(&self.of_unread_modules(provider).unwrap_or_default()).constraint()?))
        })
    }

    /// `after` is the configuration once the pins have moved, if any do. `preferred` gives the version that a
    /// provider's pin moves to, which may be below the newest that a widened range admits.
    pub fn judge(
        &self,
        after: Option<&Needs>,
        preferred: &dyn Fn(&Provider) -> Vec<Version>,
        packages: &Packages<'_>,
    ) -> Result<Verdict> {
        let after = after.unwrap_or(&self.needs);
        if let Some(moved) = after.unread.difference(&self.needs.unread).chain(&after.moved).next() {
            return Ok(Verdict::Left(format!(
                "tfmesh cannot know the provider constraints of {moved} until it is downloaded"
            )));
        }
        let mut changes = Vec::new();
        for (provider, clauses) in after.known() {
            let clauses = match (after.unread.first(), self.of_unread_modules(&provider)) {
                (None, _) => clauses,
                (Some(_), Some(inferred)) => clauses.and(&inferred),
                (Some(module), None) => {
                    return Ok(Verdict::Left(format!(
                        "the entry for {provider} is out of date, and tfmesh cannot know how {module} \
                         constrains that provider"
                    )));
                }
            };
            let from = self.file.get(&provider);
            if !clauses.has_a_sure_spelling() {
                return Ok(Verdict::Left(format!(
                    "the constraints on {provider} name prereleases or build metadata, and tfmesh cannot \
                     spell those as Terraform does"
                )));
            }
            let (version, hashes) = match from.filter(|from| clauses.admits(&from.version)) {
                Some(kept) if kept.constraints == clauses.to_string() => continue,
                Some(kept) => (kept.version.clone(), kept.hashes.clone()),
                None => (
                    self.choose(&provider, &clauses, preferred, packages)
                        .with_context(|| format!("provider {provider}"))?,
                    BTreeSet::new(),
                ),
            };
            let to = Entry { version, constraints: clauses.to_string(), hashes };
            changes.push(Change { provider, from: from.cloned(), to, signer: None });
        }
        Ok(Verdict::Changes(changes))
    }

    /// Descriptions of what tfmesh could not read, and what may therefore hold further constraints.
    pub fn unread(&self) -> &BTreeSet<String> {
        &self.needs.unread
    }

    /// Problems that tfmesh does not fix here, but that can make a later command fail.
    pub fn warnings(&self) -> Vec<String> {
        let used = BTreeSet::from_iter(self.used_entries().map(|(provider, _)| provider));
        let of_one = |(provider, entry): (&Provider, &Entry)| match used.contains(provider) {
            false => Some(format!(
                "{provider} is no longer used, so `init -lockfile=readonly` fails; run `init` without that \
                 flag to remove the entry"
            )),
            true => entry
                .content_hashes()
                .is_empty()
                .then(|| format!("{provider} had no `h1:` hash; pass --platform to add one for each platform")),
        };
        self.needs.warnings.iter().cloned().chain(self.file.entries().filter_map(of_one)).collect()
    }

    /// The providers that the configuration on disk uses, and that are locked.
    pub fn used_entries(&self) -> impl Iterator<Item = (&Provider, &Entry)> {
        let is_used = |provider: &Provider| {
            !self.needs.unread.is_empty()
                || [&self.needs.local, &self.needs.remote].iter().any(|needs| needs.contains_key(provider))
        };
        self.file.entries().filter(move |(provider, _)| is_used(provider))
    }

    /// Infers the clauses of the modules that are not on disk: they are the locked clauses that no module on disk has.
    /// Returns None if the lock file was already out of date, because its clauses may then include local ones that have
    /// been removed.
    fn of_unread_modules(&self, provider: &Provider) -> Option<Clauses> {
        if self.needs.unread.is_empty() {
            return Some(Clauses::default());
        }
        let locked = Clauses::of_text(&self.file.get(provider)?.constraints);
        let of = |needs: &BTreeMap<Provider, Clauses>| needs.get(provider).cloned().unwrap_or_default();
        let known = of(&self.needs.local).and(&of(&self.needs.remote));
        locked.contains(&known).then(|| locked.less(&known))
    }

    fn choose(
        &self,
        provider: &Provider,
        clauses: &Clauses,
        preferred: &dyn Fn(&Provider) -> Vec<Version>,
        packages: &Packages<'_>,
    ) -> Result<Version> {
        let listed = packages.versions(self.tool, provider)?;
        let preferred = preferred(provider);
        let published = || listed.iter().map(|listed| &listed.version);
        let lowest_preferred =
            published().filter(|version| preferred.contains(version) && clauses.admits(version)).min();
        let chosen = lowest_preferred.or_else(|| clauses.select(published()));
        chosen.cloned().with_context(|| format!("no release satisfies all of the constraints, `{clauses}`"))
    }
}

impl Change {
    pub fn is_new_version(&self) -> bool {
        self.from.as_ref().is_none_or(|from| from.version != self.to.version)
    }
}
