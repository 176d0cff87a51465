//! Terraform corrupts a plugin cache that two `init`s write at once, and Terragrunt may give all units the same one.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tf_config::CliConfig;
use tf_versions::Tool;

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
        let Some(cache) = configured(environment) else { return Ok(None) };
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

fn configured(environment: &Environment) -> Option<PathBuf> {
    if let Some(cache) = environment.get("TF_PLUGIN_CACHE_DIR") {
        return Some(cache.into());
    }
    // Terraform reports a broken file itself.
    let config = CliConfig::read(Tool::Terraform, &|name| environment.owned(name)).ok()?;
    Some(
        shellexpand::env_with_context_no_errors(config.plugin_cache_dir()?, |name| environment.get(name))
            .as_ref()
            .into(),
    )
}
