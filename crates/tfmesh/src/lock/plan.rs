//! What is to become of one lock file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use tf_config::terragrunt::Configs;
use tf_config::{Error, File, LOCK_FILE};
use tf_versions::{Constraint, Tool, Version};

use super::clauses::Clauses;
use super::file::{Entry, LockFile, Provider};
use super::packages::Packages;

/// One with a hundred providers has 150 kB.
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
    /// Those of the remote modules that are on disk.
    remote: BTreeMap<Provider, Clauses>,
    /// The modules that are not.
    unread: BTreeSet<String>,
    /// Those of them that are there at another version.
    moved: BTreeSet<String>,
    warnings: Vec<String>,
    /// The folder itself, and those of its local modules.
    folders: BTreeSet<PathBuf>,
}

pub enum Verdict {
    /// Empty if the file is up to date.
    Changes(Vec<Change>),
    /// The remote modules' clauses cannot be known. It says why.
    Left(String),
}

#[derive(Clone)]
pub struct Change {
    pub provider: Provider,
    pub from: Option<Entry>,
    /// It has no new hashes until they are fetched.
    pub to: Entry,
    /// The id of the key that signed the new hashes.
    pub signer: Option<String>,
}

impl Needs {
    pub fn read(folder: &Path, tool: Tool, configs: &Configs) -> Result<Self> {
        let found = tf_config::providers(&Path::new(".").join(folder), tool, configs)?;
        let (mut local, mut remote) = (BTreeMap::new(), BTreeMap::new());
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
    /// `tool` counts if the file does not say which tool wrote it.
    pub fn read(folder: &Path, tool: Option<Tool>, configs: &Configs) -> Result<Self> {
        let path = folder.join(LOCK_FILE);
        ensure!(
            path.metadata().is_ok_and(|file| file.len() <= MAX_SIZE),
            "it must be a file of at most {} MiB",
            MAX_SIZE >> 20
        );
        let saved = File::read(&path)?;
        let text = saved.text().map_err(|error| match error {
            // The caller names the file.
            Error::Invalid { problem, .. } => anyhow!(problem),
            other => other.into(),
        })?;
        let file = LockFile::parse(text.to_owned()).map_err(|error| {
            anyhow!("the file is malformed at line {error}. Correct the file, or delete it and run `terraform init`")
        })?;
        let by_host =
            Tool::BOTH.into_iter().find(|tool| file.entries().any(|(provider, _)| provider.host == tool.registry()));
        let tool = tf_config::lock_file_writer(folder)?.or(tool).or(by_host).unwrap_or(Tool::Terraform);
        Ok(Self { needs: Needs::read(folder, tool, configs)?, path, folder: folder.to_owned(), tool, file })
    }

    pub fn folders(&self) -> &BTreeSet<PathBuf> {
        &self.needs.folders
    }

    /// What the remote modules ask of each provider. No pin in this folder may move past that.
    pub fn bounds(&self) -> impl Iterator<Item = (&Provider, Constraint)> {
        self.needs.local.keys().filter_map(|provider| {
            let read = self.needs.remote.get(provider).cloned().unwrap_or_default();
            Some((provider, read.and(&self.of_unread_modules(provider).unwrap_or_default()).constraint()?))
        })
    }

    /// `after` is the configuration once the pins have moved, if any do. `preferred` gives the version that a provider's
    /// pin moves to, which may be below the newest that a widened range admits.
    pub fn judge(
        &self,
        after: Option<&Needs>,
        preferred: &dyn Fn(&Provider) -> Vec<Version>,
        packages: &Packages<'_>,
    ) -> Result<Verdict> {
        let after = after.unwrap_or(&self.needs);
        if let Some(moved) = after.unread.difference(&self.needs.unread).chain(&after.moved).next() {
            return Ok(Verdict::Left(format!(
                "what {moved} asks of its providers is not known until it is downloaded"
            )));
        }
        let mut changes = Vec::new();
        for (provider, clauses) in after.known() {
            let clauses = match (after.unread.first(), self.of_unread_modules(&provider)) {
                (None, _) => clauses,
                (Some(_), Some(inferred)) => clauses.and(&inferred),
                (Some(module), None) => {
                    return Ok(Verdict::Left(format!(
                        "it is out of date for {provider}, and what {module} asks of that provider is not known"
                    )));
                }
            };
            let from = self.file.get(&provider);
            if !clauses.has_a_sure_spelling() {
                return Ok(Verdict::Left(format!(
                    "tfmesh cannot spell the prereleases or builds that {provider} needs"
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

    /// What may ask more of the providers than tfmesh could see.
    pub fn unread(&self) -> &BTreeSet<String> {
        &self.needs.unread
    }

    /// What `providers lock` would leave too, or needs a platform to mend, and what a later command may fail on.
    pub fn warnings(&self) -> Vec<String> {
        let used = BTreeSet::from_iter(self.used_entries().map(|(provider, _)| provider));
        let of_one = |(provider, entry): (&Provider, &Entry)| match used.contains(provider) {
            false => {
                Some(format!("{provider} is no longer used, so `init -lockfile=readonly` fails; `init` removes it"))
            }
            true => {
                entry.content_hashes().is_empty().then(|| format!("{provider} had no `h1:` hash; --platform adds them"))
            }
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

    /// The locked clauses that no module on disk explains. None if the file was out of date even before this run, since
    /// its clauses then include local ones that are gone.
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
        let (listed, preferred) = (packages.versions(self.tool, provider)?, preferred(provider));
        let published = || listed.iter().map(|listed| &listed.version);
        let lowest_preferred =
            published().filter(|version| preferred.contains(version) && clauses.admits(version)).min();
        let chosen = lowest_preferred.or_else(|| clauses.select(published()));
        chosen.cloned().with_context(|| format!("no release satisfies all of its constraints, `{clauses}`"))
    }
}

impl Change {
    pub fn is_new_version(&self) -> bool {
        self.from.as_ref().is_none_or(|from| from.version != self.to.version)
    }
}
