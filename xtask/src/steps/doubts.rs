//! Warnings about things that a release allows, but that are usually mistakes.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::remote::Remote;
use crate::output::progress;
use crate::plan::CommitSha;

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

/// Prints a warning for each likely mistake in releasing `commit`, and for each check that could not be made.
pub async fn warn(remote: &Remote, commit: &CommitSha) {
    let doubts =
        tokio::join!(other_crate_version(remote, commit), off_default_branch(remote, commit), product_first(remote));
    for doubt in <[_; 3]>::from(doubts).into_iter().filter_map(Result::transpose) {
        progress::warn(doubt.unwrap_or_else(|error| format!("{error:#}")));
    }
}

async fn other_crate_version(remote: &Remote, commit: &CommitSha) -> Result<Option<String>> {
    let tag = &remote.request.tag;
    let locked = async {
        let manifest = remote.manifest_at(commit).await?;
        let package = manifest.package_of(tag)?;
        // The lock file gives every member's version, even if the member inherits its version from the workspace.
        let lock: LockFile =
            toml::from_str(&remote.file_at(commit, "Cargo.lock").await?).context("cannot parse Cargo.lock")?;
        let member = lock.package.into_iter().find(|locked| locked.name == package && locked.source.is_none());
        member.with_context(|| format!("Cargo.lock does not list {package}"))
    };
    let Locked { name, version, .. } = locked.await.context("cannot compare the tag with the crate's version")?;
    Ok((version != tag.version.to_string()).then(|| {
        format!(
            "the tag is {tag}, but the crate {name} is at version {version} in commit {commit:.7}. Check that the \
             difference is intended"
        )
    }))
}

async fn off_default_branch(remote: &Remote, commit: &CommitSha) -> Result<Option<String>> {
    let branch = &remote.default_branch;
    let is_on_it = remote
        .github
        .is_reachable(commit, branch)
        .await
        .context("cannot check that the commit is on the default branch")?;
    Ok((!is_on_it).then(|| {
        format!("commit {commit} is not on the default branch, {branch:?}, so the commit may not have been reviewed")
    }))
}

async fn product_first(remote: &Remote) -> Result<Option<String>> {
    let tag = &remote.request.tag;
    let is_first =
        !remote.request.is_engine() && !tag.is_prerelease() && remote.github.latest_release().await?.is_none();
    Ok(is_first.then(|| {
        format!(
            "the repository has no latest release, so GitHub may mark {tag} as the latest. Terragrunt assumes that \
             the latest release is the engine, so publish an engine first"
        )
    }))
}
