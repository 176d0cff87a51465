//! Every folder that `init` could run in, with the constraints of that folder and of its local modules.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::iter;
use std::mem::discriminant;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ignore::WalkBuilder;
use rayon::prelude::*;
use tf_config::terragrunt::Configs;
use tf_versions::{Request, Tool};

use super::folder::{self, Folder, Requirement, Role, Subject};
use crate::workspace::Scan;

pub struct Roots {
    /// Sorted, so that the same files always give the same plan.
    pub starts: Vec<PathBuf>,
    folders: HashMap<PathBuf, Folder>,
    /// Each start's version file, for each tool in the order of `Tool::BOTH`.
    version_files: HashMap<PathBuf, Rc<[Option<Requirement>; 2]>>,
}

/// `top` is the real path of the scan's folder. `--exclude` does not apply here, because an excluded unit must still work
/// after the update.
pub fn folders_below(top: &Path, scan: &Scan) -> Vec<PathBuf> {
    let on_disk = |top: &Path| {
        let mut walk = WalkBuilder::new(top);
        walk.ignore(false).filter_entry(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()));
        walk.build().flatten().map(ignore::DirEntry::into_path)
    };
    if !scan.is_recursive {
        return on_disk(top).collect();
    }
    let passed_over = scan.subfolders.passed_over.iter().flat_map(|folder| on_disk(&top.join(folder)));
    scan.subfolders.entered.iter().map(|folder| top.join(folder)).chain(passed_over).collect()
}

impl Roots {
    /// Reads each folder once.
    pub fn read(mut starts: Vec<PathBuf>, with_version_files: bool) -> Self {
        starts.sort();
        starts.dedup();
        let configs = Configs::default();
        let read = |path: &PathBuf| Folder::read(path, &configs);

        let mut folders = HashMap::<PathBuf, Folder>::new();
        let mut unread = starts.clone();
        while !unread.is_empty() {
            let read: Vec<Folder> = unread.par_iter().map(read).collect();
            let called = HashSet::<PathBuf>::from_iter(read.iter().flat_map(Folder::neighbours).cloned());
            folders.extend(unread.into_iter().zip(read));
            unread = called.into_iter().filter(|path| !folders.contains_key(path)).collect();
        }

        let mut version_files = HashMap::<PathBuf, _>::new();
        // A folder is visited after its parent, and usually has the same version file.
        for start in starts.iter().filter(|_| with_version_files) {
            let above = start.parent().filter(|_| !folders[start].may_choose_a_version);
            let found = above.and_then(|above| version_files.get(above)).cloned().unwrap_or_else(|| {
                Rc::new(
                    Tool::BOTH.map(|tool| tf_config::version_file(start, tool).ok()?.map(Requirement::of_version_file)),
                )
            });
            version_files.insert(start.clone(), found);
        }
        Self { starts, folders, version_files }
    }

    pub fn version_file(&self, root: &Path, tool: Tool) -> Option<&Requirement> {
        self.version_files.get(root)?[usize::from(tool == Tool::BOTH[1])].as_ref()
    }

    /// The constraints that must hold when `tool` runs in `root`.
    pub fn requirements<'a>(
        &'a self,
        root: &'a PathBuf,
        tool: Tool,
        further: &'a [Requirement],
    ) -> BTreeMap<Subject, Vec<&'a Requirement>> {
        let mut all = BTreeMap::<Subject, Vec<&Requirement>>::new();
        let mut seen = HashSet::from([root]);
        let mut modules = vec![root];
        while let Some(path) = modules.pop() {
            let Some(folder) = self.folders.get(path) else { continue };
            let source = folder.local_source.as_ref().and_then(|source| self.folders.get(source));
            let files = folder::files_for(iter::once(folder).chain(source), tool);
            modules.extend(files.iter().flat_map(|file| &file.calls).filter(|child| seen.insert(child)));

            let mut own = Vec::<&Requirement>::new();
            let mut sources = HashMap::new();
            for file in files {
                let requirements = || {
                    file.requirements.iter().filter(|requirement| requirement.only_for.is_none_or(|only| only == tool))
                };
                if file.is_override() {
                    let replaced =
                        HashSet::<_>::from_iter(requirements().map(|new| (discriminant(&new.role), &new.name)));
                    own.retain(|old| !replaced.contains(&(discriminant(&old.role), &old.name)));
                }
                sources.extend(
                    requirements().filter_map(|requirement| Some((&requirement.name, requirement.source.as_deref()?))),
                );
                own.extend(requirements().filter(|requirement| !requirement.text.is_empty()));
            }
            for requirement in own {
                all.entry(requirement.subject(sources.get(&requirement.name).copied())).or_default().push(requirement);
            }
        }
        for requirement in further {
            all.entry(requirement.subject(requirement.source.as_deref())).or_default().push(requirement);
        }

        if let (Some(file), Some(requirements)) = (self.version_file(root, tool), all.get_mut(&Subject::Tool)) {
            // From 1.12 on, OpenTofu ignores `required_version` in a .tf file.
            let is_recent = matches!(file.request(), Some(Request::Exact(it)) if it.numbers() >= [1, 12].as_slice());
            if tool == Tool::OpenTofu && is_recent {
                requirements.retain(|requirement| {
                    requirement.only_for.is_some() || !matches!(requirement.role, Role::RequiredVersion)
                });
            }
            requirements.push(file);
        }
        all
    }
}
