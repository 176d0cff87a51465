//! GitHub's answers when nothing goes wrong on its side.

mod assets;
mod graphql;
mod releases;
mod reply;
mod tags;
mod view;

use hyper::Method;
use serde_json::{Value, json};

pub use self::assets::Storing;
pub use self::reply::Reply;
use crate::Repo;
use crate::call::{Access, Call, Endpoint};
use crate::store::{DEFAULT_BRANCH, Release, Store};

/// The error is a refusal, which goes to the client like any other reply.
type Answer = Result<Reply, Reply>;

struct Api<'a> {
    call: &'a Call,
    store: &'a mut Store,
    omits_digests: bool,
}

pub fn handle(call: &Call, repo: &Repo, storing: Storing, omits_digests: bool) -> Reply {
    // Hashed before the repository is locked, so that uploads run side by side.
    let content = matches!(call.endpoint, Endpoint::Upload(_)).then(|| storing.content(&call.body)).flatten();
    let mut api = Api { call, store: &mut repo.store(), omits_digests };
    let answer = api.authorize().and_then(|()| match &call.endpoint {
        Endpoint::Repository => Ok(api.repository()),
        Endpoint::ListReleases => Ok(api.list_releases()),
        Endpoint::CreateRelease => api.create_release(),
        Endpoint::GetRelease(id) => api.show_release(api.release(*id).ok()),
        Endpoint::ReleaseByTag(tag) => api.show_release(api.store.published(tag)),
        Endpoint::LatestRelease => api.show_release(api.releases().find(|release| release.latest)),
        Endpoint::EditRelease(id) => api.edit_release(*id),
        Endpoint::DeleteRelease(id) => api.delete_release(*id),
        Endpoint::ListAssets(release) => api.list_assets(*release),
        Endpoint::Upload(release) => api.upload(*release, content),
        Endpoint::GetAsset(id) => api.get_asset(*id),
        Endpoint::DeleteAsset(id) => api.delete_asset(*id),
        Endpoint::BrowserDownload { tag, name } => api.browser_download(tag, name),
        Endpoint::Storage(id) => api.stored_bytes(*id),
        Endpoint::ExactRef(name) => api.exact_ref(name),
        Endpoint::Refs(prefix) => api.refs(prefix),
        Endpoint::MatchingRefs(prefix) => Ok(Reply::json(200, api.matching_refs(prefix))),
        Endpoint::CreateRef => api.create_ref(),
        Endpoint::GetTagObject(sha) => api.get_tag_object(sha),
        Endpoint::CreateTagObject => api.create_tag_object(),
        Endpoint::GraphQl => api.graphql(),
        Endpoint::Unknown => Err(Reply::not_found()),
    });
    answer.unwrap_or_else(|refusal| refusal)
}

impl Api<'_> {
    fn authorize(&self) -> Result<(), Reply> {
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

    fn repository(&self) -> Reply {
        let permissions = json!({ "pull": true, "push": self.call.access == Access::Write });
        Reply::json(
            200,
            json!({ "full_name": self.call.repository, "default_branch": DEFAULT_BRANCH, "permissions": permissions }),
        )
    }

    /// Those that the caller may see, newest first.
    fn releases(&self) -> impl Iterator<Item = &Release> {
        self.store.releases.values().rev().filter(|release| !release.draft || self.call.access == Access::Write)
    }

    fn release(&self, id: u64) -> Result<&Release, Reply> {
        self.releases().find(|release| release.id == id).ok_or_else(Reply::not_found)
    }

    fn json_body(&self) -> Result<Value, Reply> {
        serde_json::from_slice(&self.call.body).map_err(|_| Reply::error(400, "Problems parsing JSON"))
    }
}
