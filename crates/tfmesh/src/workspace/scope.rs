//! Which roots and lock files a run may change. Every other root only limits the run.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tf_config::{CodeFile, Lock, Root};

use super::roots::home;
use super::{Base, Roots, Workspace};
use crate::settings::Selection;

pub struct Scope<'a> {
    pub base: &'a Base,
    selection: &'a Selection,
    /// The real folders of the selected files.
    folders: HashSet<&'a Path>,
    /// The real paths of the lock files in those folders.
    lock_files: HashSet<PathBuf>,
    /// The real paths of the lock files that a link or a stack's unit leads to.
    shared: HashSet<PathBuf>,
    /// The files that a fresh clone lacks.
    ignored: HashSet<&'a Path>,
    ignored_overrides: HashSet<&'a Path>,
    /// The folders that hold Terraform files which a fresh clone lacks.
    partly_ignored: HashSet<&'a Path>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LockRole {
    Absent,
    /// git ignores the file, so it holds nothing.
    Ignored,
    Selected,
    /// The run must not change the file.
    Outside,
}

impl Workspace<'_> {
    pub fn scope(&self, roots: &Roots) -> Scope<'_> {
        let folders = HashSet::from_iter(self.selected.files.iter().filter_map(|file| file.absolute.parent()));
        let mut ignored = HashSet::<&Path>::from_iter(self.surroundings().ignored.iter().map(PathBuf::as_path));
        self.tracked_anyway().iter().for_each(|file| _ = ignored.remove(file.as_path()));
        let code = || ignored.iter().filter_map(|&file| Some((file, CodeFile::named(file.file_name()?.to_str()?)?)));
        let ignored_overrides = code().filter(|(_, code)| code.is_override()).map(|(file, _)| file).collect();
        let partly_ignored = code().filter_map(|(file, _)| file.parent()).collect();
        let locks = roots.all.iter().filter_map(|root| root.lock.as_ref());
        let selected = locks.filter(|lock| lock.path.parent().is_some_and(|folder| folders.contains(folder)));
        let lock_files = selected.map(|lock| lock.real_path.clone()).collect();
        let borrowed = |root: &Arc<Root>| {
            let real = &root.lock.as_ref()?.real_path;
            (real.parent() != Some(&root.location.folder)).then(|| real.clone())
        };
        let shared = roots.all.iter().filter_map(borrowed).collect();
        Scope {
            base: &self.base,
            selection: self.selection,
            folders,
            lock_files,
            shared,
            ignored,
            ignored_overrides,
            partly_ignored,
        }
    }
}

impl Scope<'_> {
    pub fn lock_role(&self, root: &Root) -> LockRole {
        match &root.lock {
            None => LockRole::Absent,
            Some(lock) if self.ignored.contains(lock.path.as_path()) => LockRole::Ignored,
            Some(lock) if self.lock_files.contains(&lock.real_path) => LockRole::Selected,
            Some(_) => LockRole::Outside,
        }
    }

    pub fn is_shared(&self, lock: &Lock) -> bool {
        self.shared.contains(&lock.real_path)
    }

    pub fn includes(&self, root: &Root) -> bool {
        self.folders.contains(home(root))
    }

    pub fn has_ignored_files(&self, root: &Root) -> bool {
        let folders = || root.modules().into_iter().map(|module| &module.folder).chain(&root.folders);
        !self.partly_ignored.is_empty() && folders().any(|folder| self.partly_ignored.contains(folder.as_path()))
    }

    /// An override file of the root that a fresh clone lacks, and that replaces a constraint or a source.
    pub fn ignored_override<'r>(&self, root: &'r Root) -> Option<&'r Path> {
        if self.ignored_overrides.is_empty() {
            return None;
        }
        let files = root.modules().into_iter().flat_map(|module| {
            let requirements = module.tool_requirements.iter().chain(module.providers.values().flatten());
            let calls = module.calls.iter().filter_map(|call| call.span.as_ref());
            requirements.map(|it| it.place.path.as_path()).chain(calls.map(|span| span.path.as_path()))
        });
        files.into_iter().find(|file| self.ignored_overrides.contains(file))
    }

    /// The sentence to append to a reason, so that the user knows how to include the root. Empty if the run includes it.
    pub fn advice(&self, root: &Root) -> String {
        if self.includes(root) {
            return String::new();
        }
        let folder = home(root);
        let way = match self.base.real.ancestors().find(|common| folder.starts_with(common)) {
            Some(common) if common != self.base.real => {
                format!("pass --terraform-folder {} --recursive", self.base.folder(common))
            }
            _ => self.selection.way_to_include(&self.base.path(folder)).into(),
        };
        format!("; to include {} in this run, {way}", self.base.folder(folder))
    }
}

impl LockRole {
    /// Whether `init` obeys the lock file in every checkout.
    pub fn counts(self) -> bool {
        matches!(self, Self::Selected | Self::Outside)
    }
}
