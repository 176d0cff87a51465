//! Creates a draft. GitHub allows several drafts for one tag, so this code makes sure that only one remains.

use std::cell::Cell;

use anyhow::{Result, anyhow};
use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::retry::{Failure, persist};
use super::{GitHub, Release};
use crate::output::progress;
use crate::plan::{CommitSha, Tag};

pub struct NewDraft<'a> {
    pub tag: &'a Tag,
    pub target: &'a CommitSha,
    pub notes: &'a str,
}

#[derive(Deserialize)]
struct Notes {
    body: String,
}

impl GitHub {
    /// Without `previous`, GitHub chooses where the notes start.
    pub async fn generate_notes(&self, tag: &Tag, target: &CommitSha, previous: Option<&Tag>) -> Result<String> {
        let (url, mut body) =
            (self.url("/releases/generate-notes"), json!({ "tag_name": tag, "target_commitish": target }));
        if let Some(previous) = previous {
            body["previous_tag_name"] = previous.to_string().into();
        }
        Ok(persist("generate the notes", || self.transport.send::<Notes>(Method::POST, &url, &body)).await?.body)
    }

    /// Returns the tag's one draft. If another run created a draft first, returns that draft and deletes ours.
    pub async fn create_draft(&self, NewDraft { tag, target, notes }: &NewDraft<'_>) -> Result<Release> {
        let url = self.url("/releases");
        let body = json!({
            "tag_name": tag, "name": tag, "target_commitish": target, "body": notes,
            "draft": true, "prerelease": tag.is_prerelease(),
        });
        let was_sent = Cell::new(false);
        let ours = persist("create the draft", || async {
            // A request whose answer was lost may have worked, and GitHub would make a second draft.
            if was_sent.replace(true) && !self.try_list_for(tag).await?.is_empty() {
                return Ok(None);
            }
            Ok(Some(self.try_write_release(Method::POST, &url, &body).await?.id))
        })
        .await?;
        persist("confirm that the tag has exactly one draft", || self.try_settle(tag, ours)).await
    }

    /// The oldest draft stays. A run deletes no draft but the one that it knows to be its own.
    async fn try_settle(&self, tag: &Tag, ours: Option<u64>) -> Result<Release, Failure> {
        let mut listed = self.try_list_for(tag).await?;
        let oldest = listed.iter().map(|release| release.id).min();
        if let Some(ours) = ours.filter(|ours| oldest.is_some_and(|oldest| oldest < *ours)) {
            match self.transport.delete(&self.url(&format!("/releases/{ours}"))).await {
                // An earlier try has deleted it.
                Ok(()) | Err(Failure { status: Some(http::StatusCode::NOT_FOUND), .. }) => {}
                Err(failure) => return Err(failure),
            }
            progress::note("another draft was made at the same time, so this run deleted its own draft");
            listed.retain(|release| release.id != ours);
        }
        let not_listed = || Failure::passing(anyhow!("GitHub does not list the new draft"));
        match &listed[..] {
            [] => Err(not_listed()),
            [later] if ours.is_some_and(|ours| ours < later.id) => Err(not_listed()),
            [only] => Ok(only.clone()),
            // The runs that created the newer drafts may be about to delete them.
            several => Err(Failure::passing(too_many(tag, several))),
        }
    }

    async fn try_list_for(&self, tag: &Tag) -> Result<Vec<Release>, Failure> {
        let mut releases = self.try_list_releases().await?.releases;
        releases.retain(|release| release.tag_name == tag.to_string());
        Ok(releases)
    }
}

pub(super) fn too_many(tag: &Tag, drafts: &[Release]) -> anyhow::Error {
    let links: Vec<&str> = drafts.iter().map(|draft| draft.html_url.as_str()).collect();
    anyhow!("there are {} drafts for {tag}. Delete all but one: {}", drafts.len(), links.join(", "))
}
