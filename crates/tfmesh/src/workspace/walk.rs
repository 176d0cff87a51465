//! Listing the files. The `ignore` crate walks the folders with its own filters off, because it misreads braces in a
//! .gitignore and goes on without one that is broken.

use std::collections::{BTreeMap, HashMap};
use std::ffi::{OsStr, OsString};
use std::fs::FileType;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, anyhow, ensure};
use ignore::{DirEntry, WalkBuilder, WalkState};
use tf_versions::Tool;

use super::ignored::Ignored;
use super::leftovers::is_leftover;
use super::tools::{self, FolderTool};
use crate::settings::{self, Selection};

pub struct Listed {
    /// As it is shown.
    pub path: PathBuf,
    pub absolute: PathBuf,
    pub only_reader: Option<Tool>,
    pub folder_tool: Arc<FolderTool>,
}

#[derive(Default)]
pub struct Listing {
    /// By their paths.
    pub files: Vec<Listed>,
    pub errors: Vec<anyhow::Error>,
    pub subfolders: Subfolders,
    /// The temporary files of a run that was killed.
    pub leftovers: Vec<PathBuf>,
    /// One for each .gitignore that could not be obeyed.
    ignore_errors: Vec<anyhow::Error>,
}

/// The paths start from the run's folder.
#[derive(Default)]
pub struct Subfolders {
    pub entered: Vec<PathBuf>,
    /// Folders that the run leaves out, although they are not hidden and git does not ignore them.
    pub passed_over: Vec<PathBuf>,
}

/// What applies to a folder's entries, from that folder and from those above it.
#[derive(Clone, Default)]
struct Rules {
    ignored: Ignored,
    is_in_a_repository: bool,
}

struct Folder {
    rules: Rules,
    /// Every entry that is not a folder.
    files: BTreeMap<OsString, FileType>,
}

struct Walk<'a> {
    /// The run's folder, as it is shown: empty for the current one.
    shown: &'a Path,
    absolute: PathBuf,
    /// With links followed, as git sees the folder.
    real: PathBuf,
    selection: &'a Selection,
    /// By their paths from the run's folder.
    folders: Mutex<HashMap<PathBuf, Folder>>,
    listing: Mutex<Listing>,
}

impl Listing {
    pub fn of(selection: &Selection) -> Result<Self> {
        let folder = &selection.folder;
        ensure!(folder.is_dir(), "{} is not a folder; check --terraform-folder", folder.display());
        let mut all = Self::leniently(selection);
        if let Some(error) = all.ignore_errors.drain(..).min_by_key(ToString::to_string) {
            return Err(error);
        }
        ensure!(!all.files.is_empty() || !all.errors.is_empty(), selection.nothing_found());
        Ok(all)
    }

    /// Goes on without a .gitignore that cannot be obeyed, so the files that this lists must not be edited.
    pub fn leniently(selection: &Selection) -> Self {
        let folder = &selection.folder;
        let shown = folder.strip_prefix(".").unwrap_or(folder);
        let absolute = settings::absolute(folder);
        let real = Path::new(".").join(folder).canonicalize().unwrap_or_else(|_| absolute.clone());
        let walk = Walk { shown, absolute, real, selection, folders: Mutex::default(), listing: Mutex::default() };
        let above = walk.folders_above();
        walk.enter(Path::new(""), above.iter().rev().fold(Rules::default(), |rules, it| walk.rules_in(it, rules)));
        // The walker would take a bare `-` for stdin.
        let top = PathBuf::from_iter(Path::new(".").join(shown).components());
        let walker = WalkBuilder::new(&top).standard_filters(false).build_parallel();
        walker.run(|| Box::new(|entry| walk.visit(entry, &top)));

        let mut all = std::mem::take(&mut *locked(&walk.listing));
        let from_above = above.iter().find_map(|folder| tools::chosen_in(folder, |_| true));
        let folders = locked(&walk.folders);
        let mut chosen = HashMap::new();
        let mut parents_first = Vec::from_iter(folders.iter());
        parents_first.sort_by_key(|(inside, _)| *inside);
        for (inside, folder) in parents_first {
            let own = selection.is_recursive.then(|| tools::chosen_in(&shown.join(inside), |name| folder.has(name)));
            let tool = own.flatten().or(inside.parent().map_or(from_above, |parent| chosen[parent]));
            chosen.insert(inside.as_path(), tool);
            walk.list(inside, folder, tool, &mut all);
            all.subfolders.entered.push(inside.clone());
        }
        all.files.sort_by(|one, other| one.path.cmp(&other.path));
        all.errors.sort_by_key(ToString::to_string);
        all
    }
}

impl Folder {
    fn has(&self, name: &str) -> bool {
        self.files.contains_key(OsStr::new(name))
    }
}

impl Walk<'_> {
    /// The folders whose .gitignore and version files apply too: the nearest first, up to the top of the repository.
    fn folders_above(&self) -> Vec<&Path> {
        let below_the_top = self.real.ancestors().take_while(|it| self.selection.is_recursive && !is_top(it));
        below_the_top.filter_map(Path::parent).collect()
    }

    fn rules_in(&self, folder: &Path, mut rules: Rules) -> Rules {
        if self.selection.is_recursive {
            // A repository inside another has only its own .gitignore files.
            if is_top(folder) {
                (rules.ignored, rules.is_in_a_repository) = (Ignored::default(), true);
            }
            // A folder that cannot be read is the walker's error, and does not end the run.
            if folder.join(".gitignore").symlink_metadata().is_ok()
                && let Err(error) = rules.ignored.add_that_of(folder)
            {
                locked(&self.listing).ignore_errors.push(error);
            }
        }
        rules
    }

    fn enter(&self, inside: &Path, from_above: Rules) {
        let rules = self.rules_in(&self.real.join(inside), from_above);
        locked(&self.folders).insert(inside.into(), Folder { rules, files: BTreeMap::new() });
    }

    /// The walker visits a folder before the folder's entries.
    fn visit(&self, entry: Result<DirEntry, ignore::Error>, top: &Path) -> WalkState {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                let error = anyhow!("cannot read {}", error.to_string().trim_start_matches("./"));
                locked(&self.listing).errors.push(error);
                return WalkState::Continue;
            }
        };
        let inside = entry.path().strip_prefix(top).unwrap_or(entry.path());
        let mut folders = locked(&self.folders);
        let parent = inside.parent().and_then(|parent| folders.get_mut(parent));
        let Some((parent, kind)) = parent.zip(entry.file_type()) else { return WalkState::Continue };
        if !kind.is_dir() {
            parent.files.insert(entry.file_name().into(), kind);
            return WalkState::Continue;
        }
        let rules = parent.rules.clone();
        let absolute = self.absolute.join(inside);
        drop(folders);

        let is_ignored = rules.ignored.matches(&self.real.join(inside), true);
        let is_selected = self.selection.enters(&entry.file_name().to_string_lossy(), entry.depth());
        if is_selected && !is_ignored && !self.selection.excluded.matches(&absolute, true) {
            self.enter(inside, rules);
            return WalkState::Continue;
        }
        let is_hidden = inside.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
        if !(is_hidden || (is_ignored && rules.is_in_a_repository)) {
            locked(&self.listing).subfolders.passed_over.push(inside.into());
        }
        WalkState::Skip
    }

    /// `chosen` is the tool that the nearest version files name.
    fn list(&self, inside: &Path, folder: &Folder, chosen: Option<Tool>, all: &mut Listing) {
        let Folder { rules, files } = folder;
        let shown = self.shown.join(inside);
        let has = |is_it: &dyn Fn(&str) -> bool| files.keys().any(|name| name.to_str().is_some_and(is_it));
        let folder_tool = Arc::new(FolderTool::new(&shown, has, chosen));
        for (own_name, kind) in files {
            let name = own_name.to_string_lossy();
            let path = shown.join(own_name);
            if kind.is_file() && is_leftover(&name) {
                all.leftovers.push(path);
            } else if self.selection.takes(&name, inside)
                && let absolute = self.absolute.join(inside).join(own_name)
                && !rules.ignored.matches(&self.real.join(inside).join(own_name), false)
                && !self.selection.excluded.matches(&absolute, false)
                && (kind.is_file() || (kind.is_symlink() && !path.is_dir()))
            {
                let only_reader = tools::only_reader(&name, |name| folder.has(name));
                all.files.push(Listed { path, absolute, only_reader, folder_tool: folder_tool.clone() });
            }
        }
    }
}

fn is_top(folder: &Path) -> bool {
    folder.join(".git").exists()
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
