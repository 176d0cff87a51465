//! The units that a stack generates, including those of its nested stacks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tf_versions::Tool;

use super::assembly::Folder;
use super::loader::Loader;
use super::model::{Location, Remote};
use crate::files::paths;
use crate::terragrunt::{Budget, Member, Unit};
use crate::{Affects, Cause, ModuleSource, Part, Unknown};

#[derive(Default)]
pub struct Stack {
    /// By the folder that is generated. A nested stack that cannot be read is here too, as a unit with an unknown.
    pub units: BTreeMap<PathBuf, StackUnit>,
    /// Each nested stack that could be read, by the folder that is generated. It has only its `remotes`.
    pub nested: BTreeMap<PathBuf, StackUnit>,
    /// The folders that the stack copies, for its units and its nested stacks.
    pub templates: Vec<PathBuf>,
}

#[derive(Default)]
pub struct StackUnit {
    pub unit: Option<Unit>,
    /// The folder whose files the stack copies.
    pub template: Option<Folder>,
    /// The remote sources on the way from the top stack to this unit.
    pub remotes: Vec<Remote>,
    pub unknowns: Vec<Unknown>,
}

struct Walk<'a> {
    loader: &'a Loader,
    budget: Budget,
    found: Stack,
}

impl Loader {
    /// A remote stack counts as one root until its package is supplied. That root is then empty, and these take its
    /// place.
    pub fn units_inside(&self, location: &Location) -> Vec<Location> {
        let stack = location.stack.as_ref().map(|path| self.stack(path));
        let opened = stack.iter().filter(|stack| stack.nested.contains_key(&location.folder));
        let folders = opened.flat_map(|stack| stack.units.keys()).filter(|folder| folder.starts_with(&location.folder));
        folders.map(|folder| Location { folder: folder.clone(), ..location.clone() }).collect()
    }

    pub(super) fn stack(&self, path: &Path) -> Arc<Stack> {
        self.stacks.get_or(path.to_owned(), || {
            let mut walk = Walk { loader: self, budget: Budget::default(), found: Stack::default() };
            match self.configs.unit_of_file(path) {
                Ok(stack) => walk.stack(&stack, None, &[], 0),
                Err(error) => {
                    walk.add_unknown(paths::parent(path), Unknown::of(&error, path, Part::Source, Affects::Both))
                }
            }
            Arc::new(walk.found)
        })
    }
}

impl Walk<'_> {
    /// `package` is the download that holds the stack's file.
    fn stack(&mut self, stack: &Unit, package: Option<&PathBuf>, remotes: &[Remote], nesting: usize) {
        for (error, place, _) in stack.bad_includes("") {
            self.add_unknown(stack.folder(), Unknown::at(error, || place, Part::Source, Affects::Both));
        }
        for member in stack.members() {
            if let Err(error) = self.budget.admit(&member, nesting) {
                return self
                    .add_unknown(stack.folder(), Unknown::at(&error, || member.place(), Part::Source, Affects::Both));
            }
            let mut remotes = remotes.to_vec();
            let opened = self.open(&member, package, &mut remotes);
            self.found.templates.extend(opened.iter().map(|(_, template)| template.path.clone()));
            let found = match opened {
                Ok((nested, template)) if member.is_stack() => {
                    self.stack(&nested, template.package.as_ref(), &remotes, nesting + 1);
                    self.found.nested.insert(member.folder, StackUnit { remotes, ..StackUnit::default() });
                    continue;
                }
                Ok((unit, template)) => {
                    StackUnit { unit: Some(unit), template: Some(template), remotes, unknowns: Vec::new() }
                }
                Err(unknown) => {
                    let unit = member.open_with_nearest_root(&self.loader.configs).ok();
                    StackUnit { unit, template: None, remotes, unknowns: vec![unknown] }
                }
            };
            self.found.units.insert(member.folder, found);
        }
    }

    /// For units that may exist, although not even their folders are known.
    fn add_unknown(&mut self, stack: &Path, unknown: Unknown) {
        self.found.units.entry(stack.join(".terragrunt-stack")).or_default().unknowns.push(unknown);
    }

    fn open(
        &self,
        member: &Member,
        package: Option<&PathBuf>,
        remotes: &mut Vec<Remote>,
    ) -> Result<(Unit, Folder), Unknown> {
        let files = self.loader.files();
        let unknown = |problem: &str, cause| Unknown {
            place: member.place(),
            problem: format!("the source of {:?} {problem}", member.label()),
            cause,
            part: Part::Source,
            affects: Affects::Both,
        };
        let source = member.source.as_ref().ok_or_else(|| unknown("is missing", Cause::Broken))?;
        if let Some(problem) = source.problem() {
            let cause = if source.is_unevaluated() { Cause::Unevaluated } else { Cause::Broken };
            return Err(unknown(&format!("is computed: {problem}"), cause));
        }
        let template = if let Some(path) = member.local_template() {
            let base = Folder { path: member.base.clone(), package: package.cloned() };
            base.join(&path, files).map_err(|problem| unknown(problem, Cause::Broken))?
        } else {
            let parsed = ModuleSource::parse_for_terragrunt(source.as_str()).written_in(&member.base);
            let mut remote = Remote::missing(member.label(), source.as_str(), parsed, member.place());
            remote.span = Remote::version_span(source);
            // The unit's tool is not known before its file is read, and Terragrunt prefers OpenTofu.
            self.loader.complete(&mut remote, Tool::OpenTofu);
            let lookup = self.loader.fetched(&mut remote);
            let template = remote.folder_or_unknown(lookup, Part::Source);
            remotes.push(remote);
            template?
        };
        let checked = template.check_file(&member.file_in(&template.path), files);
        let unit = checked.and_then(|()| member.open(&self.loader.configs, &template.path));
        let unit = unit.map_err(|error| Unknown::at(&error, || member.place(), Part::UnitConstraint, Affects::Both))?;
        Ok((unit, template))
    }
}
