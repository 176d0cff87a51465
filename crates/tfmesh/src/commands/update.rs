//! `plan` and `apply`.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::locks::{self, Locks, Moves, ProviderMove};
use crate::output;
use crate::pin::Pin;
use crate::remote::Remote;
use crate::report::{self, LOCK_FILE_NOTE, Plan};
use crate::resolve::lock::Outcomes;
use crate::resolve::{Action, Candidate, Limits, Movable, Resolver};
use crate::settings::{Format, Update};
use crate::workspace::{self, Folders, Scan};
use crate::write::{Batch, Staging};

pub fn plan(settings: &Update, is_check: bool) -> Result<ExitCode> {
    let scan = Scan::run(&settings.selection)?;
    let plan = decide(&scan, settings, false)?;
    let is_due = is_check && (plan.changes().next().is_some() || plan.stale_locks() > 0 || plan.needs_init_upgrade());
    match settings.format {
        Format::Text { is_verbose, may_be_coloured } => plan.print(is_verbose, may_be_coloured)?,
        Format::Json => output::json(&plan.json(!is_due, false))?,
        Format::Markdown => output::print(&plan.markdown(), false)?,
    }
    if is_due {
        output::note("Updates are due: run `tfmesh apply`.");
    }
    Ok(if plan.report_errors() || is_due { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

pub fn apply(settings: &Update, is_approved: bool) -> Result<ExitCode> {
    let format = settings.format;
    let scan = Scan::run(&settings.selection)?;
    let plan = decide(&scan, settings, true)?;
    let edits = plan.edits()?;
    let has_changes = !edits.is_empty() || plan.stale_locks() > 0;
    if let Format::Text { is_verbose, may_be_coloured } = format {
        plan.print(is_verbose, may_be_coloured)?;
    }
    let has_failures = plan.report_errors();
    if has_changes && !is_approved {
        if !matches!(format, Format::Text { .. }) {
            plan.text(false, false).lines().for_each(output::note);
        }
        ask()?;
    }
    let batch = Batch::new(&edits).context("nothing was changed")?;
    let mut staging = Staging::new(&scan.folder, &scan.leftovers)?;
    batch.stage(&mut staging)?;
    plan.locks.iter().try_for_each(|outcomes| locks::stage(outcomes, &mut staging))?;
    staging.commit()?;

    if format == Format::Json {
        output::json(&plan.json(true, true))?;
    } else if format == Format::Markdown {
        output::print(&plan.markdown(), false)?;
    } else if has_changes {
        let mut text = format!(
            "\nApply complete: {} upgraded, {} downgraded\n",
            plan.count(Action::Upgrade),
            plan.count(Action::Downgrade)
        );
        match &plan.locks {
            Some(locks) if !locks.is_empty() => text += &format!("{}\n", report::locks::summary(locks, "updated")),
            None if plan.needs_init_upgrade() => text += &format!("{LOCK_FILE_NOTE}\n"),
            _ => {}
        }
        output::print(&text, false)?;
    }
    Ok(if has_failures { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn ask() -> Result<()> {
    output::note("");
    output::note("Make these changes? Type `yes` to confirm. Any other answer changes nothing.");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    ensure!(answer.trim().eq_ignore_ascii_case("yes"), "nothing was changed; answer `yes`, or pass --auto-approve");
    Ok(())
}

/// If a lock file fails, the pins in its folder must stay. That can change the plans of other folders, so this decides
/// again until no further folder is held back.
fn decide<'a>(scan: &'a Scan, settings: &Update, will_write: bool) -> Result<Plan<'a>> {
    let remote = Remote::new(&settings.network);
    let resolver = Resolver::new(candidates(scan, settings, &remote)?);
    let plan_within = |limits: &Limits| Plan::new(resolver.decide(scan, limits), &scan.errors);
    let Some(locking) = &settings.locking else { return Ok(plan_within(&Limits::default())) };

    let selection = &settings.selection;
    let locks = Locks::read(Folders::of(selection)?.folders, selection.tool, locking, &remote, will_write);
    let mut limits = locks.limits();
    let mut outcomes = Outcomes::default();
    loop {
        let mut plan = plan_within(&limits);
        outcomes = locks.judge(moves_of(&plan)?, &outcomes);
        let held = outcomes.held();
        if held.len() == limits.held.len() {
            plan.locks = Some(outcomes);
            return Ok(plan);
        }
        limits.held = held;
    }
}

fn moves_of(plan: &Plan<'_>) -> Result<Moves> {
    let providers = plan.provider_moves().map(|(pin, version)| {
        let folders = pin.units.iter().map(PathBuf::as_path).chain([pin.file.folder()]);
        ProviderMove {
            source: pin.source.clone().unwrap_or_else(|| pin.name.clone()),
            folders: folders.filter_map(|folder| Path::new(".").join(folder).canonicalize().ok()).collect(),
            version: version.clone(),
        }
    });
    Ok(Moves { files: Batch::new(&plan.edits()?)?.new_bytes()?, providers: providers.collect() })
}

/// Looks up the source of each selected pin that may move.
fn candidates<'a>(scan: &'a Scan, settings: &Update, remote: &Remote<'_>) -> Result<Vec<(&'a Pin, Candidate)>> {
    let Update { targets, policies, .. } = settings;
    // A target may be in a file that could not be read. That file is already reported as an error.
    for target in targets.iter().filter(|_| scan.errors.is_empty()) {
        workspace::named(&scan.pins, target)?;
    }
    let movable = |pin: &Pin| {
        let is_targeted = targets.is_empty() || targets.iter().any(|target| target.matches(pin));
        (is_targeted && policies.selects(pin)).then(|| Movable::of(pin, &policies.of(pin)))
    };
    let movables: Vec<_> = scan.pins.par_iter().map(movable).collect();
    let is_unmatched = movables.iter().all(Option::is_none) && !scan.pins.is_empty() && scan.errors.is_empty();
    ensure!(!is_unmatched, "no pin has a source that --source matches; `tfmesh plan --json` lists each pin's source");

    let asked = scan.pins.iter().zip(&movables).filter(|(_, movable)| matches!(movable, Some(Ok(_))));
    let mut answers = remote.published_for(&Vec::from_iter(asked.map(|(pin, _)| pin))).into_iter();
    let candidate = |(pin, movable)| match movable {
        None => Ok((pin, Candidate::Unselected)),
        Some(Err(reason)) => Ok((pin, Candidate::LeftAlone(reason))),
        Some(Ok(movable)) => Ok((pin, Candidate::LookedUp(movable, answers.next().context("no answer")?))),
    };
    scan.pins.iter().zip(movables).map(candidate).collect()
}
