//! Compiles the commit that is released into `bin/`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::artifact::macho;
use crate::build::{Checkout, CrossCompiler};
use crate::cli::Flags;
use crate::github::{Draft, GitHub};
use crate::output::{Outcome, progress};
use crate::plan::{Artifact, Os, Plan};
use crate::system::Staging;

pub async fn command(version: &str, flags: &Flags) -> Result<Outcome> {
    let plan = flags.plan(version)?;
    let checkout = check_out(&plan).await?;
    let compiler = CrossCompiler::find(&plan.project.root, &checkout.folder)?;
    Ok(Outcome::files(&run(&plan, &compiler, &checkout)?))
}

/// `--commit`, which needs no network, or else the draft's target.
pub async fn check_out(plan: &Plan) -> Result<Checkout> {
    let commit = match &plan.commit {
        Some(commit) => commit.clone(),
        None => Draft::find(&GitHub::new(&plan.repository)?, plan).await?.commit,
    };
    Checkout::new(&plan.project.root, &commit, &plan.project.work_folder())
}

pub fn run(plan: &Plan, compiler: &CrossCompiler, checkout: &Checkout) -> Result<Vec<PathBuf>> {
    let mut binaries = Vec::new();
    for (number, artifact) in (1..).zip(&plan.artifacts) {
        progress::step(format!("build {} ({number} of {})", artifact.platform.name, plan.artifacts.len()));
        let built = compiler.compile(checkout, plan, &artifact.platform)?;
        let (name, destination) = (&artifact.binary_name, &artifact.binary_path);
        if artifact.platform.os == Os::Darwin && is_notarized_copy(destination, &built, artifact) {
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

fn is_notarized_copy(existing: &Path, built: &Path, artifact: &Artifact) -> bool {
    macho::check(existing, &artifact.platform, false).is_ok() && macho::same_code(existing, built).unwrap_or(false)
}
