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
    pub is_behind_tls: bool,
    /// The old and the new name of each repository that has moved. A repository's index in this list is its id.
    pub moves: Vec<(String, String)>,
}

impl State {
    /// Turns `/repositories/ID/…` into `/repos/OWNER/NAME/…`.
    pub fn by_name(&self, path: &str) -> String {
        let named = path.strip_prefix("/repositories/").and_then(|rest| {
            let (id, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            Some(format!("/repos/{}{rest}", self.moves.get(id.parse::<usize>().ok()?)?.1))
        });
        named.unwrap_or_else(|| path.to_owned())
    }

    /// Where a request for a repository's old name is sent.
    pub fn new_place(&self, repository: &str, path_and_query: &str) -> Option<String> {
        let id = self.moves.iter().position(|(old, _)| old.eq_ignore_ascii_case(repository))?;
        Some(format!("/repositories/{id}{}", path_and_query.strip_prefix(&format!("/repos/{repository}"))?))
    }

    pub fn repo(&mut self, owner_and_name: &str) -> Repo {
        self.repos.entry(owner_and_name.to_lowercase()).or_insert_with(|| Repo::named(owner_and_name)).clone()
    }
}
