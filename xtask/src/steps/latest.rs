//! Keeps the highest stable engine the repository's latest release, while other runs publish too.

use anyhow::{Result, bail, ensure};
use serde_json::json;

use crate::github::{GitHub, Published};
use crate::output::progress;
use crate::plan::Request;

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
        let task = format!("make {highest} the latest release");
        let marked = github.edit(&task, release.id, |_| Ok(Some(json!({ "make_latest": "true" })))).await;
        if let Err(error) = marked {
            bail!("{error:#}. To do it by hand, run `{}`", request.gh(format_args!("release edit {highest} --latest")));
        }
        progress::note(format!("made {highest} the latest release"));
        has_marked = true;
    }
    bail!("the latest release changed {ROUNDS} times during this run. Run this command again")
}
