//! `lock`: brings the lock files up to date with the constraints, and moves no pin.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::locks::{self, Locks, Moves};
use crate::remote::Remote;
use crate::resolve::lock::Outcomes;
use crate::settings::Lock;
use crate::workspace::Workspace;
use crate::write::Staging;
use crate::{output, report};

pub fn run(settings: &Lock) -> Result<ExitCode> {
    let Lock { ref selection, ref locking, ref network, is_check, as_json } = *settings;
    let workspace = Workspace::open(selection)?;
    let roots = workspace.roots();
    let remote = Remote::new(network);
    let outcomes =
        Locks::new(&workspace, &roots, locking, &remote, !is_check)?.judge(Moves::default(), &Outcomes::default());
    if !is_check {
        let mut staging = Staging::new(&selection.folder, workspace.leftovers())?;
        locks::stage(&outcomes, &mut staging)?;
        staging.commit()?;
    }

    let errors = outcomes.errors();
    let is_due = is_check && outcomes.stale_count() > 0;
    let is_ok = errors.is_empty() && !is_due && outcomes.left_count() == 0;
    if as_json {
        output::json(
            &json!({ "ok": is_ok, "applied": !is_check, "locks": report::locks::json(&outcomes), "errors": errors }),
        )?;
    } else {
        let summary = report::locks::summary(&outcomes, if is_check { "out of date" } else { "updated" });
        output::print(&format!("{}{summary}\n", report::locks::text(&outcomes)), false)?;
    }
    errors.iter().for_each(|error| output::note(&format!("error: {error}")));
    if is_due {
        output::note("Run `tfmesh lock` to update the lock files.");
    } else if outcomes.is_empty() {
        output::note(
            "No lock file was found. tfmesh only updates existing lock files: create one with \
             `terraform init` or `tofu init`, or pass --recursive to look in subfolders.",
        );
    }
    Ok(if is_ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
