//! Locks an installed version, so that `prune` cannot remove it while the engine or the tool may still need it.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use tf_install::Installer;
use tf_versions::Version;

static HELD: Mutex<BTreeMap<PathBuf, File>> = Mutex::new(BTreeMap::new());

pub fn install(installer: &Installer<'_>, version: &Version) -> Result<PathBuf> {
    let (program, hold) = installer.install(version)?;
    if let Some(hold) = hold {
        // The tool must inherit the lock: `exec` replaces this process with the tool, and Terraform later starts its
        // own executable again.
        #[cfg(unix)]
        rustix::io::fcntl_setfd(&hold, rustix::io::FdFlags::empty())?;
        HELD.lock().unwrap_or_else(PoisonError::into_inner).insert(program.clone(), hold);
    }
    Ok(program)
}
