//! A plan as text.

use anstyle::{AnsiColor, Style};
use anyhow::Result;

use super::groups::{self, place, reason_of, some_of};
use super::locks;
use super::plan::{Plan, action_names, status_names};
use crate::output::{self, escape};
use crate::pin::Target;
use crate::resolve::{Action, Decision, Outcome, Status};

const LEGEND: &str = "\
Each pin is marked ACTION/STATUS:
  Actions:  + upgrade    - downgrade    ~ no change
  Status:   * latest available    . latest allowed    x no suitable version    ! failed
";

impl Plan<'_> {
    pub fn print(&self, is_verbose: bool, may_be_coloured: bool) -> Result<()> {
        let is_coloured = may_be_coloured && output::shows_colours();
        output::print(&self.text(is_verbose, is_coloured), is_coloured)
    }

    pub fn text(&self, is_verbose: bool, is_coloured: bool) -> String {
        let is_shown = |Decision { outcome, .. }: &&Decision<'_>| {
            is_verbose || !matches!(outcome, Outcome::Take { action: Action::None, held_back: None, .. })
        };
        let groups = groups::of_decisions(self.distinct().filter(is_shown), is_verbose);
        let shown = String::from_iter(groups.iter().map(|group| group_text(group, is_coloured)));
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
        let notes = self.notes_text();
        let remarks = self.lock_remarks(|_| true, is_verbose) + &self.unchecked_text(is_verbose);
        let end = format!("{remarks}{notes}{summary}\n{last_lines}");
        if shown.is_empty() { end } else { format!("{LEGEND}\n{shown}{end}") }
    }

    /// What happens to the lock files with these indices.
    pub fn lock_remarks(&self, is_shown: impl Fn(usize) -> bool, is_verbose: bool) -> String {
        let all = self.locks.iter().flat_map(|locks| &locks.0).enumerate();
        locks::text(all.filter(|(index, _)| is_shown(*index)).map(|(_, outcome)| outcome), is_verbose)
    }
}

fn group_text(group: &[&Decision<'_>], is_coloured: bool) -> String {
    let Decision { pin, outcome, users, .. } = group[0];
    let (action, verb) = action_names(outcome.action());
    let (status, state) = status_names(outcome.status());
    let mut remark = outcome.change().map_or(state.into(), |to| format!("{verb} to {state} = {to}"));
    let reasons = group.iter().filter_map(|it| it.outcome.reason()).filter(|_| outcome.status() != Status::Failed);
    remark.extend(reason_of(reasons).map(|reason| format!(": {reason}")));

    let (heading, shown) = if group.len() == 1 {
        let others = if *users > 1 { format!(" and {} more", users - 1) } else { String::new() };
        (format!("{}{others} in {}", pin.title(), place(pin)), pin.line.shown.clone())
    } else {
        let source = groups::source(pin);
        let title = match pin.target {
            _ if group.iter().any(|other| groups::source(other.pin) != source) => "pins of several sources".into(),
            Target::Terraform => source,
            target => format!("{target} {source}"),
        };
        let places = some_of(group.iter().map(|it| place(it.pin)), false);
        let version = groups::common_version(group).unwrap_or_else(|| "…".into());
        (format!("{title} in {} places: {places}", group.len()), version)
    };
    let colour = match (outcome.action(), outcome.status()) {
        (Action::Upgrade, _) => Some(AnsiColor::Green),
        (Action::Downgrade, _) => Some(AnsiColor::Yellow),
        (_, Status::NothingSuitable | Status::Failed) => Some(AnsiColor::Red),
        _ => None,
    };
    let style = Style::new().fg_color(colour.filter(|_| is_coloured).map(Into::into));
    let line = escape::line(&format!("{action}/{status} {shown} // {remark}"));
    format!("{}\n{style}{line}{style:#}\n\n", escape::line(&heading))
}
