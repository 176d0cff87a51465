//! A plan, as text and as JSON.

use std::collections::HashSet;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use rayon::prelude::*;
use serde_json::{Value, json};
use tf_versions::Version;

use super::{LOCK_FILE_NOTE, locks, markdown};
use crate::output::{self, escape, redacted};
use crate::pin::{Pin, Target};
use crate::resolve::lock::Outcomes;
use crate::resolve::{Action, Decision, Outcome, Status};
use crate::write::Edit;

const LEGEND: &str = "\
Each pin is marked ACTION/STATUS:
  Actions:  + upgrade    - downgrade    ~ no change
  Status:   * latest available    . latest allowed    x no suitable version    ! failed
";

pub struct Plan<'a> {
    decisions: Vec<Decision<'a>>,
    unreadable: &'a [String],
    /// None without `--lock`.
    pub locks: Option<Outcomes>,
}

impl<'a> Plan<'a> {
    pub fn new(decisions: Vec<Decision<'a>>, unreadable: &'a [String]) -> Self {
        Self { decisions, unreadable, locks: None }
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

    /// Each provider pin that changes, with the release that the change is for.
    pub fn provider_moves(&self) -> impl Iterator<Item = (&'a Pin, &Version)> {
        let of_providers = self.decisions.iter().filter(|decision| decision.pin.target == Target::Provider);
        of_providers.filter_map(|decision| Some((decision.pin, decision.moves_for.as_ref()?)))
    }

    pub fn stale_locks(&self) -> usize {
        self.locks.as_ref().map_or(0, Outcomes::stale_count)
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
        if let Some(locks) = self.locks.as_ref().filter(|locks| !locks.is_empty()) {
            summary = format!("{}{summary}\n{}", locks::text(locks), locks::summary(locks, "to update"));
        }
        summary += &format!("\n{}", self.tally());
        if shown.is_empty() { format!("{summary}\n") } else { format!("{LEGEND}\n{shown}{summary}\n") }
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
        let locks = Vec::from_iter(self.locks.iter().flat_map(locks::remarks));
        markdown::body(&self.decisions, &locks, &self.errors(), &format!("{}.{note}", self.tally()))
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
