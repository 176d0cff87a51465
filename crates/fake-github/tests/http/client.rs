//! A blocking client that follows no redirect and makes no second try.

use std::error::Error;

use bytes::Bytes;
use fake_github::{FakeGitHub, Repo, TOKEN};
use http_body_util::{BodyExt, Full};
use hyper::http::request::Builder;
use hyper::{Request, Response};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use serde_json::Value;

pub const COMMIT: &str = "1111111111111111111111111111111111111111";

/// A repository with one draft, of `v1` at `COMMIT`.
pub struct Fixture {
    pub github: FakeGitHub,
    pub repo: Repo,
    pub draft: u64,
}

impl Fixture {
    pub fn new() -> Self {
        let github = FakeGitHub::start();
        let repo = github.repo("acme/engine");
        Self { draft: repo.create_draft("v1", COMMIT), github, repo }
    }

    pub fn request_as(&self, token: &str, method: &str, path: &str) -> Builder {
        let url = format!("{}/repos/acme/engine{path}", self.github.url());
        Request::builder().method(method).uri(url).header("authorization", format!("Bearer {token}"))
    }

    pub fn request(&self, method: &str, path: &str) -> Builder {
        self.request_as(TOKEN, method, path)
    }

    pub fn upload(&self, name: &str) -> Builder {
        self.request("POST", &format!("/releases/{}/assets?name={name}", self.draft))
    }

    pub fn get(&self, path: &str) -> Value {
        json(self.request("GET", path), "")
    }

    pub fn edit(&self, fields: Value) -> Value {
        json(self.request("PATCH", &format!("/releases/{}", self.draft)), &fields.to_string())
    }
}

pub fn try_send(request: Builder, body: &str) -> Result<Response<Bytes>, Box<dyn Error>> {
    let request = request.body(Full::new(Bytes::from(body.to_owned())))?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let (head, body) = Client::builder(TokioExecutor::new()).build_http().request(request).await?.into_parts();
        Ok(Response::from_parts(head, body.collect().await?.to_bytes()))
    })
}

pub fn send(request: Builder, body: &str) -> Response<Bytes> {
    try_send(request, body).expect("a whole reply")
}

pub fn status(request: Builder, body: &str) -> u16 {
    send(request, body).status().as_u16()
}

pub fn json(request: Builder, body: &str) -> Value {
    serde_json::from_slice(send(request, body).body()).expect("JSON")
}

/// A request for where `request` is redirected, without its token.
pub fn redirected(request: Builder) -> Builder {
    Request::get(send(request, "").headers()["location"].as_bytes())
}
