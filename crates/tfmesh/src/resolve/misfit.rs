//! Finds the modules whose planned versions leave an agreement without any version, however the other pins move.

use std::collections::BTreeMap;

use tf_config::Provider;
use tf_versions::{Request, Version};

use super::agreement::Agreement;
use super::constraint::{Kind, Planned, exact};
use super::context::Context;
use super::group::PinGroup;
use super::offer::Offer;

#[derive(Clone)]
pub struct Misfit {
    /// They start with a verb.
    pub words: String,
    /// The provider, if the limits of its entry in a lock file are among the constraints.
    pub limited: Option<Provider>,
}

/// By the group of each such module.
pub fn find(
    agreements: &[Agreement<'_>],
    groups: &[PinGroup<'_, '_>],
    context: &Context<'_>,
) -> BTreeMap<usize, Misfit> {
    let mut alone = BTreeMap::new();
    let mut together = BTreeMap::new();
    for agreement in agreements.iter().filter(|it| it.constraints.iter().any(|it| !it.brought_by.is_empty())) {
        let all = Vec::from_iter(agreement.constraints.iter().map(|constraint| constraint.planned(groups)));
        let versions = selectable(agreement, &all, groups, context);
        let have_a_version = |constraints: &[&Planned<'_>]| {
            versions.iter().any(|version| constraints.iter().all(|it| it.allows_by_moving_or_staying(version)))
        };
        let (mut accepted, mut brought): (Vec<_>, Vec<_>) =
            all.iter().partition(|it| it.constraint.brought_by.is_empty());
        if have_a_version(&Vec::from_iter(&all)) {
            continue;
        }
        // No module is to blame if the other constraints contradict each other already, as they may after a new release
        // within a module's range. But no module may add a contradiction that would outlast that one.
        if !have_a_version(&accepted) {
            accepted
                .retain(|it| !matches!(it.constraint.kind, Kind::Required(requirement, _) if requirement.is_remote));
        }
        if !have_a_version(&accepted) {
            accepted.clear();
        }
        let own_count = accepted.len();
        // An older version of a module usually asks for less, so the module that asks for most gives way.
        // But a module that tries a version again must fit in with those that have found theirs.
        let is_retrying = |it: &Planned<'_>| it.constraint.brought_by.iter().any(|group| groups[*group].is_retrying);
        brought.sort_by_key(|planned| (is_retrying(planned), planned.after.lowest_allowed()));
        for planned in brought {
            let fits = |others: &[&Planned<'_>]| have_a_version(&[others, &[planned]].concat());
            if fits(&accepted) {
                accepted.push(planned);
                continue;
            }
            let subject = agreement.provider.map_or(agreement.tool.name().into(), ToString::to_string);
            let rival = accepted.iter().find(|other| !fits(&[other])).or(accepted.last());
            let objection = match rival.filter(|_| fits(&[])) {
                Some(rival) => format!("and must agree with {}", rival.describe(context.scope)),
                None => "which no release satisfies".into(),
            };
            let misfit = Misfit {
                words: format!("needs {subject} `{}`, {objection}", planned.constraint.text().trim()),
                limited: agreement
                    .provider
                    .filter(|_| all.iter().any(|it| matches!(it.constraint.kind, Kind::Limit(..))))
                    .cloned(),
            };
            let list = if fits(&accepted[..own_count]) { &mut together } else { &mut alone };
            planned.constraint.brought_by.iter().for_each(|group| _ = list.entry(*group).or_insert(misfit.clone()));
        }
    }
    // Two modules may agree once one of them has given way for a reason of its own.
    if alone.is_empty() { together } else { alone }
}

/// The versions that `init` could select. If no list is at hand, each constraint's lowest version stands for the list.
fn selectable(
    agreement: &Agreement<'_>,
    all: &[Planned<'_>],
    groups: &[PinGroup<'_, '_>],
    context: &Context<'_>,
) -> Vec<Version> {
    let offer = all.iter().find_map(|planned| groups[planned.constraint.group?].offer());
    // The list serves only if it has a release for the root's own constraints, because a mirror may lag.
    let own = || all.iter().filter(|planned| planned.constraint.brought_by.is_empty());
    let is_recent = |offer: &&Offer| offer.releases().any(|it| own().all(|own| own.before.allows(&it.version)));
    let of_tool = || groups.iter().find_map(|group| group.releases_of(agreement.tool)).filter(is_recent);
    let offer = offer.or_else(|| agreement.provider.is_none().then(of_tool).flatten());
    let offered = offer.map(|offer| Vec::from_iter(offer.choices.iter().map(|choice| choice.version.clone())));
    let listed = || context.proof.as_ref()?.providers.releases(agreement.tool, agreement.provider?).ok();
    let requests = || all.iter().flat_map(|planned| [&planned.before, &planned.after]);
    let mut versions = offered.or_else(listed).unwrap_or_else(|| {
        let ranges = requests().filter_map(Request::constraint).cloned();
        let of_all = ranges.reduce(|all, range| all.and(&range)).and_then(|all| all.lowest_allowed());
        requests().filter_map(Request::lowest_allowed).chain(of_all).collect()
    });
    versions.retain(|version| !version.is_prerelease() || requests().any(|it| exact(it) == Some(version)));
    // A list may lag behind a version that the repository pins.
    versions.extend(own().filter_map(|planned| exact(&planned.before)).cloned());
    versions
}
