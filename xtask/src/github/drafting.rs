//! Creates a draft. GitHub allows several drafts for one tag, so this code makes sure that only one remains.

use std::cell::Cell;

use anyhow::{Result, anyhow, ensure};
use http::{Method, StatusCode};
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

impl NewDraft<'_> {
    /// Whether the release is what a request for this draft makes. GitHub may change the notes' white space.
    fn describes(&self, release: &Release) -> bool {
        release.draft
            && release.tag_name == self.tag.to_string()
            && release.target_commitish == self.target.to_string()
            && release.body.as_deref().unwrap_or_default().split_whitespace().eq(self.notes.split_whitespace())
    }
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
    pub async fn create_draft(&self, new: &NewDraft<'_>) -> Result<Release> {
        let NewDraft { tag, target, notes } = new;
        let url = self.url("/releases");
        let body = json!({
            "tag_name": tag, "name": tag, "target_commitish": target, "body": notes,
            "draft": true, "prerelease": tag.is_prerelease(),
        });
        let failed = Cell::new(0);
        let ours = persist("create the draft", || async {
            // Each request that failed may have made a draft. Unless the list shows that many, it may be behind, and
            // only a draft whose id is known can tell when the list has caught up.
            if failed.get() > 0 {
                let listed = self.try_list_for(tag).await?;
                if listed.iter().filter(|release| new.describes(release)).count() >= failed.get() {
                    return Ok(None);
                }
            }
            let created = self.try_write_release(Method::POST, &url, &body).await;
            created.map(|release| Some(release.id)).inspect_err(|_| failed.update(|count| count + 1))
        })
        .await?;
        persist("confirm that the tag has exactly one draft", || self.try_settle(new, ours, failed.get() > 0)).await
    }

    /// Marks the draft of `tag` as a pre-release, and changes nothing else.
    pub async fn mark_as_prerelease(&self, id: u64, tag: &Tag) -> Result<()> {
        let task = format!("mark the draft {tag} as a pre-release");
        let marked = self.edit(&task, id, |now| {
            let change = if now.draft { "given another tag" } else { "published" };
            let is_same_draft = now.draft && now.tag_name == tag.to_string();
            ensure!(is_same_draft, "the draft was {change} during this run. Check {}", now.html_url);
            Ok((!now.prerelease).then(|| json!({ "prerelease": true })))
        });
        ensure!(marked.await?.prerelease, "GitHub accepted the request to {task}, but did not set the mark");
        Ok(())
    }

    /// The oldest draft stays. A run deletes the draft that it knows to be its own. If it `may_have_copies` from failed
    /// requests, it also deletes the drafts that hold nothing but what it asked for.
    async fn try_settle(
        &self,
        new: &NewDraft<'_>,
        ours: Option<u64>,
        may_have_copies: bool,
    ) -> Result<Release, Failure> {
        let not_listed = || Failure::passing(anyhow!("GitHub does not list the new draft"));
        let mut listed = self.try_list_for(new.tag).await?;
        let oldest = listed.iter().map(|release| release.id).min();
        if may_have_copies {
            // The copies are older than our draft, so a list that shows our draft shows them too.
            if let Some(ours) = ours.filter(|ours| !listed.iter().any(|release| release.id == *ours))
                && self.try_read_release(ours).await?.is_some()
            {
                return Err(not_listed());
            }
            for id in Vec::from_iter(listed.iter().map(|release| release.id)) {
                if Some(id) != oldest && Some(id) != ours && self.try_remove_copy(new, id).await? {
                    listed.retain(|release| release.id != id);
                }
            }
        }
        if let Some(ours) = ours.filter(|ours| oldest.is_some_and(|oldest| oldest < *ours)) {
            self.try_delete_release(ours).await?;
            progress::note("an older draft for the tag has appeared, so this run deleted its newer draft");
            listed.retain(|release| release.id != ours);
        }
        match &listed[..] {
            [] => Err(not_listed()),
            [later] if ours.is_some_and(|ours| ours < later.id) => Err(not_listed()),
            [only] => Ok(only.clone()),
            // The runs that created the newer drafts may be about to delete them.
            several => Err(Failure::passing(too_many(new.tag, several))),
        }
    }

    /// Returns whether the release is gone. A release that somebody has edited, filled or published is kept.
    async fn try_remove_copy(&self, new: &NewDraft<'_>, id: u64) -> Result<bool, Failure> {
        let Some(release) = self.try_read_release(id).await? else { return Ok(true) };
        let is_copy = new.describes(&release) && self.try_list(&release).await?.is_empty();
        if is_copy {
            self.try_delete_release(id).await?;
            progress::note("deleted a copy of the draft, which a request with a lost answer had made");
        }
        Ok(is_copy)
    }

    async fn try_read_release(&self, id: u64) -> Result<Option<Release>, Failure> {
        self.transport.find(&self.url(&format!("/releases/{id}"))).await
    }

    async fn try_delete_release(&self, id: u64) -> Result<(), Failure> {
        match self.transport.delete(&self.url(&format!("/releases/{id}"))).await {
            // An earlier try has deleted it.
            Err(Failure { status: Some(StatusCode::NOT_FOUND), .. }) => Ok(()),
            other => other,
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
