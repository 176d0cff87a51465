//! Releases and tags.

use std::cell::Cell;

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::{Method, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::GitHub;
use super::retry::{Failure, Retry, persist};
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
    /// The notes.
    pub body: Option<String>,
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

    /// Publishes the draft, and then reads the release again, because GitHub's answer can report a change that did not
    /// happen.
    pub async fn publish(
        &self,
        id: u64,
        tag: &Tag,
        target: &CommitSha,
        is_latest: bool,
        notes: &str,
    ) -> Result<Release> {
        let url = self.url(&format!("/releases/{id}"));
        // Without `tag_name` GitHub renames the tag. Sending the target as well means that a last-moment edit of the
        // draft cannot change which commit is tagged.
        let body = json!({
            "tag_name": tag, "target_commitish": target, "body": notes,
            "draft": false, "prerelease": tag.is_prerelease(), "make_latest": is_latest.to_string(),
        });
        let was_sent = Cell::new(false);
        persist("publish the draft", || async {
            // A request whose answer was lost may have worked, and an immutable release would refuse a second one.
            if was_sent.replace(true) && !self.transport.get::<Release>(&url).await?.draft {
                return Ok(());
            }
            self.try_write_release(Method::PATCH, &url, &body).await.map(drop)
        })
        .await?;
        let release = self.release(id).await.with_context(|| format!("cannot confirm that {tag} was published"))?;
        ensure!(
            !release.draft && release.tag_name == tag.to_string(),
            "GitHub accepted the request to publish {tag}, but the release is {} now: {}. Check that page, and run \
             this command again",
            if release.draft { "a draft".into() } else { format!("tagged {:?}", release.tag_name) },
            release.html_url
        );
        Ok(release)
    }

    pub(super) async fn try_write_release(&self, method: Method, url: &str, body: &Value) -> Result<Release, Failure> {
        self.transport.send(method, url, body).await.map_err(|failure| match failure {
            Failure { status: Some(StatusCode::FORBIDDEN | StatusCode::NOT_FOUND), retry: Retry::Never, ref error } => {
                let error = anyhow!(
                    "{error}. If the target's .github/workflows differ from the default branch's, the token also \
                     needs the `workflow` scope: run `gh auth refresh -s workflow`. A workflow's GITHUB_TOKEN can \
                     never have that scope"
                );
                Failure { error, ..failure }
            }
            other => other,
        })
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
            "{tag} is published, but its tag points at {tagged} and its binaries were built from {target}. Withdraw \
             the release as docs/releasing.md describes"
        );
        Ok(())
    }
}
