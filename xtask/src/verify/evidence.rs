//! A release's files on disk, wherever they came from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::future::join_all;
use tempfile::TempDir;

use crate::artifact::archive;
use crate::github::{Asset, GitHub, Release};
use crate::output::Counter;
use crate::plan::{CommitSha, Plan};

pub struct Evidence {
    /// What was examined, such as "the draft in acme/engine".
    pub subject: String,
    /// The commit that the stamps must name, where it is known.
    pub commit: Option<CommitSha>,
    /// What is wrong with the release itself.
    pub faults: Vec<String>,
    /// The name of every file, including files that are not part of the release.
    pub names: Vec<String>,
    /// What GitHub listed when the files were downloaded. Empty for a folder.
    pub assets: Vec<Asset>,
    /// For each of the release's assets that exists: the local path, or the reason why the asset cannot be read.
    files: BTreeMap<String, Result<PathBuf, String>>,
    scratch: TempDir,
}

impl Evidence {
    pub fn in_folder(plan: &Plan, commit: Option<&CommitSha>) -> Result<Self> {
        let mut names = Vec::new();
        for entry in fs_err::read_dir(&plan.dist)? {
            let entry = entry?;
            if entry.path().is_file() {
                names.push(entry.file_name().to_string_lossy().into_owned());
            }
        }
        names.sort();
        let locate = |name: String| {
            let path = plan.dist.join(&name);
            let checked = fs_err::metadata(&path)
                .map_err(Into::into)
                .and_then(|file| archive::check_size("the file", file.len()));
            (name, checked.map(|()| path).map_err(|error| format!("{error:#}")))
        };
        Ok(Self {
            subject: format!("the folder {}", plan.dist.display()),
            commit: commit.cloned(),
            faults: Vec::new(),
            files: plan.asset_names().into_iter().filter(|name| names.contains(name)).map(locate).collect(),
            names,
            assets: Vec::new(),
            scratch: scratch_folder()?,
        })
    }

    pub async fn download(plan: &Plan, github: &GitHub, release: &Release, commit: Result<CommitSha>) -> Result<Self> {
        let (scratch, wanted) = (scratch_folder()?, plan.asset_names());
        let assets = github.awaited_assets(release, &wanted).await?;
        let ours: Vec<&Asset> = assets.iter().filter(|asset| wanted.contains(&asset.name)).collect();
        let counter = Counter::new(ours.len());
        let downloads = ours.iter().map(|asset| async {
            let path = fetch(github, asset, scratch.path()).await.inspect(|_| counter.done(&asset.name));
            (asset.name.clone(), path.map_err(|error| format!("{error:#}")))
        });
        let files = join_all(downloads).await.into_iter().collect();

        let faults = Vec::from_iter(commit.as_ref().err().map(|error| format!("{error:#}")));
        let kind = if release.draft { "draft" } else { "published release" };
        Ok(Self {
            subject: format!("the {kind} in {}", plan.repository),
            commit: commit.ok(),
            faults,
            names: assets.iter().map(|asset| asset.name.clone()).collect(),
            assets,
            files,
            scratch,
        })
    }

    pub fn file(&self, name: &str) -> Result<&Path> {
        self.files.get(name).context("the file is missing")?.as_deref().map_err(|cause| anyhow!("{cause}"))
    }

    /// Where the binary of that name is unpacked to.
    pub fn unpacked(&self, binary_name: &str) -> PathBuf {
        self.scratch.path().join(binary_name)
    }
}

fn scratch_folder() -> Result<TempDir> {
    TempDir::with_prefix("xtask-verify-").context("cannot make a temporary folder")
}

async fn fetch(github: &GitHub, asset: &Asset, folder: &Path) -> Result<PathBuf> {
    ensure!(asset.is_whole(), "the file's upload never finished. Run `cargo xtask upload` again");
    archive::check_size("the file", asset.size)?;
    let path = folder.join(&asset.name);
    github.download(asset, &path).await?;
    Ok(path)
}
