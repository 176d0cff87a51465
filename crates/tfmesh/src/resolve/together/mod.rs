//! Pins that must agree: `init` needs one version of a provider, and of the tool, for a root and its local modules.
//!
//! The constraints are read from the files and not taken from the scan's pins, because a file that the run leaves out
//! still constrains the others.

mod agreement;
mod folder;
mod roots;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use tf_versions::{Constraint, Tool};

use self::agreement::{Agreement, Party};
use self::folder::{Requirement, Role, Subject};
use self::roots::Roots;
use super::group::PinGroup;
use crate::pin::{Pin, Target, Written};
use crate::workspace::Scan;

/// Limits that come from the lock files. Each folder is a root module or a Terragrunt unit.
#[derive(Default)]
pub struct Limits {
    pub providers: Vec<ProviderLimit>,
    /// Folders whose pins must all stay, each with the reason. Any pin that must move together with those pins stays
    /// too.
    pub held: Vec<(PathBuf, String)>,
}

/// A further constraint on a provider, such as a remote module's.
pub struct ProviderLimit {
    pub folder: PathBuf,
    /// The provider's source, as `required_providers` or a lock file writes it.
    pub source: String,
    pub constraint: Constraint,
    /// The file that a plan names as the origin of the constraint.
    pub origin: PathBuf,
}

/// Reduces the planned moves as little as possible, until the pins of every root module agree.
pub fn settle(groups: &mut [PinGroup<'_, '_>], scan: &Scan, limits: &Limits) {
    let mut real = RealPaths::default();
    let held = HashMap::<PathBuf, &String>::from_iter(limits.held.iter().map(|(folder, why)| (real.of(folder), why)));
    for group in groups.iter_mut().filter(|group| !held.is_empty() && group.step().is_some()) {
        let reason = group.pins().flat_map(folders_of).find_map(|folder| held.get(&real.of(folder)));
        if let Some(reason) = reason {
            group.leave_alone(reason.to_string());
        }
    }

    let is_bound = |pin: &&Pin| matches!(pin.target, Target::Provider | Target::Terraform);
    let mut movers = HashMap::new();
    let mut moves_the_tool = false;
    for (index, group) in groups.iter().enumerate().filter(|(_, group)| group.step().is_some()) {
        for pin in group.pins().filter(is_bound) {
            let Written::Text { span, .. } = &pin.written else { continue };
            let file = real.of(pin.file.folder()).join(pin.file.path.file_name().unwrap_or_default());
            movers.insert((file, span.end), index);
            moves_the_tool |= pin.target == Target::Terraform;
        }
    }
    if movers.is_empty() {
        return;
    }

    let top = real.of(&scan.folder);
    let here = real.of(Path::new(""));
    let mut starts = vec![top.clone()];
    starts.extend(movers.keys().filter_map(|(file, _)| Some(file.parent()?.to_owned())));
    starts.extend(held.keys().cloned());
    let has_version_file = groups.iter().flat_map(PinGroup::pins).any(|pin| pin.is_version_file);
    if scan.is_recursive || starts.iter().any(|start| *start != top) || has_version_file {
        starts.extend(roots::folders_below(&top, scan));
    }
    let mut further = HashMap::<PathBuf, Vec<Requirement>>::new();
    for limit in &limits.providers {
        let requirement = Requirement::of_provider(&limit.source, limit.constraint.to_string(), &limit.origin);
        further.entry(real.of(&limit.folder)).or_default().push(requirement);
    }
    starts.extend(further.keys().cloned());

    let roots = Roots::read(starts, moves_the_tool);
    let mut agreements = Vec::new();
    let mut known = HashSet::new();
    for (root, tool) in roots.starts.iter().flat_map(|root| Tool::BOTH.map(|tool| (root, tool))) {
        for (subject, requirements) in roots.requirements(root, tool, further.get(root).map_or(&[], Vec::as_slice)) {
            let group_of = |requirement: &Requirement| movers.get(&requirement.written_at).copied();
            let mut own_groups = requirements.iter().filter_map(|requirement| group_of(requirement));
            // A local module's provider is in the root's lock file too.
            if let (Some(reason), Subject::Provider(_)) = (held.get(root), &subject) {
                own_groups.for_each(|group| groups[group].leave_alone(reason.to_string()));
                continue;
            }
            let is_chosen_by_a_file = requirements.iter().any(|requirement| requirement.is_version_file());
            let is_any_tool = subject != Subject::Tool || is_chosen_by_a_file;
            let is_concerned = own_groups.any(|group| is_any_tool || groups[group].tool() == Some(tool));
            if requirements.len() < 2 || !is_concerned {
                continue;
            }
            let unknown = requirements.iter().find(|requirement| matches!(requirement.role, Role::Unknown));
            let file = requirements
                .iter()
                .find(|requirement| requirement.is_version_file())
                .and_then(|requirement| group_of(requirement));
            if let Some((unknown, file)) = unknown.zip(file) {
                let path = unknown.written_at.0.strip_prefix(&here).unwrap_or(&unknown.written_at.0).display();
                groups[file].leave_alone(format!(
                    "this version file applies to {path}, whose constraints tfmesh cannot evaluate"
                ));
            }
            let is_the_others = |group: usize| groups[group].tool() == Some(tool.other());
            let may_run_the_other_tool = is_chosen_by_a_file
                && (roots.version_file(root, tool.other()).is_some()
                    || requirements.iter().filter_map(|requirement| group_of(requirement)).any(is_the_others));
            // Many units have the same constraints from the same includes.
            let texts =
                Vec::from_iter(requirements.iter().map(|requirement| (&requirement.written_at, &requirement.text)));
            if known.insert(((subject == Subject::Tool).then_some(tool), may_run_the_other_tool, texts)) {
                let parties =
                    requirements.iter().filter_map(|requirement| Party::new(requirement, group_of(requirement), &here));
                let agreement = Agreement { parties: parties.collect(), tool, is_chosen_by_a_file };
                // An OpenTofu unit can be below a .terraform-version that the unit's constraints have never allowed.
                if !may_run_the_other_tool || agreement.holds_today() {
                    agreements.push(agreement);
                }
            }
        }
    }
    agreement::reach(&agreements, groups);
}

fn folders_of(pin: &Pin) -> impl Iterator<Item = &Path> {
    pin.units.iter().map(PathBuf::as_path).chain([pin.file.folder()])
}

/// Folders without links or `..`, so that each has one name.
#[derive(Default)]
struct RealPaths(HashMap<PathBuf, PathBuf>);

impl RealPaths {
    fn of(&mut self, folder: &Path) -> PathBuf {
        let real = || Path::new(".").join(folder).canonicalize().unwrap_or_else(|_| folder.to_owned());
        self.0.entry(folder.to_owned()).or_insert_with(real).clone()
    }
}
