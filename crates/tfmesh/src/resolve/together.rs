//! Pins that must agree: `init` needs one version of a provider, and of the tool, for a root and all its modules.
//!
//! The requirements come from the roots and not from the pins, because a file that the run leaves out still constrains
//! the others.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use tf_config::{Module, Origin, Provider, Requirement, Root, VersionFile};
use tf_versions::{Request, Tool};

use super::agreement::{self, Agreement};
use super::constraint::{Constraint, Kind};
use super::context::Context;
use super::group::{PinGroup, Stop};
use super::misfit::{self, Misfit};
use super::moving::{Brought, Moving};
use crate::pin::Pin;
use crate::workspace::LockRole;

/// Collects the agreements of every root.
struct Collector<'a> {
    context: &'a Context<'a>,
    moving: Moving<'a>,
    /// The version files that are to move, by their tool and the folder that they apply to.
    version_files: HashMap<(Tool, &'a Path), Vec<(&'a Pin, usize)>>,
    agreements: Vec<Agreement<'a>>,
    /// Many units have the same constraints from the same includes.
    known: HashSet<AgreementKey<'a>>,
    /// The groups that must stay, each with the reason.
    stopped: BTreeMap<usize, (Stop, String)>,
}

/// A root, with what each of its agreements needs.
struct Loaded<'a> {
    root: &'a Root,
    modules: Vec<&'a Module>,
    brought: Vec<Brought<'a>>,
    is_certain: bool,
}

type ByProvider<'a> = BTreeMap<&'a Provider, Vec<Constraint<'a>>>;
type ConstraintKey<'a> = (Option<usize>, Vec<usize>, Option<Origin>, Cow<'a, str>);
type AgreementKey<'a> = (Tool, Option<&'a Provider>, bool, Vec<ConstraintKey<'a>>);

/// Reduces the planned moves as little as possible, until the pins of every root agree. Returns the modules whose
/// planned versions make that impossible, each with the reason.
pub fn settle(groups: &mut [PinGroup<'_, '_>], context: &Context<'_>) -> BTreeMap<usize, Misfit> {
    let mut collector = Collector::new(groups, context);
    if collector.moving.is_empty() {
        return BTreeMap::new();
    }
    let roots = context.roots;
    let mut by_lock_file = BTreeMap::<&Path, Vec<(&Root, ByProvider<'_>)>>::new();
    for root in &roots.all {
        let providers = collector.add_root(root, true);
        let on_disk = roots.as_downloaded.get(&root.location).map(|root| collector.add_root(root, false));
        let lock = root.lock.as_ref().filter(|_| context.proof.is_some() && context.scope.lock_role(root).counts());
        if let Some(lock) = lock {
            // One locked version must serve this checkout and a fresh clone.
            for (provider, constraints) in on_disk.into_iter().flatten() {
                let fresh = providers.get(provider).into_iter().flatten().cloned();
                collector.add(fresh.chain(constraints).collect(), root, Some(provider), false);
            }
            by_lock_file.entry(&lock.real_path).or_default().push((root, providers));
        }
    }
    by_lock_file.into_values().for_each(|sharers| collector.add_lock_file(sharers));
    roots.possible.iter().for_each(|root| _ = collector.add_root(root, false));

    let Collector { mut agreements, stopped, .. } = collector;
    for (group, (stop, reason)) in stopped {
        groups[group].stop(stop, reason);
    }
    // An OpenTofu unit can be below a .terraform-version that the unit's constraints have never allowed.
    agreements.retain(|agreement| agreement.is_certain || agreement.holds_today(groups));
    agreement::reach(&agreements, groups, context.scope);
    misfit::find(&agreements, groups, context)
}

impl<'a> Collector<'a> {
    fn new<'p: 'a>(groups: &[PinGroup<'_, 'p>], context: &'a Context<'a>) -> Self {
        let mut version_files = HashMap::<_, Vec<_>>::new();
        for (index, group) in groups.iter().enumerate().filter(|(_, group)| group.step().is_some()) {
            for pin in group.pins().filter(|pin| pin.is_version_file) {
                if let Some(folder) = VersionFile::folder_of(&pin.file.absolute) {
                    version_files.entry((pin.tool_in_use(), folder)).or_default().push((pin, index));
                }
            }
        }
        let moving = Moving::new(groups, context.roots);
        Self { context, moving, version_files, agreements: Vec::new(), known: HashSet::new(), stopped: BTreeMap::new() }
    }

    /// Returns the constraints on each provider.
    fn add_root(&mut self, root: &'a Root, is_certain: bool) -> ByProvider<'a> {
        // Without a proof, the roots still have the modules' old versions.
        let brought = if self.context.proof.is_some() { self.moving.brought(root) } else { Vec::new() };
        let loaded = Loaded { root, modules: root.modules(), brought, is_certain };
        self.add_tool(&loaded);
        self.add_providers(&loaded)
    }

    fn add_tool(&mut self, loaded: &Loaded<'a>) {
        let &Loaded { root, ref modules, is_certain, .. } = loaded;
        let entry = root.version_file.as_ref().and_then(VersionFile::entry);
        let file = entry.map(|entry| {
            Constraint::of_version_file(entry.request.clone(), &entry.place.path, self.moving.of_version_file(root))
        });
        let all = self.tool_constraints(loaded, modules, file.as_ref());
        if all.iter().any(|constraint| constraint.group.is_some()) {
            self.stop(&all, self.context.stop_for_tool(root, is_certain));
        }
        // `init` runs before the tool's pins move, so a module's new version must suit them as they are.
        if !loaded.brought.is_empty() && self.context.needs_init(root, self.moving.touch(root)) {
            self.add(all.iter().map(|it| Constraint { group: None, ..it.clone() }).collect(), root, None, is_certain);
        }
        self.add(all, root, None, is_certain);
        // The engine falls back to these if a downloaded module, or one that only tests call, rules out every version.
        if !root.remotes.is_empty() || root.tests.is_some() {
            let mut own = self.tool_constraints(loaded, &root.modules_without_tests(), file.as_ref());
            own.retain(|constraint| !matches!(constraint.kind, Kind::Required(it, _) if it.is_remote));
            self.add(own, root, None, false);
        }
        // A stronger file in the same folder, such as mise.local.toml, may hide a file that other people's tools obey.
        let folder = root.version_file.as_ref().and_then(|file| VersionFile::folder_of(&file.place().path));
        let beside = folder.and_then(|folder| self.version_files.get(&(root.tool, folder))).cloned();
        for (pin, group) in beside.into_iter().flatten() {
            if let Some(current) = pin.version().ok().filter(|_| file.as_ref().is_none_or(|it| it.group != Some(group)))
            {
                let hidden =
                    Constraint::of_version_file(Request::Exact(current.version), &pin.file.absolute, Some(group));
                self.add(self.tool_constraints(loaded, modules, Some(&hidden)), root, None, false);
            }
        }
    }

    fn tool_constraints(
        &self,
        loaded: &Loaded<'a>,
        modules: &[&'a Module],
        file: Option<&Constraint<'a>>,
    ) -> Vec<Constraint<'a>> {
        let of_modules = modules.iter().flat_map(|module| &module.tool_requirements);
        let mut all = Vec::from_iter(loaded.root.unit_constraint.iter().chain(of_modules));
        let lowest = file.and_then(|file| file.before().lowest_allowed());
        if loaded.root.tool == Tool::OpenTofu && Origin::is_required_version_ignored(lowest, all.iter().copied()) {
            all.retain(|requirement| requirement.origin != Origin::RequiredVersion);
        }
        all.into_iter().map(|requirement| self.constraint(requirement, loaded)).chain(file.cloned()).collect()
    }

    fn add_providers(&mut self, loaded: &Loaded<'a>) -> ByProvider<'a> {
        let mut by_provider = ByProvider::new();
        for (provider, requirements) in loaded.modules.iter().flat_map(|module| &module.providers) {
            let constraints = requirements.iter().map(|requirement| self.constraint(requirement, loaded));
            by_provider.entry(provider).or_default().extend(constraints);
        }
        if loaded.is_certain && by_provider.values().flatten().any(|constraint| constraint.group.is_some()) {
            self.stop(by_provider.values().flatten(), self.context.stop_for_providers(loaded.root));
        }
        for (provider, constraints) in &by_provider {
            self.add(constraints.clone(), loaded.root, Some(provider), loaded.is_certain);
            if let Some(locked) = self.locked_by_source(loaded.root, provider, constraints) {
                self.add(constraints.iter().cloned().chain([locked]).collect(), loaded.root, Some(provider), false);
            }
        }
        by_provider
    }

    /// The lock file of a unit's source moves only with that source's own pins, and not with the unit's.
    fn locked_by_source(&self, root: &Root, provider: &Provider, all: &[Constraint<'a>]) -> Option<Constraint<'a>> {
        let lock = root.source_lock.as_ref().filter(|_| self.context.proof.is_some())?;
        let version = lock.file.as_ref().ok()?.get(provider)?.version.clone();
        let is_the_units =
            |path: &Path| path.starts_with(&root.location.folder) || path.extension().is_some_and(|it| it == "hcl");
        let stays = |it: &Constraint<'_>| matches!(it.kind, Kind::Required(own, _) if it.group.is_none() || is_the_units(&own.place.path));
        let holder =
            || format!("the lock file of the source of {}", self.context.scope.base.folder(&root.location.folder));
        all.iter().all(stays).then(|| Constraint::of_limit(Request::Exact(version), holder()))
    }

    /// A lock file has one version of each provider for all the roots that share the file. Its limits make agreements
    /// of their own, because `init` may work today although they are broken.
    fn add_lock_file(&mut self, sharers: Vec<(&'a Root, ByProvider<'a>)>) {
        let Some(&(root, _)) = sharers.first() else { return };
        let mut all = ByProvider::new();
        for (provider, constraints) in sharers.into_iter().flat_map(|(_, providers)| providers) {
            all.entry(provider).or_default().extend(constraints);
        }
        for (provider, constraints) in all.into_iter().filter(|(_, all)| all.iter().any(Constraint::is_to_change)) {
            let limits = self.limits(root, provider, constraints.iter().any(|it| it.group.is_some()));
            self.add(constraints.clone(), root, Some(provider), true);
            self.add(constraints.into_iter().chain(limits).collect(), root, Some(provider), true);
        }
    }

    fn limits(&self, root: &Root, provider: &Provider, has_a_moving_pin: bool) -> Vec<Constraint<'a>> {
        let Context { scope, proof: Some(proof), .. } = self.context else { return Vec::new() };
        let Some(lock) = &root.lock else { return Vec::new() };
        let locked = lock.file.as_ref().ok().and_then(|file| file.get(provider)).map(|entry| &entry.version);
        let path = scope.base.path(&lock.path).display().to_string();
        let stays =
            |why: &str| locked.map(|it| Constraint::of_limit(Request::Exact(it.clone()), format!("{path}{why}")));
        if scope.lock_role(root) == LockRole::Outside {
            return Vec::from_iter(stays(&scope.advice(root)));
        }
        let limits = proof.providers.limits(root, provider);
        let ceiling = locked.and_then(|locked| limits.ceiling(locked));
        // A pin that moves has measured its own step.
        let of_step = match ceiling {
            _ if has_a_moving_pin => None,
            _ if limits.is_ignored => stays(", which a rule ignores"),
            ceiling => ceiling.map(|it| Constraint::of_limit(Request::Range(it), format!("--max-bump for {path}"))),
        };
        let bounds =
            limits.bounds.into_iter().map(|(bound, holder)| Constraint::of_limit(Request::Range(bound), holder));
        bounds.chain(of_step).collect()
    }

    fn constraint(&self, requirement: &'a Requirement, loaded: &Loaded<'a>) -> Constraint<'a> {
        let brought_by = loaded.brought.iter().filter(|it| it.has(&requirement.place)).map(|it| it.group).collect();
        Constraint {
            kind: Kind::Required(requirement, loaded.root),
            group: self.moving.of_requirement(requirement),
            brought_by,
        }
    }

    fn stop<'c>(&mut self, constraints: impl IntoIterator<Item = &'c Constraint<'a>>, why: Option<(Stop, String)>)
    where
        'a: 'c,
    {
        let Some(why) = why else { return };
        for group in constraints.into_iter().filter_map(|constraint| constraint.group) {
            self.stopped.entry(group).or_insert_with(|| why.clone());
        }
    }

    fn add(&mut self, constraints: Vec<Constraint<'a>>, root: &Root, provider: Option<&'a Provider>, is_certain: bool) {
        // A module's constraint must be checked even if it is alone, because no release may satisfy it.
        let is_alone = matches!(&constraints[..], [only] if only.brought_by.is_empty());
        if is_alone || !constraints.iter().any(Constraint::is_to_change) {
            return;
        }
        let key = |it: &Constraint<'a>| (it.group, it.brought_by.clone(), it.origin(), it.text());
        if self.known.insert((root.tool, provider, is_certain, constraints.iter().map(key).collect())) {
            self.agreements.push(Agreement { constraints, tool: root.tool, provider, is_certain });
        }
    }
}
