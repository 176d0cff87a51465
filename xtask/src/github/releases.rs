//! Releases and tags.

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::StatusCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::retry::{Failure, persist};
use super::{Asset, GitHub};
use crate::plan::{CommitSha, Tag};

#[derive(Debug, Clone, Deserialize)]
pub struct Release {
    pub id: u64,
    pub tag_name: String,
    /// A branch or a SHA. GitHub ignores it once the tag exists.
    pub target_commitish: String,
    pub draft: bool,
    pub prerelease: bool,
    pub html_url: String,
    /// In UTC, so that the texts compare as the times do.
    pub published_at: Option<String>,
    /// The notes.
    pub body: Option<String>,
    /// Without the unfinished uploads.
    pub assets: Vec<Asset>,
    pub(super) upload_url: String,
}

impl Release {
    /// The repository's page.
    pub fn home_url(&self) -> Result<&str> {
        Ok(self
            .html_url
            .rsplit_once("/releases/tag/")
            .context("expected `/releases/tag/` in the URL that GitHub gave for the release")?
            .0)
    }

    /// Where an asset is once the release is published. A draft's own links stop working then.
    pub fn download_url(&self, tag: &Tag, name: &str) -> Result<String> {
        Ok(format!("{}/releases/download/{}/{}", self.home_url()?, tag.in_url(), name.replace('+', "%2B")))
    }
}

/// The list of releases, which is the only place to find drafts. Several drafts can share a tag. The list can be
/// minutes out of date.
pub struct Listing {
    /// Drafts and the newest releases come first.
    pub releases: Vec<Release>,
    pub is_complete: bool,
}

#[derive(Deserialize)]
struct Pointer {
    object: GitObject,
}

#[derive(Deserialize)]
struct GitObject {
    r#type: String,
    sha: String,
}

impl GitHub {
    pub async fn releases(&self) -> Result<Listing> {
        persist(&format!("list the releases of {}", self.repository), || self.try_list_releases()).await
    }

    pub(super) async fn try_list_releases(&self) -> Result<Listing, Failure> {
        let (releases, is_complete) = self.transport.get_pages(&self.url("/releases")).await?;
        Ok(Listing { releases, is_complete })
    }

    /// Unlike the list, this is up to date.
    pub async fn release(&self, id: u64) -> Result<Release> {
        let url = self.url(&format!("/releases/{id}"));
        persist("read the release", || self.transport.get(&url)).await
    }

    /// The release that Terragrunt gives to users who name no version.
    pub async fn latest_release(&self) -> Result<Option<Release>> {
        self.get_if_there("read the latest release", "/releases/latest").await
    }

    /// This endpoint never returns a draft.
    pub async fn published_release(&self, tag: &Tag) -> Result<Option<Release>> {
        self.get_if_there(&format!("look for a published {tag}"), &format!("/releases/tags/{}", tag.in_url())).await
    }

    async fn get_if_there<T: DeserializeOwned>(&self, task: &str, path: &str) -> Result<Option<T>> {
        let url = self.url(path);
        persist(task, || async {
            match self.transport.get(&url).await {
                // An empty repository answers 409.
                Err(Failure { status: Some(StatusCode::NOT_FOUND | StatusCode::CONFLICT), .. }) => Ok(None),
                other => other.map(Some),
            }
        })
        .await
    }

    /// The commit of the tag with exactly this name, through any annotated tags.
    pub async fn tagged_commit(&self, tag: &Tag) -> Result<Option<CommitSha>> {
        const MAX_NESTING: usize = 10;

        let task = format!("read the tag {tag}");
        let reference = self.get_if_there(&task, &format!("/git/ref/tags/{}", tag.in_url())).await?;
        let Some(Pointer { mut object }) = reference else { return Ok(None) };
        for _ in 0..MAX_NESTING {
            let sha = CommitSha::parse(&object.sha)?;
            match object.r#type.as_str() {
                "commit" => return Ok(Some(sha)),
                "tag" => {
                    let url = self.url(&format!("/git/tags/{sha}"));
                    object = persist(&task, || self.transport.get::<Pointer>(&url)).await?.object;
                }
                other => bail!("the tag {tag} points at a {other:?}, not at a commit. Delete the tag"),
            }
        }
        bail!("the tag {tag} leads through more than {MAX_NESTING} other tags. Point the tag directly at a commit")
    }

    /// Confirms that publishing made the tag at `target`. A new tag can take a moment to show.
    pub async fn check_tag_arrived(&self, tag: &Tag, target: &CommitSha) -> Result<()> {
        let task = format!("confirm that the published {tag} has its tag");
        let tagged = persist(&task, || async {
            self.tagged_commit(tag).await?.ok_or_else(|| Failure::passing(anyhow!("there is no such tag")))
        });
        let tagged = tagged.await?;
        ensure!(
            tagged == *target,
            "{tag} is published, but its tag points at {tagged} and its binaries were built from {target}. Run \
             `cargo xtask withdraw {tag} --reason TEXT`"
        );
        Ok(())
    }
}
