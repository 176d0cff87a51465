//! Keeps the highest stable engine the repository's latest release, while other runs publish too.

use anyhow::{Result, bail, ensure};
use serde_json::json;

use crate::github::{GitHub, Published, Release};
use crate::output::progress;
use crate::plan::{Request, Tag};

/// Each round but the last is lost only to another run that marks a release at that moment.
const ROUNDS: usize = 5;

/// Corrects the latest release if this run has marked one, or if the request's release is the one out of place. Each run
/// reads again after its own write, so the run that writes last leaves the right one.
pub async fn settle(github: &GitHub, request: &Request, mut has_marked: bool) -> Result<Published> {
    let own = &request.tag;
    for _ in 0..ROUNDS {
        let published = Published::read(github, own).await?;
        let Some((highest, release)) = published.passed_over() else {
            ensure!(
                own.is_stable_engine() || !published.is_latest(own),
                "{own} is the repository's latest release, but Terragrunt expects a stable engine there. Publish one"
            );
            return Ok(published);
        };
        if !has_marked && highest != own && !published.is_latest(own) {
            progress::warn(format!(
                "{highest} is the highest engine, but it is not the latest release. `cargo xtask verify {highest}` \
                 says how to correct that"
            ));
            return Ok(published);
        }
        // A race leaves the later release as the latest. An earlier one was put back by somebody, on purpose.
        let is_put_back = published.is_latest(own)
            && published.latest.as_ref().is_some_and(|latest| latest.published_at < release.published_at);
        ensure!(
            has_marked || !is_put_back,
            "somebody has made {own} the latest release in place of {highest}. If users should no longer get \
             {highest}, run `cargo xtask withdraw {highest} --reason TEXT`. Otherwise run `{}`",
            request.gh(format_args!("release edit {highest} --latest"))
        );
        mark(github, request, highest, release).await?;
        has_marked = true;
    }
    bail!("the latest release changed {ROUNDS} times during this run. Run this command again")
}

pub async fn mark(github: &GitHub, request: &Request, tag: &Tag, release: &Release) -> Result<()> {
    let task = format!("make {tag} the latest release");
    if let Err(error) = github.edit(&task, release.id, |_| Ok(Some(json!({ "make_latest": "true" })))).await {
        bail!("{error:#}. To do it by hand, run `{}`", request.gh(format_args!("release edit {tag} --latest")));
    }
    progress::note(format!("made {tag} the latest release"));
    Ok(())
}
