//! Terraform corrupts a plugin cache that two `init`s write at once, and Terragrunt may give all units the same one.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::caller::Notice;
use crate::environment::Environment;

const LOCK: &str = ".engine.lock";

/// The cache is this run's until the turn is dropped.
pub struct Turn {
    _lock: File,
}

impl Turn {
    /// None if there is no cache, or none that can be written to.
    pub fn wait_for(environment: &Environment, folder: &Path, notify: &dyn Fn(Notice)) -> Result<Option<Self>> {
        let Some(cache) = configured(environment, folder) else { return Ok(None) };
        let path = folder.join(cache).join(LOCK);
        // Another user's lock file can be locked without being writable.
        let Ok(lock) = File::open(&path).or_else(|_| File::create(&path)) else { return Ok(None) };
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            notify(Notice::Info("waiting for another `init` that uses the plugin cache".into()));
        }
        lock.lock().context("cannot lock the plugin cache; put it on a file system that has locks")?;
        Ok(Some(Self { _lock: lock }))
    }
}

fn configured(environment: &Environment, folder: &Path) -> Option<PathBuf> {
    if let Some(cache) = environment.get("TF_PLUGIN_CACHE_DIR") {
        return Some(cache.into());
    }
    let (home, name) = if cfg!(windows) { ("APPDATA", "terraform.rc") } else { ("HOME", ".terraformrc") };
    let named = environment.get("TF_CLI_CONFIG_FILE").map(|file| folder.join(file));
    let settings = fs::read_to_string(named.or_else(|| Some(Path::new(environment.get(home)?).join(name)))?).ok()?;
    let line = settings.lines().find_map(|line| line.trim_start().strip_prefix("plugin_cache_dir"))?;
    let cache = line.split('"').nth(1)?;
    Some(shellexpand::env_with_context_no_errors(cache, |name| environment.get(name)).as_ref().into())
}
