//! One request, with what its caller may see.

use hyper::Method;
use serde_json::Value;

use super::Reply;
use crate::call::{Access, Call, Endpoint};
use crate::store::{Release, Store};

/// The error is a refusal, which goes to the client like any other reply.
pub type Answer = Result<Reply, Reply>;

pub struct Api<'a> {
    pub call: &'a Call,
    pub store: &'a mut Store,
    pub omits_digests: bool,
}

impl Api<'_> {
    pub fn authorize(&self) -> Result<(), Reply> {
        let is_read = matches!(self.call.head.method, Method::GET | Method::HEAD);
        match (&self.call.endpoint, self.call.access) {
            // On GitHub these are other hosts, which know nothing of tokens.
            (Endpoint::Storage(_) | Endpoint::BrowserDownload { .. }, _) => Ok(()),
            (_, Access::BadToken) => Err(Reply::error(401, "Bad credentials")),
            (Endpoint::GraphQl, _) | (_, Access::Write) => Ok(()),
            (_, Access::Read) if is_read => Ok(()),
            (_, Access::Read) => Err(Reply::not_found()),
        }
    }

    /// The releases that the caller may see, newest first.
    pub fn releases(&self) -> impl Iterator<Item = &Release> {
        self.store.releases.values().rev().filter(|release| self.can_see(release))
    }

    pub fn can_see(&self, release: &Release) -> bool {
        !release.draft || self.call.access == Access::Write
    }

    pub fn release(&self, id: u64) -> Result<&Release, Reply> {
        self.releases().find(|release| release.id == id).ok_or_else(Reply::not_found)
    }

    pub fn json_body(&self) -> Result<Value, Reply> {
        serde_json::from_slice(&self.call.body).map_err(|_| Reply::error(400, "Problems parsing JSON"))
    }
}
