//! Compiles the commit that is released into `bin/`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::build::{Checkout, CrossCompiler};
use crate::cli::Flags;
use crate::draft::Draft;
use crate::files::Staging;
use crate::github::GitHub;
use crate::outcome::Outcome;
use crate::plan::Plan;
use crate::project::{Os, Platform};
use crate::stamp::Stamp;
use crate::{executable, macho, progress};

pub async fn command(version: &str, flags: &Flags) -> Result<Outcome> {
    let plan = Plan::new(version, flags)?;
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
    for (number, platform) in (1..).zip(&plan.platforms) {
        progress::step(format!("build {} ({number} of {})", platform.name, plan.platforms.len()));
        let built = compile(plan, compiler, checkout, platform)?;
        let (name, destination) = (plan.binary_name(platform), plan.binary_path(platform));
        if platform.os == Os::Darwin && is_notarized_copy(&destination, &built, platform) {
            progress::note("kept the signed binary, whose code is the same");
        } else {
            let staging = Staging::new(&plan.bin_folder())?;
            staging.copy_executable(&built, &name)?;
            staging.install(&name)?;
        }
        binaries.push(destination);
    }
    Ok(binaries)
}

/// Returns the binary in the build cache, once it has proved to be what was asked for.
pub fn compile(plan: &Plan, compiler: &CrossCompiler, checkout: &Checkout, platform: &Platform) -> Result<PathBuf> {
    let stamp = Stamp { tag: plan.tag.clone(), commit: checkout.commit.clone() };
    let built = compiler.compile(checkout, &plan.project.package, platform, &stamp)?;
    executable::check(&built, platform)
        .and_then(|_| Stamp::read(&built)?.check(&stamp.tag, Some(&stamp.commit)))
        .with_context(|| format!("the build made a wrong binary, {}", built.display()))?;
    Ok(built)
}

fn is_notarized_copy(existing: &Path, built: &Path, platform: &Platform) -> bool {
    macho::check(existing, platform, false).is_ok() && macho::same_code(existing, built).unwrap_or(false)
}
