//! The clone that xtask runs in.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::repository::check_git_accepts;
use super::{CommitSha, Manifest, Repository};
use crate::output::progress;
use crate::system::{files, process};

/// The engine that Terragrunt's key signs. These values are not taken from the Cargo.toml that xtask is built with,
/// because another project builds xtask with its own `repository`.
const BUILT_IN_REPOSITORY: &str = "gruntwork-io/terragrunt-engine-terraform";
const BUILT_IN_FINGERPRINT: &str = "1B73A8002338C2BB28DB30F4AF5968DA739BFC5C";

#[derive(Clone)]
pub struct Project {
    pub root: PathBuf,
    /// The working tree's manifest. The released commit may have a different one.
    pub manifest: Manifest,
}

/// The repository that Terragrunt's users name, and the key that Terragrunt checks its releases with.
pub struct Official {
    pub repository: Option<Repository>,
    pub fingerprint: String,
}

impl Project {
    /// None outside a clone. This does not use `cargo metadata`, because workflow jobs that hold a secret have no
    /// cargo.
    pub fn find() -> Result<Option<Self>> {
        let start = env::current_dir().context("cannot read the current folder")?;
        let mut without_table = None;
        for root in start.ancestors().filter(|folder| folder.join(Manifest::FILE).is_file()) {
            let path = root.join(Manifest::FILE);
            let parsed = Manifest::parse(&files::read_text(&path)?);
            match parsed.with_context(|| format!("cannot parse {}", path.display()))? {
                Some(manifest) => return Ok(Some(Self { root: root.to_owned(), manifest })),
                None => without_table = Some(path),
            }
        }
        // This is no error, because `verify` works from any folder, such as that of an unrelated Rust project.
        if let Some(path) = without_table {
            progress::warn(format!(
                "{} has no table [workspace.metadata.xtask], so xtask acts as it does outside a clone",
                path.display()
            ));
        }
        Ok(None)
    }

    pub fn require(found: Option<&Self>) -> Result<&Self> {
        found.context(
            "no Cargo.toml in or above the current folder has the table [workspace.metadata.xtask]. Run this command \
             in a clone of the project. If this is the clone, add that table with package = \"NAME\", and the table \
             [workspace.metadata.xtask.platforms]",
        )
    }

    /// Whether the project signs with a key of its own in every repository, as a fork does.
    pub fn has_own_key(&self) -> bool {
        self.manifest.fingerprint.is_none()
    }

    /// The file's text at `commit`. None if the clone lacks the commit or the file, or if git refuses the clone.
    pub fn file_at(&self, commit: &CommitSha, path: &str) -> Option<String> {
        let args = ["--no-replace-objects", "cat-file", "blob", &format!("{commit}:{path}")];
        let text = process::read(process::git(&self.root, &args)).ok();
        // The callers have other sources, but their messages would blame a missing commit.
        if text.is_none()
            && let Err(refusal) = check_git_accepts(&self.root)
        {
            progress::warn(format!("{refusal:#}"));
        }
        text
    }

    /// Where checkouts and their build caches are kept between runs.
    pub fn work_folder(&self) -> PathBuf {
        self.target_folder().join("xtask")
    }

    /// Where cargo builds the working tree.
    pub fn target_folder(&self) -> PathBuf {
        self.root.join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
    }
}

impl Official {
    /// Reads the working tree, or else uses the values built into xtask. The commit being verified is never read,
    /// because that commit could name its own key. The `repository` of a project with its own key is not official.
    pub fn of(project: Option<&Project>) -> Self {
        let manifest = project.filter(|project| !project.has_own_key()).map(|project| &project.manifest);
        let repository = manifest.and_then(|manifest| manifest.repository.clone());
        let fingerprint = manifest.and_then(|manifest| manifest.fingerprint.as_deref());
        Self {
            repository: repository.or_else(|| BUILT_IN_REPOSITORY.parse().ok()),
            fingerprint: fingerprint.unwrap_or(BUILT_IN_FINGERPRINT).to_ascii_uppercase(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_built_in_agrees_with_what_the_workspace_declares() {
        let (built_in, declared) = (Official::of(None), Official::of(Some(&Project::find().unwrap().unwrap())));
        assert_eq!((built_in.fingerprint, built_in.repository), (declared.fingerprint, declared.repository));
    }
}
