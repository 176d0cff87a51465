//! A unit's own folder. Terragrunt names only its working copy, `DOWNLOADS/HASH/HASH`, whose first hash is that of the
//! own folder's path. For a dependency that has no working copy yet, it names a scratch folder, `DOWNLOADS/NUMBER`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use tf_config::terragrunt::{Configs, Unit, is_unit};
use walkdir::WalkDir;

use crate::environment::Environment;

const CACHE: &str = ".terragrunt-cache";
const HASH_LENGTH: usize = 27;
/// How many files and folders are looked at to find a unit whose copy is kept elsewhere.
const MAX_SEARCHED: usize = 500_000;

/// `folder` itself, unless it is in a working copy or is a scratch folder.
pub fn own_folder(folder: &Path, environment: &Environment) -> Result<PathBuf> {
    if let [only] = &scratch_owners(folder, environment)?[..] {
        return Ok(only.clone());
    }
    let is_hash = |path: &Path| path.file_name().is_some_and(|name| name.len() == HASH_LENGTH);
    let is_copy = |path: &&Path| {
        is_hash(path) && path.parent().is_some_and(is_hash) && path.join(".terragrunt-source-version").is_file()
    };
    let Some(hashed) = folder.ancestors().find(is_copy).and_then(Path::parent) else { return Ok(folder.to_owned()) };
    let hash = hashed.file_name().unwrap_or_default();
    let is_the_unit = |path: &Path| {
        let spelled = path.components().collect::<PathBuf>();
        spellings(&spelled.to_string_lossy(), cfg!(windows)).iter().any(|spelling| *hash == *hash_of(spelling))
    };

    // The copy is usually below the unit, but `download_dir` can put it anywhere.
    if let Some(unit) = hashed.ancestors().find(|path| is_the_unit(path)) {
        return Ok(unit.to_owned());
    }
    let start = start(environment)?;
    let repository = start.ancestors().find(|path| path.join(".git").exists()).or(start.parent()).unwrap_or(&start);
    let found = [&start, repository].into_iter().flat_map(folders_below).find(|path| is_the_unit(path));
    // In case a later Terragrunt hashes another way. Last, since a root folder can hold the cache of all its units.
    let above_cache = hashed.parent().filter(|downloads| downloads.ends_with(CACHE)).and_then(Path::parent);
    found.or(above_cache.filter(|unit| is_unit(unit)).map(Path::to_owned)).with_context(|| {
        format!(
            "cannot tell which unit {} is a copy of; start Terragrunt in the unit's repository, or leave \
             `download_dir` at its default",
            folder.display()
        )
    })
}

/// The units whose outputs Terragrunt may be reading in `folder`. Empty unless that is a scratch folder.
pub fn scratch_owners(folder: &Path, environment: &Environment) -> Result<Vec<PathBuf>> {
    let is_number = folder.file_name().and_then(|name| name.to_str()).is_some_and(|name| name.parse::<u32>().is_ok());
    let Some(downloads) = folder.parent().filter(|_| is_number && !is_unit(folder)) else { return Ok(Vec::new()) };
    let is_moved = environment.get("TG_DOWNLOAD_DIR").is_some_and(|moved| Path::new(moved).is_absolute());
    if let Some(unit) = downloads.parent().filter(|unit| downloads.ends_with(CACHE) && is_unit(unit) && !is_moved) {
        return Ok(vec![unit.to_owned()]);
    }

    // With another `download_dir`, only the backend tells whose folder it is. That is the one file there, if any.
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let files: Vec<_> = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.')).take(2).collect();
    let backend = files.first().and_then(|file| tf_config::File::read(&file.path()).ok());
    let backend = backend.and_then(|file| String::from_utf8(file.bytes).ok()).unwrap_or_default();
    let is_a_module = files.len() > 1 || (files.len() == 1 && !backend.contains("backend"));
    if is_a_module || backend.contains("required_version") || folder.join(".terragrunt-source-manifest").exists() {
        return Ok(Vec::new());
    }
    let dependencies = dependencies_below(&start(environment)?);
    let has_this_state = |unit: &Unit| unit.state_key().map(|key| backend.contains(&format!("\"{key}\"")));
    let is_known = dependencies.iter().any(|unit| has_this_state(unit) == Some(true));
    let owners = dependencies.iter().filter(|unit| !is_known || has_this_state(unit) != Some(false));
    Ok(owners.map(|unit| unit.folder().to_owned()).collect())
}

/// Every unit that one at or below `start` depends on, also through others.
fn dependencies_below(start: &Path) -> Vec<Unit> {
    let (configs, mut seen, mut found) = (Configs::default(), BTreeSet::new(), Vec::new());
    let read = |folder: &Path| configs.unit(folder).ok().flatten();
    let mut waiting: Vec<PathBuf> =
        folders_below(start).filter_map(|folder| read(&folder)).flat_map(|unit| unit.dependencies()).collect();
    while let Some(folder) = waiting.pop() {
        if let Some(unit) = read(&folder).filter(|_| seen.insert(folder)) {
            waiting.extend(unit.dependencies());
            found.push(unit);
        }
    }
    found
}

/// Where Terragrunt was started, as the shell spelled it: Terragrunt hashes that path, links and all.
fn start(environment: &Environment) -> Result<PathBuf> {
    // On Windows, Git Bash leaves a PWD such as /c/work, which is not absolute there.
    let shell = environment.get("PWD").map(PathBuf::from).filter(|path| path.is_absolute());
    Ok(shell.map_or_else(env::current_dir, Ok)?.join(environment.get("TG_WORKING_DIR").unwrap_or_default()))
}

/// On Windows, Terragrunt hashes a path with backslashes since 1.0.0, and with slashes before. A drive's letter is as the
/// user typed it, and `\\?\` comes only from resolving a path here.
fn spellings(path: &str, is_windows: bool) -> Vec<String> {
    if !is_windows {
        return vec![path.into()];
    }
    let share = path.strip_prefix(r"\\?\UNC\").map(|share| format!(r"\\{share}"));
    let path = share.as_deref().or(path.strip_prefix(r"\\?\")).unwrap_or(path);
    let (drive, rest) = path.split_at_checked(1).unwrap_or_default();
    let cases = [drive.to_uppercase(), drive.to_lowercase()].map(|drive| drive + rest);
    cases.iter().flat_map(|path| [path.replace('/', "\\"), path.replace('\\', "/")]).collect()
}

fn hash_of(path: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(sha1_smol::Sha1::from(path).digest().bytes())
}

fn folders_below(root: &Path) -> impl Iterator<Item = PathBuf> {
    let is_skipped = |name: &str| [CACHE, ".git", ".terraform", "node_modules"].contains(&name);
    let entries = WalkDir::new(root).into_iter();
    let entries = entries.filter_entry(move |entry| !entry.file_name().to_str().is_some_and(is_skipped));
    let entries = entries.take(MAX_SEARCHED).flatten();
    entries.filter(|entry| entry.depth() == 0 || entry.file_type().is_dir()).map(walkdir::DirEntry::into_path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_windows_path_is_hashed_as_every_terragrunt_spells_it() {
        for path in [r"C:\live\app", r"\\?\C:\live\app", "c:/live/app"] {
            assert_eq!(spellings(path, true), [r"C:\live\app", "C:/live/app", r"c:\live\app", "c:/live/app"]);
        }
        assert_eq!(spellings(r"\\?\UNC\host\live", true)[..2], [r"\\host\live", "//host/live"]);
        assert_eq!(spellings(r"/live/a\b", false), [r"/live/a\b"]);
    }
}
