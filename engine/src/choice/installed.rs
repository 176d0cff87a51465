//! Binaries that the engine installs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use tf_install::{Error, Installer, Options, Store, cache_folder};
use tf_versions::{Request, Tool, Version};

use super::chooser::{Choice, Chooser, Purpose};

/// The version that was chosen for each request. Without this memory, another unit could install a newer version
/// between this unit's `init` and its `apply`, and the two would run different versions.
static SETTLED: Mutex<BTreeMap<String, Version>> = Mutex::new(BTreeMap::new());

impl Chooser<'_> {
    /// `asker` names the setting or the files that hold the request.
    pub(super) fn installed(&self, tool: Tool, request: &Request, asker: &str) -> Result<Choice> {
        let signing_key = self.settings.signing_key.as_deref().map(|path| self.beside_the_unit(path)).transpose()?;
        let (store, variable) = (self.store()?, |name: &str| self.environment.owned(name));
        let installer = Installer::new(Options {
            tool,
            store: &store,
            mirror: self.settings.mirror.as_ref(),
            signing_key: signing_key.as_deref(),
            offline: self.settings.offline,
            variable: &variable,
            progress: self.progress,
        })?;
        let version = self.settle(tool, request, &installer)?;
        let mut reason = format!("{asker} asks for {tool} `{request}`");
        if self.purpose == Purpose::Show {
            reason += if installer.has(&version) { "" } else { "; it would be installed first" };
            return Ok(Choice {
                program: installer.program(&version),
                tool: Some(tool),
                version: Some(version),
                reason,
            });
        }
        let program = super::in_use::install(&installer, &version).map_err(|error| {
            let may_be_installed = !matches!(request, Request::Exact(_));
            let hint = match error.downcast_ref() {
                Some(Error::Store { .. }) if may_be_installed => " (TF_ENGINE_OFFLINE=true runs an installed version)",
                _ => "",
            };
            error.context(format!("cannot install {tool} {version}{hint}"))
        })?;
        Ok(Choice { program, tool: Some(tool), version: Some(version), reason })
    }

    fn settle(&self, tool: Tool, request: &Request, installer: &Installer<'_>) -> Result<Version> {
        let (mut settled, key) = (SETTLED.lock().unwrap_or_else(PoisonError::into_inner), format!("{tool} {request}"));
        if let Some(version) = settled.get(&key) {
            return Ok(version.clone());
        }
        let version = installer.resolve(request)?;
        if !matches!(request, Request::Exact(_)) {
            (self.progress)(format!(
                "using {tool} {version} for `{request}`. Another machine may choose a different version. To pin this \
                 one, write {version} in .{}-version or in the `version` setting",
                tool.name()
            ));
        }
        settled.insert(key, version.clone());
        Ok(version)
    }

    pub fn store(&self) -> Result<Store> {
        let folder = self.settings.install_dir.as_ref();
        Ok(Store::at(&folder.map_or_else(|| self.default_store(), |folder| self.beside_the_unit(folder))?))
    }

    pub(super) fn default_store(&self) -> Result<PathBuf> {
        let cache = cache_folder(&|name| self.environment.owned(name)).context(
            "cannot find the cache folder, because HOME is not set to an absolute path. Set HOME, or set \
             `install_dir` (TF_ENGINE_INSTALL_DIR)",
        )?;
        Ok(cache.join("terragrunt-engine-terraform"))
    }
}
