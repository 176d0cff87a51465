//! Finds the platforms that a lock file is for. The file does not name them, so its `h1:` hashes are compared with each
//! platform's zip.

use std::collections::{BTreeMap, BTreeSet};
use std::env::consts;

use anyhow::{Context, Result, anyhow};
use signed_sums::Digest;
use tf_config::Provider;
use tf_config::lock_file::Entry;
use tf_versions::{Tool, Version};

use super::packages::{CannotSave, Claimed, Packages, Release};
use super::threads::side_by_side;
use crate::settings::parse_platform;

/// The most common platforms come first, because each guess costs a download.
const USUAL: [&str; 5] = ["linux_amd64", "darwin_arm64", "darwin_amd64", "linux_arm64", "windows_amd64"];
pub const DOWNLOADS_AT_ONCE: usize = 4;

/// This machine's platform, with Go's names for the system and the architecture.
pub fn of_this_machine() -> String {
    let arch = match consts::ARCH {
        "x86_64" => "amd64",
        "x86" => "386",
        "aarch64" => "arm64",
        other => other,
    };
    format!("{}_{arch}", consts::OS.replace("macos", "darwin"))
}

/// The platforms that the registry lists for a version. Empty if it lists none, or not that version.
pub fn listed(packages: &Packages<'_>, tool: Tool, provider: &Provider, version: &Version) -> Result<BTreeSet<String>> {
    let versions = packages.versions(tool, provider)?;
    let platforms = versions.iter().filter(|listed| listed.version == *version).flat_map(|listed| &listed.platforms);
    Ok(platforms.filter(|platform| parse_platform(platform).is_ok()).cloned().collect())
}

/// The platforms whose hashes the entry has. This downloads the locked version's zips until every hash is matched.
pub fn of_entry(packages: &Packages<'_>, tool: Tool, provider: &Provider, entry: &Entry) -> Result<BTreeSet<String>> {
    let hashes = entry.content_hashes();
    if hashes.is_empty() {
        return Ok(BTreeSet::new());
    }
    let release = Release { provider: provider.clone(), version: entry.version.clone() };
    let matched = || {
        let Offered { zips: offered, claimed, failure } = offered(packages, tool, &release)?;
        let known = |(platform, zip): &(String, Digest)| {
            let stated = || claimed.get(platform)?.hashes.iter().find(|hash| hash.starts_with("h1:")).cloned();
            packages.cached_hash(*zip).or_else(|| stated().filter(|hash| hashes.contains(hash.as_str())))
        };
        let mut known: Vec<Option<String>> = offered.iter().map(known).collect();
        loop {
            let unmatched =
                Vec::from_iter(hashes.iter().filter(|hash| !known.iter().flatten().any(|known| known == *hash)));
            let Some(first) = unmatched.first() else { break };
            let guesses =
                Vec::from_iter((0..known.len()).filter(|index| known[*index].is_none()).take(unmatched.len()));
            if guesses.is_empty() {
                return Err(failure.unwrap_or_else(|| anyhow!("the hash {first} matches no platform's zip")));
            }
            let download =
                |index: &usize| packages.content_hash(&*packages.package(tool, &release, &offered[*index].0)?);
            for (guess, hash) in guesses.iter().zip(side_by_side(&guesses, DOWNLOADS_AT_ONCE, download)) {
                // Several platforms may share one zip.
                let hash = hash?;
                let twins = known.iter_mut().zip(&offered).filter(|(_, (_, zip))| *zip == offered[*guess].1);
                twins.for_each(|(known, _)| *known = Some(hash.clone()));
            }
        }
        let is_locked = |known: &Option<String>| known.as_deref().is_some_and(|hash| hashes.contains(hash));
        Ok(offered
            .into_iter()
            .zip(known)
            .filter(|(_, known)| is_locked(known))
            .map(|((platform, _), _)| platform)
            .collect())
    };
    matched().map_err(|error| {
        if error.is::<CannotSave>() {
            return error;
        }
        error.context(format!(
            "cannot tell which platforms {} is locked for, so name them with --platform",
            entry.version
        ))
    })
}

struct Offered {
    /// Each platform with the digest of its zip, the likeliest first.
    zips: Vec<(String, Digest)>,
    claimed: BTreeMap<String, Claimed>,
    /// Why a platform that the registry lists is not in `zips`. That matters only if a hash matches no other zip.
    failure: Option<anyhow::Error>,
}

/// The platforms in the release's signed sums. Some registries give each platform its own sums, so a listed platform
/// that the first sums lack is looked up too.
fn offered(packages: &Packages<'_>, tool: Tool, release: &Release) -> Result<Offered> {
    let versions = packages.versions(tool, &release.provider)?;
    let listed = versions
        .iter()
        .find(|listed| listed.version == release.version)
        .context("the registry no longer lists that version")?;
    let likeliest = Vec::from_iter([of_this_machine()].into_iter().chain(USUAL.map(String::from)));
    let rank = |platform: &str| likeliest.iter().position(|each| each == platform).unwrap_or(usize::MAX);
    let any = listed.platforms.iter().min_by_key(|platform| rank(platform)).map_or(USUAL[0], String::as_str);

    let package = packages.package(tool, release, any)?;
    let sums = &package.sums.sums;
    let named = sums.names().filter_map(|name| {
        let mut words = name.strip_suffix(".zip")?.rsplit('_');
        let (arch, os) = words.next().zip(words.next())?;
        parse_platform(&format!("{os}_{arch}")).ok().zip(sums.get(name))
    });
    let (mut zips, mut failure) = (Vec::from_iter(named), None);
    let others = Vec::from_iter(
        listed
            .platforms
            .iter()
            .filter(|other| parse_platform(other).is_ok() && zips.iter().all(|(known, _)| known != *other)),
    );
    let look_up =
        |platform: &&String| anyhow::Ok((platform.to_string(), packages.package(tool, release, platform)?.digest));
    for found in side_by_side(&others, DOWNLOADS_AT_ONCE, look_up) {
        match found {
            Ok(zip) => zips.push(zip),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    zips.sort_by_key(|(platform, _)| rank(platform));
    Ok(Offered { zips, claimed: package.claimed.clone(), failure })
}
