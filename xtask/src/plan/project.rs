//! The clone that xtask runs in.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::repository::check_git_accepts;
use super::{CommitSha, Manifest, Repository};
use crate::output::progress;
use crate::system::{files, process};

/// Used outside a clone. A test checks that this value equals `fingerprint` in Cargo.toml.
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
        for root in start.ancestors() {
            let path = root.join(Manifest::FILE);
            if path.is_file()
                && let Some(manifest) = Manifest::parse(&files::read_text(&path)?)
                    .with_context(|| format!("cannot parse {}", path.display()))?
            {
                return Ok(Some(Self { root: root.to_owned(), manifest }));
            }
        }
        Ok(None)
    }

    pub fn require(found: Option<&Self>) -> Result<&Self> {
        found.context(
            "this command needs a clone of the project: no Cargo.toml in or above the current folder has \
             [workspace.metadata.xtask]",
        )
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
    /// because that commit could name its own key.
    pub fn of(project: Option<&Project>) -> Self {
        let manifest = project.map(|project| &project.manifest);
        let declared = manifest.and_then(|manifest| manifest.repository.clone());
        Self {
            repository: declared.or_else(|| Repository::from_remote(env!("CARGO_PKG_REPOSITORY"))),
            fingerprint: manifest.map_or(BUILT_IN_FINGERPRINT, |manifest| &manifest.fingerprint).to_ascii_uppercase(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_built_in_equals_what_the_workspace_declares() {
        let (built_in, declared) = (Official::of(None), Project::find().unwrap().unwrap().manifest);
        assert_eq!((built_in.fingerprint, built_in.repository), (declared.fingerprint, declared.repository));
    }
}
