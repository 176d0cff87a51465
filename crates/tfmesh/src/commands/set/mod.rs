//! `set` gives every pin of one name or source the same value. If any of those pins cannot take it, none is changed.

mod checks;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tf_versions::Tool;

use self::checks::{Checked, checked_constraint, checked_versions, refusal};
use super::entries::{Aim, locked_pins};
use super::planner::{Planner, Survey};
use super::unused_rules;
use crate::output::{self, escape};
use crate::pin::{Pin, Target, Written};
use crate::remote::Remote;
use crate::report::{self, LOCK_FILE_NOTE};
use crate::resolve::{Candidate, Movable, Resolver, Step};
use crate::settings::{FILE_NAME, Set, SetAttribute};
use crate::workspace::{self, Workspace};
use crate::write::{Batch, Edit, Staging};

/// What `set` prints about its pins.
#[derive(Default)]
struct Summary {
    lines: Vec<String>,
    changes: Vec<Value>,
}

pub fn run(settings: &Set) -> Result<ExitCode> {
    let workspace = Workspace::open(&settings.selection)?;
    match settings.attribute {
        SetAttribute::Version if !settings.is_forced => set_version(&workspace, settings),
        _ => set_text(&workspace, settings),
    }
    .map(|()| ExitCode::SUCCESS)
}

/// Makes the same checks as `apply`, and updates the same lock files.
fn set_version(workspace: &Workspace<'_>, settings: &Set) -> Result<()> {
    let survey = Survey::of(workspace, false);
    let all = survey.pins.whole()?;
    let pins = selected(all, settings)?;
    let remote = Remote::new(&settings.network);
    unused_rules::check(all, &locked_pins(&survey.roots, &survey.scope), &settings.policies, &remote, false)?;
    let mut summary = Summary::default();
    let mut candidates = HashMap::new();
    let mut versions = Vec::new();
    for (pin, Checked { current, new, answer }) in pins.iter().copied().zip(checked_versions(&pins, settings, &remote)?)
    {
        let text = new.to_string();
        Edit::version(pin, &text).with_context(|| refusal(pin))?;
        versions.push((pin, new.version.clone()));
        match current {
            Some(current) => {
                summary.add(pin, pin.version_text(), &text, settings);
                let movable = Movable::only_to(current, Step { version: new.version, text });
                candidates.insert(std::ptr::from_ref(pin), Candidate::LookedUp(movable, answer));
            }
            None => summary.lines.push(format!(
                "{}: the range of {} allows {text} already",
                pin.file.path.display(),
                pin.title()
            )),
        }
    }
    let candidate = |pin| (pin, candidates.remove(&std::ptr::from_ref(pin)).unwrap_or(Candidate::Unselected));
    let resolver = Resolver::new(all.iter().map(candidate).collect());
    let aim = (&settings.policies, Aim::Set(&versions));
    let planner = Planner::new(&survey, &remote, aim, settings.locking.as_ref(), !settings.is_dry_run);
    let mut decided = planner.decide(&resolver, &[])?;

    if let Some(error) = decided.plan.locks.iter().flat_map(|locks| locks.errors()).next() {
        bail!("nothing was changed: {error}");
    }
    if let Some((decision, reason)) = decided.plan.first_held_back() {
        let way = if decision.is_unproved && !decided.plan.runs_init() {
            "--run-init to let the real tool check the move, or "
        } else {
            ""
        };
        bail!("{}: {reason}. Pass {way}--force to write the version unchecked", refusal(decision.pin));
    }
    if !settings.is_dry_run {
        planner.write(&mut decided, &settings.selection.folder, &settings.network.variables)?;
    }
    let plan = &decided.plan;
    let mut result = summary.json(settings);
    if let Some(locks) = &plan.locks {
        result["locks"] = report::locks::json(locks);
        result["not_checked"] = plan.unchecked_json();
    }
    let notes = plan.notes_text();
    let locks = plan.lock_summary(if settings.is_dry_run { "to update" } else { "updated" });
    summary.print(
        &result,
        &format!("{}{}{notes}{locks}", plan.lock_remarks(|_| true, false), plan.unchecked_text(true)),
        settings,
    )
}

/// Writes a constraint comment, or a version that `--force` has left unchecked.
fn set_text(workspace: &Workspace<'_>, settings: &Set) -> Result<()> {
    let all = workspace.pins(None);
    let mut summary = Summary::default();
    let mut edits = Vec::new();
    for pin in selected(all.whole()?, settings)? {
        let value = &settings.value;
        let new = if settings.is_forced {
            value.clone()
        } else {
            checked_constraint(pin, value).with_context(|| refusal(pin))?
        };
        let is_plain = pin.comment.constraint(pin.rules()).is_ok();
        let constraint = pin.comment.candidate.as_ref().filter(|_| is_plain).map(|comment| comment.text.as_str());
        let (old, edit) = match settings.attribute {
            SetAttribute::Version => (pin.version_text(), Edit::version(pin, &new)),
            SetAttribute::Constraint => (constraint, Edit::constraint(pin, &new)),
        };
        let edit = edit.with_context(|| refusal(pin))?;
        edits.extend(summary.add(pin, old, &new, settings).then_some(edit));
    }
    let batch = Batch::new(&edits)?;
    if !settings.is_dry_run {
        let mut staging = Staging::new(&settings.selection.folder, workspace.leftovers())?;
        batch.stage(&mut staging)?;
        staging.commit()?;
        if settings.attribute == SetAttribute::Version && edits.iter().any(|edit| edit.pin.target == Target::Provider) {
            summary.lines.push(LOCK_FILE_NOTE.into());
        }
    }
    summary.print(&summary.json(settings), "", settings)
}

impl Summary {
    /// Returns whether the pin changes.
    fn add(&mut self, pin: &Pin, old: Option<&str>, new: &str, settings: &Set) -> bool {
        let old = old.unwrap_or_default();
        let attribute = settings.attribute.name();
        let file = pin.file.path.display().to_string();
        let verb = if settings.is_dry_run { "would change" } else { "changed" };
        if old == new {
            self.lines.push(format!("{file}: the {attribute} of {} is {new:?} already", pin.title()));
        } else {
            self.lines.push(format!("{file}: {verb} the {attribute} of {} from {old:?} to {new:?}", pin.title()));
            self.changes.push(json!({ "file": file, "attribute": attribute, "from": old, "to": new }));
        }
        old != new
    }

    fn json(&self, settings: &Set) -> Value {
        json!({ "ok": true, "applied": !settings.is_dry_run, "changes": self.changes })
    }

    /// `rest` is escaped already.
    fn print(&self, json: &Value, rest: &str, settings: &Set) -> Result<()> {
        let lines = String::from_iter(self.lines.iter().map(|line| escape::line(line) + "\n"));
        if settings.as_json { output::json(json) } else { output::print(&(lines + rest), false) }
    }
}

fn selected<'a>(all: &'a [Pin], settings: &Set) -> Result<Vec<&'a Pin>> {
    let mut pins = match &settings.pins {
        Some(name) => workspace::named(all, name)?,
        None => all.iter().filter(|pin| settings.policies.selects(pin)).collect(),
    };
    ensure!(
        !pins.is_empty(),
        "no pin has a source that the pattern matches; `tfmesh plan --json` lists each pin's source"
    );
    if pins.iter().any(|pin| pin.version_text().is_some()) {
        // A version file that cannot be read may hold a version too.
        pins.retain(|pin| pin.version_text().is_some() || pin.is_version_file);
    }
    match settings.attribute {
        SetAttribute::Version => Ok(with_those_that_share(of_one_tool(pins, settings.selection.tool)?, all)),
        SetAttribute::Constraint => without_version_files(pins, &settings.value),
    }
}

/// Other version managers may misread a comment in a version file. So `set` writes none there, and only removes one.
fn without_version_files<'a>(pins: Vec<&'a Pin>, constraint: &str) -> Result<Vec<&'a Pin>> {
    // A version file that cannot be read is refused later, with its own fault.
    let (files, others): (Vec<_>, Vec<_>) =
        pins.into_iter().partition(|pin| pin.is_version_file && pin.version_text().is_some() && !constraint.is_empty());
    if files.is_empty() {
        return Ok(others);
    }
    let paths = BTreeSet::from_iter(files.iter().map(|pin| pin.file.path.display().to_string()));
    let advice = format!(
        "tfmesh writes no constraint in {}, because other version managers may misread a comment. To limit a version \
         file, add a [[rule]] to {FILE_NAME} with source = \"terraform\" and constraint = {constraint:?}",
        Vec::from_iter(paths).join(", ")
    );
    ensure!(!others.is_empty(), "nothing was changed: {advice}");
    output::note(&format!("note: {advice}"));
    Ok(others)
}

/// Keeps only one tool's pins. If some files are only for Terraform and others only for OpenTofu, `--tool` must choose.
fn of_one_tool(mut pins: Vec<&Pin>, chosen: Option<Tool>) -> Result<Vec<&Pin>> {
    let has = |tool| pins.iter().any(|pin| pin.target == Target::Terraform && pin.tool == Some(tool));
    if Tool::BOTH.into_iter().all(has) {
        match chosen {
            Some(chosen) => pins.retain(|pin| pin.tool.is_none_or(|tool| tool == chosen)),
            // A version file that cannot be read stands for both tools. It is refused later, with its own fault.
            None => ensure!(
                pins.iter().any(|pin| pin.is_version_file && pin.version_text().is_none()),
                "the files pin both Terraform and OpenTofu; choose one with --tool"
            ),
        }
    }
    Ok(pins)
}

/// Adds the pins that share a written version with one of `pins`. Editing a local changes every pin that uses the
/// local, so the value must suit each of them.
fn with_those_that_share<'a>(pins: Vec<&'a Pin>, all: &'a [Pin]) -> Vec<&'a Pin> {
    let place = |pin: &'a Pin| match &pin.written {
        Written::Text { span, .. } => Ok((&pin.file.path, span)),
        _ => Err(std::ptr::from_ref(pin)),
    };
    let places: HashSet<_> = pins.into_iter().map(place).collect();
    all.iter().filter(|pin| places.contains(&place(pin))).collect()
}
