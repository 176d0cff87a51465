//! What one release consists of. Every step takes its names and paths from here.

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::Flags;
use crate::commit::CommitSha;
use crate::project::{Os, Platform, Project};
use crate::repository::Repository;
use crate::tag::Tag;

#[derive(Clone)]
pub struct Plan {
    pub project: Project,
    pub repository: Repository,
    pub tag: Tag,
    /// The platforms that `--platform` chose.
    pub platforms: Vec<Platform>,
    pub dist: PathBuf,
    /// The commit that `--commit` insists on.
    pub commit: Option<CommitSha>,
    pub skip_notarize: bool,
}

impl Plan {
    pub fn new(version: &str, flags: &Flags) -> Result<Self> {
        let tag = Tag::parse(version)?;
        let project = Project::find()?;
        Ok(Self {
            platforms: project.select(&flags.platforms)?,
            commit: flags.commit()?,
            repository: Repository::find(flags.repo.as_ref(), &project.root)?,
            dist: flags.dist.clone().unwrap_or_else(|| project.root.join("dist").join(version)),
            skip_notarize: flags.skip_notarize,
            project,
            tag,
        })
    }

    /// Terragrunt derives this from the `source` that users write, so a renamed fork has other names.
    fn prefix(&self) -> String {
        let name = &self.repository.name;
        format!("terragrunt-iac-{}_rpc_{}", name.strip_prefix("terragrunt-").unwrap_or(name), self.tag)
    }

    /// Without `.exe` on Windows too, as Terragrunt looks it up in the sums.
    pub fn binary_name(&self, platform: &Platform) -> String {
        format!("{}_{}", self.prefix(), platform.name)
    }

    pub fn zip_name(&self, platform: &Platform) -> String {
        format!("{}.zip", self.binary_name(platform))
    }

    pub fn sums_name(&self) -> String {
        format!("{}_SHA256SUMS", self.prefix())
    }

    pub fn signature_name(&self) -> String {
        format!("{}.sig", self.sums_name())
    }

    /// The assets that the signature vouches for.
    pub fn signed_names(&self) -> Vec<String> {
        self.platforms.iter().map(|platform| self.zip_name(platform)).chain([self.sums_name()]).collect()
    }

    pub fn asset_names(&self) -> Vec<String> {
        self.signed_names().into_iter().chain([self.signature_name()]).collect()
    }

    pub fn bin_folder(&self) -> PathBuf {
        self.dist.join("bin")
    }

    pub fn binary_path(&self, platform: &Platform) -> PathBuf {
        self.bin_folder().join(self.binary_name(platform))
    }

    pub fn macos_platforms(&self) -> impl Iterator<Item = &Platform> {
        self.platforms.iter().filter(|platform| platform.os == Os::Darwin)
    }

    /// The platforms that `--platform` left out.
    pub fn omitted_platforms(&self) -> impl Iterator<Item = &Platform> {
        self.project.platforms.iter().filter(|platform| !self.platforms.contains(platform))
    }
}
