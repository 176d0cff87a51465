//! Sends one request, without retries. This uses octocrab's raw calls, because the typed calls ignore some statuses.

use std::io::{Read, Write};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow};
use bytes::Bytes;
use fs_err::File;
use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, RANGE};
use http::{HeaderMap, Method, Request, StatusCode};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use octocrab::{OctoBody, Octocrab};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Notify;

use super::network;
use super::pages::Paging;
use super::retry::{Failure, Retry};
use super::server::Server;

/// A request times out after this long without data. A transfer that makes progress has no time limit.
const SILENCE: Duration = Duration::from_secs(15);
/// A page of 100 releases with long notes and many assets is a few megabytes.
const MAX_REPLY: u64 = 64 << 20;
const CHUNK: usize = 16 << 10;
const JSON: &str = "application/vnd.github+json";
pub const BYTES: &str = "application/octet-stream";

pub struct Transport {
    client: Octocrab,
    /// Without a final slash.
    pub api: String,
    pub has_token: bool,
    pub(super) paging: Paging,
}

impl Transport {
    pub fn new(Server { api, token }: Server) -> Result<Self> {
        // octocrab sends the token only to these two origins. The base URI has no path, because octocrab would also
        // prepend that path to upload URLs.
        let origin = api.origin().ascii_serialization();
        let upload_origin = origin.replacen("://api.", "://uploads.", 1);
        let mut builder = Octocrab::builder().base_uri(&origin)?.upload_uri(upload_origin)?;

        let has_token = token.is_some();
        if let Some(token) = token {
            builder = builder.personal_token(token);
        }
        Ok(Self {
            client: builder.build_with_reqwest(network::client(&api)?)?,
            api: format!("{origin}{}", api.path().trim_end_matches('/')),
            has_token,
            paging: Paging::default(),
        })
    }

    pub async fn get<T: DeserializeOwned>(&self, url: &str) -> Result<T, Failure> {
        Ok(self.json(Method::GET, url, None).await?.0)
    }

    /// Like `get`, but a 404 is None.
    pub async fn find<T: DeserializeOwned>(&self, url: &str) -> Result<Option<T>, Failure> {
        match self.get(url).await {
            Err(Failure { status: Some(StatusCode::NOT_FOUND), .. }) => Ok(None),
            other => other.map(Some),
        }
    }

    pub async fn send<T: DeserializeOwned>(&self, method: Method, url: &str, body: &Value) -> Result<T, Failure> {
        Ok(self.json(method, url, Some(body)).await?.0)
    }

    pub async fn delete(&self, url: &str) -> Result<(), Failure> {
        let request = Request::delete(url).header(ACCEPT, JSON).body(OctoBody::empty())?;
        self.exchange(request, &Notify::new(), &mut std::io::sink(), MAX_REPLY).await.map(drop)
    }

    /// Streams the file, with its length: GitHub refuses a chunked upload.
    pub async fn upload<T: DeserializeOwned>(&self, url: &str, mut file: File) -> Result<T, Failure> {
        let length = file.metadata()?.len();
        let activity = Arc::new(Notify::new());
        let sending = Arc::clone(&activity);
        let chunks = std::iter::from_fn(move || {
            let mut chunk = Chunk { bytes: Vec::with_capacity(CHUNK), sent: sending.clone() };
            match (&mut file).take(CHUNK as u64).read_to_end(&mut chunk.bytes) {
                Ok(0) => None,
                read => Some(read.map(|_| Frame::data(Bytes::from_owner(chunk)))),
            }
        });
        let request =
            Request::post(url).header(ACCEPT, JSON).header(CONTENT_TYPE, BYTES).header(CONTENT_LENGTH, length);
        let request = request.body(OctoBody::new(StreamBody::new(futures_util::stream::iter(chunks))))?;
        let mut reply = Vec::new();
        self.exchange(request, &activity, &mut reply, MAX_REPLY).await?;
        parse(&reply)
    }

    pub async fn download(&self, url: &str, accept: &str, sink: &mut impl Write, limit: u64) -> Result<(), Failure> {
        let request = Request::get(url).header(ACCEPT, accept).body(OctoBody::empty())?;
        self.exchange(request, &Notify::new(), sink, limit).await.map(drop)
    }

    /// Starts a download, only to learn whether it works. The body is not read, since a server may ignore the range.
    pub async fn probe(&self, url: &str) -> Result<(), Failure> {
        let request = Request::get(url).header(ACCEPT, BYTES).header(RANGE, "bytes=0-0").body(OctoBody::empty())?;
        let head = async { octocrab::map_github_error(self.client.execute(request).await?).await };
        let reply = tokio::time::timeout(SILENCE, head).await.map_err(|_| timed_out())?;
        reply.map(drop).map_err(|error| self.explain(error))
    }

    pub(super) async fn json<T: DeserializeOwned>(
        &self,
        method: Method,
        url: &str,
        body: Option<&Value>,
    ) -> Result<(T, HeaderMap), Failure> {
        let request = Request::builder().method(method).uri(url).header(ACCEPT, JSON);
        let request = match body {
            Some(body) => request.header(CONTENT_TYPE, "application/json").body(body.to_string().into())?,
            None => request.body(OctoBody::empty())?,
        };
        let mut reply = Vec::new();
        let headers = self.exchange(request, &Notify::new(), &mut reply, MAX_REPLY).await?;
        Ok((parse(&reply)?, headers))
    }

    /// Writes a successful reply's body to `sink`. `activity` is told whenever bytes move.
    async fn exchange(
        &self,
        request: Request<OctoBody>,
        activity: &Notify,
        sink: &mut impl Write,
        limit: u64,
    ) -> Result<HeaderMap, Failure> {
        let transfer = async {
            let response = self.client.execute(request).await.map_err(|error| self.explain(error))?;
            let response = octocrab::map_github_error(response).await.map_err(|error| self.explain(error))?;
            let (head, mut body) = response.into_parts();
            let mut received = 0;
            while let Some(frame) = body.frame().await {
                activity.notify_one();
                let Ok(chunk) = frame.map_err(|error| self.explain(error))?.into_data() else { continue };
                received += chunk.len() as u64;
                if received > limit {
                    return Err(anyhow!("the reply is longer than the {limit} bytes expected").into());
                }
                sink.write_all(&chunk)?;
            }
            Ok(head.headers)
        };
        let silence = async { while tokio::time::timeout(SILENCE, activity.notified()).await.is_ok() {} };
        tokio::select! {
            biased;
            result = transfer => result,
            () = silence => Err(timed_out()),
        }
    }

    fn explain(&self, error: octocrab::Error) -> Failure {
        let octocrab::Error::GitHub { source: reply, .. } = error else {
            // octocrab's own message contains a backtrace. The innermost cause says what happened.
            let error = anyhow::Error::new(error);
            let tls = error.chain().find_map(tls_verifier::tls_error);
            let cause = tls.map_or_else(|| error.root_cause().to_string(), tls_verifier::explain);
            let failure = anyhow!("the connection to {} failed: {cause}", self.api);
            let is_lasting = matches!(tls, Some(rustls::Error::InvalidCertificate(_)));
            return if is_lasting { failure.into() } else { Failure::passing(failure) };
        };
        let status = reply.status_code;
        let retry = Retry::for_reply(status, &reply.headers.unwrap_or_default(), &reply.message, SystemTime::now());
        let mut message = if reply.message.starts_with('<') { "an HTML page".into() } else { reply.message };
        for detail in reply.errors.unwrap_or_default() {
            message = format!("{message} {detail}");
        }
        let is_spent = status == StatusCode::UNPROCESSABLE_ENTITY && message.to_lowercase().contains("immutable");
        let message: String = message.chars().filter(|character| !character.is_control()).take(300).collect();
        let advice = match status {
            _ if is_spent => {
                ". This version cannot be used again. An immutable release has or once had the tag, and GitHub never \
                 frees such a tag. Release a new version"
            }
            _ if status.is_redirection() => {
                ". The repository has just moved. Run this command again to use the new location"
            }
            StatusCode::UNAUTHORIZED => {
                ". The token is wrong or has expired. Set GH_TOKEN (for an Enterprise Server, GH_ENTERPRISE_TOKEN) or \
                 run `gh auth login`"
            }
            StatusCode::FORBIDDEN | StatusCode::NOT_FOUND if retry == Retry::Never => {
                ". Check the repository's name, and that the token has `contents: write` on the repository"
            }
            _ => "",
        };
        Failure { status: Some(status), retry, error: anyhow!("GitHub answered {status} ({message}){advice}") }
    }
}

fn timed_out() -> Failure {
    let error = anyhow!("the request timed out after {} s without data", SILENCE.as_secs());
    Failure { status: None, retry: Retry::Once(Duration::ZERO), error }
}

/// A piece of an upload. The HTTP client reads far ahead of what it sends, so reading a chunk does not show progress.
/// The client drops a chunk once the chunk has been sent.
struct Chunk {
    bytes: Vec<u8>,
    sent: Arc<Notify>,
}

impl AsRef<[u8]> for Chunk {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        self.sent.notify_one();
    }
}

/// A proxy's error page or a maintenance page can have status 200, so a reply that is not JSON is retried.
fn parse<T: DeserializeOwned>(reply: &[u8]) -> Result<T, Failure> {
    serde_json::from_slice(reply).map_err(|error| Failure::passing(anyhow!("the reply is not GitHub's JSON: {error}")))
}
