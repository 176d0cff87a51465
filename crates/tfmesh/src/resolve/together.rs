//! Pins that must agree: `init` needs one version of a provider, and of the tool, for a root and all its modules.
//!
//! The requirements come from the roots and not from the pins, because a file that the run leaves out still constrains
//! the others.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use tf_config::{Cause, Module, Origin, Provider, Requirement, Root, VersionFile};
use tf_versions::{Request, Tool};

use super::agreement::{self, Agreement, Constraint, Kind};
use super::group::PinGroup;
use crate::pin::{Pin, Target, Written};
use crate::workspace::{Base, Roots};

/// Limits that come from the lock files. Each key is a real folder.
#[derive(Default)]
pub struct Limits {
    pub by_root: HashMap<PathBuf, LockLimits>,
    /// Folders whose pins must all stay, each with the reason. Any pin that must move together with those pins stays
    /// too.
    pub held: HashMap<PathBuf, String>,
}

pub struct LockLimits {
    /// What the lock file shows of the modules that are not on disk.
    pub inferred: BTreeMap<Provider, tf_versions::Constraint>,
    /// Why no provider of the root may move.
    pub hold: Option<String>,
}

/// Collects the agreements of every root.
struct Collector<'a> {
    roots: &'a Roots,
    base: &'a Base,
    limits: &'a Limits,
    /// The groups that are to move, by the real path and the offset at which their text ends.
    moving: HashMap<(&'a Path, usize), usize>,
    /// The version files that are to move, by their tool and the folder that they apply to.
    version_files: HashMap<(Tool, &'a Path), Vec<(&'a Pin, usize)>>,
    agreements: Vec<Agreement<'a>>,
    /// Many units have the same constraints from the same includes.
    known: HashSet<AgreementKey<'a>>,
    /// The groups that must stay, each with the reason.
    stopped: BTreeMap<usize, String>,
}

type AgreementKey<'a> = (Tool, bool, Vec<(Option<usize>, Option<Origin>, Cow<'a, str>)>);

/// Reduces the planned moves as little as possible, until the pins of every root agree.
pub fn settle(groups: &mut [PinGroup<'_, '_>], roots: &Roots, base: &Base, limits: &Limits) {
    for group in groups.iter_mut().filter(|group| !limits.held.is_empty() && group.step().is_some()) {
        let reason = group.pins().flat_map(Pin::folders).find_map(|folder| limits.held.get(folder));
        if let Some(reason) = reason {
            group.leave_alone(reason.clone());
        }
    }
    let mut collector = Collector::new(groups, roots, base, limits);
    if collector.moving.is_empty() {
        return;
    }
    let certain = roots.all.iter().map(|root| (root, true));
    for (root, is_certain) in certain.chain(roots.possible.iter().map(|root| (root, false))) {
        let modules = root.modules();
        collector.add_tool(root, &modules, is_certain);
        collector.add_providers(root, &modules, is_certain);
    }
    let Collector { mut agreements, stopped, .. } = collector;
    for (group, reason) in stopped {
        groups[group].leave_alone(reason);
    }
    // An OpenTofu unit can be below a .terraform-version that the unit's constraints have never allowed.
    agreements.retain(|agreement| agreement.is_certain || agreement.holds_today(groups));
    agreement::reach(&agreements, groups, base);
}

impl<'a> Collector<'a> {
    fn new<'p: 'a>(groups: &[PinGroup<'_, 'p>], roots: &'a Roots, base: &'a Base, limits: &'a Limits) -> Self {
        let mut moving = HashMap::new();
        let mut version_files = HashMap::<_, Vec<_>>::new();
        for (index, group) in groups.iter().enumerate().filter(|(_, group)| group.step().is_some()) {
            for pin in group.pins().filter(|pin| matches!(pin.target, Target::Provider | Target::Terraform)) {
                let Written::Text { span, .. } = &pin.written else { continue };
                moving.insert((pin.file.real.as_path(), span.end), index);
                if let Some(folder) = VersionFile::folder_of(&pin.file.absolute).filter(|_| pin.is_version_file) {
                    version_files.entry((pin.tool_in_use(), folder)).or_default().push((pin, index));
                }
            }
        }
        let known = HashSet::new();
        Self { roots, base, limits, moving, version_files, agreements: Vec::new(), known, stopped: BTreeMap::new() }
    }

    fn add_tool(&mut self, root: &'a Root, modules: &[&'a Module], is_certain: bool) {
        let entry = root.version_file.as_ref().and_then(VersionFile::entry);
        let file = entry.map(|entry| {
            let group = self.group_at(&entry.place.path, entry.span.end);
            Constraint::of_version_file(entry.request.clone(), &entry.place.path, group)
        });
        let all = self.tool_constraints(root, modules, file.as_ref());
        if let Some(reason) = all.iter().any(|it| it.group.is_some()).then(|| self.doubt_about_tool(root)).flatten() {
            self.stop(&all, &reason);
        }
        // The engine falls back to these if a downloaded module, or one that only tests call, rules out every version.
        if !root.remotes.is_empty() || root.tests.is_some() {
            let mut own = self.tool_constraints(root, &root.modules_without_tests(), file.as_ref());
            own.retain(
                |constraint| !matches!(constraint.kind, Kind::Required { requirement, .. } if requirement.is_remote),
            );
            self.add(all, root, is_certain);
            self.add(own, root, false);
        } else {
            self.add(all, root, is_certain);
        }
        // A stronger file in the same folder, such as mise.local.toml, may hide a file that other people's tools obey.
        let folder = root.version_file.as_ref().and_then(|file| VersionFile::folder_of(&file.place().path));
        let beside = folder.and_then(|folder| self.version_files.get(&(root.tool, folder))).cloned();
        for (pin, group) in beside.into_iter().flatten() {
            if let Some(current) = pin.version().ok().filter(|_| file.as_ref().is_none_or(|it| it.group != Some(group)))
            {
                let hidden =
                    Constraint::of_version_file(Request::Exact(current.version), &pin.file.absolute, Some(group));
                self.add(self.tool_constraints(root, modules, Some(&hidden)), root, false);
            }
        }
    }

    fn tool_constraints(
        &self,
        root: &'a Root,
        modules: &[&'a Module],
        file: Option<&Constraint<'a>>,
    ) -> Vec<Constraint<'a>> {
        let of_unit = root.unit_constraint.iter().map(|requirement| (requirement, &*root.module));
        let of_modules = modules.iter().flat_map(|&module| module.tool_requirements.iter().map(move |it| (it, module)));
        let mut all = Vec::from_iter(of_unit.chain(of_modules));
        let lowest = file.and_then(|file| file.before().lowest_allowed());
        if root.tool == Tool::OpenTofu && Origin::is_required_version_ignored(lowest, all.iter().map(|(it, _)| *it)) {
            all.retain(|(requirement, _)| requirement.origin != Origin::RequiredVersion);
        }
        let constraints = all.into_iter().map(|(requirement, module)| self.constraint(requirement, module, root));
        constraints.chain(file.cloned()).collect()
    }

    /// Why nothing shows that another version of the tool would suit the root. A remote module that is not on disk does
    /// not count, and neither does a fault on which `init` fails with any version.
    fn doubt_about_tool(&self, root: &Root) -> Option<String> {
        if let Some(VersionFile::System(place)) = &root.version_file {
            return Some(format!("{} selects the tool on PATH, whose version is not known", self.base.place(place)));
        }
        let unit = || self.base.path(&root.location.folder);
        if self.roots.has_unknown_tool(root) {
            let unit = unit().join("terragrunt.hcl");
            return Some(format!(
                "the `terraform_binary` of {} is computed; name the tool with --tool",
                unit.display()
            ));
        }
        let unknown = root.unknowns().find(|it| it.cause == Cause::Unevaluated && it.affects.tool_version())?;
        Some(format!("tfmesh cannot evaluate what may limit this version at {}", self.base.unknown(unknown)))
    }

    fn add_providers(&mut self, root: &'a Root, modules: &[&'a Module], is_certain: bool) {
        let mut by_provider = BTreeMap::<&Provider, Vec<Constraint<'a>>>::new();
        for &module in modules {
            for (provider, requirements) in &module.providers {
                let constraints = requirements.iter().map(|requirement| self.constraint(requirement, module, root));
                by_provider.entry(provider).or_default().extend(constraints);
            }
        }
        let limits = self.limits;
        let folder = &root.location.folder;
        let of_lock = limits.by_root.get(folder).zip(root.lock.as_ref());
        let hold = limits.held.get(folder).or_else(|| of_lock?.0.hold.as_ref());
        for (provider, mut constraints) in by_provider {
            let inferred = of_lock.and_then(|(limits, lock)| Some((limits.inferred.get(provider)?, &lock.path)));
            constraints.extend(inferred.map(|(constraint, path)| Constraint::of_lock_file(constraint, path)));
            match hold {
                Some(reason) => self.stop(&constraints, reason),
                None => self.add(constraints, root, is_certain),
            }
        }
    }

    fn constraint(&self, requirement: &'a Requirement, module: &'a Module, root: &'a Root) -> Constraint<'a> {
        let span = requirement.span.as_ref().filter(|_| !requirement.is_remote);
        let group = span.and_then(|span| self.group_at(&span.path, span.bytes.end));
        Constraint { kind: Kind::Required { requirement, module, root }, group }
    }

    fn group_at(&self, file: &'a Path, end: usize) -> Option<usize> {
        self.moving.get(&(self.roots.real_path(file), end)).copied()
    }

    fn stop(&mut self, constraints: &[Constraint<'_>], reason: &str) {
        for group in constraints.iter().filter_map(|constraint| constraint.group) {
            self.stopped.entry(group).or_insert_with(|| reason.into());
        }
    }

    fn add(&mut self, constraints: Vec<Constraint<'a>>, root: &Root, is_certain: bool) {
        if constraints.len() < 2 || constraints.iter().all(|constraint| constraint.group.is_none()) {
            return;
        }
        let texts = constraints.iter().map(|constraint| (constraint.group, constraint.origin(), constraint.text()));
        if self.known.insert((root.tool, is_certain, texts.collect())) {
            self.agreements.push(Agreement { constraints, tool: root.tool, is_certain });
        }
    }
}
