//! The checkout that xtask runs in, and what its `[workspace.metadata.xtask]` declares.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::Platform;
use crate::output::WrongUsage;
use crate::system::files;

#[derive(Clone)]
pub struct Project {
    pub root: PathBuf,
    pub package: String,
    /// Of the key that Terragrunt trusts.
    pub fingerprint: String,
    pub platforms: Vec<Platform>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Declaration {
    package: String,
    fingerprint: String,
    platforms: BTreeMap<String, String>,
}

impl Project {
    /// Reads the manifest itself: a job that holds a secret has no cargo to ask.
    pub fn find() -> Result<Self> {
        let start = env::current_dir().context("cannot read the current folder")?;
        for root in start.ancestors() {
            let path = root.join("Cargo.toml");
            if !path.is_file() {
                continue;
            }
            let manifest = files::read_toml(&path)?;
            let Some(table) = manifest.get("workspace").and_then(|workspace| workspace.get("metadata")?.get("xtask"))
            else {
                continue;
            };
            let Declaration { package, fingerprint, platforms } = table
                .clone()
                .try_into()
                .with_context(|| format!("[workspace.metadata.xtask] in {}", path.display()))?;
            let platforms = platforms.into_iter().map(Platform::new).collect::<Result<_>>()?;
            return Ok(Self { root: root.to_owned(), package, fingerprint, platforms });
        }
        bail!(
            "{} is not in a checkout of the engine: no Cargo.toml above it has [workspace.metadata.xtask]",
            start.display()
        )
    }

    /// The named platforms in the table's order, or all of them if none is named.
    pub fn select(&self, names: &[String]) -> Result<Vec<Platform>> {
        let known: Vec<&str> = self.platforms.iter().map(|platform| platform.name.as_str()).collect();
        if let Some(unknown) = names.iter().find(|name| !known.contains(&name.as_str())) {
            bail!(WrongUsage(format!("there is no platform {unknown:?}; choose from {}", known.join(", "))));
        }
        Ok(self
            .platforms
            .iter()
            .filter(|platform| names.is_empty() || names.contains(&platform.name))
            .cloned()
            .collect())
    }

    /// Where checkouts and their build caches are kept between runs.
    pub fn work_folder(&self) -> PathBuf {
        self.root.join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into())).join("xtask")
    }
}
