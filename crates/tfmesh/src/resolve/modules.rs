//! Checks each module's planned version against what its root has apart from constraints: the parts that are unknown, and
//! a lock file that must not change.

use std::collections::{BTreeMap, HashMap};

use tf_config::{Cause, Provider, Requirement, Root, Unknown};

use super::context::Context;
use super::doubt::Subject;
use super::group::{PinGroup, Stop};
use super::moving::{Brought, Moving};
use crate::workspace::{LockRole, problem_in};

enum Objection {
    /// An older version may do.
    Misfit(String),
    Stop(Stop, String),
}

/// The first objection to each group.
#[derive(Default)]
struct Objections {
    /// To the module's own version.
    own: BTreeMap<usize, Objection>,
    /// These may vanish once another module's version has been given up, so they wait for a later round.
    others: BTreeMap<usize, Objection>,
}

/// Returns whether any module's step has changed.
pub fn check(groups: &mut [PinGroup<'_, '_>], context: &Context<'_>) -> bool {
    let Some(proof) = &context.proof else { return false };
    let moving = Moving::new(groups, context.roots);
    let mut objections = Objections::default();
    let today = HashMap::<_, _>::from_iter(proof.before.all.iter().map(|root| (&root.location, root)));
    for root in &context.roots.all {
        if moving.moves_a_module_of(root) {
            // A remote stack's new version may have a new unit.
            let before = today.get(&root.location).unwrap_or(&root);
            let all = moving.brought(root);
            all.iter().for_each(|brought| objections.add_own(brought, root, before, context));
            all.iter()
                .for_each(|brought| objections.add_lifted_limit(brought, root, &groups[brought.group].limited_by));
            objections.add_of_lock_file(&all, (root, before), &moving.brought(before), context);
        }
    }
    let Objections { own, others } = objections;
    let objections = if own.is_empty() { others } else { own };
    let has_changed = !objections.is_empty();
    for (group, objection) in objections {
        match objection {
            Objection::Misfit(misfit) => groups[group].step_back(&misfit),
            Objection::Stop(stop, reason) => groups[group].stop(stop, reason),
        }
    }
    has_changed
}

impl Objections {
    fn add_own(&mut self, brought: &Brought<'_>, root: &Root, before: &Root, context: &Context<'_>) {
        let is_new_fault = |unknown: &&Unknown| {
            unknown.cause == Cause::Broken
                && brought.causes(&unknown.place)
                && before.unknowns().all(|old| problem_in(before, old) != problem_in(root, unknown))
        };
        let objection = if context.fetch_failure(brought.remote).is_some() {
            let doubt = context.doubt_about_remote(root, brought.remote);
            context.stop_for(root, &doubt, "the move").map(|(stop, reason)| Objection::Stop(stop, reason))
        } else {
            let fault = root.unknowns().find(is_new_fault);
            fault.map(|fault| Objection::Misfit(format!("cannot be loaded: {}", problem_in(root, fault))))
        };
        if let Some(objection) = objection {
            self.own.entry(brought.group).or_insert(objection);
        }
    }

    /// A version that drops a provider would let the next run add that provider again, beyond its limit.
    fn add_lifted_limit(&mut self, brought: &Brought<'_>, root: &Root, limited: &[Provider]) {
        let is_locked =
            |provider: &Provider| root.lock.iter().flat_map(|lock| &lock.file).any(|it| it.get(provider).is_some());
        if let Some(provider) = limited.iter().find(|it| is_locked(it) && !root.providers().contains_key(it)) {
            let misfit = format!("drops {provider}, whose limit holds a newer version of the module back");
            self.own.entry(brought.group).or_insert(Objection::Misfit(misfit));
        }
    }

    fn add_of_lock_file(
        &mut self,
        all: &[Brought<'_>],
        (root, before): (&Root, &Root),
        replaced: &[Brought<'_>],
        context: &Context<'_>,
    ) {
        let role = context.scope.lock_role(root);
        let for_providers = context.stop_for_providers(root);
        let doubts = if role.counts() { context.doubts(root, Subject::Providers) } else { Vec::new() };
        for brought in all {
            let stop_for = |doubt| context.stop_for(root, doubt, "the lock file");
            let own = doubts.iter().find(|doubt| brought.causes(&doubt.place)).and_then(stop_for);
            let for_tool = || {
                let doubts = context.doubts(root, Subject::Tool);
                let doubt = doubts.first().filter(|_| role.counts() && limits_the_tool_anew(brought, root, before))?;
                context.stop_for(root, doubt, "the tool's version")
            };
            let list = if own.is_some() { &mut self.own } else { &mut self.others };
            let stop = own.or_else(|| for_providers.clone()).or_else(|| stop_for(doubts.first()?)).or_else(for_tool);
            if let Some((stop, reason)) = stop {
                list.entry(brought.group).or_insert(Objection::Stop(stop, reason));
            } else if role == LockRole::Outside
                && let Some(change) = change_of_providers(brought, (root, before), replaced)
            {
                let folder = context.scope.base.folder(&root.location.folder);
                let misfit = format!("{change}, which changes the lock file in {folder}{}", context.scope.advice(root));
                self.own.entry(brought.group).or_insert(Objection::Misfit(misfit));
            }
        }
    }
}

fn limits_the_tool_anew(brought: &Brought<'_>, root: &Root, before: &Root) -> bool {
    let is_new = |new: &Requirement| before.tool_requirements().all(|old| old.text != new.text);
    root.tool_requirements().any(|requirement| brought.has(&requirement.place) && is_new(requirement))
}

/// A provider that the move adds to the root or drops from it. `replaced` is what the moving modules bring today.
fn change_of_providers(
    brought: &Brought<'_>,
    (root, before): (&Root, &Root),
    replaced: &[Brought<'_>],
) -> Option<String> {
    let file = root.lock.as_ref()?.file.as_ref().ok()?;
    let (old, new) = (before.providers(), root.providers());
    let is_added = |provider: &&&Provider| {
        !old.contains_key(*provider) && file.get(provider).is_none() && brought.has_provider(provider)
    };
    let is_dropped = |provider: &&&Provider| {
        let was_brought = |old: &Brought<'_>| old.group == brought.group && old.has_provider(provider);
        !new.contains_key(*provider) && file.get(provider).is_some() && replaced.iter().any(was_brought)
    };
    let added = new.keys().find(is_added).map(|provider| format!("adds {provider}"));
    added.or_else(|| old.keys().find(is_dropped).map(|provider| format!("drops {provider}")))
}
