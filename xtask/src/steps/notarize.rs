//! Hands the macOS binaries to the script that drives Apple's tools.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use secrecy::{ExposeSecret, SecretString};

use crate::artifact::{Stamp, macho};
use crate::cli::Flags;
use crate::output::{Outcome, progress};
use crate::plan::Plan;
use crate::system::{Faults, Staging, process, secrets};

const SCRIPT: &str = "scripts/notarize.sh";
const APPLE_TOOLS: [&str; 3] = ["security", "codesign", "xcrun"];

/// Holding a `Notary` proves that Apple's tools are installed and the secrets are set.
pub struct Notary {
    secrets: Vec<(&'static str, SecretString)>,
}

impl Notary {
    /// None if there is nothing to notarize. A missing tool or secret is an error, and never skips the step.
    pub fn find(plan: &Plan) -> Result<Option<Self>> {
        if plan.skip_notarize || plan.macos_artifacts().next().is_none() {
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
        "notarization needs Apple's tools, and these are not on PATH: {}. Run this command on a Mac with Xcode's \
         command line tools, or pass --skip-notarize",
        missing.join(", ")
    );
    Ok(())
}

pub fn command(version: &str, flags: &Flags) -> Result<Outcome> {
    let plan = super::folder::plan_of_binaries(&flags.request(version)?)?;
    Ok(Outcome::files(&run(&plan, Notary::find(&plan)?.as_ref())?))
}

pub fn run(plan: &Plan, notary: Option<&Notary>) -> Result<Vec<PathBuf>> {
    let Some(notary) = notary else {
        let reason =
            if plan.skip_notarize { "because --skip-notarize was given" } else { "because no platform is macOS" };
        progress::step(format!("notarize: skipped, {reason}"));
        return Ok(Vec::new());
    };
    progress::step("notarize");

    // The script works on copies, so that bin/ changes only after xtask has checked the signed binaries.
    let staging = Staging::new(&plan.bin_folder())?;
    let mut copies = Vec::new();
    for artifact in plan.macos_artifacts() {
        let binary = &artifact.binary_path;
        ensure!(binary.is_file(), "{} is missing. Run `cargo xtask build {}`", binary.display(), plan.tag);
        Stamp::read(binary)
            .and_then(|stamp| stamp.check(&plan.tag, plan.commit.as_ref()))
            .with_context(|| format!("cannot notarize {}", binary.display()))?;
        copies.push(staging.copy_executable(binary, &artifact.binary_name)?);
    }

    let mut script = process::command(plan.project()?.root.join(SCRIPT), &copies);
    let secrets = notary.secrets.clone();
    script = script.before_spawn(move |command| {
        command.envs(secrets.iter().map(|(name, value)| (name, value.expose_secret())));
        Ok(())
    });
    process::show(script, SCRIPT)?;

    for (artifact, signed) in plan.macos_artifacts().zip(&copies) {
        let name = &artifact.binary_name;
        let signature = macho::check(signed, artifact.platform, false)
            .with_context(|| format!("{name} is not valid after signing"))?;
        ensure!(macho::same_code(signed, &artifact.binary_path)?, "signing changed the code of {name}");
        progress::note(format!("{name}: {signature}"));
    }
    plan.macos_artifacts().map(|artifact| staging.install(&artifact.binary_name)).collect()
}
