//! Creates the draft that a release fills.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::doubts;
use super::remote::Remote;
use crate::cli::Flags;
use crate::github::{self, Found, GitHub};
use crate::output::{Outcome, progress};
use crate::plan::{CommitSha, Request};
use crate::system::{files, process};

pub async fn command(version: &str, notes_file: Option<PathBuf>, flags: &Flags) -> Result<Outcome> {
    let mut request = flags.request(version)?;
    let notes = notes_file.as_deref().map(files::read_text).transpose()?;
    let commit = request.commit.take().map_or_else(|| head(&request), Ok)?;
    let tag = &request.tag;

    let existing = async |github: &GitHub| tokio::try_join!(github.releases(), github.tagged_commit(tag));
    let (remote, (releases, tagged_commit)) = Remote::open(&request, existing).await?;
    let (github, plan) = (&remote.github, &remote.request);
    if tag.product().is_some() {
        remote.plan_at(&commit).await?;
    }
    let release = if let Some(release) = github::choose(releases, plan)? {
        let existing = Found { release, tagged_commit }.into_draft(plan)?;
        ensure!(
            existing.commit == commit,
            "a draft for {tag} already targets {}; to move it, run `gh release edit {tag} --target {commit}`",
            existing.commit
        );
        progress::note("the draft exists already; it and its notes are left as they are");
        existing.release
    } else {
        github::check_tag(plan, tagged_commit.as_ref(), &commit)?;
        let created = github.create_draft(tag, &commit, notes.as_deref().unwrap_or_default()).await;
        created.with_context(|| format!("no draft was made at {commit}, which must have been pushed"))?
    };
    doubts::warn(&remote, &commit).await;
    let text = format!("the draft for {tag} targets {commit}: {}", release.html_url);
    Ok(Outcome::success(text, json!({ "version": tag, "commit": commit, "url": release.html_url })))
}

fn head(plan: &Request) -> Result<CommitSha> {
    let head = process::read(process::git(&plan.project()?.root, &["rev-parse", "--verify", "HEAD"]));
    CommitSha::parse(&head.context("cannot read HEAD; pass --commit SHA")?)
}
