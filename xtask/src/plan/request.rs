//! Which release the command line asks for, and the names of its files.

use std::fmt::Display;
use std::path::PathBuf;

use anyhow::Result;

use super::{CommitSha, Platform, Project, Repository, Tag};

#[derive(Clone)]
pub struct Request {
    /// None outside a clone.
    pub project: Option<Project>,
    pub repository: Repository,
    /// The name of the Enterprise Server, once it is known that the repository is on one.
    pub server: Option<String>,
    pub tag: Tag,
    pub dist: PathBuf,
    /// The value of `--commit`. The draft and the binaries must be for this commit.
    pub commit: Option<CommitSha>,
    /// The branch or commit that must contain the target. None means the default branch.
    pub reachable_from: Option<String>,
    /// The values of `--platform`. An empty list means every platform.
    pub only: Vec<Platform>,
    pub skip_notarize: bool,
}

/// One platform's binary, and the zip around it.
#[derive(Clone)]
pub struct Artifact {
    pub platform: Platform,
    /// The binary's name in `bin/`.
    pub binary_name: String,
    pub binary_path: PathBuf,
    pub zip_name: String,
    /// The binary's name inside the zip.
    pub entry_name: String,
    /// Terragrunt checks the unpacked engine at every start, so the engine's SHA256SUMS lists the binaries as well as
    /// the zips.
    pub is_binary_in_sums: bool,
}

impl Request {
    pub fn project(&self) -> Result<&Project> {
        Project::require(self.project.as_ref())
    }

    pub fn is_engine(&self) -> bool {
        self.tag.product().is_none()
    }

    pub fn wants(&self, platform: Platform) -> bool {
        self.only.is_empty() || self.only.contains(&platform)
    }

    pub fn artifact(&self, platform: Platform) -> Artifact {
        let binary_name = format!("{}_{platform}", self.prefix());
        Artifact {
            platform,
            binary_path: self.bin_folder().join(&binary_name),
            zip_name: format!("{binary_name}.zip"),
            // Terragrunt adds no `.exe` when it looks the engine up.
            entry_name: self.tag.product().map_or_else(|| binary_name.clone(), |name| platform.executable_name(name)),
            is_binary_in_sums: self.is_engine(),
            binary_name,
        }
    }

    pub fn sums_name(&self) -> String {
        format!("{}_SHA256SUMS", self.prefix())
    }

    pub fn bin_folder(&self) -> PathBuf {
        self.dist.join("bin")
    }

    /// A gh command for a message. It names the repository, because in a fork's clone gh prefers the upstream one.
    pub fn gh(&self, arguments: impl Display) -> String {
        let server = self.server.as_ref().map(|host| format!("{host}/")).unwrap_or_default();
        format!("gh {arguments} --repo {server}{}", self.repository)
    }

    /// How the name of each asset starts.
    pub fn prefix(&self) -> String {
        if let Some(product) = self.tag.product() {
            return format!("{product}_{}", self.tag.version);
        }
        format!("{}_rpc_{}", self.engine_name(), self.tag)
    }

    /// Terragrunt derives it from the `source` that users write, so a renamed fork has different asset names.
    pub fn engine_name(&self) -> String {
        let name = &self.repository.name;
        format!("terragrunt-iac-{}", name.strip_prefix("terragrunt-").unwrap_or(name))
    }
}

impl Artifact {
    pub fn names_in_sums(&self) -> impl Iterator<Item = &str> {
        [self.zip_name.as_str()].into_iter().chain(self.is_binary_in_sums.then_some(self.binary_name.as_str()))
    }
}
