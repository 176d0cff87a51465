//! Tells the roots from the modules that they call.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use tf_versions::Tool;

use super::loader::Loader;
use super::model::Location;
use super::site::Site;
use crate::CodeFile;
use crate::terragrunt::STACK_FILE;

/// What one folder holds. [`roots`] needs one for each folder of the repository.
#[derive(Default)]
pub struct Survey {
    /// A unit, a folder with a lock file, and the units of a stack.
    roots: Vec<Location>,
    /// A folder with nothing but Terraform's files, and its real path.
    module: Option<(Location, PathBuf)>,
    /// The real paths of the modules that these call directly, or take as their source.
    callees: Vec<PathBuf>,
}

impl Loader {
    /// `folder` must be absolute. The modules that this reads are kept for [`Self::load`].
    pub fn survey(&self, folder: &Path) -> Survey {
        let mut survey = Survey::default();
        let names = self.files().names_in(folder).unwrap_or_default();
        let location = Location::of_folder(folder);
        let site = Site::read(self, &location);
        if site.is_unit || site.lock.is_some() {
            survey.roots.push(location);
            survey.add_callees(self, &site);
        } else if names.iter().any(|name| CodeFile::named(&name.to_string_lossy()).is_some()) {
            survey.module = Some((location, site.module_folder.clone()));
            survey.add_callees(self, &site);
        }
        if names.contains(Path::new(STACK_FILE).as_os_str()) {
            let stack = folder.join(STACK_FILE);
            for unit in self.stack(&stack).units.keys() {
                let location = Location { stack: Some(stack.clone()), ..Location::of_folder(unit) };
                survey.add_callees(self, &Site::read(self, &location));
                survey.roots.push(location);
            }
        }
        survey
    }
}

impl Survey {
    fn add_callees(&mut self, loader: &Loader, site: &Site) {
        let has_tofu_files = site.tofu_files(loader).0.is_some();
        for tool in Tool::BOTH.into_iter().filter(|tool| *tool == Tool::Terraform || has_tofu_files) {
            let (module, tests) = loader.root_module(site, None, tool);
            let calls = [&module].into_iter().chain(&tests).flat_map(|module| &module.calls);
            let callees = calls.filter_map(|call| Some(&call.module.as_ref()?.folder));
            let sources = site.folders.iter().map(|folder| &folder.path);
            // A test may call the module that it tests.
            self.callees.extend(callees.chain(sources).filter(|path| **path != site.module_folder).cloned());
        }
    }
}

/// The units, the folders with a lock file, and the modules that nothing in these folders calls. They are sorted.
pub fn roots(surveys: &[Survey]) -> Vec<Location> {
    let called = HashSet::<&PathBuf>::from_iter(surveys.iter().flat_map(|survey| &survey.callees));
    let modules = surveys.iter().filter_map(|survey| survey.module.as_ref());
    let uncalled = modules.filter(|(_, real)| !called.contains(real)).map(|(location, _)| location);
    let mut roots = Vec::from_iter(surveys.iter().flat_map(|survey| &survey.roots).chain(uncalled).cloned());
    roots.sort();
    roots
}
