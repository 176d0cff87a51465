//! Lets only one `init` at a time use a plugin cache. Terraform corrupts a cache that two runs write at once, and
//! Terragrunt may give all units the same cache.

use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tf_config::CliConfig;
use tf_install::Progress;
use tf_versions::{Tool, Version};

use crate::choice::Choice;
use crate::environment::Environment;

const LOCK: &str = ".engine.lock";
/// Names the cache whose turn a parent process holds. The program that the engine runs may be a link to the engine,
/// which would otherwise wait for its own parent.
const HELD: &str = "ENGINE_HOLDS_PLUGIN_CACHE";
/// From this version on, OpenTofu locks the cache itself.
const OPENTOFU_LOCKS_SINCE: [u64; 2] = [1, 10];

/// No other run of the engine or of a link writes to the cache until this is dropped.
pub struct Turn {
    _lock: File,
    cache: String,
}

impl Turn {
    /// Returns `None` if the run needs no turn. `folder` is where the tool is started.
    pub fn wait_for(
        choice: &Choice,
        arguments: &[impl AsRef<OsStr>],
        folder: &Path,
        environment: &Environment,
        progress: Progress<'_>,
    ) -> Result<Option<Self>> {
        let arguments = Vec::from_iter(arguments.iter().filter_map(|argument| argument.as_ref().to_str()));
        if !writes_to_the_cache(&arguments) {
            return Ok(None);
        }
        let tool = choice.tool.unwrap_or(Tool::Terraform);
        let Some(cache) = configured(tool, environment, folder, progress) else { return Ok(None) };
        if tool == Tool::OpenTofu && locks_by_itself(&choice.ask_version(folder, environment)?) {
            return Ok(None);
        }
        let chdir = arguments.iter().find_map(|argument| argument.strip_prefix("-chdir="));
        let cache = folder.join(chdir.unwrap_or_default()).join(cache);
        // The tool would create the folder too. If that is impossible, the tool cannot write to the cache either.
        let Ok(cache) = fs::create_dir_all(&cache).and_then(|()| cache.canonicalize()) else { return Ok(None) };
        let name = cache.to_string_lossy().into_owned();
        if environment.get(HELD) == Some(&name) {
            return Ok(None);
        }
        let Some(lock) = open_lock(&cache) else { return Ok(None) };
        match lock.try_lock() {
            // On Windows, locking it again would wait for ever.
            Ok(()) => return Ok(Some(Self { _lock: lock, cache: name })),
            Err(TryLockError::WouldBlock) => progress("waiting for another `init` that uses the plugin cache".into()),
            // A read-only cache on NFS cannot be locked, and needs no lock.
            Err(_) if !cache.join(LOCK).exists() => return Ok(None),
            Err(_) => {}
        }
        lock.lock().context("cannot lock the plugin cache; put the cache on a file system that supports locks")?;
        Ok(Some(Self { _lock: lock, cache: name }))
    }

    /// The variable that the tool must be started with.
    pub fn variable(&self) -> (&'static str, &str) {
        (HELD, &self.cache)
    }
}

fn writes_to_the_cache(arguments: &[&str]) -> bool {
    match arguments.iter().find(|argument| !argument.starts_with('-')) {
        Some(&"init") => true,
        Some(&"providers") => arguments.iter().any(|argument| argument.contains("-enable-plugin-cache")),
        _ => false,
    }
}

fn locks_by_itself(version_output: &str) -> bool {
    let version = version_output.lines().find_map(|line| line.strip_prefix("OpenTofu v")?.parse::<Version>().ok());
    version.is_some_and(|version| version.numbers() >= OPENTOFU_LOCKS_SINCE.as_slice())
}

/// Another user's lock file can be locked without being writable. Where no lock file can be created, the folders below
/// may still be writable, so the cache's own folder is locked.
fn open_lock(cache: &Path) -> Option<File> {
    let path = cache.join(LOCK);
    let writable = File::options().write(true).create(true).truncate(false).open(&path);
    writable.or_else(|_| File::open(&path)).or_else(|_| File::open(cache)).ok()
}

fn configured(tool: Tool, environment: &Environment, folder: &Path, progress: Progress<'_>) -> Option<PathBuf> {
    if let Some(cache) = environment.get("TF_PLUGIN_CACHE_DIR") {
        return Some(cache.into());
    }
    let variable = |name: &str| match name {
        // Terraform takes a relative path from the folder that it runs in.
        "TF_CLI_CONFIG_FILE" | "TERRAFORM_CONFIG" => Some(folder.join(environment.get(name)?).to_string_lossy().into()),
        _ => environment.owned(name),
    };
    let (config, errors) = CliConfig::read(tool, &variable);
    for error in errors {
        progress(format!(
            "warning: {error}. If that file sets `plugin_cache_dir`, parallel runs of `init` may corrupt the cache; \
             correct the file, or set TF_PLUGIN_CACHE_DIR"
        ));
    }
    // To Terraform, a variable that is not set is empty.
    let value = |name: &str| Some(environment.get(name).unwrap_or_default());
    Some(shellexpand::env_with_context_no_errors(config.plugin_cache_dir()?, value).as_ref().into())
}
