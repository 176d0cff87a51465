//! The repository itself: its name, its files and its history.

use anyhow::{Context, Result};
use http::StatusCode;
use serde::Deserialize;
use url::form_urlencoded::byte_serialize;

use super::GitHub;
use super::retry::{Failure, persist};
use crate::plan::{CommitSha, Repository};

/// Far above the size of a Cargo.lock.
const MAX_FILE: u64 = 16 << 20;

#[derive(Deserialize)]
pub struct About {
    /// `OWNER/NAME`, as GitHub spells it.
    full_name: String,
    pub default_branch: String,
    /// Also true for an internal repository.
    #[serde(default)]
    pub private: bool,
    #[serde(default)]
    pub(super) permissions: Permissions,
}

#[derive(Default, Deserialize)]
pub struct Permissions {
    #[serde(default)]
    pub push: bool,
}

#[derive(Deserialize)]
struct Comparison {
    status: String,
}

impl About {
    pub fn repository(&self) -> Result<Repository> {
        self.full_name.parse().context("cannot use the name that GitHub gave for the repository")
    }
}

impl GitHub {
    pub async fn about(&self) -> Result<About> {
        let url = self.url("");
        persist(&format!("read the repository {}", self.repository), || self.transport.get(&url)).await
    }

    pub async fn file_at(&self, commit: &CommitSha, path: &str) -> Result<String> {
        let url = self.url(&format!("/contents/{path}?ref={commit}"));
        persist(&format!("read {path} of commit {commit}"), || async {
            let mut bytes = Vec::new();
            self.transport.download(&url, "application/vnd.github.raw+json", &mut bytes, MAX_FILE).await?;
            Ok(String::from_utf8(bytes)?)
        })
        .await
    }

    /// Whether `commit` is `tip`, which is a branch or a commit, or one of its ancestors.
    pub async fn is_reachable(&self, commit: &CommitSha, tip: &str) -> Result<bool> {
        let escaped = tip.split('/').map(|part| String::from_iter(byte_serialize(part.as_bytes())));
        let url = self.url(&format!("/compare/{}...{commit}?per_page=1", Vec::from_iter(escaped).join("/")));
        persist(&format!("compare {commit} with {tip:?}"), || async {
            match self.transport.get::<Comparison>(&url).await {
                Ok(comparison) => Ok(matches!(comparison.status.as_str(), "identical" | "behind")),
                // The two have no ancestor in common, or GitHub knows only one of them.
                Err(Failure { status: Some(StatusCode::NOT_FOUND), .. }) => Ok(false),
                Err(failure) => Err(failure),
            }
        })
        .await
    }
}
