//! The lines that sum a plan up, in text and in Markdown.

use std::collections::BTreeSet;

use tf_versions::{Constraint, Rules, Tool, Version};

use super::groups::{grouped, kind_of, reason_of, some_of};
use super::plan::Plan;
use super::{LOCK_FILE_NOTE, locks};
use crate::output::escape;
use crate::pin::{Pin, Target};
use crate::resolve::lock::{Outcomes, State};
use crate::resolve::{Action, Decision, Outcome, Unchecked};
use crate::settings::Policies;

const CI_NOTE: &str = "Note: tfmesh doesn't read CI or Atlantis settings, so change the tool's version there too.";
const LICENCE_NOTE: &str = "Note: Terraform's licence changes with 1.6, from the MPL to the Business Source License.";
const FIRST_UNDER_BUSL: [u64; 2] = [1, 6];

impl Plan<'_> {
    /// Counts every pin, so that a plan without changes also shows how many pins tfmesh could not judge.
    pub(super) fn tally(&self) -> String {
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

    /// One line, or nothing if there is nothing to say about lock files.
    pub fn lock_summary(&self, verb: &str) -> String {
        match &self.locks {
            Some(locks) if !locks.is_empty() => format!("{}\n", locks::summary(locks, verb)),
            None if self.needs_init_upgrade() => format!("{LOCK_FILE_NOTE}\n"),
            _ => String::new(),
        }
    }

    /// What a reviewer should know about a move of the tool.
    pub(super) fn notes(&self) -> Vec<&'static str> {
        let of_tool =
            || self.decisions.iter().filter(|it| it.pin.target == Target::Terraform && it.outcome.change().is_some());
        let is_under_busl = |version: &Version| version.numbers() >= FIRST_UNDER_BUSL.as_slice();
        let changes_licence = |Decision { pin, moves_for, .. }: &Decision<'_>| {
            let lowest =
                || Constraint::parse(pin.version_text()?, Rules::Module(Tool::Terraform)).ok()?.lowest_allowed();
            pin.tool_in_use() == Tool::Terraform
                && moves_for.as_ref().is_some_and(is_under_busl)
                && lowest().is_some_and(|old| !is_under_busl(&old))
        };
        let notes = [of_tool().next().map(|_| CI_NOTE), of_tool().any(changes_licence).then_some(LICENCE_NOTE)];
        notes.into_iter().flatten().collect()
    }

    pub fn notes_text(&self) -> String {
        self.notes().into_iter().map(|note| format!("{note}\n")).collect()
    }

    /// Each reason stands once, with its roots.
    pub(super) fn unchecked_lines(&self, is_verbose: bool) -> Vec<String> {
        let groups = grouped(&self.unchecked, |it| if is_verbose { it.reason.clone() } else { kind_of(&it.reason) });
        let line = |group: Vec<&Unchecked>| {
            let roots = some_of(group.iter().map(|it| it.root.clone()), is_verbose);
            let reason = reason_of(group.iter().map(|it| it.reason.as_str())).unwrap_or_default();
            format!("{} not checked: {roots}: {reason}", if group.len() > 1 { "Roots" } else { "Root" })
        };
        groups.into_iter().map(line).collect()
    }

    pub fn unchecked_text(&self, is_verbose: bool) -> String {
        let lines = String::from_iter(self.unchecked_lines(is_verbose).iter().map(|line| escape::line(line) + "\n"));
        if lines.is_empty() { lines } else { lines + "\n" }
    }

    pub(super) fn init_line(&self) -> Option<String> {
        let roots = self.inits.as_ref().filter(|roots| !roots.is_empty())?;
        Some(format!("The real `init` runs in: {}", some_of(roots.iter().cloned(), true)))
    }

    pub(super) fn held_line(&self) -> Option<String> {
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

    /// One line for each source with a major upgrade, of a pin or in a lock file.
    pub fn major_sources(&self, policies: &Policies) -> String {
        let is_major =
            |it: &&Decision<'_>| matches!(it.outcome, Outcome::Take { is_major: true, action: Action::Upgrade, .. });
        let mut all =
            BTreeSet::from_iter(self.decisions.iter().filter(is_major).map(|it| policies.pattern_for(it.pin)));
        for outcome in self.locks.iter().flat_map(|locks| &locks.0) {
            let State::Stale { changes, .. } = &outcome.state else { continue };
            let majors = changes.iter().filter(|change| locks::is_major(change));
            all.extend(majors.map(|change| policies.pattern_for(&Pin::of_locked(&change.provider, Tool::Terraform))));
        }
        all.iter().map(|pattern| escape::line(pattern) + "\n").collect()
    }
}
