//! Every root that the run's pins could break.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use tf_config::{Evidence, Loader, Location, Module, Root, Span};
use tf_versions::Tool;

use super::Workspace;
use crate::pin::Pin;

#[derive(Clone)]
pub struct Roots {
    /// Each root, loaded for its own tool. They are sorted, so that the same files always give the same plan.
    pub all: Vec<Arc<Root>>,
    /// Other ways in which `init` may run: with the other tool, or in a module that is also called. An update must not
    /// break those that work today.
    pub possible: Vec<Arc<Root>>,
    /// The roots for which a fresh clone may download other modules than this checkout has, as this checkout has them.
    pub as_downloaded: HashMap<Location, Arc<Root>>,
    /// The roots whose tool is a guess, because their `terraform_binary` is computed.
    unknown_tools: HashSet<Location>,
    /// The real path of each file that holds a requirement or a module's version.
    real_files: HashMap<PathBuf, PathBuf>,
}

/// A module's folder, with the tool and the version file of a root that loads the module.
#[derive(PartialEq, Eq, Hash)]
struct Context {
    folder: PathBuf,
    tool: Tool,
    version_file: Option<PathBuf>,
}

impl Workspace<'_> {
    pub fn roots(&self) -> Roots {
        let listed = self.selected.folders.iter().chain(&self.surroundings().folders).map(PathBuf::as_path);
        let folders = BTreeSet::from_iter(listed.chain(self.tracked_anyway().iter().filter_map(|file| file.parent())));
        let choose_tool = |location: &Location, evidence: &Evidence| self.tool_for(location, evidence);
        let surveys: Vec<_> = folders.par_iter().map(|folder| self.loader.survey(folder, choose_tool)).collect();
        let load = |location| self.load(&self.loader, location);
        let mut all: Vec<Arc<Root>> = tf_config::uncalled_modules(&surveys).into_par_iter().map(load).collect();
        let templates = HashSet::<PathBuf>::from_iter(surveys.iter().flat_map(|survey| survey.templates.clone()));
        all.extend(surveys.into_iter().flat_map(|survey| survey.roots).map(Arc::new));
        all.sort_by(|one, other| one.location.cmp(&other.location));
        // A stack's template often works only in the folders that the stack generates, and those are roots already.
        all.retain(|root| !templates.contains(home(root)) || root.unknowns().next().is_none());

        let is_a_guess = |root: &&Arc<Root>| {
            root.evidence.unknown_binary.is_some() && self.tool_of(&root.location.folder, &root.evidence).is_none()
        };
        let unknown_tools = all.iter().filter(is_a_guess).map(|root| root.location.clone()).collect();
        Roots { all, possible: Vec::new(), as_downloaded: HashMap::new(), unknown_tools, real_files: HashMap::new() }
    }

    pub fn load(&self, loader: &Loader, location: &Location) -> Arc<Root> {
        Arc::new(loader.load(location, |evidence| self.tool_for(location, evidence)))
    }

    fn tool_for(&self, location: &Location, evidence: &Evidence) -> Tool {
        self.tool_of(&location.folder, evidence).unwrap_or(Tool::Terraform)
    }

    /// Loads what the agreement of `pins` needs beyond the roots themselves.
    pub fn complete(&self, roots: &mut Roots, pins: &[Pin]) {
        let of_files = pins.iter().filter(|pin| !pin.is_version_file).filter_map(|pin| pin.tool);
        let named = HashSet::<Tool>::from_iter(of_files.chain(self.selection.tool));
        let may_run = |tool: Tool, evidence: &Evidence| named.contains(&tool) || self.may_also_run(tool, evidence);
        let with_the_other_tool = |root: &Arc<Root>| {
            let other = root.tool.other();
            may_run(other, &root.evidence).then(|| Arc::new(self.loader.load(&root.location, |_| other)))
        };
        roots.possible = roots.all.par_iter().filter_map(with_the_other_tool).collect();
        let called = self.called_modules(roots, may_run);
        roots.possible.extend(called);

        let known = pins.iter().map(|pin| (pin.file.absolute.clone(), pin.file.real.clone()));
        roots.real_files = HashMap::from_iter(known);
        let loaded = [roots.all.as_slice(), &roots.possible].concat();
        roots.learn_real_paths(&loaded);
    }

    /// The called modules as roots of their own. A module is left out if a root has already loaded it with the same
    /// tool and version file, because that root's requirements include the module's. That keeps a long chain linear.
    fn called_modules(&self, roots: &Roots, may_run: impl Fn(Tool, &Evidence) -> bool + Sync) -> Vec<Arc<Root>> {
        let roots = || roots.all.iter().chain(&roots.possible).map(Arc::as_ref);
        let mut seen = HashSet::<_>::from_iter(roots().map(|root| &root.location.folder));
        let sources = roots().flat_map(|root| &root.folders);
        let called = local_modules(roots()).into_iter().map(|module| &module.folder);
        let inside = sources.chain(called).filter(|folder| folder.starts_with(self.base.top()));
        let folders = Vec::from_iter(inside.filter(|folder| seen.insert(*folder)));
        if folders.is_empty() {
            return Vec::new();
        }
        let contexts_of = |folder: &&PathBuf| {
            let evidence = self.loader.evidence(&Location::of_folder(folder));
            let own = self.tool_of(folder, &evidence).unwrap_or(Tool::Terraform);
            let tools = Tool::BOTH.into_iter().filter(|tool| *tool == own || may_run(*tool, &evidence));
            Vec::from_iter(tools.map(|tool| Context::of(folder, tool, &evidence)))
        };
        let mut covered = HashSet::new();
        roots().for_each(|root| cover(root, &mut covered));
        let mut found = Vec::new();
        for context in folders.par_iter().flat_map_iter(contexts_of).collect::<Vec<_>>() {
            if !covered.contains(&context) {
                let root = self.loader.load(&Location::of_folder(context.folder), |_| context.tool);
                cover(&root, &mut covered);
                found.push(Arc::new(root));
            }
        }
        found
    }
}

impl Roots {
    /// Several paths may lead to one file through links.
    pub fn real_path<'a>(&'a self, file: &'a Path) -> &'a Path {
        self.real_files.get(file).map_or(file, PathBuf::as_path)
    }

    /// Where the text ends, as [`Pin::end`] has it.
    pub fn end<'a>(&'a self, span: &'a Span) -> (&'a Path, usize) {
        (self.real_path(&span.path), span.bytes.end)
    }

    /// Call this for each root that is added or replaced.
    pub fn learn_real_paths(&mut self, loaded: &[Arc<Root>]) {
        for path in files_with_versions(loaded.iter().map(Arc::as_ref)) {
            if !self.real_files.contains_key(path) {
                self.real_files.insert(path.clone(), path.canonicalize().unwrap_or_else(|_| path.clone()));
            }
        }
    }

    pub fn has_unknown_tool(&self, root: &Root) -> bool {
        self.unknown_tools.contains(&root.location)
    }

    /// For each real folder of a root, a stack or a local module, the tools of the roots that use the folder.
    pub(super) fn tools_by_folder(&self) -> HashMap<&Path, Vec<Tool>> {
        let mut found = HashMap::<&Path, Vec<Tool>>::new();
        for tool in Tool::BOTH {
            let roots = || self.all.iter().map(Arc::as_ref).filter(|root| root.tool == tool);
            let stacks = roots().filter_map(|root| root.location.stack.as_ref()?.parent());
            let modules = local_modules(roots()).into_iter().map(|module| &module.folder);
            let folders = roots().flat_map(|root| &root.folders).chain(modules).map(PathBuf::as_path);
            for folder in HashSet::<&Path>::from_iter(folders.chain(stacks)) {
                found.entry(folder).or_default().push(tool);
            }
        }
        found
    }
}

impl Context {
    fn of(folder: &Path, tool: Tool, evidence: &Evidence) -> Self {
        let version_file = evidence.version_files.iter().flatten().find(|sign| sign.tool == tool);
        Self { folder: folder.to_owned(), tool, version_file: version_file.map(|sign| sign.place.path.clone()) }
    }
}

/// The folder whose files define the root.
pub(super) fn home(root: &Root) -> &Path {
    root.location.stack.as_deref().and_then(Path::parent).unwrap_or(&root.location.folder)
}

/// A root that has no version today protects nothing, although one of its modules may have a version.
fn cover(root: &Root, covered: &mut HashSet<Context>) {
    if root.module.calls.iter().any(|call| call.module.is_some()) && root.wanted().is_ok() {
        let modules = Module::reachable([&root.module].into_iter());
        covered.extend(modules.iter().map(|module| Context::of(&module.folder, root.tool, &root.evidence)));
    }
}

/// Each module once, however many of the roots call it. A module comes after one of its callers.
fn local_modules<'a>(roots: impl Iterator<Item = &'a Root>) -> Vec<&'a Module> {
    Module::reachable(roots.flat_map(|root| [&root.module].into_iter().chain(&root.tests)))
}

fn files_with_versions<'a>(roots: impl Iterator<Item = &'a Root> + Clone) -> impl Iterator<Item = &'a PathBuf> {
    let of_modules = local_modules(roots.clone())
        .into_iter()
        .flat_map(|module| module.tool_requirements.iter().chain(module.providers.values().flatten()));
    let requirements = roots.clone().flat_map(|root| &root.unit_constraint).chain(of_modules);
    let of_remotes = roots.clone().flat_map(|root| &root.remotes).filter_map(|remote| remote.span.as_ref());
    let version_files = roots.flat_map(|root| &root.version_file).map(|file| &file.place().path);
    let spans = requirements.filter(|it| !it.is_remote).filter_map(|it| it.span.as_ref()).chain(of_remotes);
    spans.map(|span| &span.path).chain(version_files)
}
