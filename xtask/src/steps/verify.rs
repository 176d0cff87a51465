//! Checks a draft, a published release or a folder.

use anyhow::Result;

use super::folder;
use super::remote::Remote;
use super::review::Review;
use crate::cli::Flags;
use crate::output::{Outcome, WrongUsage, progress};
use crate::plan::{Artifact, Plan, Request};
use crate::signing::Trust;
use crate::smoke::{Smoker, Trial};
use crate::verify::{self, Evidence, Report};

pub async fn command(version: &str, rebuild: bool, run: bool, flags: &Flags) -> Result<Outcome> {
    let request = flags.request(version)?;
    progress::step("verify");
    let (plan, mut report, evidence) =
        if flags.dist.is_some() { in_folder(&request, flags)? } else { on_github(&request, flags).await? };
    report.add_not_witnessed();
    if rebuild {
        verify::rebuild(&plan, &evidence, &mut report);
    } else {
        report.not_checked.push("that building the commit gives these binaries. Pass --rebuild to check".into());
    }
    match (run, report.is_ok()) {
        (false, _) => report.add_not_run("--run was not given"),
        // A binary that failed a check could be malicious, so it is not run.
        (true, false) => report.add_not_run("another check failed"),
        (true, true) => {
            progress::step("run");
            let smoker = Smoker::new(&plan, flags.trust.terragrunt.as_deref(), false);
            let try_one =
                |artifact: &Artifact| smoker.try_binary(artifact.platform, &evidence.unpacked(&artifact.binary_name));
            let trials: Vec<Trial> = plan.artifacts.iter().map(try_one).collect();
            report.add_trials(&trials);
            if trials.iter().all(|trial| trial.ran.is_none() && !trial.has_failed) {
                report.faults.push("--run was given, but this machine can run none of the binaries".into());
            }
        }
    }
    report.into_outcome()
}

fn in_folder(request: &Request, flags: &Flags) -> Result<(Plan, Report, Evidence)> {
    let plan = folder::plan_of_assets(request)?;
    let trust = Trust::for_release(&plan, &flags.trust)?;
    let evidence = Evidence::in_folder(&plan, plan.commit.as_ref())?;
    let mut report = verify::assets(&plan, &trust, &evidence);
    report.faults.extend(verify::unsigned_platforms(&plan, &report.strays, true));
    Ok((plan, report, evidence))
}

async fn on_github(request: &Request, flags: &Flags) -> Result<(Plan, Report, Evidence)> {
    let (remote, found) = Remote::find(request).await?;
    let trust = Trust::for_release(&remote.request, &flags.trust)?;
    let commit = found.commit(&remote.request);
    // If the commit's list of platforms cannot be read, verification fails. The working tree's list is then used, so
    // that the report can still show the release's other faults.
    let (plan, fault) = match &commit {
        Ok(commit) => match remote.plan_at(commit).await {
            Ok(plan) => (plan, None),
            Err(error) => match Plan::of_working_tree(&remote.request) {
                Ok(plan) if !error.is::<WrongUsage>() => (plan, Some(format!("{error:#}"))),
                _ => return Err(error),
            },
        },
        Err(error) => (Plan::of_working_tree(&remote.request).map_err(|_| anyhow::anyhow!("{error:#}"))?, None),
    };
    let mut review = Review::of(&remote, &plan, &trust, &found.release, commit, flags).await?;
    review.report.faults.extend(fault);
    let (mut report, evidence) = review.into_report(&plan, flags);
    if !found.release.draft && report.is_ok() && plan.is_engine() {
        let page = remote.page(&plan, &trust, &report);
        report.install = Some(page.install(&found.release)?);
    }
    Ok((plan, report, evidence))
}
