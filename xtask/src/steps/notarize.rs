//! Hands the macOS binaries to the script that drives Apple's tools.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use secrecy::{ExposeSecret, SecretString};

use crate::cli::Flags;
use crate::files::Staging;
use crate::outcome::{Faults, Outcome};
use crate::plan::Plan;
use crate::stamp::Stamp;
use crate::{macho, process, progress, secrets};

const SCRIPT: &str = "scripts/notarize.sh";
const APPLE_TOOLS: [&str; 3] = ["security", "codesign", "xcrun"];

/// Proof that Apple's tools and secrets are at hand.
pub struct Notary {
    secrets: Vec<(&'static str, SecretString)>,
}

impl Notary {
    /// None if there is nothing to notarize. A missing tool or secret never means that.
    pub fn find(plan: &Plan) -> Result<Option<Self>> {
        if plan.skip_notarize || plan.macos_platforms().next().is_none() {
            return Ok(None);
        }
        let mut faults = Faults::default();
        faults.keep(check_tools());
        let notary = faults.keep(secrets::apple()).map(|secrets| Self { secrets });
        faults.finish(notary).map(Some)
    }
}

fn check_tools() -> Result<()> {
    let missing: Vec<&str> = APPLE_TOOLS.into_iter().filter(|tool| which::which(tool).is_err()).collect();
    ensure!(
        missing.is_empty(),
        "notarization needs Apple's tools, and these are not on PATH: {}. Run it on a Mac with Xcode's command line \
         tools, or pass --skip-notarize",
        missing.join(", ")
    );
    Ok(())
}

pub fn command(version: &str, flags: &Flags) -> Result<Outcome> {
    let plan = Plan::new(version, flags)?;
    Ok(Outcome::files(&run(&plan, Notary::find(&plan)?.as_ref())?))
}

pub fn run(plan: &Plan, notary: Option<&Notary>) -> Result<Vec<PathBuf>> {
    let Some(notary) = notary else {
        let reason = if plan.skip_notarize { "as --skip-notarize asks" } else { "since no platform is macOS" };
        progress::step(format!("notarize: skipped, {reason}"));
        return Ok(Vec::new());
    };
    progress::step("notarize");

    // The script works on copies, so that bin/ changes only once its results are checked too.
    let staging = Staging::new(&plan.bin_folder())?;
    let mut copies = Vec::new();
    for platform in plan.macos_platforms() {
        let binary = plan.binary_path(platform);
        ensure!(binary.is_file(), "{} is missing; run `cargo xtask build {}`", binary.display(), plan.tag);
        Stamp::read(&binary)
            .and_then(|stamp| stamp.check(&plan.tag, plan.commit.as_ref()))
            .with_context(|| binary.display().to_string())?;
        copies.push(staging.copy_executable(&binary, &plan.binary_name(platform))?);
    }

    let mut script = process::command(plan.project.root.join(SCRIPT), &copies);
    let secrets = notary.secrets.clone();
    script = script.before_spawn(move |command| {
        command.envs(secrets.iter().map(|(name, value)| (name, value.expose_secret())));
        Ok(())
    });
    process::show(script, SCRIPT)?;

    for (platform, signed) in plan.macos_platforms().zip(&copies) {
        let name = plan.binary_name(platform);
        let signature = macho::check(signed, platform, false).with_context(|| format!("{name}, after signing"))?;
        ensure!(macho::same_code(signed, &plan.binary_path(platform))?, "signing changed the code of {name}");
        progress::note(format!("{name}: {signature}"));
    }
    plan.macos_platforms().map(|platform| staging.install(&plan.binary_name(platform))).collect()
}
