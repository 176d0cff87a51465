//! What a test and the server share.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use crate::fault::Faults;
use crate::{Repo, Seen};

type Hook = Arc<dyn Fn(&Seen) + Send + Sync>;

#[derive(Default)]
pub struct State {
    pub repos: HashMap<String, Repo>,
    pub faults: Faults,
    pub hooks: Vec<Hook>,
    pub requests: Vec<Seen>,
    pub latency: Duration,
    pub omits_digests: bool,
}

impl State {
    pub fn repo(&mut self, owner_and_name: &str) -> Repo {
        self.repos.entry(owner_and_name.to_lowercase()).or_insert_with(|| Repo::named(owner_and_name)).clone()
    }
}
