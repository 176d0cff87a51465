//! Takes a published release out of users' way. It deletes nothing, and is safe to repeat.

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::latest;
use super::remote::Remote;
use crate::cli::Flags;
use crate::github::{Published, notes};
use crate::output::{Outcome, WrongUsage};
use crate::plan::Tag;
use crate::system::Faults;

pub async fn command(version: &str, reason: &str, flags: &Flags) -> Result<Outcome> {
    let (request, reason) = (flags.request(version)?, reason.trim());
    if reason.is_empty() || reason.contains("<!--") {
        bail!(WrongUsage("--reason must tell users why, and may hold no HTML comment".into()));
    }
    let tag = &request.tag;
    let (remote, release) = Remote::open(&request, async |github| github.published_release(tag).await).await?;
    let (github, request) = (&remote.github, &remote.request);
    let release = release.with_context(|| {
        format!(
            "{tag} is not published in {}, so there is nothing to withdraw. To delete a draft, run `{}`",
            request.repository,
            request.gh(format_args!("release delete {tag}"))
        )
    })?;
    notes::withdrawn(&release, reason).context("nothing was changed")?;

    // First, or GitHub would fall back to its newest stable release, which may be a product's.
    let before = Published::read_without(github, tag).await?;
    let was_latest = before.is_latest(tag);
    if let Some((heir, heirs_release)) = before.highest_engine().filter(|_| was_latest) {
        let marked = latest::mark(github, request, heir, heirs_release).await;
        marked.with_context(|| format!("{tag} was not withdrawn"))?;
    }
    // Two requests, because GitHub may refuse the mark on an immutable release. The notes then still warn users.
    let mut faults = Faults::default();
    let task = format!("mark {tag} as a pre-release");
    let marked = github.edit(&task, release.id, |now| {
        Ok((!now.prerelease).then(|| json!({ "prerelease": true, "make_latest": "false" })))
    });
    faults.keep(marked.await);
    let explained = github.edit("put the reason in the notes", release.id, |now| {
        let body = notes::withdrawn(now, reason)?;
        Ok((now.body.as_ref() != Some(&body)).then(|| json!({ "body": body, "make_latest": "false" })))
    });
    faults.keep(explained.await);
    let unfinished = || format!("the withdrawal of {tag} is not finished. Fix the cause, and run this command again");
    faults.finish(Some(())).with_context(unfinished)?;

    let after = async {
        let (now, published) = tokio::try_join!(github.release(release.id), async {
            if was_latest { latest::settle(github, request, true).await } else { Published::read(github, tag).await }
        })?;
        ensure!(
            now.prerelease && now.withdrawal().is_some() && !published.is_latest(tag),
            "GitHub accepted the requests, but {} does not show them",
            now.html_url
        );
        Ok(published)
    };
    let after = after.await.with_context(unfinished)?;
    let latest = after.latest.as_ref().map(|latest| &latest.tag_name);
    let json = json!({ "version": tag, "url": release.html_url, "latest": latest });
    Ok(Outcome::success(format!("withdrew {tag}: {}\n{}", release.html_url, consequences(tag, &after)), json))
}

fn consequences(tag: &Tag, published: &Published) -> String {
    let latest = published.latest.as_ref().map(|latest| &latest.tag_name);
    let unpinned = match (latest, published.highest_engine(), published.passed_over()) {
        (Some(latest), Some(_), None) => format!("The latest release is {latest}."),
        (Some(latest), _, Some((highest, _))) => format!(
            "The latest release is {latest}, although the highest stable engine is {highest}. `cargo xtask verify \
             {highest}` says how to correct that."
        ),
        (Some(latest), None, _) => format!(
            "No stable engine is left, and GitHub has made {latest} the latest release. Terragrunt will look for an \
             engine there, and fail for users who pin no version."
        ),
        (None, ..) => "There is no latest release, so Terragrunt will fail for users who pin no version.".into(),
    };
    format!(
        "{unpinned}\nThe tag and the files remain, so users who pin {tag} still get it. Updaters that read tags, tfmesh \
         too, offer it until a higher version exists. So release a fix with a higher number than {tag}."
    )
}
