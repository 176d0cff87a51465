//! What Terragrunt does around a unit's lock file: it keeps a copy, and it runs `init` in the unit's dependencies too.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use tf_config::terragrunt::UNIT_FILES;
use tf_config::{LOCK_FILE, Root};

use crate::workspace::Workspace;

/// The repository's units, by their folders.
pub struct Units<'a> {
    workspace: &'a Workspace<'a>,
    all: HashMap<&'a Path, &'a Arc<Root>>,
}

impl<'a> Units<'a> {
    pub fn new(workspace: &'a Workspace<'a>, roots: &'a [Arc<Root>]) -> Self {
        let units = roots.iter().filter(|root| root.is_unit && root.location.stack.is_none());
        Self { workspace, all: units.map(|root| (root.location.folder.as_path(), root)).collect() }
    }

    /// The roots, each after those that it is known to depend on.
    pub fn in_order(&self, roots: &[Arc<Root>]) -> Vec<Arc<Root>> {
        let mut roots = roots.to_vec();
        // A unit reaches more units than each of its dependencies does.
        roots.sort_by_cached_key(|root| self.dependencies(root).0.len());
        roots
    }

    /// Every other unit in which Terragrunt may run `init` when it runs in this root.
    pub fn reached_from(&self, root: &Root) -> Vec<&'a Arc<Root>> {
        match self.dependencies(root) {
            (known, true) => known,
            (_, false) => self.all.values().copied().filter(|other| other.location != root.location).collect(),
        }
    }

    /// The direct and indirect dependencies, and whether they are all known.
    fn dependencies(&self, root: &Root) -> (Vec<&'a Arc<Root>>, bool) {
        let mut seen = HashSet::from([root.location.folder.clone()]);
        let mut waiting = Vec::from_iter(root.is_unit.then(|| root.location.folder.clone()));
        let mut found = Vec::new();
        let mut is_complete = true;
        while let Some(folder) = waiting.pop() {
            let unit = self.workspace.loader().configs().unit(&folder).ok().flatten();
            is_complete &= unit.as_ref().is_some_and(|unit| unit.knows_its_dependencies());
            let folders = unit.iter().flat_map(|unit| unit.dependencies()).filter_map(|it| it.canonicalize().ok());
            for folder in folders.filter(|folder| seen.insert(folder.clone())) {
                found.extend(self.all.get(folder.as_path()));
                waiting.push(folder);
            }
        }
        (found, is_complete)
    }
}

/// The copies of the unit's lock file in its `.terragrunt-cache`, as the disk has them now.
pub fn cached_lock_files(workspace: &Workspace<'_>, root: &Root) -> Vec<PathBuf> {
    if root.is_unit { workspace.loader_after(HashMap::new()).cached_lock_files(root) } else { Vec::new() }
}

/// Terragrunt may go on using its copy of a lock file, and may even copy that back. This makes each copy what the
/// unit's own file is now. If the unit has no such file, the copies go, unless `is_kept`.
pub fn refresh_cache(workspace: &Workspace<'_>, root: &Root, is_kept: &dyn Fn(&PathBuf) -> bool) -> Result<()> {
    let own = root.location.folder.join(LOCK_FILE);
    for copy in cached_lock_files(workspace, root) {
        let done = match own.exists() {
            true => fs::read(&own).and_then(|own| fs::write(&copy, own)),
            false if is_kept(&copy) => Ok(()),
            false => fs::remove_file(&copy),
        };
        done.with_context(|| format!("cannot change {}", copy.display()))?;
    }
    outdate_cache(root);
    Ok(())
}

/// `download_dir` can put the cache anywhere. Terragrunt copies a unit again once one of its files has a new time, but
/// it does not count the lock file. Only a file's owner may set that time, so a failure is not an error.
pub fn outdate_cache(root: &Root) {
    for name in UNIT_FILES.iter().filter(|_| root.is_unit) {
        let file = File::options().append(true).open(root.location.folder.join(name));
        let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
    }
}
