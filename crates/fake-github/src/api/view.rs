//! Releases and assets as JSON, with links that use the host and the URL layout of the client's request.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::Api;
use crate::store::{Asset, Release};

/// The time of every event but publishing, so that output is the same on every run.
pub const TIMESTAMP: &str = "2026-01-01T00:00:00Z";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

impl Api<'_> {
    pub fn release_json(&self, release: &Release) -> Value {
        let id = release.id;
        let uploaded = self.store.assets_of(id).filter(|asset| asset.content.is_some());
        json!({
            "id": id,
            "node_id": format!("RE_{id}"),
            "tag_name": release.tag,
            "target_commitish": release.target,
            "name": release.name,
            "body": release.body,
            "draft": release.draft,
            "prerelease": release.prerelease,
            "immutable": !release.draft && !self.store.is_mutable,
            "created_at": TIMESTAMP,
            "published_at": release.published_at.map(|at| format!("2026-01-01T00:{:02}:{:02}Z", at / 60, at % 60)),
            "url": self.api_url(&format!("releases/{id}")),
            "assets_url": self.api_url(&format!("releases/{id}/assets")),
            "upload_url": self.url_under("/api/uploads", &format!("releases/{id}/assets{{?name,label}}")),
            "html_url": self.web_url("tag", release),
            "assets": uploaded.map(|asset| self.asset_json(asset)).collect::<Value>(),
        })
    }

    pub fn asset_json(&self, asset: &Asset) -> Value {
        let folder = self.web_url("download", &self.store.releases[&asset.release]);
        let hashed = asset.content.as_ref().filter(|_| !self.omits_digests);
        json!({
            "id": asset.id,
            "node_id": format!("RA_{}", asset.id),
            "name": asset.name,
            "size": asset.size,
            "state": if asset.content.is_some() { "uploaded" } else { "starter" },
            "digest": hashed.map(|content| format!("sha256:{}", content.sha256)),
            "content_type": "application/octet-stream",
            "created_at": TIMESTAMP,
            "updated_at": TIMESTAMP,
            "url": self.api_url(&format!("releases/assets/{}", asset.id)),
            "browser_download_url": format!("{folder}/{}", utf8_percent_encode(&asset.name, ESCAPED)),
        })
    }

    pub fn api_url(&self, path: &str) -> String {
        self.url_under("/api/v3", path)
    }

    fn url_under(&self, enterprise_prefix: &str, path: &str) -> String {
        let prefix = if self.call.is_enterprise { enterprise_prefix } else { "" };
        format!("{}{prefix}/repos/{}/{path}", self.call.origin, self.call.repository)
    }

    /// A draft's links do not hold its tag, and stop working once it is published.
    fn web_url(&self, kind: &str, release: &Release) -> String {
        let origin = self.call.origin.replacen("://api.", "://", 1);
        let tag = if release.draft { &untagged(release.id) } else { &release.tag };
        format!("{origin}/{}/releases/{kind}/{}", self.call.repository, utf8_percent_encode(tag, ESCAPED))
    }
}

pub fn untagged(release: u64) -> String {
    format!("untagged-{release:020x}")
}
