//! Sets a program's version in the working tree.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::json;
use toml::Spanned;

use crate::output::Outcome;
use crate::plan::{Manifest, Project, Tag};
use crate::system::{Staging, process};

#[derive(Deserialize)]
struct Workspace {
    packages: Vec<Member>,
}

#[derive(Deserialize)]
struct Member {
    name: String,
    version: String,
    manifest_path: PathBuf,
}

#[derive(Deserialize)]
struct MembersManifest {
    package: Package,
}

#[derive(Deserialize)]
struct Package {
    version: Spanned<String>,
}

pub fn command(version: &str) -> Result<Outcome> {
    let (tag, project) = (Tag::parse(version)?, Project::find()?);
    let project = Project::require(project.as_ref())?;
    let cargo = |arguments: &[&str]| process::read(duct::cmd("cargo", arguments).dir(&project.root).unchecked());
    let package = project.manifest.package_of(&tag)?;
    let listed = cargo(&["metadata", "--no-deps", "--offline", "--format-version=1"]);
    let workspace: Workspace = serde_json::from_str(&listed.context("cargo cannot read the workspace")?)?;
    let member = workspace.packages.into_iter().find(|member| member.name == package);
    let Member { version: old_version, manifest_path, .. } =
        member.with_context(|| format!("the workspace has no package {package:?}"))?;

    let old = fs_err::read_to_string(&manifest_path)?;
    let Ok(MembersManifest { package: Package { version: line } }) = toml::from_str(&old) else {
        bail!(
            "{package} has no version of its own, and the workspace's version belongs to other crates too. Write \
             `version = \"{old_version}\"` under [package] in {}",
            manifest_path.display()
        );
    };
    let mut new = old.clone();
    new.replace_range(line.span(), &format!("\"{}\"", tag.version));
    replace(&manifest_path, &new)?;
    // Offline and for the members alone, so that no dependency moves.
    if let Err(error) = cargo(&["update", "--workspace", "--offline", "--quiet"]) {
        replace(&manifest_path, &old)?;
        bail!(
            "nothing was changed, because cargo cannot refresh Cargo.lock. If it lacks a crate, run `cargo fetch` \
             first. It said: {error:#}"
        );
    }
    let files = [manifest_path, project.root.join("Cargo.lock")];
    let text = format!(
        "{package} was at {old_version}, and is now at {}. Commit {} and Cargo.lock",
        tag.version,
        files[0].strip_prefix(&project.root).unwrap_or(&files[0]).display()
    );
    Ok(Outcome::success(text, json!({ "version": tag, "package": package, "files": files })))
}

fn replace(manifest: &Path, text: &str) -> Result<()> {
    let staging = Staging::new(manifest.parent().context("a manifest has no folder")?)?;
    staging.write(Manifest::FILE, text.as_bytes())?;
    staging.install(Manifest::FILE).map(drop)
}
