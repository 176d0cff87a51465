//! Makes the draft's assets match the dist folder.
//!
//! The old signature is deleted first and the new signature is uploaded last. An interrupted upload therefore never
//! leaves a draft that lists all nine assets.

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::try_join_all;
use serde_json::json;

use super::remote::Drafted;
use crate::artifact::Stamp;
use crate::cli::Flags;
use crate::github::{Asset, Draft, GitHub, LocalFile};
use crate::output::{Counter, Outcome, progress};
use crate::plan::{CommitSha, Plan};
use crate::signing::Trust;
use crate::system::files;
use crate::verify;

pub struct Uploaded {
    sent: Vec<String>,
    /// Assets with other names, which are never touched.
    others: Vec<String>,
}

pub async fn command(version: &str, flags: &Flags) -> Result<Outcome> {
    let request = flags.request(version)?;
    let trust = Trust::load(request.project.as_ref(), &flags.trust)?;
    let Drafted { remote, draft, plan } = Drafted::find(&request).await?;
    trust.check_suits(plan.project.as_ref(), &plan.repository)?;
    let Uploaded { sent, others } = run(&plan, &remote.github, &draft, &trust).await?;
    let text = format!("sent {} of {} assets to {}", sent.len(), plan.asset_names().len(), draft.release.html_url);
    Ok(Outcome::success(text, json!({ "sent": sent, "others": others, "url": draft.release.html_url })))
}

pub async fn run(plan: &Plan, github: &GitHub, draft: &Draft, trust: &Trust) -> Result<Uploaded> {
    progress::step("upload");
    // The build may have taken an hour, and a published release must not be touched.
    let (assets, release) = tokio::try_join!(github.assets(&draft.release), draft.check_unchanged(github, plan))?;
    check_folder(plan, trust, &draft.commit)?;

    if let Some(zip) =
        plan.omitted.iter().map(|artifact| &artifact.zip_name).find(|zip| Asset::named(&assets, zip).is_some())
    {
        bail!(
            "nothing was uploaded, because the draft has {zip} and the new SHA256SUMS would not list that file. \
             Remove --platform, or delete the other platforms' zips from the draft"
        );
    }
    let ours = plan.asset_names();
    let others: Vec<String> =
        assets.iter().map(|asset| asset.name.clone()).filter(|name| !ours.contains(name)).collect();
    for name in &others {
        progress::warn(format!(
            "the draft also holds {name:?}, which is not part of the release. The file is kept, but `publish` accepts \
             it only with --allow-extra"
        ));
    }

    // Published on the web page without the mark, a candidate would become the latest release.
    if plan.tag.is_prerelease() && !release.prerelease {
        github.mark_as_prerelease(release.id, &plan.tag).await?;
        progress::note(format!("marked the draft {} as a pre-release", plan.tag));
    }

    let sent = replace_what_differs(plan, github, draft, trust, &assets).await?;
    let (unchanged, foreign) =
        tokio::join!(draft.check_unchanged(github, plan), foreign_assets(plan, github, draft, trust));
    if let Err(error) = unchanged {
        withdraw_signature(plan, github, draft).await;
        return Err(error);
    }
    let foreign = foreign?;
    if !foreign.is_empty() {
        withdraw_signature_unless_whole(plan, github, draft, trust).await;
        bail!(
            "the draft does not hold this run's {}, so another upload ran at the same time. Wait for the other upload \
             to end. If this build is the one to release, run this command again",
            foreign.join(", ")
        );
    }
    Ok(Uploaded { sent, others })
}

/// Fails unless the dist folder verifies, and its binaries were built from `commit`.
fn check_folder(plan: &Plan, trust: &Trust, commit: &CommitSha) -> Result<()> {
    let (dist, tag) = (plan.dist.display(), &plan.tag);
    let remedy = format!("Run `cargo xtask release {tag}`, or run the steps from `build` to `sign`");
    ensure!(plan.dist.is_dir(), "cannot upload, because the folder {dist} does not exist. {remedy}");
    let report = verify::folder(plan, trust)?;
    let mut faults = report.all_faults();
    // The report has checked that all the stamps agree.
    let stamp = report.commit.map(|commit| Stamp { tag: tag.clone(), commit });
    faults.extend(stamp.and_then(|stamp| stamp.check(tag, Some(commit)).err()).map(|error| error.to_string()));
    ensure!(
        faults.is_empty(),
        "nothing was uploaded, because {dist} failed verification. {remedy}. The faults are:\n- {}",
        faults.join("\n- ")
    );
    Ok(())
}

/// The names of this run's assets that are now missing from the draft, or that have different bytes there.
async fn foreign_assets(plan: &Plan, github: &GitHub, draft: &Draft, trust: &Trust) -> Result<Vec<String>> {
    let assets = github.assets(&draft.release).await?;
    let differing = differing(plan, &assets, async |asset, file| github.holds(asset, file).await).await?;
    let mut foreign: Vec<String> = differing.into_iter().map(|file| file.name).collect();
    let is_signed = match Asset::named(&assets, &plan.signature_name) {
        Some(signature) => still_verifies(plan, github, trust, signature).await?,
        None => false,
    };
    foreign.extend((!is_signed).then(|| plan.signature_name.clone()));
    Ok(foreign)
}

/// The local zips and SHA256SUMS that are missing from `assets`, or whose asset there fails `is_right`.
async fn differing(
    plan: &Plan,
    assets: &[Asset],
    is_right: impl AsyncFn(&Asset, &LocalFile) -> Result<bool>,
) -> Result<Vec<LocalFile>> {
    let is_right = &is_right;
    let compared = try_join_all(plan.signed_names().into_iter().map(|name| async move {
        let file = LocalFile::read(&plan.dist, &name)?;
        let is_there = match Asset::named(assets, &name) {
            Some(asset) => is_right(asset, &file).await?,
            None => false,
        };
        anyhow::Ok((!is_there).then_some(file))
    }));
    Ok(compared.await?.into_iter().flatten().collect())
}

async fn replace_what_differs(
    plan: &Plan,
    github: &GitHub,
    draft: &Draft,
    trust: &Trust,
    assets: &[Asset],
) -> Result<Vec<String>> {
    let can_stay =
        async |asset: &Asset, file: &LocalFile| Ok(github.holds(asset, file).await? && github.serves(asset).await?);
    let mut differing = differing(plan, assets, can_stay).await?;

    let signature = LocalFile::read(&plan.dist, &plan.signature_name)?;
    if let Some(old) = Asset::named(assets, &signature.name) {
        if differing.is_empty() && github.serves(old).await? && still_verifies(plan, github, trust, old).await? {
            progress::note("the draft is up to date");
            return Ok(Vec::new());
        }
        github.delete(&draft.release, old).await?;
    }

    let counter = Counter::new(differing.len() + 1);
    let send = async |file: &LocalFile, outdated: Option<&Asset>| {
        github.store(&draft.release, file, outdated).await?;
        counter.done(format!("{} ({})", file.name, indicatif::DecimalBytes(file.size)));
        anyhow::Ok(())
    };
    let send_all = async {
        try_join_all(differing.iter().map(|file| send(file, Asset::named(assets, &file.name)))).await?;
        send(&signature, None).await
    };
    if let Err(error) = send_all.await {
        withdraw_signature_unless_whole(plan, github, draft, trust).await;
        return Err(error);
    }
    differing.push(signature);
    Ok(differing.into_iter().map(|file| file.name).collect())
}

/// Each signature has a random salt, so another run's signature differs from ours but can be equally valid. It must
/// be by the same key or subkey as ours, or a rotated key would never reach the draft.
async fn still_verifies(plan: &Plan, github: &GitHub, trust: &Trust, signature: &Asset) -> Result<bool> {
    if !signature.is_whole() || signature.size > files::MAX_SMALL_FILE {
        return Ok(false);
    }
    if github.holds(signature, &LocalFile::read(&plan.dist, &plan.signature_name)?).await? {
        return Ok(true);
    }
    let copy = tempfile::NamedTempFile::new()?;
    github.download(signature, copy.path()).await?;
    let sums = files::read_small(&plan.dist.join(&plan.sums_name))?;
    let ours = trust.check_signature(&sums, &files::read_small(&plan.dist.join(&plan.signature_name))?)?;
    Ok(trust.check_signature(&sums, &files::read_small(copy.path())?).is_ok_and(|theirs| theirs == ours))
}

/// Keeps the signature if the draft verifies, because a concurrent upload may have completed the draft.
async fn withdraw_signature_unless_whole(plan: &Plan, github: &GitHub, draft: &Draft, trust: &Trust) {
    let is_unsigned = |assets: Vec<Asset>| Asset::named(&assets, &plan.signature_name).is_none();
    let is_harmless = github.assets(&draft.release).await.is_ok_and(is_unsigned)
        || verify::draft(plan, github, draft, trust).await.is_ok_and(|report| report.is_ok());
    if !is_harmless {
        withdraw_signature(plan, github, draft).await;
    }
}

/// Deletes the signature, so that a draft that failed a check looks unfinished. The caller has its own error to report,
/// so a failure here is only a warning.
pub async fn withdraw_signature(plan: &Plan, github: &GitHub, draft: &Draft) {
    let name = &plan.signature_name;
    let withdrawal = async {
        let (release, assets) = tokio::try_join!(github.release(draft.release.id), github.assets(&draft.release))?;
        ensure!(
            release.draft,
            "the release has been published. Check the release with `cargo xtask verify {}`",
            plan.tag
        );
        if let Some(signature) = Asset::named(&assets, name) {
            github.delete(&draft.release, signature).await?;
            progress::warn(format!("removed {name} from the draft, so that the draft does not look finished"));
        }
        Ok(())
    };
    if let Err(error) = withdrawal.await.with_context(|| format!("{name} may still be on the release")) {
        progress::warn(format!("{error:#}"));
    }
}
