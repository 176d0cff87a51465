//! A plan as data, and as JSON.

use std::path::Path;

use serde_json::{Value, json};
use tf_versions::Version;

use super::groups::{self, grouped, kind_of, place};
use super::locks;
use crate::output::{self, redacted};
use crate::pin::{Pin, Target};
use crate::resolve::lock::Outcomes;
use crate::resolve::{Action, Decision, Outcome, Status, Unchecked};

pub struct Plan<'a> {
    pub(super) decisions: Vec<Decision<'a>>,
    pub(super) unreadable: &'a [String],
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
    pub(super) fn distinct(&self) -> impl Iterator<Item = &Decision<'a>> {
        self.decisions.iter().filter(|decision| !decision.is_repeat)
    }

    pub fn changes(&self) -> impl Iterator<Item = (&'a Pin, &str)> {
        self.distinct().filter_map(|decision| Some((decision.pin, decision.outcome.change()?)))
    }

    /// Like [`Self::changes`], with the repeats that need an edit of their own. Each unit of a stack has its own
    /// `values.version`.
    pub fn new_texts(&self) -> impl Iterator<Item = (&'a Pin, &str)> {
        let with_bytes = self.decisions.iter().filter(|decision| !decision.is_repeat || decision.pin.echo.is_some());
        with_bytes.filter_map(|decision| Some((decision.pin, decision.outcome.change()?)))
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
                "A lock file is out of date, and only the real tool can update it. The plan says what to run."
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

    pub fn unchecked_json(&self) -> Value {
        self.unchecked.iter().map(|Unchecked { root, reason }| json!({ "root": root, "reason": reason })).collect()
    }

    pub fn needs_init_upgrade(&self) -> bool {
        match &self.locks {
            Some(locks) => locks.left_count() > 0,
            None => self.changes().any(|(pin, _)| pin.target == Target::Provider),
        }
    }

    pub fn json(&self, is_ok: bool, is_applied: bool) -> Value {
        let errors = self.errors_with(Outcomes::errors);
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

    /// Lists each cause once, however many pins or lock files share it.
    pub(super) fn errors(&self) -> Vec<String> {
        self.errors_with(locks::errors)
    }

    fn errors_with(&self, of_locks: fn(&Outcomes) -> Vec<String>) -> Vec<String> {
        let failed = self.decisions.iter().filter_map(|Decision { pin, outcome, .. }| match outcome {
            Outcome::Failed(cause) => Some((pin, cause)),
            _ => None,
        });
        // A cause that names no address may be the same for several sources.
        let groups = grouped(failed, |(pin, cause)| (groups::source(pin), kind_of(cause)));
        let firsts = grouped(groups.into_iter().map(|group| group[0]), |(_, cause)| *cause).into_iter().map(|it| it[0]);
        let of_sources = firsts.map(|(pin, cause)| format!("{}: {}: {cause}", place(pin), pin.title()));
        self.unreadable.iter().cloned().chain(of_sources).chain(self.locks.iter().flat_map(of_locks)).collect()
    }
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
pub(super) fn action_names(action: Action) -> (char, &'static str) {
    match action {
        Action::Upgrade => ('+', "upgrade"),
        Action::Downgrade => ('-', "downgrade"),
        Action::None => ('~', "none"),
    }
}

pub(super) fn status_names(status: Status) -> (char, &'static str) {
    match status {
        Status::LatestAvailable => ('*', "latest available"),
        Status::LatestAllowed => ('.', "latest allowed"),
        Status::NothingSuitable => ('x', "no suitable version"),
        Status::LeftAlone => ('x', "left alone"),
        Status::Failed => ('!', "failed"),
    }
}
