//! What the settings, the comments and the registries say about each provider in a lock file.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use tf_config::{Provider, Requirement, Root};
use tf_versions::{Constraint, Tool, Version};

use crate::pin::{Pin, Target};
use crate::remote::Packages;
use crate::resolve::lock::{Limits, Providers};
use crate::settings::{MaxBump, PinName, Policies};
use crate::workspace::{LockRole, Roots, Scope, Workspace};

/// Which entries a run is for.
#[derive(Clone, Copy)]
pub enum Aim<'a> {
    /// Those that these targets and `--source` select. Without any, that is every entry.
    Update(&'a [PinName]),
    /// `set` gives these pins' providers one version.
    Set(&'a [(&'a Pin, Version)]),
}

pub struct Entries<'a> {
    pub packages: Packages<'a>,
    scope: &'a Scope<'a>,
    roots: &'a Roots,
    policies: &'a Policies,
    aim: Aim<'a>,
    upgrades: bool,
    /// The providers' pins that are ranges with a comment, by the offset at which they end.
    commented: HashMap<usize, Vec<Pin>>,
}

impl<'a> Entries<'a> {
    pub fn new(
        (workspace, scope, roots): (&Workspace<'_>, &'a Scope<'a>, &'a Roots),
        pins: &[Pin],
        packages: Packages<'a>,
        (policies, aim, upgrades): (&'a Policies, Aim<'a>, bool),
    ) -> Self {
        // A comment counts even if the run leaves its file out.
        let ends = HashSet::<_>::from_iter(pins.iter().filter_map(Pin::end));
        let locked = roots.all.iter().filter(|root| scope.lock_role(root) == LockRole::Selected);
        let requirements = locked.flat_map(|root| root.providers().into_values().flatten());
        let spans = requirements.filter(|it| !it.is_remote).filter_map(|requirement| requirement.span.as_ref());
        let files = spans.filter(|span| !ends.contains(&roots.end(span))).map(|span| span.path.as_path());
        let others = workspace.pins_in(&files.collect());

        let mut commented = HashMap::<_, Vec<_>>::new();
        let is_commented_range = |pin: &&Pin| pin.comment.candidate.is_some() && pin.version().is_err();
        for pin in pins.iter().chain(&others).filter(|pin| pin.target == Target::Provider).filter(is_commented_range) {
            pin.end().iter().for_each(|(_, end)| commented.entry(*end).or_default().push(pin.clone()));
        }
        Self { packages, scope, roots, policies, aim, upgrades, commented }
    }

    /// Whether the run is meant to look at the root's lock file, even if no move needs that.
    pub fn asks_for(&self, root: &Root) -> bool {
        if self.is_for_all() {
            return true;
        }
        let all = BTreeSet::from_iter(root.providers().into_keys().chain(locked_providers(root)));
        all.into_iter().map(|provider| self.limits(root, provider)).any(|it| it.is_selected || it.named.is_some())
    }

    fn is_for_all(&self) -> bool {
        matches!(self.aim, Aim::Update([])) && self.policies.selects_every_source()
    }

    fn is_selected(&self, entry: &Pin, root: &Root, provider: &Provider) -> bool {
        let Aim::Update(targets) = self.aim else { return false };
        let has_local_name =
            |name: &String| root.modules().iter().any(|it| it.provider_names.get(name) == Some(provider));
        let is_target =
            |it: &PinName| it.matches(entry) || (it.target == Target::Provider && it.name.iter().any(has_local_name));
        (targets.is_empty() || targets.iter().any(is_target)) && self.policies.selects(entry)
    }
}

impl Providers for Entries<'_> {
    fn limits(&self, root: &Root, provider: &Provider) -> Limits {
        let base = self.scope.base;
        let entry = Pin::of_locked(provider, root.tool);
        let requirements: Vec<&Requirement> = root.providers().remove(provider).unwrap_or_default();
        let spans = || requirements.iter().filter(|it| !it.is_remote).filter_map(|it| it.span.as_ref());

        // A rule for the path of a shared module is not meant for the lock files of its callers.
        let folder = &root.location.folder;
        let own_files = spans()
            .map(|span| span.path.clone())
            .filter(|path| path.parent() == Some(folder) || root.is_unit && is_terragrunts(path));
        let unit_file = root.is_unit.then(|| folder.join("terragrunt.hcl"));
        let files = root.lock.iter().map(|lock| lock.path.clone()).chain(unit_file).chain(own_files);
        let policy = self.policies.of_entry(&entry, files.map(|path| base.path(&path)));

        let mut is_ignored = policy.ignored_by.is_some();
        let mut bounds = Vec::new();
        let mut add = |found: Result<Vec<(Constraint, String)>, String>| match found {
            Ok(found) => bounds.extend(found),
            // An entry whose limits are unclear stays, as its pin does.
            Err(_) => is_ignored = true,
        };
        let rules = policy.rule_constraints(&entry);
        add(rules
            .map(|all| all.into_iter().map(|rule| (rule.constraint, format!("the rule at {}", rule.place))).collect()));
        for end in spans().map(|span| self.roots.end(span)).filter(|_| !policy.ignore_constraints) {
            for pin in self.commented.get(&end.1).into_iter().flatten().filter(|pin| pin.end() == Some(end)) {
                let holder = || format!("the comment at {}:{}", pin.file.path.display(), pin.line.number);
                add(pin.comment.constraint(pin.rules()).map(|it| it.into_iter().map(|it| (it, holder())).collect()));
            }
        }
        let (max_bump, named) = match self.aim {
            Aim::Update(_) => (policy.max_bump, None),
            Aim::Set(pins) => {
                let is_ours = |pin: &Pin| spans().any(|span| pin.end() == Some(self.roots.end(span)));
                (MaxBump::Major, pins.iter().find(|(pin, _)| is_ours(pin)).map(|(_, version)| version.clone()))
            }
        };
        let is_selected = self.is_selected(&entry, root, provider);
        Limits {
            bounds,
            max_bump,
            is_ignored,
            is_selected,
            is_for_all: self.is_for_all(),
            upgrades: self.upgrades,
            named,
        }
    }

    fn releases(&self, tool: Tool, provider: &Provider) -> Result<Vec<Version>> {
        let listed = self.packages.versions(tool, provider)?;
        Ok(listed.iter().filter(|it| it.can_run).map(|it| it.version.clone()).collect())
    }

    fn is_removed(&self, tool: Tool, provider: &Provider, version: &Version) -> bool {
        self.packages.is_removed(tool, provider, version)
    }
}

pub fn locked_providers(root: &Root) -> impl Iterator<Item = &Provider> {
    root.lock.iter().flat_map(|lock| &lock.file).flat_map(|file| file.entries().map(|(provider, _)| provider))
}

/// One stand-in pin for each provider in the selected lock files.
pub fn locked_pins(roots: &Roots, scope: &Scope<'_>) -> Vec<Pin> {
    let locked = roots.all.iter().filter(|root| scope.lock_role(root) == LockRole::Selected);
    let all = HashSet::<_>::from_iter(locked.flat_map(|root| locked_providers(root).map(|it| (it, root.tool))));
    all.into_iter().map(|(provider, tool)| Pin::of_locked(provider, tool)).collect()
}

fn is_terragrunts(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "hcl")
}
