//! `lock`: brings the lock files up to date with the constraints, and moves no pin.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::entries::{Aim, locked_pins};
use super::planner::{Planner, Survey};
use super::unused_rules;
use crate::remote::Remote;
use crate::resolve::Resolver;
use crate::settings::Lock;
use crate::workspace::Workspace;
use crate::{output, report};

pub fn run(settings: &Lock) -> Result<ExitCode> {
    let Lock { ref selection, ref policies, ref locking, ref network, is_check, as_json } = *settings;
    let workspace = Workspace::open(selection)?;
    workspace.ensure_listed()?;
    let survey = Survey::of(&workspace, false);
    let remote = Remote::new(network);
    unused_rules::check(&survey.pins.all, &locked_pins(&survey.roots, &survey.scope), policies, &remote, false)?;
    let planner = Planner::new(&survey, &remote, (policies, Aim::Update(&[])), Some(locking), !is_check);
    let mut decided = planner.decide(&Resolver::new(Vec::new()), &[])?;
    if !is_check {
        planner.write(&mut decided, &selection.folder, &network.variables)?;
    }

    let unchecked = decided.plan.unchecked_text(true);
    let outcomes = decided.plan.locks.unwrap_or_default();
    let errors = outcomes.errors();
    let is_due = is_check && outcomes.stale_count() > 0;
    let is_ok = errors.is_empty() && !is_due && outcomes.left_count() == 0 && !(is_check && outcomes.has_stuck());
    if as_json {
        output::json(
            &json!({ "ok": is_ok, "applied": !is_check, "locks": report::locks::json(&outcomes), "errors": errors }),
        )?;
    } else {
        let summary = report::locks::summary(&outcomes, if is_check { "out of date" } else { "updated" });
        output::print(&format!("{}{unchecked}{summary}\n", report::locks::text(&outcomes.0, true)), false)?;
    }
    errors.iter().for_each(|error| output::note(&format!("error: {error}")));
    if is_due {
        output::note(if locking.upgrades {
            "Run `tfmesh lock --upgrade` to update the lock files."
        } else {
            "Run `tfmesh lock` to update the lock files."
        });
    } else if outcomes.is_empty() {
        output::note(
            "No lock file was found. tfmesh only updates existing lock files that git does not ignore: create one with \
             `terraform init` or `tofu init`, or pass --recursive to look in subfolders.",
        );
    }
    Ok(if is_ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
