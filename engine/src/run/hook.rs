//! Obeys a hook's `suppress_stdout`, which Terragrunt ignores when the hook's command goes through an engine.

use anyhow::{Context, Result, ensure};
use tf_config::terragrunt::Configs;

use super::job::Job;
use crate::caller::Notice;
use crate::unit;

/// True only if the unit's files prove that the hook does not suppress its stdout.
pub fn shows_stdout(job: &Job, name: &str, notify: &dyn Fn(Notice)) -> bool {
    let suppresses = suppresses_stdout(job, name).inspect_err(|cause| {
        notify(Notice::Info(format!(
            "the stdout of the hook {name:?} is withheld, because the engine cannot tell whether the hook sets \
             `suppress_stdout`: {cause:#}"
        )));
    });
    matches!(suppresses, Ok(false))
}

fn suppresses_stdout(job: &Job, name: &str) -> Result<bool> {
    let variables = &job.command_line.variables;
    let folder = unit::own_folder(&job.folder, variables)?;
    // Another unit in the hook's `working_dir` may have a hook of the same name.
    let is_the_hooks_unit = folder != job.folder || unit::is_where_terragrunt_started(&folder, variables);
    ensure!(is_the_hooks_unit, "the hook runs outside its unit's working copy");
    let configs = Configs::default();
    let unit = match unit::other_config(&folder, variables)? {
        Some(file) => Some(configs.unit_of_file(&file)?),
        None => configs.unit(&folder)?,
    };
    let unit = unit.with_context(|| format!("{} has no terragrunt.hcl", folder.display()))?;
    unit.hook_suppresses_stdout(name)?.context("the engine finds no hook of that name in the unit's HCL files")
}
