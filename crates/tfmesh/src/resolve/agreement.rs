//! Constraints that one version must satisfy together, and how far that lets their pins move.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use tf_config::Provider;
use tf_versions::{Request, Tool, Version};

use super::constraint::{Constraint, Kind, Mover, Planned, exact};
use super::group::PinGroup;
use super::movable::Step;
use crate::workspace::Scope;

/// The constraints on one provider, or on the tool, in one root.
pub struct Agreement<'a> {
    pub constraints: Vec<Constraint<'a>>,
    pub tool: Tool,
    /// None for the tool's own version.
    pub provider: Option<&'a Provider>,
    /// False if it is only possible that anybody runs `init` with these constraints.
    pub is_certain: bool,
}

/// Reduces moves until every agreement holds. The loop ends, because a group's step only ever gets smaller, until the
/// group stays.
pub fn reach(agreements: &[Agreement<'_>], groups: &mut [PinGroup<'_, '_>], scope: &Scope<'_>) {
    let mut by_group = HashMap::<usize, Vec<usize>>::new();
    for (index, agreement) in agreements.iter().enumerate() {
        for group in agreement.constraints.iter().filter_map(|constraint| constraint.group) {
            by_group.entry(group).or_default().push(index);
        }
    }
    let mut queue = VecDeque::from_iter(0..agreements.len());
    let mut is_queued = vec![true; agreements.len()];
    while let Some(index) = queue.pop_front() {
        is_queued[index] = false;
        for (group, step, reason) in agreements[index].smaller_steps(groups, scope) {
            groups[group].hold_back(step, reason);
            queue.extend(by_group[&group].iter().filter(|other| !std::mem::replace(&mut is_queued[**other], true)));
        }
    }
}

impl Agreement<'_> {
    pub fn holds_today(&self, groups: &[PinGroup<'_, '_>]) -> bool {
        self.holds(groups, |constraint| constraint.brought_by.is_empty())
    }

    /// Whether some version satisfies these constraints if no pin moves. It may be installed but no longer published.
    fn holds(&self, groups: &[PinGroup<'_, '_>], counts: fn(&&Constraint<'_>) -> bool) -> bool {
        let requests = Vec::from_iter(self.constraints.iter().filter(counts).map(Constraint::before));
        let lowest = BTreeSet::from_iter(requests.iter().filter_map(Request::lowest_allowed));
        let offer = self.constraints.iter().find_map(|constraint| groups[constraint.group?].offer());
        let published = offer.into_iter().flat_map(|offer| offer.releases()).map(|release| &release.version);
        lowest.iter().chain(published).any(|version| requests.iter().all(|request| request.allows(version)))
    }

    /// The groups that must take a smaller step, each with its new step and the reason.
    fn smaller_steps(&self, groups: &[PinGroup<'_, '_>], scope: &Scope<'_>) -> Vec<(usize, Option<Step>, String)> {
        let mut all = Vec::from_iter(self.constraints.iter().map(|constraint| constraint.planned(groups)));
        // Sort the pins that stay first, and then the smallest moves. They exclude a version soonest, and make the
        // clearest reason.
        all.sort_by_key(|planned| planned.mover.as_ref().map(|mover| &mover.step.version));
        let movers = || all.iter().filter_map(|planned| Some((planned, planned.mover.as_ref()?)));
        let is_for_the_tool = |mover: &Mover<'_>| mover.group.is_for(self.tool);
        let guide = movers().min_by_key(|(_, mover)| !is_for_the_tool(mover));
        let Some(offer) = guide.and_then(|(_, mover)| mover.group.offer()) else { return Vec::new() };

        // `init` selects a prerelease only where it is named.
        let is_named =
            |version: &Version| all.iter().any(|it| [&it.after, &it.before].map(exact).contains(&Some(version)));
        let is_selectable = |version: &&'_ Version| !version.is_prerelease() || is_named(version);
        let published = || offer.choices.iter().map(|it| &it.version).filter(is_selectable);
        let suits_all =
            |version: &Version, suits: &dyn Fn(&Planned<'_>, &Version) -> bool| all.iter().all(|it| suits(it, version));
        let as_planned = |planned: &Planned<'_>, version: &Version| planned.after.allows(version);
        // No version above an exact pin can satisfy all constraints, and searching those versions for each unit would
        // be slow.
        let ceiling = all.iter().filter_map(|it| exact(&it.after)).min();
        let reachable = ceiling.map_or(offer.choices.as_slice(), |ceiling| offer.up_to(ceiling));
        let within_reach = || reachable.iter().map(|it| &it.version).filter(is_selectable);
        let targets = BTreeSet::from_iter(movers().map(|(_, mover)| &mover.step.version));
        if targets.iter().any(|it| suits_all(it, &as_planned))
            || within_reach().take(if ceiling.is_some() { 1 } else { usize::MAX }).any(|it| suits_all(it, &as_planned))
        {
            return Vec::new();
        }

        let common = within_reach().find(|version| all.iter().all(|it| it.allows_by_moving(version)));
        let common =
            common.or_else(|| published().find(|version| all.iter().all(|it| it.allows_by_moving_or_staying(version))));
        let must_all_stay = common.is_none() && self.holds(groups, |_| true);
        let has_a_version_file = self.constraints.iter().any(|it| matches!(it.kind, Kind::VersionFile(..)));

        let goes_too_far = |(planned, mover): &(&Planned<'_>, &Mover<'_>)| match common {
            Some(version) => !as_planned(planned, version),
            // Pins that already contradict each other are each judged alone, unless the engine selects the tool's
            // version by them.
            None => must_all_stay || (has_a_version_file && is_for_the_tool(mover)),
        };
        let reason_against = |target: &Version| {
            let rival = all.iter().find(|other| !as_planned(other, target)).unwrap_or(&all[0]);
            format!("the pin must agree with {}", rival.describe(scope))
        };
        let reasons = BTreeMap::from_iter(targets.iter().map(|target| (*target, reason_against(target))));
        let smaller_step = |(planned, mover): (&Planned<'_>, &Mover<'_>)| {
            (mover.index, common.and_then(|version| planned.lower(version)), reasons[&mover.step.version].clone())
        };
        movers().filter(goes_too_far).map(smaller_step).collect()
    }
}
