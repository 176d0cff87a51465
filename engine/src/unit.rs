//! A unit's own folder. Terragrunt names only its working copy, `DOWNLOADS/HASH/HASH`, whose first hash is that of the
//! own folder's path.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use walkdir::WalkDir;

use crate::environment::Environment;

const CACHE: &str = ".terragrunt-cache";
const HASH_LENGTH: usize = 27;
/// How many files and folders are looked at to find a unit whose copy is kept elsewhere.
const MAX_SEARCHED: usize = 500_000;

/// `folder` itself, unless it is in a working copy.
pub fn own_folder(folder: &Path, environment: &Environment) -> Result<PathBuf> {
    let is_hash = |path: &Path| path.file_name().is_some_and(|name| name.len() == HASH_LENGTH);
    let is_copy = |path: &&Path| {
        is_hash(path) && path.parent().is_some_and(is_hash) && path.join(".terragrunt-source-version").is_file()
    };
    let Some(hashed) = folder.ancestors().find(is_copy).and_then(Path::parent) else { return Ok(folder.to_owned()) };
    let hash = hashed.file_name().unwrap_or_default();
    let is_the_unit = |path: &Path| *hash == *hash_of(path);

    // The copy is usually below the unit, but `download_dir` can put it anywhere.
    if let Some(unit) = hashed.ancestors().find(|path| is_the_unit(path)) {
        return Ok(unit.to_owned());
    }
    // Terragrunt hashes the path as the shell spelled it, links and all.
    let start = environment.get("PWD").map(PathBuf::from).map_or_else(env::current_dir, Ok)?;
    let start = start.join(environment.get("TG_WORKING_DIR").unwrap_or_default());
    let repository = start.ancestors().find(|path| path.join(".git").exists()).or(start.parent()).unwrap_or(&start);
    let found = [&start, repository].into_iter().flat_map(folders_below).find(|path| is_the_unit(path));
    // In case a later Terragrunt hashes another way. Last, since a root folder can hold the cache of all its units.
    let above_cache = hashed.parent().filter(|downloads| downloads.ends_with(CACHE)).and_then(Path::parent);
    found.or(above_cache.filter(|unit| unit.join("terragrunt.hcl").is_file()).map(Path::to_owned)).with_context(|| {
        format!(
            "cannot tell which unit {} is a copy of; start Terragrunt in the unit's repository, or leave \
             `download_dir` at its default",
            folder.display()
        )
    })
}

fn hash_of(path: &Path) -> String {
    let spelled = path.components().collect::<PathBuf>().to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    BASE64_URL_SAFE_NO_PAD.encode(sha1_smol::Sha1::from(spelled).digest().bytes())
}

fn folders_below(root: &Path) -> impl Iterator<Item = PathBuf> {
    let is_skipped = |name: &str| [CACHE, ".git", ".terraform", "node_modules"].contains(&name);
    let entries = WalkDir::new(root).into_iter();
    let entries = entries.filter_entry(move |entry| !entry.file_name().to_str().is_some_and(is_skipped));
    let entries = entries.take(MAX_SEARCHED).flatten();
    entries.filter(|entry| entry.depth() == 0 || entry.file_type().is_dir()).map(walkdir::DirEntry::into_path)
}
