//! Which GitHub repository is released.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow};

use crate::system::{environment, process};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Repository {
    owner: String,
    pub name: String,
}

impl Repository {
    /// `--repo`, else `GITHUB_REPOSITORY`, else the clone's origin remote.
    pub fn find(flag: Option<&Self>, clone: Option<&Path>) -> Result<Option<Self>> {
        if let Some(repository) = flag {
            return Ok(Some(repository.clone()));
        }
        if let Some(text) = environment::variable("GITHUB_REPOSITORY")? {
            return text.parse().map(Some).context("cannot use GITHUB_REPOSITORY");
        }
        let Some(clone) = clone else { return Ok(None) };
        Ok(origin(clone)?.and_then(|address| Self::from_remote(&address)))
    }

    /// The origin remote's host in lower case, without a user or a port.
    pub fn host_of_origin(clone: &Path) -> Result<Option<String>> {
        Ok(origin(clone)?.and_then(|address| {
            let authority = split(&address)?.0;
            Some(authority.rsplit('@').next()?.split(':').next()?.to_ascii_lowercase())
        }))
    }

    /// GitHub ignores letter case.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.to_string().eq_ignore_ascii_case(&other.to_string())
    }

    pub(super) fn from_remote(address: &str) -> Option<Self> {
        let path = split(address)?.1.trim_matches('/');
        path.strip_suffix(".git").unwrap_or(path).parse().ok()
    }
}

/// Never print this URL, because it may contain a token.
fn origin(clone: &Path) -> Result<Option<String>> {
    match process::read(process::git(clone, &["remote", "get-url", "origin"])) {
        Ok(address) => Ok(Some(address)),
        Err(_) => check_git_accepts(clone).map(|()| None),
    }
}

/// Fails with git's own words if the folder is in a clone that git refuses, such as another user's. Sources that were
/// unpacked from an archive are in no clone, and pass.
pub(super) fn check_git_accepts(folder: &Path) -> Result<()> {
    if folder.ancestors().any(|parent| parent.join(".git").exists()) {
        process::read(process::git(folder, &["rev-parse", "--git-dir"]))
            .with_context(|| format!("git cannot read the clone {}", folder.display()))?;
    }
    Ok(())
}

/// Splits a remote's URL into server and path. The url crate cannot read the form `git@host:owner/name`.
fn split(address: &str) -> Option<(&str, &str)> {
    match address.split_once("://") {
        Some(("file", _)) => None,
        Some((_, rest)) => rest.split_once('/'),
        None => address.split_once(':'),
    }
}

impl FromStr for Repository {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_name = |part: &str| {
            !matches!(part, "" | "." | "..")
                && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        let (owner, name) = text
            .split_once('/')
            .filter(|(owner, name)| is_name(owner) && is_name(name))
            .ok_or_else(|| anyhow!("{text:?} is not OWNER/NAME, such as acme/terragrunt-engine-terraform"))?;
        Ok(Self { owner: owner.to_owned(), name: name.to_owned() })
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.owner, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_remote_gives_the_repository() {
        for address in [
            "https://example.test/acme/engine",
            "https://user:token@example.test/acme/engine.git/",
            "git@example.test:acme/engine.git",
            "ssh://git@example.test:22/acme/engine.git",
        ] {
            assert_eq!(Repository::from_remote(address).unwrap().to_string(), "acme/engine", "{address}");
        }
    }

    #[test]
    fn local_paths_and_odd_names_are_no_repository() {
        for address in ["/acme/engine", "acme/engine", "file:///acme/engine", "https://example.test/a/b/c"] {
            assert_eq!(Repository::from_remote(address), None, "{address}");
        }
        for text in ["engine", "acme/", "acme/..", "acme/engine?x=1"] {
            assert!(text.parse::<Repository>().is_err(), "{text}");
        }
    }
}
