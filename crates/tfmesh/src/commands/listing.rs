//! A plan, for people and as JSON.

use std::collections::HashSet;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use serde_json::{Value, json};

use crate::address::redacted;
use crate::decision::{Action, Decision, Status};
use crate::options::Options;
use crate::pin::{Pin, Spelled, Target};
use crate::report;

const LEGEND: &str = "\
Each pin is marked ACTION/STATUS:
  Actions:  + upgrade    - downgrade    ~ no change
  Status:   * latest available    . latest allowed    x no suitable version    ! failed
";

pub struct Listing<'a> {
    entries: Vec<Entry<'a>>,
    unreadable: &'a [anyhow::Error],
}

struct Entry<'a> {
    pin: &'a Pin,
    decision: Decision,
}

impl<'a> Listing<'a> {
    pub fn new(decisions: Vec<(&'a Pin, Decision)>, unreadable: &'a [anyhow::Error]) -> Self {
        Self { entries: decisions.into_iter().map(|(pin, decision)| Entry { pin, decision }).collect(), unreadable }
    }

    pub fn changes(&self) -> impl Iterator<Item = (&'a Pin, &Spelled)> {
        self.entries.iter().filter_map(|entry| Some((entry.pin, entry.decision.change()?)))
    }

    pub fn count(&self, action: Action) -> usize {
        self.entries.iter().filter(|entry| entry.decision.action() == action).count()
    }

    pub fn print(&self, options: &Options<'_>) -> Result<()> {
        let is_coloured = !options.switch("no-color")?;
        report::print(&self.text(options.switch("verbose")?, is_coloured), is_coloured)
    }

    pub fn text(&self, is_verbose: bool, is_coloured: bool) -> String {
        let is_shown = |entry: &&Entry<'_>| {
            is_verbose || entry.decision.change().is_some() || !matches!(entry.decision, Decision::Take { .. })
        };
        let shown: String = self.entries.iter().filter(is_shown).map(|entry| entry.text(is_coloured)).collect();
        let mut summary =
            format!("Plan: {} to upgrade, {} to downgrade", self.count(Action::Upgrade), self.count(Action::Downgrade));
        for (status, words) in [
            (Status::NothingSuitable, "with no suitable version"),
            (Status::LeftAlone, "left alone"),
            (Status::Failed, "failed"),
        ] {
            let count = self.entries.iter().filter(|entry| entry.decision.status() == status).count();
            if count > 0 {
                summary += &format!(", {count} {words}");
            }
        }
        if shown.is_empty() { format!("{summary}\n") } else { format!("{LEGEND}\n{shown}{summary}\n") }
    }

    pub fn json(&self, is_ok: bool, is_applied: bool) -> Value {
        let errors = self.errors();
        json!({
            "ok": is_ok && errors.is_empty(),
            "applied": is_applied,
            "upgrades": self.count(Action::Upgrade),
            "downgrades": self.count(Action::Downgrade),
            "needs_init_upgrade": self.changes().any(|(pin, _)| pin.target == Target::Provider),
            "pins": Vec::from_iter(self.entries.iter().map(Entry::json)),
            "errors": errors,
        })
    }

    /// Returns whether there are any.
    pub fn report_errors(&self) -> bool {
        let errors = self.errors();
        for error in &errors {
            report::note(&format!("error: {error}"));
        }
        !errors.is_empty()
    }

    /// Each cause once, however many pins share it.
    fn errors(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        let of_sources = self.entries.iter().filter_map(|entry| match &entry.decision {
            Decision::Failed(cause) if seen.insert(cause) => {
                Some(format!("{}: {}: {cause}", entry.place(), entry.pin.title()))
            }
            _ => None,
        });
        self.unreadable.iter().map(ToString::to_string).chain(of_sources).collect()
    }
}

impl Entry<'_> {
    fn place(&self) -> String {
        format!("{}:{}", self.pin.file.path.display(), self.pin.line.number)
    }

    fn text(&self, is_coloured: bool) -> String {
        let ((action, verb), (status, state)) =
            (action_names(self.decision.action()), status_names(self.decision.status()));
        let remark = match (&self.decision, self.decision.change()) {
            (Decision::LeftAlone(reason), _) => format!("{state}: {reason}"),
            (_, Some(to)) => format!("{verb} to {state} = {to}"),
            (_, None) => state.into(),
        };
        let colour = match (self.decision.action(), self.decision.status()) {
            (Action::Upgrade, _) => Some(AnsiColor::Green),
            (Action::Downgrade, _) => Some(AnsiColor::Yellow),
            (_, Status::NothingSuitable | Status::Failed) => Some(AnsiColor::Red),
            _ => None,
        };
        let style = Style::new().fg_color(colour.filter(|_| is_coloured).map(Into::into));
        format!(
            "{} in {}\n{style}{action}/{status} {} // {remark}{style:#}\n\n",
            self.pin.title(),
            self.place(),
            self.pin.line.shown
        )
    }

    fn json(&self) -> Value {
        let Self { pin, decision } = self;
        let (to, reason) = match decision {
            Decision::Take { to, .. } => (Some(to.to_string()), None),
            Decision::LeftAlone(reason) | Decision::Failed(reason) => (None, Some(reason)),
            Decision::NothingSuitable => (None, None),
        };
        json!({
            "target": pin.target.to_string(),
            "name": pin.name,
            "file": pin.file.path.to_string_lossy(),
            "line": pin.line.number,
            "source": pin.source.as_deref().map(redacted),
            "constraint": pin.comment.candidate.as_ref().map(|comment| &comment.text),
            "from": pin.version_text().map(redacted),
            "to": to,
            "action": action_names(decision.action()).1,
            "status": status_names(decision.status()).1,
            "reason": reason,
        })
    }
}

/// The symbol, and the word that JSON has too.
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
