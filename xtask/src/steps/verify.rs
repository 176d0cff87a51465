//! Checks a draft, a published release or a folder.

use anyhow::Result;

use crate::cli::Flags;
use crate::github::{Found, GitHub};
use crate::output::{Outcome, progress};
use crate::signing::Trust;
use crate::verify;

pub async fn command(version: &str, rebuild: bool, flags: &Flags) -> Result<Outcome> {
    let plan = flags.plan(version)?;
    let trust = Trust::load(&plan.project, &flags.trust())?;
    progress::step("verify");
    let evidence = if flags.dist.is_some() {
        verify::Evidence::in_folder(&plan, plan.commit.as_ref())?
    } else {
        let github = GitHub::new(&plan.repository)?;
        let found = Found::on(&github, &plan).await?;
        verify::Evidence::download(&plan, &github, &found.release, found.commit(&plan)).await?
    };
    let mut report = verify::assets(&plan, &trust, &evidence);
    if rebuild {
        verify::rebuild(&plan, &evidence, &mut report);
    } else {
        report.not_checked.push("that the binaries are what the commit builds: pass --rebuild".into());
    }
    if let Some((release, assets)) = evidence.published.as_ref().filter(|_| report.is_ok()) {
        report.engine_block = Some(verify::engine_block(&plan, &trust, &report, release, assets)?);
    }
    report.into_outcome()
}
