//! A release's files.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use fs_err::File;
use http::StatusCode;
use serde::Deserialize;
use signed_sums::{Digest, HashingWriter};
use url::Url;

use super::retry::{Failure, Retry, persist};
use super::transport::BYTES;
use super::{GitHub, Release};
use crate::system::files;

/// A new asset's bytes can be missing for a few seconds. These are the pauses before they count as lost.
const ARRIVAL_PAUSES_MS: [u64; 4] = [500, 1000, 2000, 4000];
/// The list can be a few seconds behind another run's upload. These are the pauses before a file counts as missing.
const LISTING_PAUSES_MS: [u64; 3] = [500, 1000, 1500];

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Asset {
    id: u64,
    pub name: String,
    pub size: u64,
    pub browser_download_url: String,
    state: String,
    digest: Option<String>,
}

impl Asset {
    pub fn named<'a>(assets: &'a [Self], name: &str) -> Option<&'a Self> {
        assets.iter().find(|asset| asset.name == name)
    }

    /// Whether both lists hold the same finished uploads. A file that is replaced gets a new id.
    pub fn are_same(one: &[Self], other: &[Self]) -> bool {
        fn identities(assets: &[Asset]) -> BTreeSet<(u64, &str)> {
            assets.iter().filter(|asset| asset.is_whole()).map(|asset| (asset.id, asset.name.as_str())).collect()
        }
        identities(one) == identities(other)
    }

    /// A failed upload can leave an asset that has a name and a size, but no bytes.
    pub fn is_whole(&self) -> bool {
        self.state == "uploaded"
    }
}

pub struct LocalFile {
    pub name: String,
    pub size: u64,
    path: PathBuf,
    digest: Digest,
}

impl LocalFile {
    pub fn read(folder: &Path, name: &str) -> Result<Self> {
        let path = folder.join(name);
        Ok(Self { name: name.to_owned(), size: fs_err::metadata(&path)?.len(), digest: files::digest(&path)?, path })
    }
}

/// How a request for an asset's bytes ended.
#[derive(PartialEq, Eq)]
enum Fetched {
    Served,
    /// The asset exists, but GitHub does not have its bytes.
    Lost,
    Deleted,
}

impl GitHub {
    /// Uses the assets endpoint, because no other endpoint lists unfinished uploads. Waits until the list shows what
    /// this run has uploaded.
    pub async fn assets(&self, release: &Release) -> Result<Vec<Asset>> {
        persist("list the release's assets", || async {
            let stored = self.known_assets.borrow().stored.clone();
            let assets = self.try_list(release).await?;
            for (id, _) in stored.into_iter().filter(|(_, owner)| *owner == release.id) {
                // An asset that somebody has deleted since will never be listed.
                if !assets.iter().any(|listed| listed.id == id)
                    && let Some(asset) = self.try_read(id).await?
                {
                    return Err(Failure::passing(anyhow!("GitHub's list does not show the new {}", asset.name)));
                }
            }
            Ok(assets)
        })
        .await
    }

    /// Gives the list a moment to show each of `wanted`, and to agree with the release's own list.
    pub async fn awaited_assets(&self, release: &Release, wanted: &[String]) -> Result<Vec<Asset>> {
        let (mut pauses, mut current) = (LISTING_PAUSES_MS.into_iter(), release.clone());
        let mut assets = self.assets(release).await?;
        loop {
            let has_all = wanted.iter().all(|name| Asset::named(&assets, name).is_some());
            let is_behind = !has_all || !Asset::are_same(&assets, &current.assets);
            let Some(pause) = pauses.next().filter(|_| is_behind) else { return Ok(assets) };
            tokio::time::sleep(Duration::from_millis(pause)).await;
            (assets, current) = tokio::try_join!(self.assets(release), self.release(release.id))?;
        }
    }

    /// Whether the asset can be downloaded. GitHub goes on listing the digest of an asset whose bytes it has lost.
    pub async fn serves(&self, asset: &Asset) -> Result<bool> {
        let url = self.asset_url(asset.id);
        let attempt = || self.try_fetch(asset, async || self.transport.probe(&url).await);
        Ok(asset.is_whole() && persist(&format!("check {}", asset.name), attempt).await? == Fetched::Served)
    }

    pub async fn holds(&self, asset: &Asset, file: &LocalFile) -> Result<bool> {
        persist(&format!("compare {}", file.name), || self.try_compare(asset, file)).await
    }

    pub async fn download(&self, asset: &Asset, destination: &Path) -> Result<()> {
        let attempt = || async { self.try_download(asset, &mut File::create(destination)?).await };
        let name = &asset.name;
        match persist(&format!("download {name}"), attempt).await? {
            Fetched::Served => Ok(()),
            Fetched::Lost => bail!(
                "GitHub lists {name}, but has lost the file's bytes. If the release is a draft, run `cargo xtask \
                 upload` again to replace the file"
            ),
            Fetched::Deleted => bail!("{name} was deleted or replaced during this run. Run this command again"),
        }
    }

    pub async fn delete(&self, draft: &Release, asset: &Asset) -> Result<()> {
        persist(&format!("remove {}", asset.name), || async {
            self.try_check_is_draft(draft).await?;
            self.try_delete(asset).await
        })
        .await
    }

    /// A retry may come an hour later, and by then the files may have been reviewed and published.
    async fn try_check_is_draft(&self, draft: &Release) -> Result<(), Failure> {
        let now: Release = self.transport.get(&self.url(&format!("/releases/{}", draft.id))).await?;
        let tag = &now.tag_name;
        let refusal =
            || anyhow!("{tag} was published during this run. Check it with `cargo xtask verify {tag}`").into();
        now.draft.then_some(()).ok_or_else(refusal)
    }

    /// Makes `file` the release's asset of that name, in place of `outdated`, and confirms the stored bytes.
    pub async fn store(&self, release: &Release, file: &LocalFile, outdated: Option<&Asset>) -> Result<()> {
        let (is_first_try, was_taken) = (Cell::new(true), Cell::new(false));
        persist(&format!("upload {}", file.name), || async {
            let is_first = is_first_try.replace(false);
            if !is_first {
                self.try_check_is_draft(release).await?;
                // The previous try may have left nothing, an unfinished asset, wrong bytes or the right ones.
                if let Some(left) = Asset::named(&self.try_list(release).await?, &file.name) {
                    // An outdated asset has the right digest if only its bytes are lost.
                    let is_new = Some(left) != outdated;
                    if is_new && self.try_compare(left, file).await? {
                        self.known_assets.borrow_mut().stored.insert(left.id, release.id);
                        return Ok(());
                    }
                    if was_taken.get() && left.is_whole() && is_new {
                        return Err(anyhow!(
                            "another upload ran at the same time and stored a different file under that name"
                        )
                        .into());
                    }
                    self.try_delete(left).await?;
                }
            } else if let Some(outdated) = outdated {
                self.try_delete(outdated).await?;
            }
            self.try_upload(release, file).await.map_err(|failure| {
                let is_taken = failure.error.to_string().contains("already_exists");
                // On a retry, the name may have been taken by our own earlier request, which arrived late.
                was_taken.set(is_taken && is_first);
                if is_taken { Failure { retry: Retry::Soon, ..failure } } else { failure }
            })
        })
        .await
    }

    async fn try_upload(&self, release: &Release, file: &LocalFile) -> Result<(), Failure> {
        let without_template = release.upload_url.split('{').next().unwrap_or_default();
        let url = Url::parse_with_params(without_template, [("name", &file.name)])?;
        let stored: Asset = self.transport.upload(url.as_str(), File::open(&file.path)?).await?;
        if stored.name != file.name {
            self.try_delete(&stored).await?;
            return Err(
                anyhow!("GitHub renamed the asset to {:?}, which Terragrunt would not find", stored.name).into()
            );
        }
        if !self.try_compare(&stored, file).await? {
            self.try_delete(&stored).await?;
            return Err(Failure::passing(anyhow!("GitHub stored different bytes from the ones that were sent")));
        }
        self.known_assets.borrow_mut().stored.insert(stored.id, release.id);
        Ok(())
    }

    pub(super) async fn try_list(&self, release: &Release) -> Result<Vec<Asset>, Failure> {
        let url = self.url(&format!("/releases/{}/assets", release.id));
        let (mut assets, are_all) = self.transport.get_pages::<Asset>(&url).await?;
        if !are_all {
            return Err(Failure::passing(anyhow!("GitHub lists only the first {} assets", assets.len())));
        }
        assets.retain(|asset| !self.known_assets.borrow().deleted.contains(&asset.id));
        Ok(assets)
    }

    /// Unlike the list, this is up to date.
    async fn try_read(&self, id: u64) -> Result<Option<Asset>, Failure> {
        self.transport.find(&self.asset_url(id)).await
    }

    /// Compares by GitHub's digest. If GitHub gives no digest, downloads the asset.
    async fn try_compare(&self, asset: &Asset, file: &LocalFile) -> Result<bool, Failure> {
        if !asset.is_whole() || asset.size != file.size {
            return Ok(false);
        }
        if let Some(digest) =
            asset.digest.as_deref().and_then(|digest| Digest::from_hex(digest.strip_prefix("sha256:")?))
        {
            return Ok(digest == file.digest);
        }
        let mut hashing = HashingWriter::new(io::sink());
        let fetched = self.try_download(asset, &mut hashing).await?;
        Ok(fetched == Fetched::Served && hashing.finish().1 == file.digest)
    }

    async fn try_download(&self, asset: &Asset, sink: &mut impl Write) -> Result<Fetched, Failure> {
        let url = self.asset_url(asset.id);
        self.try_fetch(asset, async || self.transport.download(&url, BYTES, sink, asset.size).await).await
    }

    /// GitHub answers 404 for bytes that have not arrived yet, for lost bytes, and for a deleted asset.
    async fn try_fetch(
        &self,
        asset: &Asset,
        mut request: impl AsyncFnMut() -> Result<(), Failure>,
    ) -> Result<Fetched, Failure> {
        let mut pauses = ARRIVAL_PAUSES_MS.into_iter();
        loop {
            match request().await {
                Err(Failure { status: Some(StatusCode::NOT_FOUND), .. }) => {}
                other => return other.map(|()| Fetched::Served),
            }
            if self.try_read(asset.id).await?.is_none() {
                return Ok(Fetched::Deleted);
            }
            let Some(pause) = pauses.next() else { return Ok(Fetched::Lost) };
            tokio::time::sleep(Duration::from_millis(pause)).await;
        }
    }

    async fn try_delete(&self, asset: &Asset) -> Result<(), Failure> {
        match self.transport.delete(&self.asset_url(asset.id)).await {
            // GitHub answers 404 both if the asset is gone and if the token may not delete it. Reading the asset tells
            // the two cases apart.
            Err(refusal @ Failure { status: Some(StatusCode::NOT_FOUND), .. }) => {
                if self.try_read(asset.id).await?.is_some() {
                    return Err(refusal);
                }
            }
            other => other?,
        }
        let mut known = self.known_assets.borrow_mut();
        known.stored.remove(&asset.id);
        known.deleted.insert(asset.id);
        Ok(())
    }

    fn asset_url(&self, id: u64) -> String {
        self.url(&format!("/releases/assets/{id}"))
    }
}
