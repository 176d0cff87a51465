//! Listing the files. The `ignore` crate walks the folders with its own filters off, because it misreads braces in a
//! .gitignore and goes on without one that is broken.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::FileType;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};
use ignore::{DirEntry, WalkBuilder, WalkState};
use tf_config::{CodeFile, File};
use tf_versions::Tool;

use super::base::{Base, is_top_of_a_repository};
use super::ignored::Ignored;
use super::leftovers::is_leftover;
use crate::pin::Scanned;
use crate::settings::{self, Selection, is_code};

pub struct Listed {
    /// As it is shown.
    pub path: PathBuf,
    /// The real path of the file's folder, with the file's name.
    pub absolute: PathBuf,
    is_link: bool,
    /// The tool that reads this file, if the other tool does not.
    pub only_reader: Option<Tool>,
}

#[derive(Default)]
pub struct Listing {
    /// By their paths.
    pub files: Vec<Listed>,
    /// The real path of each folder that was entered and that holds any code.
    pub folders: Vec<PathBuf>,
    pub errors: Vec<String>,
    /// Whether any code was left out that git would not ignore.
    pub is_partial: bool,
    /// The real paths of the code files and lock files that the repository's .gitignore files name.
    pub ignored: HashSet<PathBuf>,
    pub has_ignored_folders: bool,
    /// The temporary files of a run that was killed.
    pub leftovers: Vec<PathBuf>,
    /// One for each .gitignore that could not be obeyed.
    ignore_errors: Vec<anyhow::Error>,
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
    base: &'a Base,
    /// The run's folder without following links, as `--exclude` sees it.
    absolute: PathBuf,
    /// Outside a git repository, a file that a .gitignore names is still part of the configuration.
    obeys_only_git: bool,
    selection: &'a Selection,
    /// By their paths from the run's folder.
    folders: Mutex<HashMap<PathBuf, Folder>>,
    listing: Mutex<Listing>,
}

impl Listing {
    pub fn of(selection: &Selection, base: &Base) -> Result<Self> {
        let folder = &selection.folder;
        ensure!(folder.is_dir(), "{} is not a folder; check --terraform-folder", folder.display());
        let mut all = Self::walk(selection, base, false);
        if let Some(error) = all.ignore_errors.drain(..).min_by_key(ToString::to_string) {
            return Err(error);
        }
        ensure!(!all.files.is_empty() || !all.errors.is_empty(), selection.nothing_found());
        Ok(all)
    }

    /// Every file of the git repository, or else of the run's folder. This goes on without a .gitignore that cannot be
    /// obeyed, so the files that it lists must not be edited.
    pub fn of_everything(selection: &Selection, base: &Base) -> Self {
        let top = base.top();
        let from_the_top = Base { shown: base.path(top), real: top.into(), ..base.clone() };
        let mut all = Self::walk(&selection.everything(), &from_the_top, true);
        all.files.iter_mut().for_each(|file| file.path = base.path(&file.absolute));
        all
    }

    pub fn find(&self, absolute: &Path) -> Option<&Listed> {
        self.files.binary_search_by(|file| file.absolute.as_path().cmp(absolute)).ok().map(|at| &self.files[at])
    }

    fn walk(selection: &Selection, base: &Base, obeys_only_git: bool) -> Self {
        let absolute = settings::absolute(&selection.folder);
        let walk =
            Walk { base, absolute, obeys_only_git, selection, folders: Mutex::default(), listing: Mutex::default() };
        let above = walk.folders_above();
        walk.enter(Path::new(""), above.iter().rev().fold(Rules::default(), |rules, it| walk.rules_in(it, rules)));
        // The walker would take a bare `-` for stdin.
        let top = PathBuf::from_iter(Path::new(".").join(&base.shown).components());
        let walker = WalkBuilder::new(&top).standard_filters(false).build_parallel();
        walker.run(|| Box::new(|entry| walk.visit(entry, &top)));

        let mut all = std::mem::take(&mut *locked(&walk.listing));
        locked(&walk.folders).iter().for_each(|(inside, folder)| walk.list(inside, folder, &mut all));
        all.files.sort_by(|one, other| one.path.cmp(&other.path));
        all.errors.sort();
        all
    }
}

impl Listed {
    pub fn scanned(&self, file: &File, is_evaluated: bool) -> Arc<Scanned> {
        let real = self.is_link.then(|| self.absolute.canonicalize().ok()).flatten();
        let real = real.unwrap_or_else(|| self.absolute.clone());
        Arc::new(Scanned::new(self.path.clone(), self.absolute.clone(), real, &file.bytes, is_evaluated))
    }
}

impl Walk<'_> {
    /// The folders whose .gitignore files apply too: the nearest first, up to the top of the repository.
    fn folders_above(&self) -> Vec<&Path> {
        let below_the_top =
            self.base.real.ancestors().take_while(|it| self.selection.is_recursive && !is_top_of_a_repository(it));
        below_the_top.filter_map(Path::parent).collect()
    }

    fn rules_in(&self, folder: &Path, mut rules: Rules) -> Rules {
        if self.selection.is_recursive {
            // A repository inside another has only its own .gitignore files.
            if is_top_of_a_repository(folder) {
                rules = Rules { ignored: Ignored::default(), is_in_a_repository: true };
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
        let rules = self.rules_in(&self.base.real.join(inside), from_above);
        locked(&self.folders).insert(inside.into(), Folder { rules, files: BTreeMap::new() });
    }

    /// The walker visits a folder before the folder's entries.
    fn visit(&self, entry: Result<DirEntry, ignore::Error>, top: &Path) -> WalkState {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                let error = format!("cannot read {}", error.to_string().trim_start_matches("./"));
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

        let name = entry.file_name().to_string_lossy();
        let is_ignored = self.is_ignored(&rules, inside, true);
        if self.selection.enters(&name, entry.depth())
            && !is_ignored
            && !self.selection.excluded.matches(&absolute, true)
        {
            self.enter(inside, rules);
            return WalkState::Continue;
        }
        match is_ignored && rules.is_in_a_repository {
            _ if Selection::never_enters(&name) => {}
            true => locked(&self.listing).has_ignored_folders = true,
            false => locked(&self.listing).is_partial = true,
        }
        WalkState::Skip
    }

    fn is_ignored(&self, rules: &Rules, inside: &Path, is_folder: bool) -> bool {
        (rules.is_in_a_repository || !self.obeys_only_git)
            && rules.ignored.matches(&self.base.real.join(inside), is_folder)
    }

    fn list(&self, inside: &Path, Folder { rules, files }: &Folder, all: &mut Listing) {
        let real = PathBuf::from_iter(self.base.real.join(inside).components());
        let mut has_code = false;
        for (own_name, kind) in files {
            let name = own_name.to_string_lossy();
            let path = self.base.shown.join(inside).join(own_name);
            let is_a_folder = || kind.is_symlink() && path.is_dir();
            if kind.is_file() && is_leftover(&name) {
                all.leftovers.push(path);
            } else if self.selection.takes(&name, inside)
                && !self.is_ignored(rules, &inside.join(own_name), false)
                && !self.selection.excluded.matches(&self.absolute.join(inside).join(own_name), false)
                && !is_a_folder()
            {
                let is_beside = |name: &str| files.contains_key(OsStr::new(name));
                let only_reader = CodeFile::named(&name).and_then(|file| file.only_reader(is_beside));
                all.files.push(Listed { path, absolute: real.join(own_name), is_link: kind.is_symlink(), only_reader });
            } else {
                all.is_partial |= is_code(&name) && !name.starts_with('.');
                if is_code(&name) && rules.is_in_a_repository && self.is_ignored(rules, &inside.join(own_name), false) {
                    all.ignored.insert(real.join(own_name));
                }
            }
            has_code |= is_code(&name);
        }
        all.folders.extend(has_code.then_some(real));
    }
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
