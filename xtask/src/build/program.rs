//! Which of a commit's programs a tag releases.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{Checkout, Rust};
use crate::plan::Tag;
use crate::system::process;

pub struct Program {
    pub package: String,
    pub binary: String,
}

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
}

impl Program {
    /// The package's binary that is named as the product, or as the package, or else its only one.
    pub fn find(rust: &Rust, checkout: &Checkout, tag: &Tag) -> Result<Self> {
        let package = checkout.manifest()?.package_of(tag)?.to_owned();
        let ask = rust.cargo(&rust.own_cargo(), &["metadata", "--no-deps", "--format-version=1"], checkout)?;
        let metadata: Metadata = serde_json::from_str(&process::read(ask).context("`cargo metadata` failed")?)?;
        let member = metadata.packages.iter().find(|member| member.name == package);
        let targets = member.with_context(|| format!("the workspace has no package {package:?}"))?.targets.iter();
        let binaries: Vec<&str> = targets.filter(|target| target.kind == ["bin"]).map(|target| &*target.name).collect();

        let wanted = tag.product().unwrap_or(&package);
        let binary = match binaries[..] {
            [only] => Some(only),
            _ => [wanted, &package].into_iter().find(|name| binaries.contains(name)),
        };
        let binary =
            binary.with_context(|| format!("the package {package} has no binary {wanted}, only {binaries:?}"))?;
        Ok(Self { binary: binary.to_owned(), package })
    }
}
