//! Lets only one `init` at a time use a plugin cache. Terraform corrupts a cache that two runs write at once, and
//! Terragrunt may give all units the same cache.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tf_config::CliConfig;
use tf_versions::Tool;

use crate::caller::Notice;
use crate::environment::Environment;

const LOCK: &str = ".engine.lock";

/// No other run of the engine uses the cache until this is dropped.
pub struct Turn {
    _lock: File,
}

impl Turn {
    /// Returns `None` if no cache is configured, or if the lock file cannot be created in the cache.
    pub fn wait_for(environment: &Environment, folder: &Path, notify: &dyn Fn(Notice)) -> Result<Option<Self>> {
        let Some(cache) = configured(environment, folder, notify) else { return Ok(None) };
        let path = folder.join(cache).join(LOCK);
        // Another user's lock file can be locked without being writable.
        let Ok(lock) = File::open(&path).or_else(|_| File::create(&path)) else { return Ok(None) };
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            notify(Notice::Info("waiting for another `init` that uses the plugin cache".into()));
        }
        lock.lock().context("cannot lock the plugin cache; put the cache on a file system that supports locks")?;
        Ok(Some(Self { _lock: lock }))
    }
}

fn configured(environment: &Environment, folder: &Path, notify: &dyn Fn(Notice)) -> Option<PathBuf> {
    if let Some(cache) = environment.get("TF_PLUGIN_CACHE_DIR") {
        return Some(cache.into());
    }
    let variable = |name: &str| match name {
        // Terraform takes a relative path from the folder that it runs in.
        "TF_CLI_CONFIG_FILE" | "TERRAFORM_CONFIG" => Some(folder.join(environment.get(name)?).to_string_lossy().into()),
        _ => environment.owned(name),
    };
    let (config, errors) = CliConfig::read_leniently(Tool::Terraform, &variable);
    for error in errors {
        notify(Notice::Warning(format!(
            "{error}. If that file sets `plugin_cache_dir`, parallel runs of `init` may corrupt the cache; \
             correct the file, or set TF_PLUGIN_CACHE_DIR"
        )));
    }
    // To Terraform, a variable that is not set is empty.
    let value = |name: &str| Some(environment.get(name).unwrap_or_default());
    Some(shellexpand::env_with_context_no_errors(config.plugin_cache_dir()?, value).as_ref().into())
}
