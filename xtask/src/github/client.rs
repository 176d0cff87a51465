//! One repository on one GitHub. The other files of this folder add the calls.

use anyhow::Result;

use super::server::Server;
use super::transport::Transport;
use crate::plan::{Repository, Request};

pub struct GitHub {
    pub(super) transport: Transport,
    pub(super) repository: Repository,
}

impl GitHub {
    pub fn new(request: &Request) -> Result<Self> {
        Ok(Self { transport: Transport::new(Server::find(request)?)?, repository: request.repository.clone() })
    }

    /// Makes later requests use the repository's name as GitHub spells it.
    pub fn rename(&mut self, repository: &Repository) {
        self.repository = repository.clone();
    }

    /// `path` is empty or starts with a slash.
    pub(super) fn url(&self, path: &str) -> String {
        format!("{}/repos/{}{path}", self.transport.api, self.repository)
    }
}
