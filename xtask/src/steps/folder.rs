//! The plan for a step that works on a dist folder, offline.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use signed_sums::Sums;

use crate::artifact::{Stamp, archive};
use crate::plan::{Artifact, Basis, Manifest, Plan, Platform, Request};
use crate::system::files;

/// For the steps that read `bin/`.
pub fn plan_of_binaries(request: &Request) -> Result<Plan> {
    let stamp = || Stamp::read(&newest(request, |artifact| artifact.binary_path.clone())?.binary_path).ok();
    of_commit(request, stamp)?.map_or_else(|| Plan::of_working_tree(request), Ok)
}

/// For the steps that read the zips and SHA256SUMS.
pub fn plan_of_assets(request: &Request) -> Result<Plan> {
    let stamp = || {
        let artifact = newest(request, |artifact| request.dist.join(&artifact.zip_name))?;
        let binary = tempfile::NamedTempFile::new().ok()?;
        archive::extract(&request.dist.join(&artifact.zip_name), &artifact.entry_name, binary.path()).ok()?;
        Stamp::read(binary.path()).ok()
    };
    match of_commit(request, stamp)? {
        Some(plan) => Ok(plan),
        None if request.project.is_some() => Plan::of_working_tree(request),
        None => of_sums(request),
    }
}

/// The plan from the Cargo.toml of `--commit`, or else of the commit in a binary's stamp. None if the clone lacks that
/// commit. The stamp is not trusted here: each step checks every stamp itself.
fn of_commit(request: &Request, stamp: impl FnOnce() -> Option<Stamp>) -> Result<Option<Plan>> {
    let Some(project) = &request.project else { return Ok(None) };
    let Some(commit) = request.commit.clone().or_else(|| Some(stamp()?.commit)) else { return Ok(None) };
    let Some(text) = project.file_at(&commit, Manifest::FILE) else { return Ok(None) };
    Plan::declared_in(&Manifest::of_commit(&text, &commit)?, request, Basis::Commit).map(Some)
}

/// The artifact whose file is newest. Older files may be left over from a commit with different platforms.
fn newest(request: &Request, path_of: impl Fn(&Artifact) -> PathBuf) -> Option<Artifact> {
    let artifacts = Platform::all().filter(|platform| request.wants(*platform)).map(|each| request.artifact(each));
    let dated =
        artifacts.filter_map(|artifact| Some((fs::metadata(path_of(&artifact)).ok()?.modified().ok()?, artifact)));
    dated.max_by_key(|(modified, _)| *modified).map(|(_, artifact)| artifact)
}

/// The plan from the names in SHA256SUMS. The caller checks the signature later.
fn of_sums(request: &Request) -> Result<Plan> {
    let path = request.dist.join(request.sums_name());
    let sums = files::read_small(&path).and_then(|bytes| Ok(Sums::parse(&bytes)?));
    let sums = sums.context("outside a clone, xtask needs SHA256SUMS to learn the release's platforms")?;
    let is_listed =
        |platform: &Platform| request.artifact(*platform).names_in_sums().any(|name| sums.get(name).is_some());
    let platforms: Vec<Platform> = Platform::all().filter(is_listed).collect();
    ensure!(!platforms.is_empty(), "{} lists no zip of {}", path.display(), request.tag);
    Plan::new(request, &platforms, Basis::Sums)
}
