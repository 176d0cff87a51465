//! Hands a request to the code that answers it.

use super::{Api, Reply, Storing};
use crate::Repo;
use crate::call::{Call, Endpoint};

pub fn handle(call: &Call, repo: &Repo, storing: Storing, omits_digests: bool) -> Reply {
    // Hashed before the repository is locked, so that uploads run side by side.
    let content = matches!(call.endpoint, Endpoint::Upload(_)).then(|| storing.content(&call.body)).flatten();
    let mut api = Api { call, store: &mut repo.store(), omits_digests };
    let answer = api.authorize().and_then(|()| match &call.endpoint {
        Endpoint::Repository => Ok(api.repository()),
        Endpoint::ListReleases => Ok(api.list_releases()),
        Endpoint::GenerateNotes => api.generate_notes(),
        Endpoint::CreateRelease => api.create_release(),
        Endpoint::GetRelease(id) => api.show_release(api.release(*id).ok()),
        Endpoint::ReleaseByTag(tag) => api.show_release(api.store.published(tag)),
        Endpoint::LatestRelease => api.show_release(api.store.latest()),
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
        Endpoint::Contents(path) => api.contents(path),
        Endpoint::Compare { base, head } => api.compare(base, head),
        Endpoint::GraphQl => api.graphql(),
        Endpoint::Unknown => Err(Reply::not_found()),
    });
    answer.unwrap_or_else(|refusal| refusal)
}
