//! Constraints that one version must satisfy together, and how far that lets their pins move.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::path::Path;

use tf_config::{Module, Origin, Requirement, Root};
use tf_versions::{Operator, Request, Tool, Version};

use super::group::PinGroup;
use super::movable::Step;
use crate::workspace::Base;

/// The constraints on one provider, or on the tool, in one root.
pub struct Agreement<'a> {
    pub constraints: Vec<Constraint<'a>>,
    pub tool: Tool,
    /// False if it is only possible that anybody runs `init` with these constraints.
    pub is_certain: bool,
}

#[derive(Clone)]
pub struct Constraint<'a> {
    pub kind: Kind<'a>,
    /// The index of the group whose edit would change this constraint.
    pub group: Option<usize>,
}

#[derive(Clone)]
pub enum Kind<'a> {
    Required { requirement: &'a Requirement, module: &'a Module, root: &'a Root },
    VersionFile(Box<Request>, &'a Path),
    LockFile(&'a tf_versions::Constraint, &'a Path),
}

/// A constraint as it is today, and as it would be after the planned move.
struct Planned<'a> {
    constraint: &'a Constraint<'a>,
    before: Request,
    after: Request,
    moving: Option<Moving<'a>>,
}

struct Moving<'a> {
    index: usize,
    group: &'a PinGroup<'a, 'a>,
    step: &'a Step,
}

/// Reduces moves until every agreement holds. The loop ends, because a group's step only ever gets smaller, until the
/// group stays.
pub fn reach(agreements: &[Agreement<'_>], groups: &mut [PinGroup<'_, '_>], base: &Base) {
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
        for (group, step, reason) in agreements[index].smaller_steps(groups, base) {
            groups[group].hold_back(step, reason);
            queue.extend(by_group[&group].iter().filter(|other| !std::mem::replace(&mut is_queued[**other], true)));
        }
    }
}

impl Agreement<'_> {
    /// Whether some version satisfies all the constraints today. It may be installed but no longer published.
    pub fn holds_today(&self, groups: &[PinGroup<'_, '_>]) -> bool {
        let requests = Vec::from_iter(self.constraints.iter().map(Constraint::before));
        let lowest = BTreeSet::from_iter(requests.iter().filter_map(Request::lowest_allowed));
        let offer = self.constraints.iter().find_map(|constraint| groups[constraint.group?].offer());
        let published = offer.into_iter().flat_map(|offer| offer.releases()).map(|release| &release.version);
        lowest.iter().chain(published).any(|version| requests.iter().all(|request| request.allows(version)))
    }

    /// The groups that must take a smaller step, each with its new step and the reason.
    fn smaller_steps(&self, groups: &[PinGroup<'_, '_>], base: &Base) -> Vec<(usize, Option<Step>, String)> {
        let mut all = Vec::from_iter(self.constraints.iter().map(|constraint| constraint.planned(groups)));
        // Sort the pins that stay first, and then the smallest moves. They exclude a version soonest, and make the
        // clearest reason.
        all.sort_by_key(|planned| planned.moving.as_ref().map(|moving| &moving.step.version));
        let movers = || all.iter().filter_map(|planned| Some((planned, planned.moving.as_ref()?)));
        let is_for_the_tool = |moving: &Moving<'_>| moving.group.is_for(self.tool);
        let guide = movers().min_by_key(|(_, moving)| !is_for_the_tool(moving));
        let Some(offer) = guide.and_then(|(_, moving)| moving.group.offer()) else { return Vec::new() };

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
        let targets = BTreeSet::from_iter(movers().map(|(_, moving)| &moving.step.version));
        if targets.iter().any(|it| suits_all(it, &as_planned))
            || within_reach().take(if ceiling.is_some() { 1 } else { usize::MAX }).any(|it| suits_all(it, &as_planned))
        {
            return Vec::new();
        }

        let by_moving =
            |planned: &Planned<'_>, version: &Version| as_planned(planned, version) || planned.lower(version).is_some();
        let by_staying =
            |planned: &Planned<'_>, version: &Version| planned.before.allows(version) || by_moving(planned, version);
        let common = within_reach().find(|it| suits_all(it, &by_moving));
        let common = common.or_else(|| published().find(|it| suits_all(it, &by_staying)));
        let must_all_stay = common.is_none() && self.holds_today(groups);
        let has_a_version_file = self.constraints.iter().any(|it| matches!(it.kind, Kind::VersionFile(..)));

        let goes_too_far = |(planned, moving): &(&Planned<'_>, &Moving<'_>)| match common {
            Some(version) => !as_planned(planned, version),
            // Pins that already contradict each other are each judged alone, unless the engine selects the tool's
            // version by them.
            None => must_all_stay || (has_a_version_file && is_for_the_tool(moving)),
        };
        let reason_against = |target: &Version| {
            let rival = all.iter().find(|other| !as_planned(other, target)).unwrap_or(&all[0]);
            let text = rival.moving.as_ref().and_then(|it| rival.constraint.text_after(it.group, it.step));
            let text = text.map_or_else(|| rival.constraint.text(), Cow::Owned);
            format!("the pin must agree with `{}` in {}", text.trim(), rival.constraint.holder(base))
        };
        let reasons = BTreeMap::from_iter(targets.iter().map(|target| (*target, reason_against(target))));
        let smaller_step = |(planned, moving): (&Planned<'_>, &Moving<'_>)| {
            (moving.index, common.and_then(|version| planned.lower(version)), reasons[&moving.step.version].clone())
        };
        movers().filter(goes_too_far).map(smaller_step).collect()
    }
}

impl<'a> Constraint<'a> {
    pub fn of_version_file(request: Request, path: &'a Path, group: Option<usize>) -> Self {
        Self { kind: Kind::VersionFile(request.into(), path), group }
    }

    pub fn of_lock_file(constraint: &'a tf_versions::Constraint, path: &'a Path) -> Self {
        Self { kind: Kind::LockFile(constraint, path), group: None }
    }

    /// The versions that the constraint allows today.
    pub fn before(&self) -> Request {
        match &self.kind {
            Kind::Required { requirement, .. } => Request::Range(requirement.constraint.clone()),
            Kind::VersionFile(request, _) => Request::clone(request),
            Kind::LockFile(constraint, _) => Request::Range((*constraint).clone()),
        }
    }

    pub fn text(&self) -> Cow<'a, str> {
        match &self.kind {
            Kind::Required { requirement, .. } => Cow::Borrowed(&requirement.text),
            Kind::VersionFile(request, _) => request.to_string().into(),
            Kind::LockFile(constraint, _) => constraint.to_string().into(),
        }
    }

    pub fn origin(&self) -> Option<Origin> {
        if let Kind::Required { requirement, .. } = self.kind { Some(requirement.origin) } else { None }
    }

    /// The file that has the constraint, or the remote module.
    fn holder(&self, base: &Base) -> String {
        match self.kind {
            Kind::Required { requirement, module, root } if requirement.is_remote => {
                let is_its_package = |called: &Module| called.package == module.package;
                let call = root.remotes.iter().find(|remote| remote.module.as_deref().is_some_and(is_its_package));
                match call.or(root.remotes.first()) {
                    Some(remote) if remote.name.is_empty() => {
                        format!("the unit's source at {}", base.place(&remote.place))
                    }
                    Some(remote) => format!("module {}, which is called at {}", remote.name, base.place(&remote.place)),
                    None => base.place(&requirement.place).to_string(),
                }
            }
            Kind::Required { requirement, .. } => base.path(&requirement.place.path).display().to_string(),
            Kind::VersionFile(_, path) | Kind::LockFile(_, path) => base.path(path).display().to_string(),
        }
    }

    fn planned(&'a self, groups: &'a [PinGroup<'a, 'a>]) -> Planned<'a> {
        let moving =
            self.group.and_then(|index| Some(Moving { index, group: &groups[index], step: groups[index].step()? }));
        let after = moving.as_ref().and_then(|moving| self.after(moving.group, moving.step));
        Planned { constraint: self, before: self.before(), after: after.unwrap_or_else(|| self.before()), moving }
    }

    /// The constraint's text after the step. The pin may be only the end of that text, as in `"= ${local.version}"`.
    fn text_after(&self, group: &PinGroup<'_, '_>, step: &Step) -> Option<String> {
        let (old, new) = group.edit(step)?;
        Some(format!("{}{new}", self.text().strip_suffix(old).unwrap_or_default()))
    }

    fn after(&self, group: &PinGroup<'_, '_>, step: &Step) -> Option<Request> {
        let text = self.text_after(group, step)?;
        self.origin().map_or_else(|| text.parse(), |origin| origin.parse(&text).map(Request::Range)).ok()
    }
}

impl Planned<'_> {
    /// A smaller step than the planned one, after which the constraint allows this version.
    fn lower(&self, version: &Version) -> Option<Step> {
        let Moving { group, .. } = self.moving.as_ref().filter(|moving| *version < moving.step.version)?;
        group.suiting(version).filter(|step| self.constraint.after(group, step).is_some_and(|it| it.allows(version)))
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
