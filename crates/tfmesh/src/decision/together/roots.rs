//! Every folder that `init` could run in, with the constraints of that folder and of its local modules.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::iter;
use std::mem::discriminant;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ignore::WalkBuilder;
use rayon::prelude::*;
use tf_versions::{Request, Tool};

use super::folder::{self, Demand, Folder, Role, Subject};
use crate::scan::Seen;

/// The maps are keyed by `OsString`, because that is quicker to hash than a `PathBuf`.
pub struct Roots {
    /// Sorted, so that the same files always give the same plan.
    pub starts: Vec<PathBuf>,
    folders: HashMap<OsString, Folder>,
    /// Each start's version file, for each tool in the order of `Tool::BOTH`.
    version_files: HashMap<OsString, Rc<[Option<Demand>; 2]>>,
}

/// Of the units that have the same constraints, only the first is returned. `--exclude` does not apply here, because an
/// excluded unit must still work after the update.
pub fn folders_below(top: &Path, seen: Option<&Seen>, with_version_files: bool) -> Vec<PathBuf> {
    let on_disk = |top: &Path| {
        let mut walk = WalkBuilder::new(top);
        walk.ignore(false).filter_entry(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()));
        walk.build().flatten().map(ignore::DirEntry::into_path)
    };
    let Some(seen) = seen else { return on_disk(top).collect() };
    let mut known = HashSet::new();
    let read = seen.folders.iter().filter(|folder| {
        // A unit with a likeness has no version file of its own, so it gets its parent's.
        let parent = with_version_files.then(|| folder.absolute.parent());
        Folder::likeness(folder).is_none_or(|likeness| known.insert((likeness, parent)))
    });
    let read = read.map(|folder| folder.absolute.clone());
    read.chain(seen.passed_over.iter().flat_map(|folder| on_disk(folder))).collect()
}

impl Roots {
    /// Reads each folder once, and reuses what the scan has already read.
    pub fn read(mut starts: Vec<PathBuf>, seen: Option<&Seen>, with_version_files: bool) -> Self {
        starts.sort_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
        starts.dedup_by(|one, other| one.as_os_str() == other.as_os_str());
        let configs = seen.map(|seen| seen.configs.clone()).unwrap_or_default();
        let seen = seen.map_or(&[][..], |seen| &seen.folders);
        let seen = HashMap::<_, _>::from_iter(seen.iter().map(|folder| (folder.absolute.as_os_str(), &**folder)));
        let read = |path: &PathBuf| Folder::read(path, seen.get(path.as_os_str()).copied(), &configs);

        let (mut folders, mut unread) = (HashMap::with_capacity(starts.len()), starts.clone());
        while !unread.is_empty() {
            let read: Vec<Folder> = unread.par_iter().map(read).collect();
            let called = HashSet::<PathBuf>::from_iter(read.iter().flat_map(Folder::neighbours).cloned());
            folders.extend(unread.into_iter().map(OsString::from).zip(read));
            unread = called.into_iter().filter(|path| !folders.contains_key(path.as_os_str())).collect();
        }

        let mut version_files = HashMap::new();
        // A folder is visited after its parent, and usually has the same version file.
        for start in starts.iter().filter(|_| with_version_files) {
            let above = start.parent().filter(|_| !folders[start.as_os_str()].may_choose_a_version);
            let found = above.and_then(|above| version_files.get(above.as_os_str())).cloned().unwrap_or_else(|| {
                Rc::new(Tool::BOTH.map(|tool| tf_config::version_file(start, tool).ok()?.map(Demand::of_version_file)))
            });
            version_files.insert(OsString::from(start), found);
        }
        Self { starts, folders, version_files }
    }

    pub fn version_file(&self, root: &Path, tool: Tool) -> Option<&Demand> {
        self.version_files.get(root.as_os_str())?[usize::from(tool == Tool::BOTH[1])].as_ref()
    }

    /// The constraints that must hold when `tool` runs in `root`.
    pub fn demands<'a>(
        &'a self,
        root: &'a PathBuf,
        tool: Tool,
        further: &'a [Demand],
    ) -> BTreeMap<Subject, Vec<&'a Demand>> {
        let mut all = BTreeMap::<Subject, Vec<&Demand>>::new();
        let (mut seen, mut modules) = (HashSet::from([root]), vec![root]);
        while let Some(path) = modules.pop() {
            let Some(folder) = self.folders.get(path.as_os_str()) else { continue };
            let source = folder.local_source.as_ref().and_then(|source| self.folders.get(source.as_os_str()));
            let files = folder::files_for(iter::once(folder).chain(source), tool);
            modules.extend(files.iter().flat_map(|file| &file.calls).filter(|child| seen.insert(child)));

            let (mut own, mut sources) = (Vec::<&Demand>::new(), HashMap::new());
            for file in files {
                let demands = || file.demands.iter().filter(|demand| demand.only_for.is_none_or(|only| only == tool));
                if file.is_override() {
                    let replaced = HashSet::<_>::from_iter(demands().map(|new| (discriminant(&new.role), &new.name)));
                    own.retain(|old| !replaced.contains(&(discriminant(&old.role), &old.name)));
                }
                sources.extend(demands().filter_map(|demand| Some((&demand.name, demand.source.as_deref()?))));
                own.extend(demands().filter(|demand| !demand.text.is_empty()));
            }
            for demand in own {
                all.entry(demand.subject(sources.get(&demand.name).copied())).or_default().push(demand);
            }
        }
        for demand in further {
            all.entry(demand.subject(demand.source.as_deref())).or_default().push(demand);
        }

        if let (Some(file), Some(demands)) = (self.version_file(root, tool), all.get_mut(&Subject::Tool)) {
            // From 1.12 on, OpenTofu ignores `required_version` in a .tf file.
            let is_recent = matches!(file.request(), Some(Request::Exact(it)) if it.numbers() >= [1, 12].as_slice());
            if tool == Tool::OpenTofu && is_recent {
                demands.retain(|demand| demand.only_for.is_some() || !matches!(demand.role, Role::RequiredVersion));
            }
            demands.push(file);
        }
        all
    }
}
