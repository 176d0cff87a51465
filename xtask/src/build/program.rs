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

/// The packages of the commit's workspace.
#[derive(Deserialize)]
pub struct Members {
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

impl Members {
    pub fn of(rust: &Rust, checkout: &Checkout) -> Result<Self> {
        let ask = rust.cargo(&rust.own_cargo(), &["metadata", "--no-deps", "--format-version=1"], checkout)?;
        Ok(serde_json::from_str(&process::read(ask).context("`cargo metadata` failed")?)?)
    }

    pub fn count(&self) -> usize {
        self.packages.len()
    }
}

impl Program {
    /// Takes the package's only binary. If it has several, takes the one named after the product or the package.
    pub fn find(rust: &Rust, checkout: &Checkout, tag: &Tag) -> Result<Self> {
        let package = checkout.manifest()?.package_of(tag)?.to_owned();
        let members = Members::of(rust, checkout)?;
        let member = members.packages.iter().find(|member| member.name == package);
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
