//! Listing the files. Each folder is read once, and its names answer every question about it.

use std::ffi::{OsStr, OsString};
use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow, ensure};
use rayon::prelude::*;
use tf_config::VERSION_FILES;
use tf_versions::Tool;

use super::ignored::Ignored;
use super::seen::{Seen, SeenFolder};
use super::selection::{self, Selection};
use super::tools::{self, FolderTool};
use crate::pattern::{self, Paths};
use crate::staging;

pub struct Listed {
    /// As it is shown.
    pub path: PathBuf,
    pub absolute: PathBuf,
    pub only_reader: Option<Tool>,
    pub folder_tool: Arc<FolderTool>,
    pub folder: Arc<SeenFolder>,
}

#[derive(Default)]
pub struct Listing {
    /// By their paths.
    pub files: Vec<Listed>,
    pub errors: Vec<anyhow::Error>,
    pub seen: Seen,
    /// The temporary files of a run that was killed.
    pub leftovers: Vec<PathBuf>,
    /// One for each .gitignore that could not be obeyed.
    ignore_errors: Vec<anyhow::Error>,
}

/// What one folder holds.
#[derive(Default)]
struct Found {
    files: Vec<Listed>,
    error: Option<anyhow::Error>,
    ignore_error: Option<anyhow::Error>,
    leftovers: Vec<PathBuf>,
    folders: Vec<Folder>,
    seen: Option<Arc<SeenFolder>>,
    passed_over: Vec<PathBuf>,
    has_links: bool,
}

/// One that is still to be read.
struct Folder {
    /// From the run's folder.
    inside: PathBuf,
    absolute: PathBuf,
    ignored: Ignored,
    /// By the version files above it.
    chosen: Option<Tool>,
    is_hidden: bool,
    is_in_a_repository: bool,
}

struct Walk<'a> {
    /// The run's folder, as it is shown: empty for the current one.
    shown: &'a Path,
    selection: &'a Selection,
    excluded: &'a Paths,
}

impl Listing {
    pub fn of(folder: &Path, selection: &Selection, excluded: &Paths) -> Result<Self> {
        ensure!(folder.is_dir(), "{} is not a folder; check --terraform-folder", folder.display());
        let mut all = Self::leniently(folder, selection, excluded);
        if let Some(error) = all.ignore_errors.drain(..).next() {
            return Err(error);
        }
        ensure!(!all.files.is_empty() || !all.errors.is_empty(), selection.nothing_found(folder));
        Ok(all)
    }

    /// Goes on without a .gitignore that cannot be obeyed, so the files that this lists must not be edited.
    pub fn leniently(folder: &Path, selection: &Selection, excluded: &Paths) -> Self {
        let walk = Walk { shown: folder.strip_prefix(".").unwrap_or(folder), selection, excluded };
        let mut all = Self::default();
        let (mut level, mut depth) = (vec![Folder::first(folder, selection, &mut all.ignore_errors)], 0);
        while !level.is_empty() {
            depth += 1;
            let each: Vec<Found> = level.par_drain(..).map(|folder| walk.list(&folder, depth)).collect();
            for found in each {
                all.files.extend(found.files);
                all.errors.extend(found.error);
                all.seen.has_links |= found.has_links;
                if selection.is_recursive {
                    all.seen.folders.extend(found.seen);
                    all.seen.passed_over.extend(found.passed_over);
                }
                all.ignore_errors.extend(found.ignore_error);
                all.leftovers.extend(found.leftovers);
                level.extend(found.folders);
            }
        }
        all.files.par_sort_by(|one, other| one.path.cmp(&other.path));
        all
    }
}

impl Folder {
    /// With what the folders above say, up to the top of its repository.
    fn first(folder: &Path, selection: &Selection, ignore_errors: &mut Vec<anyhow::Error>) -> Self {
        let (absolute, mut ignored, mut chosen) = (pattern::absolute(folder), Ignored::default(), None);
        let is_top = |folder: &Path| folder.join(".git").exists();
        let is_in_a_repository = selection.is_recursive && absolute.ancestors().any(is_top);
        if selection.is_recursive {
            let above = absolute.ancestors().take_while(|folder| !is_top(folder)).filter_map(Path::parent);
            for folder in Vec::from_iter(above).into_iter().rev() {
                ignore_errors.extend(ignored.add_that_of(folder).err());
                chosen = tools::chosen_in(folder, |_| true).or(chosen);
            }
        }
        Self { inside: PathBuf::new(), absolute, ignored, chosen, is_hidden: false, is_in_a_repository }
    }
}

impl Walk<'_> {
    /// `depth` is that of the folder's entries.
    fn list(&self, folder: &Folder, depth: usize) -> Found {
        let (shown, mut found) = (self.shown.join(&folder.inside), Found::default());
        let readable = if shown.as_os_str().is_empty() { Path::new(".") } else { &shown };
        let entries = entries(readable).unwrap_or_else(|cause| {
            found.error = Some(anyhow!("cannot read {}: {cause}", readable.display()));
            Vec::new()
        });
        let is_there = |name: &str| entries.binary_search_by(|(own, _)| own.as_os_str().cmp(name.as_ref())).is_ok();
        let has = |is_it: &dyn Fn(&str) -> bool| entries.iter().any(|(name, _)| name.to_str().is_some_and(is_it));

        let (mut ignored, mut chosen) = (Ignored::default(), None);
        if self.selection.is_recursive {
            // A repository inside another has only its own rules.
            ignored = if is_there(".git") { ignored } else { folder.ignored.clone() };
            if is_there(".gitignore") {
                found.ignore_error = ignored.add_that_of(&folder.absolute).err();
            }
            chosen = tools::chosen_in(&shown, is_there).or(folder.chosen);
        }
        let folder_tool = Arc::new(FolderTool::new(&shown, has, chosen));
        let is_in_a_repository = folder.is_in_a_repository || is_there(".git");
        let matters = |name: &str| selection::is_code(name) || name == ".git" || VERSION_FILES.contains(&name);
        let seen = Arc::new(SeenFolder {
            absolute: folder.absolute.clone(),
            names: entries
                .iter()
                .map(|(name, _)| name)
                .filter(|name| matters(&name.to_string_lossy()))
                .cloned()
                .collect(),
            unit: OnceLock::new(),
        });
        for (own_name, kind) in &entries {
            let name = own_name.to_string_lossy();
            let unless_left_out = || {
                let is_left_out =
                    |path: &Path| ignored.matches(path, kind.is_dir()) || self.excluded.matches(path, kind.is_dir());
                Some(joined(&folder.absolute, own_name)).filter(|path| !is_left_out(path))
            };
            if kind.is_file() && staging::is_leftover(&name) {
                found.leftovers.push(shown.join(own_name));
            } else if kind.is_dir() {
                let is_hidden = folder.is_hidden || name.starts_with('.');
                if self.selection.enters(&name, depth)
                    && let Some(absolute) = unless_left_out()
                {
                    let inside = joined(&folder.inside, own_name);
                    found.folders.push(Folder {
                        inside,
                        absolute,
                        ignored: ignored.clone(),
                        chosen,
                        is_hidden,
                        is_in_a_repository,
                    });
                } else if !is_hidden
                    && let absolute = joined(&folder.absolute, own_name)
                    && !(is_in_a_repository && ignored.matches(&absolute, true))
                {
                    found.passed_over.push(absolute);
                }
            } else if self.selection.takes(&name, &folder.inside)
                && let Some(absolute) = unless_left_out()
                && let path = joined(&shown, own_name)
                && (kind.is_file() || (kind.is_symlink() && !path.is_dir()))
            {
                found.has_links |= kind.is_symlink();
                let only_reader = tools::only_reader(&name, is_there);
                let (folder_tool, folder) = (folder_tool.clone(), seen.clone());
                found.files.push(Listed { path, absolute, only_reader, folder_tool, folder });
            }
        }
        found.seen = found.error.is_none().then_some(seen);
        found
    }
}

/// As `Path::join`, which allocates twice.
fn joined(folder: &Path, name: &OsStr) -> PathBuf {
    let mut path = PathBuf::with_capacity(folder.as_os_str().len() + 1 + name.len());
    path.push(folder);
    path.push(name);
    path
}

/// By their names.
fn entries(folder: &Path) -> io::Result<Vec<(OsString, FileType)>> {
    let all = fs::read_dir(folder)?.map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?))));
    let mut all: Vec<_> = all.collect::<io::Result<_>>()?;
    all.sort_unstable_by(|one, other| one.0.cmp(&other.0));
    Ok(all)
}
