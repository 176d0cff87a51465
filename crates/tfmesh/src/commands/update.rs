//! `plan` and `apply`.

use std::io;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::entries::{Aim, locked_pins};
use super::planner::{Decided, Planner, Survey};
use super::unused_rules;
use crate::output;
use crate::pin::{Commit, Pin};
use crate::remote::{Answer, Remote};
use crate::report::Plan;
use crate::resolve::{Action, Candidate, Movable, Resolver};
use crate::settings::{Format, Update};
use crate::workspace::{self, Pins, Workspace};

pub fn plan(settings: &Update, is_check: bool) -> Result<ExitCode> {
    let workspace = Workspace::open(&settings.selection)?;
    let survey = Survey::of(&workspace, settings.moves_commits);
    let remote = Remote::new(&settings.network);
    let plan = decide(&planner(&survey, &remote, settings, false), &remote, settings)?.plan;
    let advice = plan.what_is_due().filter(|_| is_check);
    match settings.format {
        Format::Text { is_verbose, may_be_coloured } => plan.print(is_verbose, may_be_coloured)?,
        Format::Json => output::json(&plan.json(advice.is_none(), false))?,
        Format::Markdown { is_verbose } => print_markdown(&plan, is_verbose, settings)?,
        Format::Majors => output::print(&plan.major_sources(&settings.policies), false)?,
    }
    advice.inspect(|advice| output::note(advice));
    Ok(if plan.report_errors() || advice.is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

pub fn apply(settings: &Update, is_approved: bool) -> Result<ExitCode> {
    let format = settings.format;
    let workspace = Workspace::open(&settings.selection)?;
    let survey = Survey::of(&workspace, settings.moves_commits);
    let remote = Remote::new(&settings.network);
    let planner = planner(&survey, &remote, settings, true);
    let mut decided = decide(&planner, &remote, settings)?;
    let plan = &decided.plan;
    let has_changes = plan.has_changes();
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
    planner.write(&mut decided, &settings.selection.folder, &settings.network.variables)?;

    let plan = &decided.plan;
    if format == Format::Json {
        output::json(&plan.json(true, true))?;
    } else if let Format::Markdown { is_verbose } = format {
        print_markdown(plan, is_verbose, settings)?;
    } else if has_changes {
        let upgraded = plan.count(Action::Upgrade);
        let downgraded = plan.count(Action::Downgrade);
        let is_new =
            |index: usize| decided.inits.iter().any(|root| root.location == decided.locks[index].root().location);
        let unchecked = if decided.inits.is_empty() { String::new() } else { plan.unchecked_text(false) };
        let of_init = plan.lock_remarks(is_new, false) + &unchecked;
        let summary = plan.lock_summary("updated");
        output::print(
            &format!("\n{of_init}Apply complete: {upgraded} upgraded, {downgraded} downgraded\n{summary}"),
            false,
        )?;
    }
    Ok(if has_failures { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn print_markdown(plan: &Plan<'_>, is_verbose: bool, settings: &Update) -> Result<()> {
    output::print(&plan.markdown(is_verbose, &settings.network.variables.terragrunt_registry()), false)
}

fn ask() -> Result<()> {
    output::note("");
    output::note("Make these changes? Type `yes` to confirm. Any other answer changes nothing.");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    ensure!(answer.trim().eq_ignore_ascii_case("yes"), "nothing was changed; answer `yes`, or pass --auto-approve");
    Ok(())
}

fn planner<'a>(survey: &'a Survey<'a>, remote: &'a Remote<'a>, settings: &'a Update, will_write: bool) -> Planner<'a> {
    let aim = (&settings.policies, Aim::Update(&settings.targets));
    Planner::new(survey, remote, aim, settings.locking.as_ref(), will_write)
}

fn decide<'a>(planner: &Planner<'a>, remote: &Remote<'_>, settings: &Update) -> Result<Decided<'a>> {
    let Survey { pins, roots, scope, .. } = planner.survey;
    let locked = if settings.locking.is_some() { locked_pins(roots, scope) } else { Vec::new() };
    unused_rules::check(&pins.all, &locked, &settings.policies, remote, true)?;
    planner.decide(&Resolver::new(candidates(pins, &locked, settings, remote)?), &pins.errors)
}

/// Looks up the source of each selected pin that may move.
fn candidates<'a>(
    pins: &'a Pins,
    locked: &[Pin],
    settings: &Update,
    remote: &Remote<'_>,
) -> Result<Vec<(&'a Pin, Candidate)>> {
    let Update { targets, policies, .. } = settings;
    // A target may be in a file that could not be read. That file is already reported as an error.
    for target in targets.iter().filter(|target| pins.errors.is_empty() && !locked.iter().any(|it| target.matches(it)))
    {
        workspace::named(&pins.all, target)?;
    }
    let is_selected =
        |pin: &Pin| (targets.is_empty() || targets.iter().any(|it| it.matches(pin))) && policies.selects(pin);
    let movable = |pin: &Pin| is_selected(pin).then(|| Movable::of(pin, &policies.of(pin)));
    let movables: Vec<_> = pins.all.par_iter().map(movable).collect();
    let is_matched = movables.iter().any(Option::is_some) || locked.iter().any(is_selected);
    let is_unmatched = !is_matched && !pins.all.is_empty() && pins.errors.is_empty();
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
    if let (Some(Commit::Followed { id, .. }), Some(tag), Ok(_)) = (pin.commit.as_deref(), pin.version_text(), &answer)
    {
        match remote.commit_of(pin, tag) {
            Some(commit) if commit.starts_with(id) => {}
            Some(_) => {
                return Candidate::LeftAlone(format!(
                    "the commit is not that of the tag `{tag}`: either the tag has moved, or the comment is wrong"
                ));
            }
            None => {
                return Candidate::LeftAlone(format!(
                    "the repository has no tag `{tag}`: either the tag was deleted, or the comment is wrong"
                ));
            }
        }
    }
    movable.is_withdrawn = movable.exact().is_some_and(|current| remote.has_removed(pin, &current.version));
    Candidate::LookedUp(movable, answer)
}
