//! Uploading, listing, downloading and deleting a release's files.

use bytes::Bytes;
use hyper::header::{ACCEPT, CONTENT_LENGTH, RANGE, TRANSFER_ENCODING};

use super::{Answer, Api, Reply};
use crate::store::{Asset, Content};

const BYTES: &str = "application/octet-stream";

/// What becomes of an upload's bytes.
#[derive(Clone, Copy)]
pub enum Storing {
    Intact,
    Corrupt,
    Starter,
}

impl Storing {
    pub fn content(self, sent: &Bytes) -> Option<Content> {
        match self {
            Self::Intact => Some(Content::new(sent.clone())),
            Self::Corrupt => {
                let mut bytes = sent.to_vec();
                if let Some(byte) = bytes.get_mut(sent.len() / 2) {
                    *byte ^= 1;
                }
                Some(Content::new(bytes.into()))
            }
            Self::Starter => None,
        }
    }
}

impl Api<'_> {
    pub fn list_assets(&mut self, release: u64) -> Answer {
        self.release(release)?;
        let all = self.store.asset_lag.show(self.store.assets.values().cloned().collect());
        let listed = all.iter().rev().filter(|asset| asset.release == release);
        Ok(Reply::page(self.call, self.store, listed, |asset| self.asset_json(asset)))
    }

    pub fn upload(&mut self, release: u64, content: Option<Content>) -> Answer {
        if self.call.header(CONTENT_LENGTH).is_none() || self.call.header(TRANSFER_ENCODING).is_some() {
            return Err(Reply::error(411, "Bad Content-Length"));
        }
        if !self.release(release)?.draft && !self.store.is_mutable {
            return Err(Reply::error(422, "Cannot upload assets to an immutable release."));
        }
        let name = self.call.query.get("name").filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| Reply::invalid("ReleaseAsset", "name", "missing_field"))?;
        if self.store.asset_named(release, name).is_some() {
            return Err(Reply::invalid("ReleaseAsset", "name", "already_exists"));
        }
        let id = self.store.add_asset(release, name, self.call.body.len(), content);
        Ok(Reply::json(201, self.asset_json(self.asset(id)?)))
    }

    pub fn get_asset(&self, id: u64) -> Answer {
        let asset = self.asset(id)?;
        let wants_bytes = self.call.header(ACCEPT).is_some_and(|accepted| accepted.contains(BYTES));
        Ok(if wants_bytes { self.redirect_to_storage(asset) } else { Reply::json(200, self.asset_json(asset)) })
    }

    pub fn delete_asset(&mut self, id: u64) -> Answer {
        if !self.release(self.asset(id)?.release)?.draft && !self.store.is_mutable {
            return Err(Reply::error(422, "Cannot delete asset from an immutable release"));
        }
        self.store.assets.remove(&id);
        Ok(Reply::new(204, ""))
    }

    pub fn browser_download(&self, tag: &str, name: &str) -> Answer {
        let asset = self.store.published(tag).and_then(|release| self.store.asset_named(release.id, name));
        Ok(self.redirect_to_storage(asset.ok_or_else(Reply::not_found)?))
    }

    pub fn stored_bytes(&mut self, id: u64) -> Answer {
        let asset = self.store.assets.get(&id).filter(|_| !self.store.lost_assets.contains(&id));
        let bytes = &asset.and_then(|asset| asset.content.as_ref()).ok_or_else(Reply::not_found)?.bytes;
        let range = self.call.header(RANGE).and_then(|range| {
            let (first, last) = range.strip_prefix("bytes=")?.split_once('-')?;
            Some((first.parse::<usize>().ok()?, last.parse::<usize>().ok()?))
        });
        // HTTP lets a server ignore a range.
        let reply = match range.filter(|(first, last)| first <= last && *last < bytes.len()) {
            Some((first, last)) => Reply::new(206, bytes.slice(first..=last))
                .with("content-range", format!("bytes {first}-{last}/{}", bytes.len())),
            None => Reply::new(200, bytes.clone()),
        };
        self.store.downloaded_bytes += reply.body.len();
        Ok(reply.with("content-type", BYTES))
    }

    /// An asset is hidden when its release is.
    fn asset(&self, id: u64) -> Result<&Asset, Reply> {
        self.store.assets.get(&id).filter(|asset| self.release(asset.release).is_ok()).ok_or_else(Reply::not_found)
    }

    fn redirect_to_storage(&self, asset: &Asset) -> Reply {
        let location = format!("{}/storage/{}/{}", self.call.origin, self.call.repository, asset.id);
        Reply::new(302, "").with("location", location)
    }
}
