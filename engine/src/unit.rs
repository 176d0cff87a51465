//! Finds a unit's own folder, the one that holds its terragrunt.hcl. Terragrunt tells the engine only the folder to run
//! in, which is usually one of these:
//!
//! - A working copy, `DOWNLOADS/HASH/HASH`. The first hash is that of the path of the unit's own folder.
//! - A scratch folder, `DOWNLOADS/NUMBER`, to read the outputs of a dependency that has no working copy yet.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use tf_config::terragrunt::{Configs, Unit, is_unit};
use walkdir::WalkDir;

use crate::environment::Environment;

const CACHE: &str = ".terragrunt-cache";
const HASH_LENGTH: usize = 27;
/// The search for a unit gives up after this many files and folders.
const MAX_SEARCHED: usize = 500_000;
/// Up to Terragrunt 1.1.2, a scratch folder's name is a random 32-bit number. Only one such number in 400,000 is less than
/// this, so a folder with a smaller number is taken for one of the user's, such as `2024`.
const LEAST_SCRATCH_NUMBER: u32 = 10_000;
/// From Terragrunt 1.1.3, the number is padded with zeros to this length.
const PADDED_LENGTH: usize = 9;

/// The folder of the unit that runs in `folder`. That is `folder` itself, unless it is a working copy or a scratch
/// folder.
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
        let spelled = tf_config::clean_path(path);
        spellings(&spelled.to_string_lossy(), cfg!(windows)).iter().any(|spelling| *hash == *hash_of(spelling))
    };

    // The copy is usually below the unit, but `download_dir` can put it anywhere.
    if let Some(unit) = hashed.ancestors().find(|path| is_the_unit(path)) {
        return Ok(unit.to_owned());
    }
    let start = start(environment)?;
    let found = [&start, repository(&start)].into_iter().flat_map(folders_below).find(|path| is_the_unit(path));
    // If no hash matched, as with a later Terragrunt that hashes another way, take the folder above the cache. This
    // guess comes last, because a root folder can hold the cache of all its units.
    found.or(unit_above_cache(hashed).map(Path::to_owned)).with_context(|| {
        format!(
            "cannot tell which unit {} is a copy of. Start Terragrunt in the unit's repository, or leave \
             `download_dir` at its default",
            folder.display()
        )
    })
}

/// Names the unit that runs in `folder` for a message, on one line and without a search.
pub fn name(folder: &Path) -> String {
    let unit = folder.ancestors().find_map(unit_above_cache).unwrap_or(folder);
    unit.to_string_lossy().replace(char::is_control, "?")
}

/// Whether the unit that runs in `folder` is known to be the one in which Terragrunt was started.
pub fn is_where_terragrunt_started(folder: &Path, environment: &Environment) -> bool {
    // The owner of a scratch folder can be a guess, and only a dependency runs in one.
    scratch_backend(folder).is_none()
        && matches!((own_folder(folder, environment), start(environment)), (Ok(unit), Ok(start)) if is_same(&unit, &start))
}

/// The file that TG_CONFIG names, if that file replaces this unit's terragrunt.hcl.
pub fn other_config(unit: &Path, environment: &Environment) -> Result<Option<PathBuf>> {
    let Some(given) = environment.get("TG_CONFIG").or(environment.get("TERRAGRUNT_CONFIG")) else { return Ok(None) };
    let start = start(environment)?;
    let named = start.join(given);
    if named.is_file() && is_same(unit, &start) {
        return Ok(Some(named));
    }
    // `run --all` looks for that name in every folder, but the dependencies of a single run keep their terragrunt.hcl.
    let own = std::path::absolute(unit)?.join(named.file_name().unwrap_or_default());
    let is_meant = !named.is_file() || !is_unit(unit) || is_same(&own, &named);
    Ok((is_meant && own.is_file()).then_some(own))
}

/// The units whose outputs Terragrunt may be reading in `folder`. Empty unless that is a scratch folder.
pub fn scratch_owners(folder: &Path, environment: &Environment) -> Result<Vec<PathBuf>> {
    let Some(backend) = scratch_backend(folder) else { return Ok(Vec::new()) };
    // Whether the unit's state key is the one in the scratch folder's backend. `None` if either key is unknown.
    let has_this_state = |unit: &Unit| {
        let key = unit.state_key().filter(|_| !backend.is_empty())?;
        Some(backend.contains(&format!("\"{key}\"")) || backend.contains(&format!("{key:?}")))
    };
    let is_proved = |unit: &Unit| has_this_state(unit) == Some(true);
    let (configs, start) = (Configs::default(), start(environment)?);
    let read = |folder: &Path| configs.unit(folder).ok().flatten();

    // By default a unit has its own cache, but `download_dir` can name one unit's cache for all.
    let is_moved = environment.get("TG_DOWNLOAD_DIR").is_some_and(|moved| Path::new(moved).is_absolute());
    let above = unit_above_cache(folder).filter(|_| !is_moved);
    let verdict = above.and_then(read).and_then(|unit| has_this_state(&unit));
    if let (Some(unit), Some(true)) = (above, verdict) {
        return Ok(vec![unit.to_owned()]);
    }
    let (mut candidates, is_complete) = dependencies_below(&start, &configs);
    if !candidates.iter().any(is_proved) {
        let may_be_shared =
            |unit: &Path| is_same(unit, &start) || folders_below(unit).skip(1).any(|each| is_unit(&each));
        let is_a_dependency = |unit: &Path| candidates.iter().any(|each| is_same(each.folder(), unit));
        if let Some(unit) = above.filter(|unit| verdict.is_none() && (is_a_dependency(unit) || !may_be_shared(unit))) {
            return Ok(vec![unit.to_owned()]);
        }
        // A dependency whose path is computed can be any unit, so search the whole repository.
        let all = folders_below(repository(&start)).filter_map(|folder| read(&folder));
        let (proved, others): (Vec<_>, Vec<_>) = all.partition(is_proved);
        candidates.extend(if proved.is_empty() && !is_complete { others } else { proved });
    }
    candidates.retain(|unit| has_this_state(unit) != Some(false));
    let owners: BTreeSet<_> = candidates.iter().map(|unit| unit.folder().to_owned()).collect();
    ensure!(
        !owners.is_empty(),
        "cannot tell whose outputs Terragrunt is reading in {}, because no unit's `remote_state` matches the backend \
         there. Run `terragrunt init` in the dependencies first, or leave `download_dir` at its default",
        folder.display()
    );
    Ok(owners.into_iter().collect())
}

/// The dependencies whose outputs Terragrunt may read in a scratch folder: those with `remote_state` and no working
/// copy.
pub fn uncached_dependencies(unit: &Unit, configs: &Configs) -> impl Iterator<Item = PathBuf> {
    let has_a_copy = |folder: &Path| {
        fs::read_dir(folder.join(CACHE))
            .into_iter()
            .flatten()
            .flatten()
            .any(|each| each.file_name().len() == HASH_LENGTH)
    };
    let has_state = |unit: Unit| !matches!(unit.in_block("remote_state", "backend"), Ok(None));
    let uncached = unit.dependencies().into_iter().filter(move |folder| !has_a_copy(folder));
    uncached.filter(move |folder| configs.unit(folder).ok().flatten().is_some_and(has_state))
}

/// The text of the backend file that Terragrunt generated in a scratch folder, or empty text if there is no such file.
/// `None` if the folder is not a scratch folder.
fn scratch_backend(folder: &Path) -> Option<String> {
    let name = folder.file_name()?.to_str()?;
    let is_padded = name.len() == PADDED_LENGTH && name.bytes().all(|byte| byte.is_ascii_digit());
    let number = name.parse::<u32>().ok().filter(|number| is_padded || number.to_string() == name)?;
    let is_in_a_cache = folder.parent()?.ends_with(CACHE);
    let is_the_tools = |name: &str| {
        [".terraform", tf_config::LOCK_FILE, ".terragrunt-init-required"].contains(&name) || name.contains(".tfstate")
    };
    let entries =
        fs::read_dir(folder).ok()?.flatten().filter(|entry| !entry.file_name().to_str().is_some_and(is_the_tools));
    let files: Vec<_> = entries.map(|entry| entry.path()).take(2).collect();
    let read = |path: &PathBuf| String::from_utf8(tf_config::File::read(path).ok()?.bytes).ok();
    let backend = files.first().and_then(read).unwrap_or_default();
    let is_generated = match &files[..] {
        [] => true,
        // JSON has no comments, so the file lacks Terragrunt's "Generated by" line.
        [file] if file.extension().is_some_and(|extension| extension == "json") => backend.contains("\"backend\""),
        [_] => backend.contains("Generated by Terragrunt") && backend.contains("backend"),
        _ => false,
    };
    let is_scratch =
        (is_padded || number >= LEAST_SCRATCH_NUMBER) && is_generated && !backend.contains("required_version");
    (is_in_a_cache || is_scratch).then_some(backend)
}

/// The direct and indirect dependencies of the units at or below `start`. The boolean is false if some dependency's
/// path could not be worked out.
fn dependencies_below(start: &Path, configs: &Configs) -> (Vec<Unit>, bool) {
    let (mut seen, mut found, mut is_complete) = (BTreeSet::new(), Vec::new(), true);
    let mut read = |folder: &Path| {
        let unit = configs.unit(folder);
        is_complete &= unit.as_ref().is_ok_and(|unit| unit.as_ref().is_none_or(Unit::knows_its_dependencies));
        unit.ok().flatten()
    };
    let mut waiting: Vec<PathBuf> =
        folders_below(start).filter_map(|folder| read(&folder)).flat_map(|unit| unit.dependencies()).collect();
    while let Some(folder) = waiting.pop() {
        if let Some(unit) = read(&folder).filter(|_| seen.insert(folder)) {
            waiting.extend(unit.dependencies());
            found.push(unit);
        }
    }
    (found, is_complete)
}

/// `UNIT` for the path `UNIT/.terragrunt-cache/NAME`.
fn unit_above_cache(path: &Path) -> Option<&Path> {
    path.parent().filter(|downloads| downloads.ends_with(CACHE))?.parent().filter(|unit| is_unit(unit))
}

/// The root of the git repository, or the parent of `start` outside a repository.
fn repository(start: &Path) -> &Path {
    start.ancestors().find(|path| path.join(".git").exists()).or(start.parent()).unwrap_or(start)
}

fn is_same(one: &Path, other: &Path) -> bool {
    same_file::is_same_file(one, other).unwrap_or(false)
}

/// The folder where Terragrunt was started, as the shell spells it. Terragrunt hashes that path without resolving
/// links.
fn start(environment: &Environment) -> Result<PathBuf> {
    // On Windows, Git Bash leaves a PWD such as /c/work, which is not absolute there.
    let shell = environment.get("PWD").map(PathBuf::from).filter(|path| path.is_absolute());
    Ok(shell.map_or_else(env::current_dir, Ok)?.join(environment.get("TG_WORKING_DIR").unwrap_or_default()))
}

/// Each spelling of the path that Terragrunt may have hashed. On Windows, Terragrunt uses backslashes since 1.0.0, and
/// slashes before. It keeps the case of the drive letter as the user typed it, and never writes the prefix `\\?\`.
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

pub fn hash_of(path: &str) -> String {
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
