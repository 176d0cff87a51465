//! What one Cargo.toml declares in `[workspace.metadata.xtask]`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{CommitSha, Platform, Repository, Tag};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// The engine's package.
    package: String,
    /// The fingerprint of the key that Terragrunt trusts. None if the project signs with a key of its own.
    pub(super) fingerprint: Option<String>,
    /// Each platform with its Rust target, such as `x86_64-unknown-linux-musl`.
    #[serde(default)]
    pub platforms: BTreeMap<Platform, String>,
    #[serde(default)]
    products: BTreeMap<String, Product>,
    /// The package's `repository`.
    #[serde(skip)]
    pub(super) repository: Option<Repository>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Product {
    package: String,
}

impl Manifest {
    pub const FILE: &str = "Cargo.toml";

    /// None if the file has no such table.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let file = toml::Value::from(toml::from_str::<toml::Table>(text)?);
        let at = |path: &str| path.split('.').try_fold(&file, |table, key| table.get(key));
        let Some(table) = at("workspace.metadata.xtask") else { return Ok(None) };
        let mut manifest: Self =
            table.clone().try_into().context("the table [workspace.metadata.xtask] is not valid")?;
        ensure!(
            !manifest.platforms.is_empty(),
            "[workspace.metadata.xtask.platforms] is missing or empty. It needs a line such as linux_amd64 = \
             \"x86_64-unknown-linux-musl\""
        );
        let address = at("workspace.package.repository").or_else(|| at("package.repository"));
        manifest.repository = address.and_then(|address| Repository::from_remote(address.as_str()?));
        Ok(Some(manifest))
    }

    pub fn of_commit(text: &str, commit: &CommitSha) -> Result<Self> {
        let manifest =
            Self::parse(text).and_then(|manifest| manifest.context("the file has no table [workspace.metadata.xtask]"));
        manifest.with_context(|| format!("cannot use the Cargo.toml of commit {commit}"))
    }

    /// The package that the tag releases.
    pub fn package_of(&self, tag: &Tag) -> Result<&str> {
        let Some(name) = tag.product() else { return Ok(&self.package) };
        let product = self.products.get(name).with_context(|| {
            let examples = self.products.keys().map(|product| format!(" or {product}-v1.2.3"));
            format!(
                "\"{tag}\" is not a release version: Cargo.toml has no [workspace.metadata.xtask.products.{name}]. \
                 Add that table, or use a tag such as v1.2.3{}",
                String::from_iter(examples)
            )
        })?;
        Ok(&product.package)
    }
}
