//! Adds the hashes to a lock file's changed entries.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use signed_sums::Digest;
use tf_config::Provider;
use tf_config::lock_file::Entry;

use crate::remote::platforms::{self, DOWNLOADS_AT_ONCE};
use crate::remote::{Packages, Release, side_by_side};
use crate::resolve::lock::{Change, Lock, State};

pub struct Hasher<'a> {
    pub packages: Packages<'a>,
    /// The platforms from `--platform`. If there are none, each lock file keeps its own platforms.
    pub platforms: &'a [String],
}

impl Hasher<'_> {
    /// Adds a change for each provider that keeps its version but lacks a named platform.
    pub fn add_missing_platforms(&self, lock: &Lock<'_>, changes: &mut Vec<Change>) -> Result<()> {
        for (provider, entry) in lock.used_entries().filter(|_| !self.platforms.is_empty()) {
            let index = changes.iter().position(|change| change.provider == *provider);
            if index.is_some_and(|index| changes[index].is_new_version()) {
                continue;
            }
            let (hashes, signer) = self.fetch(lock, provider, entry, self.platforms)?;
            if !entry.hashes.is_superset(&hashes) {
                let unchanged = || Change {
                    provider: provider.clone(),
                    from: Some(entry.clone()),
                    to: entry.clone(),
                    signer: None,
                };
                let mut change = index.map_or_else(unchanged, |index| changes.remove(index));
                change.to.hashes.extend(hashes);
                changes.push(Change { signer, ..change });
            }
        }
        changes.sort_by(|one, other| one.provider.cmp(&other.provider));
        Ok(())
    }

    pub fn fill_new_versions(&self, lock: &Lock<'_>, changes: &mut [Change]) -> Result<()> {
        for change in changes.iter_mut().filter(|change| change.is_new_version()) {
            let platforms =
                self.platforms_for(lock, change).with_context(|| format!("provider {}", change.provider))?;
            (change.to.hashes, change.signer) = self.fetch(lock, &change.provider, &change.to, &platforms)?;
        }
        Ok(())
    }

    /// A warning for each entry whose new version gets fewer `h1:` hashes than it had, because of `--platform`.
    pub fn lost_hashes(&self, state: &State) -> Vec<String> {
        let State::Stale { changes, .. } = state else { return Vec::new() };
        let named = BTreeSet::from_iter(self.platforms).len();
        let of_one = |change: &Change| {
            let had = change.from.as_ref()?.content_hashes().len();
            (change.is_new_version() && (1..had).contains(&named)).then(|| {
                format!(
                    "{} loses {} of its {had} `h1:` hashes, because --platform names fewer platforms; name the others \
                     too, or leave out --platform, to keep them",
                    change.provider,
                    had - named
                )
            })
        };
        changes.iter().filter_map(of_one).collect()
    }

    /// A provider that is new to the file gets the platforms of the other providers. If there are none, it gets this
    /// machine's platform, as it would from `init`.
    fn platforms_for(&self, lock: &Lock<'_>, change: &Change) -> Result<Vec<String>> {
        if !self.platforms.is_empty() {
            return Ok(self.platforms.to_vec());
        }
        let models: Vec<(&Provider, &Entry)> = match &change.from {
            Some(own) => vec![(&change.provider, own)],
            None => lock.used_entries().collect(),
        };
        let mut found = BTreeSet::new();
        for (provider, entry) in models {
            found.extend(platforms::of_entry(&self.packages, lock.tool, provider, entry)?);
        }
        Ok(if found.is_empty() { vec![platforms::of_this_machine()] } else { Vec::from_iter(found) })
    }

    /// Returns the hashes and the id of the key that signed them. The hashes are every `zh:` of the release, and an
    /// `h1:` for each platform.
    fn fetch(
        &self,
        lock: &Lock<'_>,
        provider: &Provider,
        entry: &Entry,
        platforms: &[String],
    ) -> Result<(BTreeSet<String>, Option<String>)> {
        let release = Release { provider: provider.clone(), version: entry.version.clone() };
        let fetch_one = |platform: &String| {
            let package = self.packages.package_to_lock(lock.tool, &release, platform)?;
            anyhow::Ok((self.packages.content_hash(&package)?, package))
        };
        let mut hashes = BTreeSet::new();
        let mut signer = None;
        for fetched in side_by_side(platforms, DOWNLOADS_AT_ONCE, fetch_one) {
            let (hash, package) = fetched.with_context(|| format!("provider {provider} {}", entry.version))?;
            let sums = &package.sums.sums;
            hashes.extend(sums.names().filter_map(|name| sums.get(name)).map(|zip: Digest| format!("zh:{zip}")));
            hashes.insert(hash);
            signer.clone_from(&package.sums.signer);
        }
        Ok((hashes, signer))
    }
}
