//! What a request asks for, and who asks.

use std::collections::HashMap;

use bytes::Bytes;
use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, HOST, HeaderName};
use hyper::http::request::Parts;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::store::Store;

/// Sees drafts and can write.
pub const TOKEN: &str = "write-token";
/// Sees no drafts and cannot write, like a request without a token. Any other token gets 401.
pub const READ_TOKEN: &str = "read-token";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Route {
    /// Matches every request when injecting a fault. No request has it as its route.
    Any,
    Repository,
    ListReleases,
    /// By id, by tag, or the latest.
    GetRelease,
    CreateRelease,
    EditRelease,
    ListAssets,
    Upload,
    /// The request that fetches the bytes. The redirect to it is `Other`, so that a download counts once.
    Download,
    DeleteAsset,
    /// Everything under `git/`.
    Tag,
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Seen {
    pub method: String,
    /// As sent, without the query.
    pub path: String,
    pub route: Route,
    /// The file's name, for uploads, downloads and deletes.
    pub asset: Option<String>,
    /// The size of the request's body.
    pub body_bytes: u64,
}

pub enum Endpoint {
    Repository,
    ListReleases,
    CreateRelease,
    GenerateNotes,
    GetRelease(u64),
    ReleaseByTag(String),
    LatestRelease,
    EditRelease(u64),
    DeleteRelease(u64),
    ListAssets(u64),
    Upload(u64),
    GetAsset(u64),
    DeleteAsset(u64),
    BrowserDownload { tag: String, name: String },
    Storage(u64),
    ExactRef(String),
    Refs(String),
    MatchingRefs(String),
    CreateRef,
    GetTagObject(String),
    CreateTagObject,
    Contents(String),
    Compare { base: String, head: String },
    GraphQl,
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Write,
    Read,
    BadToken,
}

pub struct Call {
    pub head: Parts,
    pub body: Bytes,
    pub query: HashMap<String, String>,
    pub endpoint: Endpoint,
    /// `owner/name`
    pub repository: String,
    pub access: Access,
    /// The origin that the client asked for. If this server acts as `HTTP_PROXY`, the origin is not the server's
    /// address.
    pub origin: String,
    pub is_enterprise: bool,
}

impl Call {
    /// `path` replaces the request's own path, which may name a repository by its id.
    pub fn new(head: Parts, path: &str, body: Bytes, scheme: &str) -> Self {
        let decoded: Vec<_> =
            path.split('/').skip(1).map(|segment| percent_decode_str(segment).decode_utf8_lossy()).collect();
        let segments: Vec<&str> = decoded.iter().map(AsRef::as_ref).collect();
        let (repository, endpoint) =
            locate(head.method.as_str(), &segments, &body).unwrap_or((String::new(), Endpoint::Unknown));
        Self {
            query: form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect(),
            access: access(&head.headers),
            origin: format!("{scheme}://{}", header(&head.headers, HOST).unwrap_or_default()),
            is_enterprise: matches!(segments[..], ["api", "v3" | "uploads", ..]),
            repository,
            endpoint,
            head,
            body,
        }
    }

    pub fn header(&self, name: HeaderName) -> Option<&str> {
        header(&self.head.headers, name)
    }

    pub fn seen(&self, store: &Store) -> Seen {
        let asset = match &self.endpoint {
            Endpoint::Upload(_) => self.query.get("name"),
            Endpoint::Storage(id) | Endpoint::DeleteAsset(id) => store.assets.get(id).map(|asset| &asset.name),
            _ => None,
        };
        Seen {
            method: self.head.method.to_string(),
            path: self.head.uri.path().into(),
            route: self.endpoint.route(),
            asset: asset.cloned(),
            body_bytes: self.body.len() as u64,
        }
    }
}

impl Endpoint {
    fn route(&self) -> Route {
        use Endpoint::*;
        match self {
            Repository => Route::Repository,
            ListReleases => Route::ListReleases,
            GetRelease(_) | ReleaseByTag(_) | LatestRelease => Route::GetRelease,
            CreateRelease => Route::CreateRelease,
            EditRelease(_) => Route::EditRelease,
            ListAssets(_) => Route::ListAssets,
            Upload(_) => Route::Upload,
            Storage(_) => Route::Download,
            DeleteAsset(_) => Route::DeleteAsset,
            ExactRef(_) | Refs(_) | MatchingRefs(_) | CreateRef | GetTagObject(_) | CreateTagObject => Route::Tag,
            DeleteRelease(_)
            | GetAsset(_)
            | BrowserDownload { .. }
            | GenerateNotes
            | Contents(_)
            | Compare { .. }
            | GraphQl
            | Unknown => Route::Other,
        }
    }
}

fn locate(method: &str, segments: &[&str], body: &[u8]) -> Option<(String, Endpoint)> {
    let method = if method == "HEAD" { "GET" } else { method };
    let (owner, name, endpoint) = match (method, segments) {
        (
            "POST",
            ["repos", owner, name, "releases", id, "assets"]
            | ["api", "uploads", "repos", owner, name, "releases", id, "assets"],
        ) => (owner, name, Endpoint::Upload(id.parse().ok()?)),
        (_, ["repos", owner, name, rest @ ..] | ["api", "v3", "repos", owner, name, rest @ ..]) => {
            (owner, name, repository_endpoint(method, rest)?)
        }
        ("GET", ["storage", owner, name, id]) => (owner, name, Endpoint::Storage(id.parse().ok()?)),
        ("GET", [owner, name, "releases", "download", tag @ .., file]) => {
            (owner, name, Endpoint::BrowserDownload { tag: tag.join("/"), name: (*file).into() })
        }
        ("POST", ["graphql"] | ["api", "graphql"]) => {
            let request: Value = serde_json::from_slice(body).ok()?;
            let variable = |name: &str| request["variables"][name].as_str().unwrap_or_default();
            return Some((format!("{}/{}", variable("owner"), variable("name")), Endpoint::GraphQl));
        }
        _ => return None,
    };
    Some((format!("{owner}/{name}"), endpoint))
}

fn repository_endpoint(method: &str, segments: &[&str]) -> Option<Endpoint> {
    // gh sends `tags/NAME` as one escaped segment.
    let path = segments.join("/");
    let segments: Vec<&str> = path.split_terminator('/').collect();
    Some(match (method, &segments[..]) {
        ("GET", []) => Endpoint::Repository,
        ("GET", ["releases"]) => Endpoint::ListReleases,
        ("POST", ["releases"]) => Endpoint::CreateRelease,
        ("POST", ["releases", "generate-notes"]) => Endpoint::GenerateNotes,
        ("GET", ["releases", "latest"]) => Endpoint::LatestRelease,
        ("GET", ["releases", "tags", tag @ ..]) => Endpoint::ReleaseByTag(tag.join("/")),
        ("GET", ["releases", "assets", id]) => Endpoint::GetAsset(id.parse().ok()?),
        ("DELETE", ["releases", "assets", id]) => Endpoint::DeleteAsset(id.parse().ok()?),
        ("GET", ["releases", id]) => Endpoint::GetRelease(id.parse().ok()?),
        ("PATCH", ["releases", id]) => Endpoint::EditRelease(id.parse().ok()?),
        ("DELETE", ["releases", id]) => Endpoint::DeleteRelease(id.parse().ok()?),
        ("GET", ["releases", id, "assets"]) => Endpoint::ListAssets(id.parse().ok()?),
        ("GET", ["git", "ref", "tags", tag @ ..]) => Endpoint::ExactRef(tag.join("/")),
        ("GET", ["git", "refs", "tags", prefix @ ..]) => Endpoint::Refs(prefix.join("/")),
        ("GET", ["git", "matching-refs", "tags", prefix @ ..]) => Endpoint::MatchingRefs(prefix.join("/")),
        ("POST", ["git", "refs"]) => Endpoint::CreateRef,
        ("GET", ["git", "tags", sha]) => Endpoint::GetTagObject((*sha).into()),
        ("GET", ["contents", path @ ..]) => Endpoint::Contents(path.join("/")),
        ("GET", ["compare", range @ ..]) => {
            let range = range.join("/");
            range.split_once("...").map(|(base, head)| Endpoint::Compare { base: base.into(), head: head.into() })?
        }
        ("POST", ["git", "tags"]) => Endpoint::CreateTagObject,
        _ => return None,
    })
}

fn access(headers: &HeaderMap) -> Access {
    let Some(credentials) = header(headers, AUTHORIZATION) else { return Access::Read };
    let (scheme, token) = credentials.split_once(' ').unwrap_or_default();
    match (scheme.to_lowercase().as_str(), token) {
        ("bearer" | "token", TOKEN) => Access::Write,
        ("bearer" | "token", READ_TOKEN) => Access::Read,
        _ => Access::BadToken,
    }
}

fn header(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}
