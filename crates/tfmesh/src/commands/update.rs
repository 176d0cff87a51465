//! `plan` and `apply`.

use std::io;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::locks::{self, Locks, Moves};
use super::unused_rules;
use crate::output;
use crate::pin::Pin;
use crate::remote::{Answer, Published, Remote};
use crate::report::{self, LOCK_FILE_NOTE, Plan};
use crate::resolve::lock::Outcomes;
use crate::resolve::{Action, Candidate, Limits, Movable, Resolver};
use crate::settings::{Format, Update};
use crate::workspace::{self, Pins, Roots, Workspace};
use crate::write::{Batch, Staging};

pub fn plan(settings: &Update, is_check: bool) -> Result<ExitCode> {
    let workspace = Workspace::open(&settings.selection)?;
    let (pins, roots) = read(&workspace);
    let plan = decide(&workspace, &pins, &roots, settings, false)?;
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
    let workspace = Workspace::open(&settings.selection)?;
    let (pins, roots) = read(&workspace);
    let plan = decide(&workspace, &pins, &roots, settings, true)?;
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
    let mut staging = Staging::new(&settings.selection.folder, workspace.leftovers())?;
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

fn read(workspace: &Workspace<'_>) -> (Pins, Roots) {
    let mut roots = workspace.roots();
    let pins = workspace.pins(Some(&roots));
    workspace.complete(&mut roots, &pins.all);
    (pins, roots)
}

/// If a lock file fails, the pins in its folder must stay. That can change the plans of other folders, so this decides
/// again until no further folder is held back.
fn decide<'a>(
    workspace: &Workspace<'_>,
    pins: &'a Pins,
    roots: &Roots,
    settings: &Update,
    will_write: bool,
) -> Result<Plan<'a>> {
    let remote = Remote::new(&settings.network);
    unused_rules::check(&pins.all, settings, &remote)?;
    let resolver = Resolver::new(candidates(pins, settings, &remote)?);
    let plan_within = |limits: &Limits| Plan::new(resolver.decide(roots, &workspace.base, limits), &pins.errors);
    let Some(locking) = &settings.locking else { return Ok(plan_within(&Limits::default())) };

    let locks = Locks::new(workspace, roots, locking, &remote, will_write)?;
    let mut limits = locks.limits();
    let mut outcomes = Outcomes::default();
    loop {
        let failures = outcomes.failures().count();
        let mut plan = plan_within(&limits);
        let files = Batch::new(&plan.edits()?)?.new_bytes()?;
        outcomes = locks.judge(Moves { files, providers: plan.provider_moves().collect() }, &outcomes);
        if outcomes.failures().count() == failures {
            plan.locks = Some(outcomes);
            return Ok(plan);
        }
        limits.held = outcomes.held();
    }
}

/// Looks up the source of each selected pin that may move.
fn candidates<'a>(pins: &'a Pins, settings: &Update, remote: &Remote<'_>) -> Result<Vec<(&'a Pin, Candidate)>> {
    let Update { targets, policies, .. } = settings;
    // A target may be in a file that could not be read. That file is already reported as an error.
    for target in targets.iter().filter(|_| pins.errors.is_empty()) {
        workspace::named(&pins.all, target)?;
    }
    let movable = |pin: &Pin| {
        let is_targeted = targets.is_empty() || targets.iter().any(|target| target.matches(pin));
        (is_targeted && policies.selects(pin)).then(|| Movable::of(pin, &policies.of(pin)))
    };
    let movables: Vec<_> = pins.all.par_iter().map(movable).collect();
    let is_unmatched = movables.iter().all(Option::is_none) && !pins.all.is_empty() && pins.errors.is_empty();
    ensure!(!is_unmatched, "no pin has a source that --source matches; `tfmesh plan --json` lists each pin's source");

    let asked = pins.all.iter().zip(&movables).filter(|(_, movable)| matches!(movable, Some(Ok(_))));
    let mut answers = remote.published_for(&Vec::from_iter(asked.map(|(pin, _)| pin))).into_iter();
    let candidate = |(pin, movable)| match movable {
        None => Ok((pin, Candidate::Unselected)),
        Some(Err(reason)) => Ok((pin, Candidate::LeftAlone(reason))),
        Some(Ok(movable)) => Ok((pin, looked_up(pin, movable, answers.next().context("no answer")?, remote))),
    };
    pins.all.iter().zip(movables).map(candidate).collect()
}

fn looked_up(pin: &Pin, mut movable: Movable, answer: Answer, remote: &Remote<'_>) -> Candidate {
    if let (Some(current), Ok(Published::Versions(listed))) = (movable.exact(), answer.as_deref()) {
        movable.is_withdrawn = !listed.contains(&current.version) && remote.lacks_download(pin, &current.version);
    }
    Candidate::LookedUp(movable, answer)
}
