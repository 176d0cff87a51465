//! Where a release stands among the others: how it should be marked, and whether it is.

use std::fmt;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::github::{Published, Release};
use crate::plan::{Request, Tag};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    Latest,
    BackPort,
    PreRelease,
    /// Never the latest, because Terragrunt assumes that the latest release is the engine.
    Product,
}

impl Place {
    pub fn of(tag: &Tag, published: &Published) -> Self {
        match published.highest_engine() {
            _ if tag.is_prerelease() => Self::PreRelease,
            _ if tag.product().is_some() => Self::Product,
            Some((highest, _)) if highest.is_higher_than(tag) => Self::BackPort,
            _ => Self::Latest,
        }
    }

    /// Fails if GitHub would not leave the release in its place.
    pub fn check(tag: &Tag, published: &Published) -> Result<()> {
        ensure!(
            Self::of(tag, published) != Self::Product || published.highest_engine().is_some(),
            "no stable engine is published, so GitHub would make {tag} the latest release. Terragrunt assumes that \
             the latest release is the engine, so publish an engine first"
        );
        Ok(())
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Latest => "the latest release",
            Self::BackPort => "a back-port, which is not marked as the latest release",
            Self::PreRelease => "a pre-release",
            Self::Product => "a product release, which is not marked as the latest release",
        })
    }
}

#[derive(Default)]
pub struct Standing {
    pub faults: Vec<String>,
    /// The faults that `publish` mends.
    pub mendable: Vec<String>,
}

pub fn standing(request: &Request, release: &Release, published: &Published) -> Standing {
    let (tag, mut standing) = (&request.tag, Standing::default());
    let edit = |tag: &Tag, flags: &str| request.gh(format_args!("release edit {tag} {flags}"));
    let or_withdraw = |tag: &Tag| {
        let command = format!("cargo xtask withdraw {tag} --reason TEXT --repo {}", request.repository);
        format!("If users should no longer get {tag}, run `{command}` instead")
    };
    if let Some(reason) = release.withdrawal() {
        standing.faults.push(format!("{tag} was withdrawn: {reason:?}. Use or release another version"));
        return standing;
    }
    if tag.is_prerelease() && !release.prerelease {
        standing.mendable.push(format!(
            "{tag} is not marked as a pre-release, so users who pin no version may get this release. Run `{}`",
            edit(tag, "--prerelease")
        ));
    }
    if release.draft {
        return standing;
    }
    if !tag.is_prerelease() && release.prerelease {
        let is_latest = Place::of(tag, published) == Place::Latest;
        standing.faults.push(format!(
            "{tag} is a stable version, but it is marked as a pre-release. Run `{}`. {}",
            edit(tag, &format!("--prerelease=false --latest={is_latest}")),
            or_withdraw(tag)
        ));
    }
    match published.passed_over() {
        Some((highest, _)) if published.is_latest(tag) => standing.mendable.push(format!(
            "{tag} is the repository's latest release, but the highest stable engine is {highest}. Terragrunt gives \
             the latest release to users who pin no version. Run `{}`. {}",
            edit(highest, "--latest"),
            or_withdraw(highest)
        )),
        Some((highest, _)) if highest == tag => standing.mendable.push(format!(
            "{tag} is the highest stable engine, but it is not the latest release, so users who pin no version do \
             not get it. Run `{}`. {}",
            edit(tag, "--latest"),
            or_withdraw(tag)
        )),
        None if tag.product().is_some() && published.is_latest(tag) => standing.faults.push(format!(
            "{tag} is the repository's latest release, but Terragrunt expects the latest release to be the engine. \
             Publish a stable release of the engine"
        )),
        _ => {}
    }
    standing
}
