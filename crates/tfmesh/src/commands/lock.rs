//! `lock`: brings the lock files up to date with the constraints, and moves no pin.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use crate::lock::{Moves, Outcomes, with_locks};
use crate::options::Options;
use crate::report;
use crate::scan::Folders;
use crate::staging::Staging;

pub fn run(options: &Options<'_>) -> Result<ExitCode> {
    let (is_check, as_json) = (options.switch("check")?, options.switch("json")?);
    let Folders { folders, leftovers } = Folders::of(options)?;
    let outcomes =
        with_locks(folders, options, !is_check, |locks| Ok(locks.judge(Moves::default(), &Outcomes::default())))?;
    if !is_check {
        let mut staging = Staging::new(&options.folder(), &leftovers)?;
        outcomes.stage(&mut staging)?;
        staging.commit()?;
    }

    let (errors, is_due) = (outcomes.errors(), is_check && outcomes.stale_count() > 0);
    let is_ok = errors.is_empty() && !is_due && outcomes.left_count() == 0;
    if as_json {
        report::json(&json!({ "ok": is_ok, "applied": !is_check, "locks": outcomes.json(), "errors": errors }))?;
    } else {
        let summary = outcomes.summary(if is_check { "out of date" } else { "updated" });
        report::print(&format!("{}{summary}\n", outcomes.text()), false)?;
    }
    errors.iter().for_each(|error| report::note(&format!("error: {error}")));
    if is_due {
        report::note("Run `tfmesh lock` to update the lock files.");
    } else if outcomes.is_empty() {
        report::note(
            "No lock file was found. tfmesh only updates existing lock files: create one with \
             `terraform init` or `tofu init`, or pass --recursive to look in subfolders.",
        );
    }
    Ok(if is_ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
