//! Compiles the commit that is released into `bin/`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::remote::Remote;
use crate::artifact::macho;
use crate::build::{Checkout, CrossCompiler};
use crate::cli::Flags;
use crate::output::{Outcome, progress};
use crate::plan::{Basis, Os, Plan, Platform, Request};
use crate::system::Staging;

pub async fn command(version: &str, flags: &Flags) -> Result<Outcome> {
    let (plan, checkout) = check_out(&flags.request(version)?).await?;
    let compiler = CrossCompiler::find(&plan.project()?.root, &checkout.folder)?;
    Ok(Outcome::files(&run(&plan, &compiler, &checkout)?))
}

/// `--commit`, which needs no network, or else the draft's target.
pub async fn check_out(request: &Request) -> Result<(Plan, Checkout)> {
    let project = request.project()?;
    let (request, commit) = match &request.commit {
        Some(commit) => (request.clone(), commit.clone()),
        None => {
            let (remote, found) = Remote::find(request).await?;
            (remote.request, found.into_draft(request)?.commit)
        }
    };
    let checkout = Checkout::new(&project.root, &commit, &project.work_folder())?;
    Ok((Plan::declared_in(&checkout.manifest()?, &request, Basis::Commit)?, checkout))
}

pub fn run(plan: &Plan, compiler: &CrossCompiler, checkout: &Checkout) -> Result<Vec<PathBuf>> {
    for folder in [&plan.dist, &plan.bin_folder()] {
        Staging::clear_abandoned(folder);
    }
    let mut binaries = Vec::new();
    for (number, artifact) in (1..).zip(&plan.artifacts) {
        progress::step(format!("build {} ({number} of {})", artifact.platform, plan.artifacts.len()));
        let built = compiler.compile(checkout, &plan.tag, artifact.platform)?;
        let (name, destination) = (&artifact.binary_name, &artifact.binary_path);
        if artifact.platform.os == Os::Darwin && is_notarized_copy(destination, &built, artifact.platform) {
            progress::note("kept the signed binary, whose code is the same");
        } else {
            let staging = Staging::new(&plan.bin_folder())?;
            staging.copy_executable(&built, name)?;
            staging.install(name)?;
        }
        binaries.push(destination.clone());
    }
    Ok(binaries)
}

fn is_notarized_copy(existing: &Path, built: &Path, platform: Platform) -> bool {
    macho::check(existing, platform, false).is_ok() && macho::same_code(existing, built).unwrap_or(false)
}
