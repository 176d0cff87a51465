//! Keeping `prune` away from a version for as long as this process, or the tool that it starts, may need it.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use tf_install::Installer;
use tf_versions::Version;

static HELD: Mutex<BTreeMap<PathBuf, File>> = Mutex::new(BTreeMap::new());

pub fn install(installer: &Installer<'_>, version: &Version) -> Result<PathBuf> {
    let (program, hold) = installer.install_and_hold(version)?;
    if let Some(hold) = hold {
        // The tool inherits the lock, since it may replace this process, and Terraform starts its own file again.
        #[cfg(unix)]
        rustix::io::fcntl_setfd(&hold, rustix::io::FdFlags::empty())?;
        HELD.lock().unwrap_or_else(PoisonError::into_inner).insert(program.clone(), hold);
    }
    Ok(program)
}
