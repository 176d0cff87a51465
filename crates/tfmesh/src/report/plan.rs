//! A plan, as text and as JSON.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use rayon::prelude::*;
use serde_json::{Value, json};
use tf_versions::Version;

use super::{LOCK_FILE_NOTE, locks, markdown};
use crate::output::{self, escape, redacted};
use crate::pin::{Pin, Target};
use crate::resolve::lock::Outcomes;
use crate::resolve::{Action, Decision, Outcome, Status, Unchecked};
use crate::write::Edit;

const LEGEND: &str = "\
Each pin is marked ACTION/STATUS:
  Actions:  + upgrade    - downgrade    ~ no change
  Status:   * latest available    . latest allowed    x no suitable version    ! failed
";

const FIRST_FEW: usize = 3;

pub struct Plan<'a> {
    decisions: Vec<Decision<'a>>,
    unreadable: &'a [String],
    /// None under `--lock=false`.
    pub locks: Option<Outcomes>,
    pub unchecked: Vec<Unchecked>,
    /// The roots in which the real `init` runs. None without `--run-init`.
    pub inits: Option<Vec<String>>,
}

impl<'a> Plan<'a> {
    pub fn new(decisions: Vec<Decision<'a>>, unreadable: &'a [String]) -> Self {
        Self { decisions, unreadable, locks: None, unchecked: Vec::new(), inits: None }
    }

    /// The decisions without repeats. Pins that share one written version count as one.
    fn distinct(&self) -> impl Iterator<Item = &Decision<'a>> {
        self.decisions.iter().filter(|decision| !decision.is_repeat)
    }

    pub fn changes(&self) -> impl Iterator<Item = (&'a Pin, &str)> {
        self.distinct().filter_map(|decision| Some((decision.pin, decision.outcome.change()?)))
    }

    /// One edit for each change. A repeat can need an edit too, because each unit of a stack has its own
    /// `values.version`.
    pub fn edits(&self) -> Result<Vec<Edit<'a>>> {
        let with_bytes = self.decisions.iter().filter(|decision| !decision.is_repeat || decision.pin.echo.is_some());
        with_bytes.filter_map(|decision| Some(Edit::version(decision.pin, decision.outcome.change()?))).collect()
    }

    /// The end of each such pin that changes, with the release that the change is for.
    pub fn moves_of(&self, target: Target) -> impl Iterator<Item = ((&Path, usize), &Version)> {
        let decisions = self.decisions.iter().filter(move |decision| decision.pin.target == target);
        decisions.filter_map(|decision| decision.pin.end().zip(decision.moves_for.as_ref()))
    }

    /// The first pin that does not get the version that it would take on its own, with the reason.
    pub fn first_held_back(&self) -> Option<(&Decision<'a>, &str)> {
        self.decisions.iter().find_map(|decision| Some((decision, decision.outcome.reason()?)))
    }

    pub fn runs_init(&self) -> bool {
        self.inits.is_some()
    }

    pub fn has_changes(&self) -> bool {
        self.changes().next().is_some() || self.locks.as_ref().is_some_and(|locks| locks.stale_count() > 0)
    }

    /// What the user must do so that `plan --check` passes.
    pub fn what_is_due(&self) -> Option<&'static str> {
        let any_lock = |has: fn(&Outcomes) -> bool| self.locks.as_ref().is_some_and(has);
        Some(match () {
            () if self.has_changes() && self.runs_init() => "Updates are due: run `tfmesh apply --run-init`.",
            () if self.has_changes() => "Updates are due: run `tfmesh apply`.",
            () if any_lock(|locks| locks.left_count() > 0) => {
                "A lock file is out of date, and only the real tool can update it: pass --run-init to `apply`, or run \
                 `init -upgrade` in that folder."
            }
            () if any_lock(Outcomes::has_stuck) => {
                "A lock file has a version that it should not have, and no other is allowed: change a constraint or a rule."
            }
            () => return None,
        })
    }

    pub fn count(&self, action: Action) -> usize {
        self.distinct().filter(|decision| decision.outcome.action() == action).count()
    }

    pub fn print(&self, is_verbose: bool, may_be_coloured: bool) -> Result<()> {
        let is_coloured = may_be_coloured && output::shows_colours();
        output::print(&self.text(is_verbose, is_coloured), is_coloured)
    }

    pub fn text(&self, is_verbose: bool, is_coloured: bool) -> String {
        let is_shown = |Decision { outcome, .. }: &&Decision<'_>| {
            is_verbose || !matches!(outcome, Outcome::Take { action: Action::None, held_back: None, .. })
        };
        let shown = Vec::from_iter(self.distinct().filter(is_shown));
        let shown: String = shown.par_iter().map(|decision| pin_text(decision, is_coloured)).collect();
        let mut summary =
            format!("Plan: {} to upgrade, {} to downgrade", self.count(Action::Upgrade), self.count(Action::Downgrade));
        for (status, words) in [
            (Status::NothingSuitable, "with no suitable version"),
            (Status::LeftAlone, "left alone"),
            (Status::Failed, "failed"),
        ] {
            let count = self.distinct().filter(|decision| decision.outcome.status() == status).count();
            if count > 0 {
                summary += &format!(", {count} {words}");
            }
        }
        let locks = self.locks.iter().filter(|locks| !locks.is_empty()).map(|locks| locks::summary(locks, "to update"));
        let last_lines = locks.chain(self.init_line()).chain(self.held_line()).chain([self.tally()]);
        let last_lines = String::from_iter(last_lines.map(|line| escape::line(&line) + "\n"));
        let end = format!("{}{}{summary}\n{last_lines}", self.lock_remarks(|_| true), self.unchecked_text(is_verbose));
        if shown.is_empty() { end } else { format!("{LEGEND}\n{shown}{end}") }
    }

    /// What happens to the lock files with these indices.
    pub fn lock_remarks(&self, is_shown: impl Fn(usize) -> bool) -> String {
        let all = self.locks.iter().flat_map(|locks| &locks.0).enumerate();
        locks::text(all.filter(|(index, _)| is_shown(*index)).map(|(_, outcome)| outcome))
    }

    /// One line, or nothing if there is nothing to say about lock files.
    pub fn lock_summary(&self, verb: &str) -> String {
        match &self.locks {
            Some(locks) if !locks.is_empty() => format!("{}\n", locks::summary(locks, verb)),
            None if self.needs_init_upgrade() => format!("{LOCK_FILE_NOTE}\n"),
            _ => String::new(),
        }
    }

    /// Each reason stands once, with its roots.
    fn unchecked_lines(&self, is_verbose: bool) -> Vec<String> {
        let mut by_reason = BTreeMap::<&str, Vec<&str>>::new();
        self.unchecked.iter().for_each(|it| by_reason.entry(&it.reason).or_default().push(&it.root));
        let line =
            |(reason, roots): (_, Vec<_>)| format!("Root not checked: {}: {reason}", some_of(&roots, is_verbose));
        by_reason.into_iter().map(line).collect()
    }

    pub fn unchecked_text(&self, is_verbose: bool) -> String {
        let lines = String::from_iter(self.unchecked_lines(is_verbose).iter().map(|line| escape::line(line) + "\n"));
        if lines.is_empty() { lines } else { lines + "\n" }
    }

    pub fn unchecked_json(&self) -> Value {
        self.unchecked.iter().map(|Unchecked { root, reason }| json!({ "root": root, "reason": reason })).collect()
    }

    fn init_line(&self) -> Option<String> {
        let roots = Vec::from_iter(self.inits.iter().flatten().map(String::as_str));
        (!roots.is_empty()).then(|| format!("The real `init` runs in: {}", some_of(&roots, true)))
    }

    fn held_line(&self) -> Option<String> {
        let counted = |count: usize, what: &str| {
            (count > 0).then(|| format!("{count} {what}{}", if count == 1 { "" } else { "s" }))
        };
        let pins = counted(self.distinct().filter(|decision| decision.is_unproved).count(), "pin");
        let locks = counted(self.locks.as_ref().map_or(0, Outcomes::held_count), "lock file");
        let what = Vec::from_iter(pins.into_iter().chain(locks)).join(" and ");
        let advice = match self.runs_init() {
            true => "--run-init works only in a selected root with a folder and a lock file of its own",
            false => "pass --run-init to let the real tool prove the moves",
        };
        (!what.is_empty()).then(|| format!("Held for lack of proof: {what}; {advice}"))
    }

    /// Counts every pin, so that a plan without changes also shows how many pins tfmesh could not judge.
    fn tally(&self) -> String {
        let due = self.changes().count();
        let current = self.distinct().filter(|each| each.outcome.is_current()).count();
        let tally =
            format!("Pins: {due} due, {current} current, {} not judged", self.distinct().count() - due - current);
        match self.unreadable.len() {
            0 => tally,
            1 => format!("{tally}; 1 file could not be read"),
            count => format!("{tally}; {count} files could not be read"),
        }
    }

    pub fn markdown(&self) -> String {
        let note = if self.needs_init_upgrade() && self.locks.is_none() {
            format!("\n\n{LOCK_FILE_NOTE}")
        } else {
            String::new()
        };
        let held = self.held_line().map(|line| format!("\n\n{line}.")).unwrap_or_default();
        let locks = Vec::from_iter(self.locks.iter().flat_map(|locks| &locks.0).filter_map(locks::remarks));
        let lists = [("Errors", self.errors()), ("Not checked", self.unchecked_lines(true))];
        markdown::body(&self.decisions, &locks, &lists, &format!("{}.{note}{held}", self.tally()))
    }

    pub fn needs_init_upgrade(&self) -> bool {
        match &self.locks {
            Some(locks) => locks.left_count() > 0,
            None => self.changes().any(|(pin, _)| pin.target == Target::Provider),
        }
    }

    pub fn json(&self, is_ok: bool, is_applied: bool) -> Value {
        let errors = self.errors();
        let mut plan = json!({
            "ok": is_ok && errors.is_empty(),
            "applied": is_applied,
            "upgrades": self.count(Action::Upgrade),
            "downgrades": self.count(Action::Downgrade),
            "needs_init_upgrade": self.needs_init_upgrade(),
            "pins": Vec::from_iter(self.decisions.iter().map(pin_json)),
            "errors": errors,
        });
        if let Some(locks) = &self.locks {
            plan["locks"] = locks::json(locks);
            plan["not_checked"] = self.unchecked_json();
        }
        plan
    }

    /// Prints the errors, and returns whether there were any.
    pub fn report_errors(&self) -> bool {
        let errors = self.errors();
        for error in &errors {
            output::note(&format!("error: {error}"));
        }
        !errors.is_empty()
    }

    /// Lists each cause once, however many pins share it.
    fn errors(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        let of_sources = self.decisions.iter().filter_map(|Decision { pin, outcome, .. }| match outcome {
            Outcome::Failed(cause) if seen.insert(cause) => Some(format!("{}: {}: {cause}", place(pin), pin.title())),
            _ => None,
        });
        self.unreadable.iter().cloned().chain(of_sources).chain(self.locks.iter().flat_map(Outcomes::errors)).collect()
    }
}

/// The first few names, and how many more there are.
fn some_of(names: &[&str], takes_all: bool) -> String {
    let (shown, rest) = names.split_at(if takes_all { names.len() } else { names.len().min(FIRST_FEW) });
    shown.join(", ") + &if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) }
}

fn place(pin: &Pin) -> String {
    format!("{}:{}", pin.file.path.display(), pin.line.number)
}

fn pin_text(Decision { pin, outcome, users, .. }: &Decision<'_>, is_coloured: bool) -> String {
    let (action, verb) = action_names(outcome.action());
    let (status, state) = status_names(outcome.status());
    let mut remark = outcome.change().map_or(state.into(), |to| format!("{verb} to {state} = {to}"));
    if let Some(reason) = outcome.reason().filter(|_| outcome.status() != Status::Failed) {
        remark += &format!(": {reason}");
    }
    let colour = match (outcome.action(), outcome.status()) {
        (Action::Upgrade, _) => Some(AnsiColor::Green),
        (Action::Downgrade, _) => Some(AnsiColor::Yellow),
        (_, Status::NothingSuitable | Status::Failed) => Some(AnsiColor::Red),
        _ => None,
    };
    let style = Style::new().fg_color(colour.filter(|_| is_coloured).map(Into::into));
    let others = if *users > 1 { format!(" and {} more", users - 1) } else { String::new() };
    let heading = escape::line(&format!("{}{others} in {}", pin.title(), place(pin)));
    let line = escape::line(&format!("{action}/{status} {} // {remark}", pin.line.shown));
    format!("{heading}\n{style}{line}{style:#}\n\n")
}

fn pin_json(Decision { pin, outcome, latest, .. }: &Decision<'_>) -> Value {
    json!({
        "target": pin.target.to_string(),
        "name": pin.name,
        "file": pin.file.path.to_string_lossy(),
        "line": pin.line.number,
        "source": pin.source.as_deref().map(redacted),
        "constraint": pin.comment.candidate.as_ref().map(|comment| &comment.text),
        "from": pin.version_text().map(redacted),
        "to": if let Outcome::Take { to, .. } = outcome { Some(to) } else { None },
        "latest": latest,
        "action": action_names(outcome.action()).1,
        "status": status_names(outcome.status()).1,
        "reason": outcome.reason(),
    })
}

/// The action's symbol in a plan, and its name in text and in JSON.
fn action_names(action: Action) -> (char, &'static str) {
    match action {
        Action::Upgrade => ('+', "upgrade"),
        Action::Downgrade => ('-', "downgrade"),
        Action::None => ('~', "none"),
    }
}

fn status_names(status: Status) -> (char, &'static str) {
    match status {
        Status::LatestAvailable => ('*', "latest available"),
        Status::LatestAllowed => ('.', "latest allowed"),
        Status::NothingSuitable => ('x', "no suitable version"),
        Status::LeftAlone => ('x', "left alone"),
        Status::Failed => ('!', "failed"),
    }
}
