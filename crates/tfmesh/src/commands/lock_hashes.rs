//! Adds the hashes to a lock file's changed entries.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use signed_sums::Digest;
use tf_config::Provider;
use tf_config::lock_file::{Entry, LockFile};
use tf_versions::{Tool, Version};

use crate::remote::platforms::{self, DOWNLOADS_AT_ONCE};
use crate::remote::{Packages, Release, side_by_side};
use crate::resolve::lock::Change;

/// For one lock file.
pub struct Hasher<'a> {
    pub packages: &'a Packages<'a>,
    /// The platforms from `--platform`. If there are none, the lock file keeps its own platforms.
    pub platforms: &'a [String],
    pub tool: Tool,
    pub file: &'a LockFile,
    /// The file's entries that the configuration uses.
    pub used: Vec<(&'a Provider, &'a Entry)>,
}

impl Hasher<'_> {
    /// Adds a change for each provider that keeps its version but lacks a named platform.
    pub fn add_missing_platforms(
        &self,
        changes: &mut Vec<Change>,
        may_change: impl Fn(&Provider) -> bool,
    ) -> Result<()> {
        for &(provider, entry) in self.used.iter().filter(|_| !self.platforms.is_empty()) {
            let index = changes.iter().position(|change| change.provider == *provider);
            let planned = index.map_or(Some(entry), |index| changes[index].to.as_ref());
            let Some(planned) = planned.filter(|it| it.version == entry.version && may_change(provider)) else {
                continue;
            };
            let (hashes, signer) = self.fetch(provider, &entry.version, self.platforms)?;
            if !entry.hashes.is_superset(&hashes) {
                let to = Some(Entry { hashes: &planned.hashes | &hashes, ..planned.clone() });
                changes.retain(|change| change.provider != *provider);
                changes.push(Change { provider: provider.clone(), from: Some(entry.clone()), to, signer });
            }
        }
        changes.sort_by(|one, other| one.provider.cmp(&other.provider));
        Ok(())
    }

    pub fn fill_new_versions(&self, changes: &mut [Change]) -> Result<()> {
        for change in changes {
            let Some(version) = change.new_version().cloned() else { continue };
            let platforms =
                self.platforms_for(change, &version).with_context(|| format!("provider {}", change.provider))?;
            let (hashes, signer) = self.fetch(&change.provider, &version, &platforms)?;
            change.to = change.to.take().map(|to| Entry { hashes, ..to });
            change.signer = signer;
        }
        Ok(())
    }

    /// Names the platforms that an entry loses with its new version.
    pub fn losses(&self, change: &Change) -> Option<String> {
        let Change { provider, from, .. } = change;
        let (from, version) = from.as_ref().zip(change.new_version())?;
        if self.platforms.is_empty() {
            let listed = platforms::listed(self.packages, self.tool, provider, version).ok()?;
            let dropped = Vec::from_iter(&self.every_platform(provider, from).ok()?? - &listed);
            return (!dropped.is_empty() && !listed.is_empty()).then(|| {
                format!("{provider} {version} is not published for {}, so those hashes go", dropped.join(", "))
            });
        }
        let had = from.content_hashes().len();
        let lost = had.checked_sub(BTreeSet::from_iter(self.platforms).len()).filter(|lost| *lost > 0)?;
        Some(format!(
            "{provider} loses {lost} of its {had} `h1:` hashes, because --platform names fewer platforms; name the others \
             too, or leave out --platform, to keep them"
        ))
    }

    /// The registry's platforms, if the entry has a hash for each of them.
    fn every_platform(&self, provider: &Provider, entry: &Entry) -> Result<Option<BTreeSet<String>>> {
        let listed = platforms::listed(self.packages, self.tool, provider, &entry.version)?;
        Ok((!listed.is_empty() && listed.len() == entry.content_hashes().len()).then_some(listed))
    }

    /// A provider that is new to the file gets the platforms of the other providers. If there are none, it gets this
    /// machine's platform, as it would from `init`.
    fn platforms_for(&self, change: &Change, version: &Version) -> Result<Vec<String>> {
        if !self.platforms.is_empty() {
            return Ok(self.platforms.to_vec());
        }
        let models: Vec<(&Provider, &Entry)> = match &change.from {
            Some(own) => vec![(&change.provider, own)],
            None if self.used.is_empty() => self.file.entries().collect(),
            None => self.used.clone(),
        };
        let listed = platforms::listed(self.packages, self.tool, &change.provider, version)?;
        let mut found = BTreeSet::new();
        for (provider, entry) in models {
            // The zips of a removed version are gone, so only every platform is sure to include the file's own.
            let takes_all = self.every_platform(provider, entry)?.is_some()
                || self.packages.is_removed(self.tool, provider, &entry.version);
            match takes_all && !listed.is_empty() {
                true => found.extend(listed.iter().cloned()),
                false => found.extend(platforms::of_entry(self.packages, self.tool, provider, entry)?),
            }
        }
        Ok(if found.is_empty() { vec![platforms::of_this_machine()] } else { Vec::from_iter(found) })
    }

    /// Returns the hashes and the id of the key that signed them. The hashes are every `zh:` of the release, and an
    /// `h1:` for each platform.
    fn fetch(
        &self,
        provider: &Provider,
        version: &Version,
        platforms: &[String],
    ) -> Result<(BTreeSet<String>, Option<String>)> {
        let release = Release { provider: provider.clone(), version: version.clone() };
        let fetch_one = |platform: &String| {
            let package = self.packages.package_to_lock(self.tool, &release, platform)?;
            anyhow::Ok((self.packages.content_hash(&package)?, package))
        };
        let mut hashes = BTreeSet::new();
        let mut signer = None;
        for fetched in side_by_side(platforms, DOWNLOADS_AT_ONCE, fetch_one) {
            let (hash, package) = fetched.with_context(|| format!("provider {provider} {version}"))?;
            let sums = &package.sums.sums;
            hashes.extend(sums.names().filter_map(|name| sums.get(name)).map(|zip: Digest| format!("zh:{zip}")));
            hashes.insert(hash);
            signer.clone_from(&package.sums.signer);
        }
        Ok((hashes, signer))
    }
}
