//! Builds the release's commit again and compares.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::evidence::Evidence;
use super::report::Report;
use crate::artifact::{archive, macho};
use crate::build::{Checkout, CrossCompiler};
use crate::output::progress;
use crate::plan::{Artifact, Os, Plan};
use crate::system::{Staging, files};

/// How xtask builds and zips is part of what makes the bytes.
const USE_ITS_OWN: &str =
    "If an older xtask made the release, check out the release's commit and use that commit's xtask";

pub fn rebuild(plan: &Plan, evidence: &Evidence, report: &mut Report) {
    if let Err(error) = compare_all(plan, evidence, report) {
        report.faults.push(format!("cannot rebuild: {error:#}"));
    }
}

fn compare_all(plan: &Plan, evidence: &Evidence, report: &mut Report) -> Result<()> {
    let commit = report.commit.clone().context("the commit is not known")?;
    // Not the cache of `build`, which could hand back the very binaries that are in question.
    let project = plan.project()?;
    let fresh = Staging::new(&project.work_folder())?;
    let checkout = Checkout::new(&project.root, &commit, &fresh.path("rebuild"))?;
    let compiler = CrossCompiler::find(&project.root, &checkout.folder)?;

    for (artifact, row) in plan.artifacts.iter().zip(&mut report.assets) {
        if !evidence.unpacked(&artifact.binary_name).is_file() {
            report.not_checked.push(format!("a rebuild of {}, which has no binary to compare", artifact.platform));
            continue;
        }
        progress::step(format!("rebuild {}", artifact.platform));
        let rebuilt = compiler.compile(&checkout, &plan.tag, artifact.platform)?;
        let compared = compare_one(artifact, evidence, &rebuilt, &fresh.path("rebuilt.zip"));
        let compared = compared.map(|fact| row.facts.push(fact.into()));
        row.record(compared);
    }
    Ok(())
}

fn compare_one(artifact: &Artifact, evidence: &Evidence, rebuilt: &Path, zip: &Path) -> Result<&'static str> {
    let released = evidence.unpacked(&artifact.binary_name);
    let is_identical = files::digest(rebuilt)? == files::digest(&released)?;
    ensure!(
        is_identical || (artifact.platform.os == Os::Darwin && macho::same_code(rebuilt, &released)?),
        "the binary differs from a rebuild of the commit. {USE_ITS_OWN}"
    );
    // Nobody can repeat Apple's signature, so the zip is made again around the released binary.
    archive::create(zip, &artifact.entry_name, &released)?;
    ensure!(
        files::digest(zip)? == files::digest(evidence.file(&artifact.zip_name)?)?,
        "the binary equals a rebuild, but the zip around it differs. {USE_ITS_OWN}"
    );
    Ok(if is_identical { "rebuilt identically" } else { "rebuilt identically but for its signature" })
}
