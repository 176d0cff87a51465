//! Runs the binaries in `bin/`.

use anyhow::{Result, ensure};
use serde_json::json;

use super::folder;
use crate::cli::Flags;
use crate::output::{Outcome, actions, progress};
use crate::plan::Plan;
use crate::smoke::{Smoker, Trial};

pub fn command(version: &str, emulate: bool, flags: &Flags) -> Result<Outcome> {
    let plan = folder::plan_of_binaries(&flags.request(version)?)?;
    let trials = try_all(&plan, emulate, flags);
    let mut errors = failures(&trials);
    if errors.is_empty() && trials.iter().all(|trial| trial.ran.is_none()) {
        errors.push("this machine could run none of the binaries, so nothing was tested".into());
    }
    let lines: Vec<String> = trials.iter().map(Trial::describe).collect();
    let summary = String::from_iter(lines.iter().map(|line| format!("- {}\n", actions::escape_markdown(line))));
    actions::add_summary(&format!("### Smoke test\n\n{summary}\n"))?;
    if let Some(first) = errors.first() {
        progress::error(first.lines().next().unwrap_or_default());
    }
    Ok(Outcome { errors, text: lines.join("\n"), json: json!({ "platforms": trials }) })
}

/// Fails if any binary fails. Returns None if the step is skipped. Unlike the command, this step only warns if this
/// machine can run none of the binaries.
pub fn run(plan: &Plan, flags: &Flags) -> Result<Option<Vec<Trial>>> {
    if flags.skip_smoke {
        progress::step("smoke: skipped, because --skip-smoke was given");
        return Ok(None);
    }
    let trials = try_all(plan, false, flags);
    let failures = failures(&trials);
    ensure!(failures.is_empty(), "the smoke test failed, so nothing was signed:\n- {}", failures.join("\n- "));
    trials.iter().for_each(|trial| progress::note(trial.describe()));
    if trials.iter().all(|trial| trial.ran.is_none()) {
        progress::warn(format!(
            "this machine could run none of the binaries. Run `cargo xtask verify {} --run` on a machine that can",
            plan.tag
        ));
    }
    Ok(Some(trials))
}

fn try_all(plan: &Plan, emulate: bool, flags: &Flags) -> Vec<Trial> {
    progress::step("smoke");
    let smoker = Smoker::new(plan, flags.trust.terragrunt.as_deref(), emulate);
    plan.artifacts.iter().map(|artifact| smoker.try_binary(artifact.platform, &artifact.binary_path)).collect()
}

fn failures(trials: &[Trial]) -> Vec<String> {
    trials.iter().filter(|trial| trial.has_failed).map(Trial::describe).collect()
}
