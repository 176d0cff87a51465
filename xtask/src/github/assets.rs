//! A release's files.

use std::cell::Cell;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use fs_err::File;
use http::StatusCode;
use serde::Deserialize;
use signed_sums::{Digest, HashingWriter};
use url::Url;

use super::retry::{Failure, Retry, persist};
use super::transport::BYTES;
use super::{GitHub, Release};
use crate::system::files;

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

impl GitHub {
    /// Uses the assets endpoint, because no other endpoint lists unfinished uploads.
    pub async fn assets(&self, release: &Release) -> Result<Vec<Asset>> {
        persist("list the release's assets", || self.try_list(release)).await
    }

    pub async fn holds(&self, asset: &Asset, file: &LocalFile) -> Result<bool> {
        persist(&format!("compare {}", file.name), || self.try_compare(asset, file)).await
    }

    pub async fn download(&self, asset: &Asset, destination: &Path) -> Result<()> {
        let attempt = || async { self.try_download(asset, &mut File::create(destination)?).await };
        persist(&format!("download {}", asset.name), attempt).await
    }

    pub async fn delete(&self, asset: &Asset) -> Result<()> {
        persist(&format!("remove {}", asset.name), || self.try_delete(asset)).await
    }

    /// Makes `file` the release's asset of that name, in place of `outdated`, and confirms the stored bytes.
    pub async fn store(&self, release: &Release, file: &LocalFile, outdated: Option<&Asset>) -> Result<()> {
        let (is_first_try, was_taken) = (Cell::new(true), Cell::new(false));
        persist(&format!("upload {}", file.name), || async {
            let is_first = is_first_try.replace(false);
            if !is_first {
                // The previous try may have left nothing, an unfinished asset, wrong bytes or the right ones.
                if let Some(left) = Asset::named(&self.try_list(release).await?, &file.name) {
                    if self.try_compare(left, file).await? {
                        return Ok(());
                    }
                    if was_taken.get() && left.is_whole() && Some(left) != outdated {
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
        Ok(())
    }

    async fn try_list(&self, release: &Release) -> Result<Vec<Asset>, Failure> {
        let (assets, are_all) =
            self.transport.get_pages(&self.url(&format!("/releases/{}/assets", release.id))).await?;
        if are_all { Ok(assets) } else { Err(anyhow!("GitHub lists only the first {} assets", assets.len()).into()) }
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
        self.try_download(asset, &mut hashing).await?;
        Ok(hashing.finish().1 == file.digest)
    }

    async fn try_download(&self, asset: &Asset, sink: &mut impl Write) -> Result<(), Failure> {
        self.transport.download(&self.asset_url(asset), BYTES, sink, asset.size).await
    }

    async fn try_delete(&self, asset: &Asset) -> Result<(), Failure> {
        match self.transport.delete(&self.asset_url(asset)).await {
            // GitHub answers 404 both if the asset is gone and if the token may not delete it. Reading the asset tells
            // the two cases apart.
            Err(refusal @ Failure { status: Some(StatusCode::NOT_FOUND), .. }) => {
                match self.transport.get::<Asset>(&self.asset_url(asset)).await {
                    Ok(_) => Err(refusal),
                    Err(Failure { status: Some(StatusCode::NOT_FOUND), .. }) => Ok(()),
                    Err(failure) => Err(failure),
                }
            }
            other => other,
        }
    }

    fn asset_url(&self, asset: &Asset) -> String {
        self.url(&format!("/releases/assets/{}", asset.id))
    }
}
