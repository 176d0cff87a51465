//! A release as a list of artifacts.

use std::ops::Deref;
use std::path::PathBuf;

use super::{CommitSha, Os, Platform, Project, Repository, Tag};

/// Which release the command line asks for.
#[derive(Clone)]
pub struct Request {
    pub project: Project,
    pub repository: Repository,
    pub tag: Tag,
    pub dist: PathBuf,
    /// The commit that `--commit` insists on.
    pub commit: Option<CommitSha>,
    pub skip_notarize: bool,
}

/// One platform's binary, and the zip around it.
#[derive(Clone)]
pub struct Artifact {
    pub platform: Platform,
    /// Without `.exe` on Windows too, as Terragrunt looks it up in the sums.
    pub binary_name: String,
    pub binary_path: PathBuf,
    pub zip_name: String,
}

#[derive(Clone)]
pub struct Plan {
    request: Request,
    /// Those that `--platform` chose.
    pub artifacts: Vec<Artifact>,
    /// Those that `--platform` left out.
    pub omitted: Vec<Artifact>,
    pub sums_name: String,
    pub signature_name: String,
}

impl Request {
    pub fn bin_folder(&self) -> PathBuf {
        self.dist.join("bin")
    }
}

impl Plan {
    pub fn new(request: Request, chosen: &[Platform]) -> Self {
        // Terragrunt derives this from the `source` that users write, so a renamed fork has other names.
        let name = &request.repository.name;
        let prefix = format!("terragrunt-iac-{}_rpc_{}", name.strip_prefix("terragrunt-").unwrap_or(name), request.tag);
        let artifact = |platform: &Platform| {
            let binary_name = format!("{prefix}_{}", platform.name);
            let (binary_path, zip_name) = (request.bin_folder().join(&binary_name), format!("{binary_name}.zip"));
            Artifact { platform: platform.clone(), binary_name, binary_path, zip_name }
        };
        let (artifacts, omitted) =
            request.project.platforms.iter().map(artifact).partition(|each| chosen.contains(&each.platform));
        let sums_name = format!("{prefix}_SHA256SUMS");
        Self { request, artifacts, omitted, signature_name: format!("{sums_name}.sig"), sums_name }
    }

    /// The assets that the signature vouches for.
    pub fn signed_names(&self) -> Vec<String> {
        self.artifacts.iter().map(|artifact| &artifact.zip_name).chain([&self.sums_name]).cloned().collect()
    }

    pub fn asset_names(&self) -> Vec<String> {
        self.signed_names().into_iter().chain([self.signature_name.clone()]).collect()
    }

    pub fn macos_artifacts(&self) -> impl Iterator<Item = &Artifact> {
        self.artifacts.iter().filter(|artifact| artifact.platform.os == Os::Darwin)
    }

    /// The platforms that `--platform` left out, in words.
    pub fn omitted_platforms(&self) -> Option<String> {
        let names: Vec<String> = self.omitted.iter().map(|artifact| artifact.platform.name.clone()).collect();
        (!names.is_empty()).then(|| names.join(", "))
    }
}

impl Deref for Plan {
    type Target = Request;

    fn deref(&self) -> &Request {
        &self.request
    }
}
