//! A release as a list of artifacts.

use std::ops::Deref;

use anyhow::{Result, bail};

use super::{Artifact, Manifest, Os, Platform, Request};
use crate::output::WrongUsage;

#[derive(Clone)]
pub struct Plan {
    request: Request,
    /// The artifacts to work on: all, or the ones that `--platform` chose.
    pub artifacts: Vec<Artifact>,
    /// The artifacts that `--platform` left out.
    pub omitted: Vec<Artifact>,
    pub sums_name: String,
    pub signature_name: String,
    pub basis: Basis,
}

/// Where the list of platforms came from. Only the released commit's list proves that no platform is missing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    Commit,
    WorkingTree,
    Sums,
}

impl Plan {
    pub fn new(request: &Request, platforms: &[Platform], basis: Basis) -> Result<Self> {
        if let Some(unknown) = request.only.iter().find(|platform| !platforms.contains(platform)) {
            let known = Platform::list(platforms.iter().copied());
            bail!(WrongUsage(format!("there is no platform \"{unknown}\" in this release. Choose from {known}")));
        }
        let all = platforms.iter().map(|platform| request.artifact(*platform));
        let (artifacts, omitted) = all.partition(|artifact| request.wants(artifact.platform));
        let sums_name = request.sums_name();
        let signature_name = format!("{sums_name}.sig");
        Ok(Self { request: request.clone(), artifacts, omitted, sums_name, signature_name, basis })
    }

    pub fn declared_in(manifest: &Manifest, request: &Request, basis: Basis) -> Result<Self> {
        manifest.package_of(&request.tag)?;
        Self::new(request, &Vec::from_iter(manifest.platforms.keys().copied()), basis)
    }

    pub fn of_working_tree(request: &Request) -> Result<Self> {
        Self::declared_in(&request.project()?.manifest, request, Basis::WorkingTree)
    }

    /// The assets that the signature covers: the zips and SHA256SUMS.
    pub fn signed_names(&self) -> Vec<String> {
        self.artifacts.iter().map(|artifact| &artifact.zip_name).chain([&self.sums_name]).cloned().collect()
    }

    pub fn asset_names(&self) -> Vec<String> {
        self.signed_names().into_iter().chain([self.signature_name.clone()]).collect()
    }

    pub fn macos_artifacts(&self) -> impl Iterator<Item = &Artifact> {
        self.artifacts.iter().filter(|artifact| artifact.platform.os == Os::Darwin)
    }

    /// The platforms that `--platform` left out, as a list for a message.
    pub fn omitted_platforms(&self) -> Option<String> {
        (!self.omitted.is_empty()).then(|| Platform::list(self.omitted.iter().map(|artifact| artifact.platform)))
    }
}

impl Deref for Plan {
    type Target = Request;

    fn deref(&self) -> &Request {
        &self.request
    }
}
