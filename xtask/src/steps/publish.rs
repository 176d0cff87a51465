//! Makes a verified draft public.

use anyhow::{Result, bail, ensure};
use serde_json::json;

use crate::cli::Flags;
use crate::github::{Draft, GitHub};
use crate::output::{Outcome, progress};
use crate::plan::Tag;
use crate::signing::Trust;
use crate::verify;

pub async fn command(version: &str, flags: &Flags) -> Result<Outcome> {
    let plan = flags.plan(version)?;
    let tag = &plan.tag;
    if let Some(omitted) = plan.omitted_platforms() {
        bail!("a release needs every platform, and --platform leaves out {omitted}");
    }
    let (trust, github) = (Trust::load(&plan.project, &flags.trust())?, GitHub::new(&plan.repository)?);
    let draft = Draft::find(&github, &plan).await?;

    let verified_assets = github.assets(&draft.release).await?;
    let report = verify::draft(&plan, &github, &draft, &trust).await?;
    eprintln!("{report}");
    ensure!(report.is_ok(), "{tag} was not published, since it does not verify");
    if let Some(stray) = report.strays.first() {
        bail!(
            "{tag} was not published, since it holds files that nobody signed: {:?}. \
             Delete each, as with `gh release delete-asset {tag} {stray:?}`",
            report.strays
        );
    }
    let (releases, assets) = tokio::try_join!(github.releases(), github.assets(&draft.release))?;
    ensure!(assets == verified_assets, "{tag} was not published, since its files changed meanwhile; run this again");

    progress::step("publish");
    let stable = releases.iter().filter(|release| !release.draft && !release.prerelease);
    let is_latest = tag.is_latest_among(stable.filter_map(|release| Tag::parse(&release.tag_name).ok()));
    let release = github.publish(draft.release.id, tag, &draft.commit, is_latest).await?;
    ensure!(
        !release.draft && release.tag_name == tag.to_string(),
        "GitHub did not publish {tag}: {}",
        release.html_url
    );
    github.check_tag_arrived(tag, &draft.commit).await?;

    // Download URLs name the tag only now.
    let block = verify::engine_block(&plan, &trust, &report, &release, &github.assets(&release).await?)?;
    let kind = match (tag.is_prerelease(), is_latest) {
        (true, _) => "a pre-release",
        (false, true) => "the latest release",
        (false, false) => "a back-port, so not the latest release",
    };
    progress::note(format!("published {tag} as {kind}: {}", release.html_url));
    let json = json!({
        "version": tag, "commit": draft.commit, "url": release.html_url,
        "prerelease": tag.is_prerelease(), "latest": is_latest, "engine_block": block,
    });
    Ok(Outcome::success(block, json))
}
