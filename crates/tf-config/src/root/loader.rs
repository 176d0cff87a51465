//! Loads roots. One loader reads each shared file and module once, and may be used from many threads.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use tf_versions::Tool;

use super::assembly::Folder;
use super::evidence::Evidence;
use super::graph::Graph;
use super::model::{Location, Lock, Root};
use super::remotes::Remotes;
use super::site::Site;
use super::stacks::Stack;
use crate::files::memo::Memo;
use crate::formats::version_file::VersionFiles;
use crate::lock_file::{LOCK_FILE, LockFile};
use crate::terragrunt::{Configs, Variables, cache};
use crate::{Affects, Error, File, Files, Module, Package, Part, Unknown};

#[derive(Clone, Default)]
pub struct Inputs {
    pub files: Files,
    /// Without these, `get_env()` is unknown.
    pub variables: Option<Variables>,
    /// The host of a `tfr://` source that names none. The default is the tool's registry.
    pub terragrunt_registry: Option<String>,
}

/// A package that the caller has put on disk.
#[derive(Debug, Clone)]
pub struct Fetched {
    /// The top of the package. No path in the package may lead outside this folder.
    pub folder: PathBuf,
    /// The `//PATH` of the location that a registry gave, or empty. The caller's own `//PATH` is joined to it.
    pub inside: String,
}

/// What the caller knows about remote sources.
#[derive(Clone, Default)]
pub struct Supplies {
    /// Each key is the `source.package` of a [`super::Remote`].
    pub packages: HashMap<Package, Fetched>,
    /// The versions that are about to change, by the real path and the end of a remote's `span`. Unlike an edit of the
    /// file, a move shifts no span.
    pub moves: HashMap<(PathBuf, usize), Move>,
    /// Whether a copy that `init` has downloaded beats a fetched package.
    pub prefers_downloads: bool,
}

/// Replaces the last `length` bytes of a version with `text`.
#[derive(Clone, PartialEq, Eq)]
pub struct Move {
    pub length: usize,
    pub text: String,
}

#[derive(Clone)]
pub struct Loader {
    pub(super) configs: Configs,
    pub(super) graph: Arc<Graph>,
    pub(super) version_files: Arc<VersionFiles>,
    pub(super) terragrunt_registry: Option<String>,
    pub(super) supplies: Arc<Supplies>,
    pub(super) stacks: Arc<Memo<PathBuf, Arc<Stack>>>,
}

impl Loader {
    pub fn new(Inputs { files, variables, terragrunt_registry }: Inputs) -> Self {
        Self {
            configs: Configs::new(files.clone(), variables),
            graph: Arc::new(Graph::new(files)),
            version_files: Arc::default(),
            terragrunt_registry,
            supplies: Arc::default(),
            stacks: Arc::default(),
        }
    }

    /// What this loader has read is not read again.
    #[must_use]
    pub fn with_supplies(&self, supplies: Supplies) -> Self {
        Self { supplies: Arc::new(supplies), stacks: Arc::default(), ..self.clone() }
    }

    pub fn files(&self) -> &Files {
        self.configs.files()
    }

    /// Terragrunt's files, as this loader reads them.
    pub fn configs(&self) -> &Configs {
        &self.configs
    }

    /// The copies of a unit's lock file in its `.terragrunt-cache`.
    pub fn cached_lock_files(&self, root: &Root) -> Vec<PathBuf> {
        let downloads = cache::downloads(&root.location.folder, self.files()).into_iter();
        let inside = Path::new(&root.inside_downloads);
        let stays_inside = inside.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        let copies = downloads.filter(|_| stays_inside).map(|download| download.join(inside).join(LOCK_FILE));
        copies.filter(|copy| self.files().is_file(copy) && !self.files().is_link(copy)).collect()
    }

    /// Only the evidence, for a caller that needs no module.
    pub fn evidence(&self, location: &Location) -> Evidence {
        Site::read(self, location).evidence(self)
    }

    /// Gathers the evidence, lets `choose_tool` decide, and then loads the root for that tool. This never fails: what
    /// cannot be read is among the root's unknowns.
    pub fn load(&self, location: &Location, choose_tool: impl FnOnce(&Evidence) -> Tool) -> Root {
        let mut site = Site::read(self, location);
        let evidence = site.evidence(self);
        let tool = choose_tool(&evidence);

        let mut remotes = Remotes::new(self, &site, tool);
        let source = site.remote_source.take().and_then(|source| remotes.unit_source(source));
        let of_source = source.as_ref().or(site.folders.get(1)).filter(|_| site.lock.is_none());
        let source_lock = of_source.and_then(|folder| Site::lock_in(folder, self.files())).map(|it| self.lock(it));
        let (module, tests) = self.root_module(&site, source, tool);
        remotes.follow(&module, false);
        tests.iter().for_each(|tests| remotes.follow(tests, true));

        let version_file = self.version_files.nearest(&location.folder, tool, self.files()).transpose();
        let version_file = version_file.unwrap_or_else(|error| {
            site.unknowns.push(Unknown::of(&error, &location.folder, Part::VersionFile, Affects::ToolVersion));
            None
        });
        site.unknowns.append(&mut remotes.unknowns);
        Root {
            location: location.clone(),
            tool,
            is_unit: site.is_unit,
            evidence,
            version_file,
            unit_constraint: site.constraint,
            module,
            folders: site.folders.into_iter().filter(|it| it.package.is_none()).map(|it| it.path).collect(),
            tests,
            remotes: remotes.found,
            lock: site.lock.map(|it| self.lock(it)),
            source_lock,
            inside_downloads: site.inside_downloads,
            damaged_manifests: remotes.damaged_manifests,
            own_unknowns: site.unknowns,
        }
    }

    /// The root module, and the calls of its test files. `source` is the folder of a unit's remote source.
    fn root_module(&self, site: &Site, source: Option<Folder>, tool: Tool) -> (Arc<Module>, Option<Arc<Module>>) {
        let folders = Vec::from_iter(site.folders.iter().cloned().chain(source));
        let module = match &folders[..] {
            [only] if site.generated.is_empty() && only.path == site.module_folder => self.graph.module(only, tool),
            _ => self.graph.unit_module(&site.module_folder, &folders, &site.generated, tool),
        };
        (module, self.graph.tests(&site.module_folder, &folders, tool))
    }

    fn lock(&self, (path, file): (PathBuf, Result<File, Error>)) -> Lock {
        let real_path = self.files().real(&path).unwrap_or_else(|| path.clone());
        Lock { path, real_path, file: file.and_then(|file| LockFile::parse(&file)) }
    }
}
