//! The repository itself: its name, its files and its history.

use hyper::header::ACCEPT;
use serde_json::json;

use super::{Answer, Api, Reply};
use crate::call::Access;
use crate::store::DEFAULT_BRANCH;

impl Api<'_> {
    pub fn repository(&self) -> Reply {
        let permissions = json!({ "pull": true, "push": self.call.access == Access::Write && !self.store.denies_push });
        Reply::json(
            200,
            json!({ "full_name": self.store.full_name, "default_branch": DEFAULT_BRANCH, "permissions": permissions }),
        )
    }

    /// Serves only the raw media type, and not the JSON one.
    pub fn contents(&self, path: &str) -> Answer {
        if !self.call.header(ACCEPT).is_some_and(|accepted| accepted.contains("vnd.github.raw")) {
            return Err(Reply::error(415, "the fake GitHub serves only raw contents"));
        }
        let commit = self.call.query.get("ref").cloned().unwrap_or_default();
        Ok(Reply::new(200, self.store.files.get(&(commit, path.into())).ok_or_else(Reply::not_found)?.clone()))
    }

    /// The status says where `head` stands, seen from `base`.
    pub fn compare(&self, base: &str, head: &str) -> Reply {
        let status = match self.store.unmerged.iter().any(|commit| commit == head) {
            _ if base == head => "identical",
            true => "diverged",
            false => "behind",
        };
        Reply::json(200, json!({ "status": status }))
    }
}
