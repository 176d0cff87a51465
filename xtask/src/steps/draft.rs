//! Creates the draft that a release fills.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::doubts;
use super::remote::Remote;
use crate::cli::Flags;
use crate::github::{self, Draft, Found, NewDraft, Survey};
use crate::output::{Outcome, progress};
use crate::plan::{CommitSha, Request, Tag};
use crate::system::{files, process};

pub async fn command(version: &str, notes_file: Option<PathBuf>, flags: &Flags) -> Result<Outcome> {
    let mut request = flags.request(version)?;
    let notes = notes_file.as_deref().map(files::read_text).transpose()?;
    if notes.as_ref().is_some_and(|notes| notes.trim().is_empty()) {
        progress::warn("the file given with --notes-file is empty, so a new draft gets no release notes");
    }
    let commit = request.commit.take().map_or_else(|| head(&request), Ok)?;
    let tag = &request.tag;

    let (remote, survey) = Remote::open(&request, async |github| Survey::of(github, tag).await).await?;
    if tag.product().is_some() {
        remote.plan_at(&commit).await?;
    }
    let found = match survey.choose(tag)? {
        Some(existing) => {
            progress::note("a release for this tag already exists. The release and its notes are not changed");
            existing
        }
        None => create(&remote, &survey, &commit, notes).await?,
    };
    let Draft { release, commit: target } = found.into_draft(&remote.request)?;
    ensure!(
        target == commit,
        "a draft for {tag} already targets {target}. To change the target, run `gh release edit {tag} --target \
         {commit}`"
    );
    doubts::warn(&remote, &commit).await;
    let text = format!("the draft for {tag} targets {commit}: {}", release.html_url);
    Ok(Outcome::success(text, json!({ "version": tag, "commit": commit, "url": release.html_url })))
}

async fn create(remote: &Remote, survey: &Survey, target: &CommitSha, notes: Option<String>) -> Result<Found> {
    let (github, tag) = (&remote.github, &remote.request.tag);
    github::check_tag(&remote.request, survey.tagged_commit.as_ref(), target)?;
    let notes = match notes {
        Some(notes) => notes,
        None => {
            let published = survey.listing.releases.iter().filter(|release| !release.draft);
            let previous = tag.previous_among(published.filter_map(|release| Tag::parse(&release.tag_name).ok()));
            let generated = github.generate_notes(tag, target, previous.as_ref()).await;
            generated
                .inspect_err(|error| progress::warn(format!("the draft will have no release notes: {error:#}")))
                .unwrap_or_default()
        }
    };
    let release = github.create_draft(&NewDraft { tag, target, notes: &notes }).await;
    let release =
        release.with_context(|| format!("cannot draft {tag} at {target} (the commit must already be pushed)"))?;
    Ok(Found { release, tagged_commit: survey.tagged_commit.clone() })
}

fn head(request: &Request) -> Result<CommitSha> {
    let head = process::read(process::git(&request.project()?.root, &["rev-parse", "--verify", "HEAD"]));
    CommitSha::parse(&head.context("--commit was not given, and git cannot read HEAD")?)
}
