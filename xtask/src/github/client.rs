//! One repository on one GitHub. The other files of this folder add the calls.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::server::Server;
use super::transport::Transport;
use crate::plan::{Repository, Request};

pub struct GitHub {
    pub(super) transport: Transport,
    pub(super) repository: Repository,
    pub(super) known_assets: RefCell<KnownAssets>,
}

/// What this run knows at first hand. GitHub's list of assets can be seconds behind it.
#[derive(Default)]
pub(super) struct KnownAssets {
    /// From the id of each asset that this run uploaded to the id of its release.
    pub stored: BTreeMap<u64, u64>,
    pub deleted: BTreeSet<u64>,
}

impl GitHub {
    pub fn new(request: &Request) -> Result<Self> {
        let transport = Transport::new(Server::find(request)?)?;
        Ok(Self { transport, repository: request.repository.clone(), known_assets: RefCell::default() })
    }

    /// Makes later requests use the repository's name as GitHub spells it.
    pub fn rename(&mut self, repository: &Repository) {
        self.repository = repository.clone();
    }

    /// The API's URL, unless the server is github.com.
    pub fn own_api(&self) -> Option<&str> {
        Some(self.transport.api.as_str()).filter(|api| *api != "https://api.github.com")
    }

    /// An Enterprise Server's host. gh reaches one only over https, and adds the API's part of the address itself.
    pub fn name_for_gh(&self) -> Option<String> {
        let host = self.own_api()?.strip_prefix("https://")?.split('/').next()?;
        Some(host.strip_prefix("api.").filter(|host| host.ends_with(".ghe.com")).unwrap_or(host).to_owned())
    }

    /// `path` is empty or starts with a slash.
    pub(super) fn url(&self, path: &str) -> String {
        format!("{}/repos/{}{path}", self.transport.api, self.repository)
    }
}
