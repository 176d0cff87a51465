//! Releases and tags.

use std::cell::Cell;

use anyhow::{Result, anyhow, bail, ensure};
use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::json;

use super::GitHub;
use super::retry::{Failure, persist};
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
    pub(super) upload_url: String,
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
    /// All of them: drafts are only in this list, and several can share a tag.
    pub async fn releases(&self) -> Result<Vec<Release>> {
        let url = self.url("/releases");
        persist(&format!("list the releases of {}", self.repository), || self.transport.get_all(&url)).await
    }

    pub async fn release(&self, id: u64) -> Result<Release> {
        let url = self.url(&format!("/releases/{id}"));
        persist("read the release", || self.transport.get(&url)).await
    }

    /// The release that Terragrunt gives to users who name no version.
    pub async fn latest_release(&self) -> Result<Option<Release>> {
        let url = self.url("/releases/latest");
        persist("read the latest release", || async {
            match self.transport.get(&url).await {
                Err(Failure { status: Some(StatusCode::NOT_FOUND), .. }) => Ok(None),
                other => other.map(Some),
            }
        })
        .await
    }

    /// Why drafts may be missing from the list, if the token is the likely cause.
    pub async fn why_drafts_are_hidden(&self) -> Result<Option<&'static str>> {
        if !self.transport.has_token {
            return Ok(Some(
                "there is no token, and drafts are hidden without one; set GH_TOKEN or run `gh auth login`",
            ));
        }
        let can_push = self.about().await?.permissions.push;
        Ok((!can_push).then_some("this token may not be able to see drafts; that takes `contents: write`"))
    }

    /// The commit of the tag with exactly this name, through any annotated tags.
    pub async fn tagged_commit(&self, tag: &Tag) -> Result<Option<CommitSha>> {
        const MAX_NESTING: usize = 10;

        let task = format!("read the tag {tag}");
        let url = self.url(&format!("/git/ref/tags/{}", tag.to_string().replace('+', "%2B")));
        let reference = persist(&task, || async {
            match self.transport.get::<Pointer>(&url).await {
                // An empty repository answers 409.
                Err(Failure { status: Some(StatusCode::NOT_FOUND | StatusCode::CONFLICT), .. }) => Ok(None),
                other => other.map(Some),
            }
        });
        let Some(Pointer { mut object }) = reference.await? else { return Ok(None) };
        for _ in 0..MAX_NESTING {
            let sha = CommitSha::parse(&object.sha)?;
            match object.r#type.as_str() {
                "commit" => return Ok(Some(sha)),
                "tag" => {
                    let url = self.url(&format!("/git/tags/{sha}"));
                    object = persist(&task, || self.transport.get::<Pointer>(&url)).await?.object;
                }
                other => bail!("the tag {tag} points at a {other:?}, not at a commit; delete it"),
            }
        }
        bail!("the tag {tag} is nested over {MAX_NESTING} tags deep; point it at a commit")
    }

    /// Returns once the list of releases shows the draft, which can lag its creation.
    pub async fn create_draft(&self, tag: &Tag, target: &CommitSha, notes: &str) -> Result<Release> {
        let url = self.url("/releases");
        let body = json!({
            "tag_name": tag, "name": tag, "target_commitish": target, "body": notes,
            "draft": true, "prerelease": tag.is_prerelease(),
        });
        let listed = || async {
            let releases: Vec<Release> = self.transport.get_all(&url).await?;
            Ok::<_, Failure>(releases.into_iter().find(|release| release.tag_name == tag.to_string()))
        };
        let was_sent = Cell::new(false);
        persist("create the draft", || async {
            // A request whose answer was lost may have worked, and GitHub would make a second draft.
            if was_sent.replace(true) && listed().await?.is_some() {
                return Ok(());
            }
            self.transport.send::<Release>(Method::POST, &url, &body).await.map(drop)
        })
        .await?;
        let lagging = || Failure::passing(anyhow!("GitHub does not list it"));
        persist("find the new draft", || async { listed().await?.ok_or_else(lagging) }).await
    }

    pub async fn publish(&self, id: u64, tag: &Tag, target: &CommitSha, is_latest: bool) -> Result<Release> {
        let url = self.url(&format!("/releases/{id}"));
        // Without `tag_name` GitHub renames the tag; with the target, a late retargeting cannot move it.
        let body = json!({
            "tag_name": tag, "target_commitish": target,
            "draft": false, "prerelease": tag.is_prerelease(), "make_latest": is_latest.to_string(),
        });
        persist("publish the draft", || self.transport.send(Method::PATCH, &url, &body)).await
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
            "{tag} is published, but its tag points at {tagged} and its binaries are of {target}; \
             withdraw it with `gh release edit {tag} --draft`"
        );
        Ok(())
    }
}
