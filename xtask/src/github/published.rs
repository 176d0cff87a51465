//! What users can get from the repository, and which release should be its latest.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{GitHub, Release};
use crate::plan::Tag;

/// The published releases whose tags are versions.
pub struct Published {
    releases: Vec<(Tag, Release)>,
    /// The release that Terragrunt gives to users who name no version.
    pub latest: Option<Release>,
    /// Whether GitHub's list could be read to its end.
    pub is_complete: bool,
}

impl Published {
    /// The list can be minutes out of date. So the release `own`, the latest release, and each one that could be the
    /// highest engine are also read from endpoints that are current.
    pub async fn read(github: &GitHub, own: &Tag) -> Result<Self> {
        Self::read_counting(github, own, true).await
    }

    /// As if `own` were gone, except that it may still be the latest release.
    pub async fn read_without(github: &GitHub, own: &Tag) -> Result<Self> {
        Self::read_counting(github, own, false).await
    }

    async fn read_counting(github: &GitHub, own: &Tag, counts_own: bool) -> Result<Self> {
        let (listing, latest, own_release) =
            tokio::try_join!(github.releases(), github.latest_release(), github.published_release(own))?;
        let mut by_tag = BTreeMap::new();
        let mut engines = Vec::new();
        for release in listing.releases.into_iter().filter(|release| release.tag_name != own.to_string()) {
            engines.extend(Tag::parse(&release.tag_name).ok().filter(Tag::is_stable_engine));
            by_tag.extend((!release.draft).then(|| (release.tag_name.clone(), release)));
        }
        let mut current = Vec::from_iter(latest.iter().chain(&own_release));
        current.retain(|release| counts_own || release.tag_name != own.to_string());
        by_tag.extend(current.iter().map(|release| (release.tag_name.clone(), (*release).clone())));

        let known = Vec::from_iter(current.iter().filter_map(|release| release.stable_engine()));
        engines.retain(|engine| known.iter().all(|other| engine.is_higher_than(other)));
        engines.sort_by(|one, other| other.version.cmp(&one.version));
        for engine in engines {
            by_tag.remove(&engine.to_string());
            let Some(release) = github.published_release(&engine).await? else { continue };
            let is_highest = release.stable_engine().is_some();
            by_tag.insert(release.tag_name.clone(), release);
            if is_highest {
                break;
            }
        }
        let releases = by_tag.into_iter().filter_map(|(name, release)| Some((Tag::parse(&name).ok()?, release)));
        Ok(Self { releases: releases.collect(), latest, is_complete: listing.is_complete })
    }

    /// The other releases of the same program, even withdrawn ones.
    pub fn beside<'a>(&'a self, own: &'a Tag) -> impl Iterator<Item = &'a (Tag, Release)> {
        self.releases.iter().filter(move |(tag, _)| tag.product() == own.product() && tag != own)
    }

    pub fn previous(&self, own: &Tag) -> Option<Tag> {
        own.previous_among(
            self.beside(own).filter(|(_, release)| release.withdrawal().is_none()).map(|(tag, _)| tag.clone()),
        )
    }

    pub fn highest_engine(&self) -> Option<&(Tag, Release)> {
        let stable = self.releases.iter().filter(|(_, release)| release.stable_engine().is_some());
        stable.max_by_key(|(tag, _)| &tag.version)
    }

    /// The highest stable engine, if it is not the latest release.
    pub fn passed_over(&self) -> Option<&(Tag, Release)> {
        let latest = self.latest.as_ref().and_then(Release::stable_engine);
        self.highest_engine().filter(|(highest, _)| latest.is_none_or(|latest| highest.is_higher_than(&latest)))
    }

    pub fn is_latest(&self, tag: &Tag) -> bool {
        self.latest.as_ref().is_some_and(|latest| latest.tag_name == tag.to_string())
    }
}

impl Release {
    /// The tag, if this release may be the latest.
    fn stable_engine(&self) -> Option<Tag> {
        let is_offered = !self.draft && !self.prerelease && self.withdrawal().is_none();
        Tag::parse(&self.tag_name).ok().filter(|tag| tag.is_stable_engine() && is_offered)
    }
}
