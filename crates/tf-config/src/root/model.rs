//! A root as plain data. Nothing here reads the disk.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tf_versions::{Tool, Version};

use super::evidence::Evidence;
use crate::lock_file::LockFile;
use crate::{Error, Module, ModuleSource, Place, Provider, Requirement, Span, Unknown, VersionFile};

/// Names a root, so that it can be loaded again with other edits or packages. Every path is absolute.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    /// For a stack's unit, this is the folder that the stack will generate, which need not exist.
    pub folder: PathBuf,
    /// The unit's file, if it is not the folder's terragrunt.hcl.
    pub config: Option<PathBuf>,
    /// The copy in which Terragrunt has put the unit's module together. The module and the lock file are then read
    /// from there.
    pub working_copy: Option<PathBuf>,
    /// The stack file that leads to this unit.
    pub stack: Option<PathBuf>,
}

impl Location {
    pub fn of_folder(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }
}

/// All that `init` would load for one folder, when `tool` runs there.
pub struct Root {
    pub location: Location,
    pub tool: Tool,
    pub is_unit: bool,
    pub evidence: Evidence,
    /// The nearest version file that names the tool.
    pub version_file: Option<VersionFile>,
    /// `terraform_version_constraint`.
    pub unit_constraint: Option<Requirement>,
    /// For a unit, this has the files of its source, its own files and the generated ones.
    pub module: Arc<Module>,
    /// The real paths of the repository's folders that hold the files of `module`: the root's own, and a local source.
    pub folders: Vec<PathBuf>,
    /// Has nothing but the calls of the root's test files. `init` loads those modules, and `providers lock` does not.
    pub tests: Option<Arc<Module>>,
    /// Each remote source that the root leads to, with a unit's own source first.
    pub remotes: Vec<Remote>,
    pub lock: Option<Lock>,
    /// For a unit without a lock file, the one in its source. Terragrunt starts from that.
    pub source_lock: Option<Lock>,
    /// What follows `//` in a unit's source. The tool runs in that folder of Terragrunt's download.
    pub(super) inside_downloads: String,
    /// Why a list of downloaded modules could not be read. Its modules count as missing.
    pub damaged_manifests: Vec<Error>,
    /// The unknowns that belong to no module.
    pub(super) own_unknowns: Vec<Unknown>,
}

#[derive(Clone)]
pub struct Remote {
    /// The name of the `module` block, or the label of the stack's block. Empty for a unit's own source.
    pub name: String,
    /// The source as it is written. It may hold a password.
    pub written: String,
    /// A registry's package has its host and its `version`. `source.package` is the key for a fetched package.
    pub source: ModuleSource,
    pub place: Place,
    /// The bytes that hold the end of the version: `version`, or else the `ref` or `version` in the source.
    pub span: Option<Span>,
    pub state: RemoteState,
    /// The real path of the package's top folder, if the module was found.
    pub download: Option<PathBuf>,
    /// None if the module is missing, and also for the source of a unit, whose files are in `Root::module`.
    pub module: Option<Arc<Module>>,
    /// Whether only test files lead to this source.
    pub is_for_tests: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum RemoteState {
    /// The caller has supplied the package.
    Fetched,
    /// Terraform or Terragrunt has downloaded it. A fresh `init` may get a newer version, or a branch's newer commit.
    OnDisk(Option<Version>),
    /// The root has an unknown for it.
    Missing,
}

pub struct Lock {
    pub path: PathBuf,
    /// Several roots may share one file through links.
    pub real_path: PathBuf,
    pub file: Result<LockFile, Error>,
}

impl Root {
    /// Every module once, with the root module first. The time is linear in the number of modules.
    pub fn modules(&self) -> Vec<&Module> {
        let remote = self.remotes.iter().filter_map(|remote| remote.module.as_ref());
        Module::reachable([&self.module].into_iter().chain(&self.tests).chain(remote))
    }

    /// Like [`Self::modules`], without those that only test files call.
    pub fn modules_without_tests(&self) -> Vec<&Module> {
        let remote = self.remotes.iter().filter(|remote| !remote.is_for_tests);
        Module::reachable([&self.module].into_iter().chain(remote.filter_map(|remote| remote.module.as_ref())))
    }

    /// Every constraint on the tool's version, apart from the version file.
    pub fn tool_requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.unit_constraint.iter().chain(self.modules().into_iter().flat_map(|module| &module.tool_requirements))
    }

    /// Every provider that `init` would install, with its requirements.
    pub fn providers(&self) -> BTreeMap<&Provider, Vec<&Requirement>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for (provider, requirements) in self.modules().into_iter().flat_map(|module| &module.providers) {
            all.entry(provider).or_default().extend(requirements);
        }
        all
    }

    pub fn unknowns(&self) -> impl Iterator<Item = &Unknown> {
        self.own_unknowns.iter().chain(self.modules().into_iter().flat_map(|module| &module.unknowns))
    }

    /// The sources to fetch before the root is loaded again.
    pub fn missing(&self) -> impl Iterator<Item = &Remote> {
        self.remotes.iter().filter(|remote| remote.state == RemoteState::Missing)
    }

    /// The remote source whose package holds this file.
    pub fn remote_holding(&self, file: &Path) -> Option<&Remote> {
        self.remotes.iter().find(|remote| remote.download.as_ref().is_some_and(|top| file.starts_with(top)))
    }

    /// The module that a remote source names, and every module that it leads to.
    pub fn modules_behind<'a>(&'a self, remote: &'a Remote) -> Vec<&'a Module> {
        let mut starts = Vec::from_iter(&remote.module);
        loop {
            let modules = Module::reachable(starts.iter().copied());
            let folders = HashSet::<&Path>::from_iter(modules.iter().map(|module| module.folder.as_path()));
            let is_called = |other: &&Remote| other.place.path.parent().is_some_and(|it| folders.contains(it));
            let called = self.remotes.iter().filter(is_called).filter_map(|other| other.module.as_ref());
            let further = Vec::from_iter(called.filter(|module| !folders.contains(module.folder.as_path())));
            if further.is_empty() {
                return modules;
            }
            starts.extend(further);
        }
    }
}
