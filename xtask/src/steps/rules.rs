//! What must hold for a version and its commit before the release goes out. No file is needed to check it.

use anyhow::{Context, Result, ensure};
use semver::{BuildMetadata, Prerelease, Version};
use serde::Deserialize;

use super::remote::Remote;
use crate::github::Published;
use crate::plan::CommitSha;
use crate::system::Faults;

#[derive(Deserialize)]
struct LockFile {
    package: Vec<Locked>,
}

#[derive(Deserialize)]
struct Locked {
    name: String,
    version: String,
    source: Option<String>,
}

/// Fails if a rule is broken, or if GitHub cannot say.
pub async fn check(remote: &Remote, commit: &CommitSha) -> Result<Published> {
    let (published, faults) = judge(remote, commit).await?;
    faults.finish(Some(published))
}

/// The releases that the version was compared with, and each rule that is broken or could not be checked.
pub async fn judge(remote: &Remote, commit: &CommitSha) -> Result<(Published, Faults)> {
    let (published, on_branch) =
        tokio::join!(Published::read(&remote.github, &remote.request.tag), check_branch(remote, commit));
    let (published, mut faults) = (published?, Faults::default());
    faults.keep(on_branch);
    faults.keep(check_number(remote, commit, &published).await);
    Ok((published, faults))
}

async fn check_branch(remote: &Remote, commit: &CommitSha) -> Result<()> {
    let (tip, place) = match &remote.request.reachable_from {
        Some(tip) => (tip, format!("in the history of {tip:?}")),
        None => (&remote.default_branch, format!("on the default branch, {:?}", remote.default_branch)),
    };
    let is_reachable = remote.github.is_reachable(commit, tip).await;
    ensure!(
        is_reachable.with_context(|| format!("cannot check that commit {commit} is {place}"))?,
        "commit {commit} is not {place}, or it has not been pushed. Release a commit that is there. For a hotfix, \
         name its branch with --reachable-from BRANCH, or run the workflow from that branch"
    );
    Ok(())
}

/// A mistyped version that is too high would stay the latest release, above every later one.
async fn check_number(remote: &Remote, commit: &CommitSha, published: &Published) -> Result<()> {
    let tag = &remote.request.tag;
    let earlier = Vec::from_iter(published.beside(tag));
    let offered = earlier.iter().filter(|(_, release)| release.withdrawal().is_none());
    let Some((highest, _)) =
        offered.max_by_key(|(other, release)| (!other.is_prerelease() && !release.prerelease, &other.version))
    else {
        return Ok(());
    };
    if !tag.is_higher_than(highest) || earlier.iter().any(|(other, _)| tag.follows(other)) {
        return Ok(());
    }
    let skips = format!("{tag} skips ahead of the release {highest}");
    let locked = crate_at(remote, commit).await;
    let Locked { name, version, .. } =
        locked.with_context(|| format!("{skips}, and the crate's version cannot be read to confirm it"))?;
    let stable = Version { pre: Prerelease::EMPTY, build: BuildMetadata::EMPTY, ..tag.version.clone() };
    ensure!(
        [&tag.version, &stable].iter().any(|meant| meant.to_string() == version),
        "{skips}, and the crate {name} is at version {version} in commit {commit:.7}. Use the next patch, minor or \
         major version. If you mean {tag}, run `cargo xtask bump {tag}` and commit that"
    );
    Ok(())
}

async fn crate_at(remote: &Remote, commit: &CommitSha) -> Result<Locked> {
    let manifest = remote.manifest_at(commit).await?;
    let package = manifest.package_of(&remote.request.tag)?;
    // The lock file gives every member's version, even if the member inherits its version from the workspace.
    let lock: LockFile =
        toml::from_str(&remote.file_at(commit, "Cargo.lock").await?).context("cannot parse Cargo.lock")?;
    let member = lock.package.into_iter().find(|locked| locked.name == package && locked.source.is_none());
    member.with_context(|| format!("Cargo.lock does not list {package}"))
}
