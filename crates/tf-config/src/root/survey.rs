//! Tells the roots from the modules that they call.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tf_versions::Tool;

use super::assembly::Folder;
use super::evidence::Evidence;
use super::loader::Loader;
use super::model::{Location, Root};
use crate::terragrunt::{STACK_FILE, UNIT_FILES};
use crate::{CodeFile, LOCK_FILE, Module};

/// What one folder holds. [`uncalled_modules`] needs one for each folder of the repository.
#[derive(Default)]
pub struct Survey {
    /// A unit, a folder with a lock file, and the units of a stack. These are roots whatever calls them.
    pub roots: Vec<Root>,
    /// The real paths of the folders that the folder's stack copies.
    pub templates: Vec<PathBuf>,
    /// A folder with nothing but Terraform's files, and its real path.
    module: Option<(Location, PathBuf)>,
    /// The real paths of the modules that these call directly, or take as their source.
    callees: Vec<PathBuf>,
}

impl Loader {
    /// `folder` must be absolute. The modules that this reads are kept for [`Self::load`].
    pub fn survey(&self, folder: &Path, choose_tool: impl Fn(&Location, &Evidence) -> Tool) -> Survey {
        let mut survey = Survey::default();
        let names = self.files().names_in(folder).unwrap_or_default();
        let has = |name: &str| names.contains(Path::new(name).as_os_str());
        let code_files = || names.iter().filter_map(|name| CodeFile::named(name.to_str()?));
        let mut locations = Vec::new();
        if has(LOCK_FILE) || UNIT_FILES.into_iter().any(has) {
            locations.push(Location::of_folder(folder));
        } else if code_files().next().is_some() {
            let own = Folder::local(self.files().real(folder).unwrap_or_else(|| folder.to_owned()));
            let has_tofu_files = code_files().any(CodeFile::is_tofu);
            for tool in Tool::BOTH.into_iter().filter(|tool| *tool == Tool::Terraform || has_tofu_files) {
                let tests = self.graph.tests(&own.path, std::slice::from_ref(&own), tool);
                survey.add_callees(&self.graph.module(&own, tool), tests.as_ref(), &[]);
            }
            survey.module = Some((Location::of_folder(folder), own.path));
        }
        if has(STACK_FILE) {
            let stack = folder.join(STACK_FILE);
            let of_unit = |unit| Location { stack: Some(stack.clone()), ..Location::of_folder(unit) };
            let found = self.stack(&stack);
            locations.extend(found.units.keys().map(of_unit));
            survey.templates.clone_from(&found.templates);
        }
        for location in locations {
            let root = self.load(&location, |evidence| choose_tool(&location, evidence));
            survey.add_callees(&root.module, root.tests.as_ref(), &root.folders);
            survey.roots.push(root);
        }
        survey
    }
}

impl Survey {
    fn add_callees(&mut self, module: &Arc<Module>, tests: Option<&Arc<Module>>, sources: &[PathBuf]) {
        let calls = [module].into_iter().chain(tests).flat_map(|module| &module.calls);
        let callees = calls.filter_map(|call| Some(&call.module.as_ref()?.folder));
        // A test may call the module that it tests.
        self.callees.extend(callees.chain(sources).filter(|path| **path != module.folder).cloned());
    }
}

/// The other roots: the modules that nothing in these folders calls.
pub fn uncalled_modules(surveys: &[Survey]) -> Vec<&Location> {
    let called = HashSet::<&PathBuf>::from_iter(surveys.iter().flat_map(|survey| &survey.callees));
    let modules = surveys.iter().filter_map(|survey| survey.module.as_ref());
    modules.filter(|(_, real)| !called.contains(real)).map(|(location, _)| location).collect()
}
