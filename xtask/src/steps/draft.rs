//! Creates the draft that a release fills.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::remote::Remote;
use super::rules;
use crate::cli::Flags;
use crate::github::notes::{MAX_NOTES, leave_room};
use crate::github::{self, Draft, Found, NewDraft, Release, Survey};
use crate::output::{Outcome, progress};
use crate::plan::{CommitSha, Request};
use crate::system::{files, process};

pub async fn command(version: &str, notes_file: Option<PathBuf>, flags: &Flags) -> Result<Outcome> {
    let mut request = flags.request(version)?;
    let notes = notes_file.as_deref().map(files::read_text).transpose()?;
    if notes.as_ref().is_some_and(|notes| notes.trim().is_empty()) {
        progress::warn("the file given with --notes-file is empty, so a new draft gets no release notes");
    }
    let length = notes.as_ref().map_or(0, |notes| notes.chars().count());
    ensure!(length <= MAX_NOTES, "--notes-file has {length} characters, but GitHub allows {MAX_NOTES}. Shorten it");
    let commit = request.commit.take().map_or_else(|| head(&request), Ok)?;
    let tag = &request.tag;

    let (remote, survey) = Remote::open(&request, async |github| Survey::of(github, tag).await).await?;
    if tag.product().is_some() {
        remote.plan_at(&commit).await?;
    }
    let release = match survey.choose(tag)? {
        Some(existing) => {
            progress::note("a release for this tag already exists. The release and its notes are not changed");
            let release = draft_at(&remote, existing, &commit)?;
            rules::check(&remote, &commit).await?;
            release
        }
        None => draft_at(&remote, create(&remote, &survey, &commit, notes).await?, &commit)?,
    };
    let text = format!("the draft for {tag} targets {commit}: {}", release.html_url);
    Ok(Outcome::success(text, json!({ "version": tag, "commit": commit, "url": release.html_url })))
}

fn draft_at(remote: &Remote, found: Found, commit: &CommitSha) -> Result<Release> {
    let (Draft { release, commit: target }, tag) = (found.into_draft(&remote.request)?, &remote.request.tag);
    ensure!(
        target == *commit,
        "a draft for {tag} already targets {target}. To change the target, run `{}`",
        remote.request.gh(format_args!("release edit {tag} --target {commit}"))
    );
    Ok(release)
}

async fn create(remote: &Remote, survey: &Survey, target: &CommitSha, notes: Option<String>) -> Result<Found> {
    let (github, tag) = (&remote.github, &remote.request.tag);
    github::check_tag(&remote.request, survey.tagged_commit.as_ref(), target)?;
    let published = rules::check(remote, target).await?;
    let notes = match notes {
        Some(notes) => notes,
        None => (github.generate_notes(tag, target, published.previous(tag).as_ref()).await)
            .map(|generated| leave_room(&generated))
            .inspect_err(|error| progress::warn(format!("the draft will have no release notes: {error:#}")))
            .unwrap_or_default(),
    };
    let release = github.create_draft(&NewDraft { tag, target, notes: &notes }).await;
    let release = release.with_context(|| format!("cannot draft {tag} at {target}"))?;
    Ok(Found { release, tagged_commit: survey.tagged_commit.clone() })
}

fn head(request: &Request) -> Result<CommitSha> {
    let head = process::read(process::git(&request.project()?.root, &["rev-parse", "--verify", "HEAD"]));
    CommitSha::parse(&head.context("--commit was not given, and git cannot read HEAD")?)
}
