//! Proves that a release's bytes are those that Terragrunt will accept, built from the commit that the tag names.
//!
//! It writes nothing to GitHub or to the dist folder, and reports every fault, not just the first.

mod check;
mod evidence;
mod rebuild;
mod report;

use anyhow::Result;

use self::evidence::Evidence;
pub use self::report::Report;
use crate::cli::Flags;
use crate::commit::CommitSha;
use crate::draft::{Draft, Found};
use crate::github::GitHub;
use crate::outcome::Outcome;
use crate::plan::Plan;
use crate::trust::Trust;
use crate::{engine_block, progress};

pub async fn command(version: &str, rebuild: bool, flags: &Flags) -> Result<Outcome> {
    let plan = Plan::new(version, flags)?;
    let trust = Trust::load(&plan.project, flags)?;
    progress::step("verify");
    let evidence = if flags.dist.is_some() {
        Evidence::in_folder(&plan, plan.commit.as_ref())?
    } else {
        let github = GitHub::new(&plan.repository)?;
        let found = Found::on(&github, &plan).await?;
        Evidence::download(&plan, &github, &found.release, found.commit(&plan)).await?
    };
    let mut report = check::assets(&plan, &trust, &evidence);
    if rebuild {
        rebuild::compare(&plan, &evidence, &mut report);
    } else {
        report.not_checked.push("that the binaries are what the commit builds: pass --rebuild".into());
    }
    if let Some((release, assets)) = evidence.published.as_ref().filter(|_| report.is_ok()) {
        report.engine_block = Some(engine_block::for_users(&plan, &trust, &report, release, assets)?);
    }
    report.into_outcome()
}

/// Downloads the draft's assets and checks them, and that the draft stayed the same meanwhile.
pub async fn draft(plan: &Plan, github: &GitHub, draft: &Draft, trust: &Trust) -> Result<Report> {
    progress::step("verify");
    let evidence = Evidence::download(plan, github, &draft.release, Ok(draft.commit.clone())).await?;
    let mut report = check::assets(plan, trust, &evidence);
    report.faults.extend(draft.check_unchanged(github, plan).await.err().map(|error| format!("{error:#}")));
    Ok(report)
}

pub fn folder(plan: &Plan, trust: &Trust, commit: Option<&CommitSha>) -> Result<Report> {
    Ok(check::assets(plan, trust, &Evidence::in_folder(plan, commit)?))
}
