//! GitHub's releases API. A public call here survives passing faults, and gives up on lasting ones.

mod assets;
mod releases;
mod retry;
mod transport;

use anyhow::Result;

pub use self::assets::{Asset, LocalFile};
pub use self::releases::Release;
use self::transport::Transport;
use crate::repository::Repository;

pub struct GitHub {
    transport: Transport,
    repository: Repository,
}

impl GitHub {
    pub fn new(repository: &Repository) -> Result<Self> {
        Ok(Self { transport: Transport::new()?, repository: repository.clone() })
    }

    /// `path` is empty or starts with a slash.
    fn url(&self, path: &str) -> String {
        format!("{}/repos/{}{path}", self.transport.api, self.repository)
    }
}
