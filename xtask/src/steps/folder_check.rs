//! Verifies the dist folder on another thread, while `upload` waits for GitHub.

use anyhow::{Result, ensure};
use tokio::task::{JoinHandle, spawn_blocking};

use crate::artifact::Stamp;
use crate::plan::{CommitSha, Plan};
use crate::signing::Trust;
use crate::verify::{self, Report};

pub struct FolderCheck {
    plan: Plan,
    report: JoinHandle<Result<Report>>,
}

impl FolderCheck {
    pub fn start(plan: Plan, trust: &Trust) -> Self {
        let owned = (plan.clone(), trust.clone());
        Self { plan, report: spawn_blocking(move || verify::folder(&owned.0, &owned.1)) }
    }

    pub fn is_for(&self, plan: &Plan) -> bool {
        let omitted = |plan: &Plan| plan.omitted_platforms();
        self.plan.asset_names() == plan.asset_names() && omitted(&self.plan) == omitted(plan)
    }

    /// Fails unless the folder verifies, and its binaries were built from `commit`.
    pub async fn finish(self, commit: &CommitSha) -> Result<()> {
        let (dist, tag) = (self.plan.dist.display(), &self.plan.tag);
        let remedy = format!("Run `cargo xtask release {tag}`, or run the steps from `build` to `sign`");
        ensure!(self.plan.dist.is_dir(), "cannot upload, because the folder {dist} does not exist. {remedy}");
        let report = self.report.await??;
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
}
