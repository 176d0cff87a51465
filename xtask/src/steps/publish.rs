//! Makes a verified draft public.

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::doubts;
use super::remote::Drafted;
use crate::cli::Flags;
use crate::output::{Outcome, progress};
use crate::plan::Tag;
use crate::signing::Trust;
use crate::verify;

pub async fn command(version: &str, flags: &Flags) -> Result<Outcome> {
    let Drafted { remote, draft, plan } = Drafted::find(&flags.request(version)?).await?;
    let (github, tag) = (&remote.github, &plan.tag);
    if let Some(omitted) = plan.omitted_platforms() {
        bail!("a published release needs every platform, but --platform leaves out {omitted}. Remove --platform");
    }
    let trust = Trust::for_release(&plan, &flags.trust)?;
    doubts::warn(&remote, &draft.commit).await;

    let verified_assets = github.assets(&draft.release).await?;
    let mut report = verify::draft(&plan, github, &draft, &trust).await?;
    report.add_not_run("only `verify --run` runs them");
    let (extras, strays): (Vec<_>, _) = report.strays.drain(..).partition(|name| flags.allow_extra.contains(name));
    report.strays = strays;
    report
        .not_checked
        .extend(extras.iter().map(|name| format!("{name:?}, an unsigned file that --allow-extra accepts")));
    progress::plain(&report);
    ensure!(
        report.is_ok(),
        "{tag} was not published, because the draft failed verification. The faults are listed above"
    );
    if let Some(stray) = report.strays.first() {
        bail!(
            "{tag} was not published, because the draft has files that the signature does not cover: {:?}. Delete \
             each file, for example with `gh release delete-asset {tag} {stray:?}`. To keep a file of your own, pass \
             `--allow-extra {stray:?}`",
            report.strays
        );
    }
    let (listing, latest, assets, current) = tokio::try_join!(
        github.releases(),
        github.latest_release(),
        github.assets(&draft.release),
        draft.check_unchanged(github, &plan)
    )?;
    ensure!(
        assets == verified_assets,
        "{tag} was not published, because the draft's files changed during verification. Run this command again"
    );
    if let Some(asset) = assets.iter().find(|asset| !asset.is_whole()) {
        bail!("{tag} was not published, because the upload of {:?} never finished. Upload that file again", asset.name);
    }

    progress::step("publish");
    // The list of releases may be out of date or incomplete, so the latest release is added to it.
    let stable = listing.releases.iter().chain(&latest).filter(|release| !release.draft && !release.prerelease);
    let is_latest = tag.is_latest_among(stable.filter_map(|release| Tag::parse(&release.tag_name).ok()));
    let notes = verify::notes_with_instructions(&plan, &trust, &report, &current)?;
    let block = plan.is_engine().then(|| verify::engine_block(&plan, &trust, &report, &current)).transpose()?;
    let release = github.publish(draft.release.id, tag, &draft.commit, is_latest, &notes).await?;
    github.check_tag_arrived(tag, &draft.commit).await?;
    verify::check_not_latest(&plan, github)
        .await
        .with_context(|| format!("{tag} is published, but the check of the latest release failed"))?;

    let kind = match (tag.is_prerelease(), is_latest) {
        (true, _) => "a pre-release",
        (false, true) => "the latest release",
        (false, false) if plan.is_engine() => "a back-port, which is not marked as the latest release",
        (false, false) => "a product release, which is not marked as the latest release",
    };
    progress::note(format!("published {tag} as {kind}: {}", release.html_url));
    let json = json!({
        "version": tag, "commit": draft.commit, "url": release.html_url, "not_checked": report.not_checked,
        "prerelease": tag.is_prerelease(), "latest": is_latest, "engine_block": block,
    });
    Ok(Outcome::success(block.unwrap_or(release.html_url), json))
}
