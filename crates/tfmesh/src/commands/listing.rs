//! A plan, for people and as JSON.

use std::collections::HashSet;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use serde_json::{Value, json};
use tf_config::File;

use crate::decision::Decision;
use crate::options::Options;
use crate::pin::{Pin, Spelled, Target};
use crate::report;
use crate::source::redacted;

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
    line: usize,
    /// The line that holds the version.
    code: String,
}

impl<'a> Listing<'a> {
    pub fn new(decisions: Vec<(&'a Pin, Decision)>, unreadable: &'a [anyhow::Error]) -> Result<Self> {
        let (mut entries, mut open): (Vec<Entry<'a>>, Option<(File, Vec<usize>)>) = (Vec::new(), None);
        for (pin, decision) in decisions {
            let (file, breaks) = match open.take().filter(|(file, _)| file.path == pin.file.path) {
                Some(same) => same,
                None => pin.file.read_again().map(with_line_breaks)?,
            };
            let before = breaks.partition_point(|at| *at < pin.offset);
            let start = before.checked_sub(1).map_or(0, |previous| breaks[previous] + 1);
            // A JSON file can be one line.
            let span = start.max(pin.offset.saturating_sub(200))..breaks[before].min(pin.comment.code_end + 2000);
            let code = String::from_utf8_lossy(file.bytes.get(span).unwrap_or_default());
            let code = redacted(code.trim_start_matches('\u{feff}').trim()).replace(char::is_control, " ");
            entries.push(Entry { pin, decision, line: before + 1, code });
            open = Some((file, breaks));
        }
        Ok(Self { entries, unreadable })
    }

    pub fn changes(&self) -> impl Iterator<Item = (&'a Pin, &Spelled)> {
        self.entries.iter().filter_map(|entry| Some((entry.pin, entry.decision.change()?)))
    }

    pub fn count(&self, action: char) -> usize {
        self.entries.iter().filter(|entry| entry.decision.action().0 == action).count()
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
        let mut summary = format!("Plan: {} to upgrade, {} to downgrade", self.count('+'), self.count('-'));
        for status in ["no suitable version", "left alone", "failed"] {
            let count = self.entries.iter().filter(|entry| entry.decision.status().1 == status).count();
            if count > 0 {
                summary += &format!(", {count} {}{status}", if status.starts_with("no") { "with " } else { "" });
            }
        }
        if shown.is_empty() { format!("{summary}\n") } else { format!("{LEGEND}\n{shown}{summary}\n") }
    }

    pub fn json(&self, is_ok: bool, is_applied: bool) -> Value {
        let errors = self.errors();
        json!({
            "ok": is_ok && errors.is_empty(),
            "applied": is_applied,
            "upgrades": self.count('+'),
            "downgrades": self.count('-'),
            "needs_init_upgrade": self.changes().any(|(pin, _)| pin.target == Target::Provider),
            "pins": Vec::from_iter(self.entries.iter().map(Entry::json)),
            "errors": errors,
        })
    }

    /// Returns whether there are any.
    pub fn report_errors(&self) -> bool {
        self.errors().iter().map(|error| report::note(&format!("error: {error}"))).count() > 0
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

/// The last one stands for the end of the file.
fn with_line_breaks(file: File) -> (File, Vec<usize>) {
    let breaks = (0..file.bytes.len()).filter(|at| file.bytes[*at] == b'\n').chain([file.bytes.len()]).collect();
    (file, breaks)
}

impl Entry<'_> {
    fn place(&self) -> String {
        format!("{}:{}", self.pin.file.path.display(), self.line)
    }

    fn text(&self, is_coloured: bool) -> String {
        let ((action, verb), (status, state)) = (self.decision.action(), self.decision.status());
        let (remark, colour) = match &self.decision {
            Decision::Take { .. } if action == '~' => (state.into(), None),
            Decision::Take { to, .. } => (
                format!("{verb} to {state} = {to}"),
                Some(if action == '+' { AnsiColor::Green } else { AnsiColor::Yellow }),
            ),
            Decision::LeftAlone(reason) => (format!("{state}: {reason}"), None),
            Decision::NothingSuitable | Decision::Failed(_) => (state.into(), Some(AnsiColor::Red)),
        };
        let style = Style::new().fg_color(colour.filter(|_| is_coloured).map(Into::into));
        format!(
            "{} in {}\n{style}{action}/{status} {} // {remark}{style:#}\n\n",
            self.pin.title(),
            self.place(),
            self.code
        )
    }

    fn json(&self) -> Value {
        let Self { pin, decision, line, .. } = self;
        let (to, reason) = match decision {
            Decision::Take { to, .. } => (Some(to.to_string()), None),
            Decision::LeftAlone(reason) | Decision::Failed(reason) => (None, Some(reason)),
            Decision::NothingSuitable => (None, None),
        };
        json!({
            "target": pin.target.to_string(),
            "name": pin.name,
            "file": pin.file.path.to_string_lossy(),
            "line": line,
            "source": pin.source.as_deref().map(redacted),
            "constraint": pin.comment.candidate.as_ref().map(|comment| &comment.text),
            "from": pin.version_text().map(redacted),
            "to": to,
            "action": decision.action().1,
            "status": decision.status().1,
            "reason": reason,
        })
    }
}
