//! The repository itself: its name, its files and its history.

use hyper::header::ACCEPT;
use serde_json::json;

use super::{Answer, Api, Reply};
use crate::call::Access;
use crate::history;
use crate::store::DEFAULT_BRANCH;

impl Api<'_> {
    pub fn repository(&self) -> Reply {
        let permissions = json!({ "pull": true, "push": self.call.access == Access::Write && !self.store.denies_push });
        let repository = json!({
            "full_name": self.store.full_name, "default_branch": DEFAULT_BRANCH, "private": self.store.is_private,
            "permissions": permissions,
        });
        Reply::json(200, repository)
    }

    /// Serves only the raw media type, and not the JSON one.
    pub fn contents(&self, path: &str) -> Answer {
        if !self.call.header(ACCEPT).is_some_and(|accepted| accepted.contains("vnd.github.raw")) {
            return Err(Reply::error(415, "the fake GitHub serves only raw contents"));
        }
        let commit = self.call.query.get("ref").cloned().unwrap_or_default();
        let file = match &self.store.git {
            Some(git) => history::file(git, &commit, path).map(Into::into),
            None => self.store.files.get(&(commit, path.into())).cloned(),
        };
        Ok(Reply::new(200, file.ok_or_else(Reply::not_found)?))
    }

    /// The status says where `head` stands, seen from `base`.
    pub fn compare(&self, base: &str, head: &str) -> Answer {
        let status = match (&self.store.git, self.store.unmerged.get(head)) {
            (Some(git), _) => history::compare(git, base, head).ok_or_else(Reply::not_found)?,
            _ if base == head => "identical",
            (_, Some(branch)) if branch.as_deref() != Some(base.trim_start_matches("refs/heads/")) => "diverged",
            _ => "behind",
        };
        Ok(Reply::json(200, json!({ "status": status })))
    }
}
