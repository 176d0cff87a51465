//! Constraints that one version must satisfy together, and how far that lets their pins move.

use std::collections::{HashMap, VecDeque};
use std::path::Path;

use tf_versions::{Operator, Request, Tool, Version};

use super::folder::Requirement;
use crate::resolve::group::PinGroup;
use crate::resolve::movable::Step;

/// The constraints on one provider, or on the tool, in one root module.
pub struct Agreement<'a> {
    pub parties: Vec<Party<'a>>,
    pub tool: Tool,
    /// Whether a version file is among the parties.
    pub is_chosen_by_a_file: bool,
}

/// One constraint of an agreement.
pub struct Party<'a> {
    requirement: &'a Requirement,
    before: Request,
    /// The index of the group whose edit would change this constraint.
    group: Option<usize>,
    /// The constraint's file, as a plan shows it.
    file: &'a Path,
}

/// Reduces moves until every agreement holds. The loop ends, because a group's step only ever gets smaller, until the
/// group stays.
pub fn reach(agreements: &[Agreement<'_>], groups: &mut [PinGroup<'_, '_>]) {
    let mut by_group = HashMap::<usize, Vec<usize>>::new();
    for (index, agreement) in agreements.iter().enumerate() {
        agreement
            .parties
            .iter()
            .filter_map(|party| party.group)
            .for_each(|group| by_group.entry(group).or_default().push(index));
    }
    let mut queue = VecDeque::from_iter(0..agreements.len());
    let mut is_queued = vec![true; agreements.len()];
    while let Some(index) = queue.pop_front() {
        is_queued[index] = false;
        for (group, step, reason) in agreements[index].retreats(groups) {
            groups[group].hold_back(step, reason);
            queue.extend(by_group[&group].iter().filter(|other| !std::mem::replace(&mut is_queued[**other], true)));
        }
    }
}

/// A party's constraint as it would be after the planned move.
struct Stance<'a> {
    party: &'a Party<'a>,
    after: Request,
    moving: Option<Moving<'a>>,
}

struct Moving<'a> {
    index: usize,
    group: &'a PinGroup<'a, 'a>,
    step: &'a Step,
}

impl Agreement<'_> {
    /// Whether some version satisfies all the constraints today. Published versions are not consulted, because the
    /// working version may be installed but no longer published.
    pub fn holds_today(&self) -> bool {
        let suits_all = |version: Version| self.parties.iter().all(|party| party.before.allows(&version));
        self.parties.iter().filter_map(|party| party.before.lowest_allowed()).any(suits_all)
    }

    /// The groups that must take a smaller step, each with its new step and the reason.
    fn retreats(&self, groups: &[PinGroup<'_, '_>]) -> Vec<(usize, Option<Step>, String)> {
        let mut stances = Vec::from_iter(self.parties.iter().map(|party| party.stance(groups)));
        // Sort the pins that stay first, and then the smallest moves. They exclude a version soonest, and make the
        // clearest reason.
        stances.sort_by_key(|stance| stance.moving.as_ref().map(|moving| &moving.step.version));
        let movers = || stances.iter().filter_map(|stance| Some((stance, stance.moving.as_ref()?)));
        let is_for_the_tool = |moving: &Moving<'_>| moving.group.tool() == Some(self.tool);
        let guide = movers().min_by_key(|(_, moving)| !is_for_the_tool(moving));
        let Some(offer) = guide.and_then(|(_, moving)| moving.group.offer()) else { return Vec::new() };

        // `init` selects a prerelease only where it is named.
        let is_named = |version: &Version| {
            stances.iter().any(|it| [&it.after, &it.party.before].map(exact).contains(&Some(version)))
        };
        let is_selectable = |version: &&'_ Version| !version.is_prerelease() || is_named(version);
        let published = || offer.choices.iter().map(|it| &it.version).filter(is_selectable);
        let suits_all = |version: &Version, suits: &dyn Fn(&Stance<'_>, &Version) -> bool| {
            stances.iter().all(|it| suits(it, version))
        };
        let as_planned = |stance: &Stance<'_>, version: &Version| stance.after.allows(version);
        // No version above an exact pin can satisfy all constraints, and searching those versions for each unit would
        // be slow.
        let ceiling = stances.iter().filter_map(|it| exact(&it.after)).min();
        let reachable = ceiling.map_or(offer.choices.as_slice(), |ceiling| offer.up_to(ceiling));
        let within_reach = || reachable.iter().map(|it| &it.version).filter(is_selectable);
        if movers().map(|(_, moving)| &moving.step.version).any(|it| suits_all(it, &as_planned))
            || within_reach().take(if ceiling.is_some() { 1 } else { usize::MAX }).any(|it| suits_all(it, &as_planned))
        {
            return Vec::new();
        }

        let by_moving =
            |stance: &Stance<'_>, version: &Version| as_planned(stance, version) || stance.lower(version).is_some();
        let as_before = |stance: &Stance<'_>, version: &Version| stance.party.before.allows(version);
        let by_staying =
            |stance: &Stance<'_>, version: &Version| as_before(stance, version) || by_moving(stance, version);
        let common = within_reach().find(|it| suits_all(it, &by_moving));
        let common = common.or_else(|| published().find(|it| suits_all(it, &by_staying)));
        let must_all_stay = common.is_none() && self.holds_today();

        let must_retreat = |(stance, moving): &(&Stance<'_>, &Moving<'_>)| match common {
            Some(version) => !as_planned(stance, version),
            // Pins that already contradict each other are each judged alone, unless the engine selects the tool's
            // version by them.
            None => must_all_stay || (self.is_chosen_by_a_file && is_for_the_tool(moving)),
        };
        let retreat = |(stance, moving): (&Stance<'_>, &Moving<'_>)| {
            let rival = stances.iter().find(|other| !as_planned(other, &moving.step.version)).unwrap_or(&stances[0]);
            let text = rival.moving.as_ref().and_then(|it| rival.party.text_after(it.group, it.step));
            let text = text.as_ref().unwrap_or(&rival.party.requirement.text);
            let reason = format!("the pin must agree with `{}` in {}", text.trim(), rival.party.file.display());
            (moving.index, common.and_then(|version| stance.lower(version)), reason)
        };
        movers().filter(must_retreat).map(retreat).collect()
    }
}

impl<'a> Party<'a> {
    /// Returns None if the constraint is not valid. `here` is the current folder.
    pub fn new(requirement: &'a Requirement, group: Option<usize>, here: &Path) -> Option<Self> {
        let file = &requirement.written_at.0;
        Some(Self { requirement, before: requirement.request()?, group, file: file.strip_prefix(here).unwrap_or(file) })
    }

    fn stance(&'a self, groups: &'a [PinGroup<'a, 'a>]) -> Stance<'a> {
        let moving =
            self.group.and_then(|index| Some(Moving { index, group: &groups[index], step: groups[index].step()? }));
        let after = moving.as_ref().and_then(|moving| self.request_after(moving.group, moving.step));
        Stance { party: self, after: after.unwrap_or_else(|| self.before.clone()), moving }
    }

    /// The constraint's text after the step. The group may be only the end of that text, as in `"= ${local.version}"`.
    fn text_after(&self, group: &PinGroup<'_, '_>, step: &Step) -> Option<String> {
        let (old, new) = group.edit(step)?;
        Some(format!("{}{new}", self.requirement.text.strip_suffix(old).unwrap_or_default()))
    }

    fn request_after(&self, group: &PinGroup<'_, '_>, step: &Step) -> Option<Request> {
        self.requirement.request_with(&self.text_after(group, step)?)
    }
}

impl Stance<'_> {
    /// A smaller step than the planned one, after which the constraint allows this version.
    fn lower(&self, version: &Version) -> Option<Step> {
        let Moving { group, .. } = self.moving.as_ref().filter(|moving| *version < moving.step.version)?;
        group.suiting(version).filter(|step| self.party.request_after(group, step).is_some_and(|it| it.allows(version)))
    }
}

/// The version that the request names with `=`, or with no operator.
fn exact(request: &Request) -> Option<&Version> {
    match request {
        Request::Exact(exact) => Some(exact),
        Request::Range(range) => {
            range.clauses().iter().find(|clause| clause.operator == Operator::Equal).map(|clause| &clause.version)
        }
        Request::Latest(_) | Request::LatestMatching(..) | Request::MinRequired(_) => None,
    }
}
