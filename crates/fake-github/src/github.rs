//! A test's handle on the server.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::server::Server;
use crate::state::State;
use crate::sync::lock;
use crate::{Fault, Repo, Route, Seen, When};

/// Serves on its own threads until dropped.
pub struct FakeGitHub {
    state: Arc<Mutex<State>>,
    server: Server,
}

impl FakeGitHub {
    pub fn start() -> Self {
        let state = Arc::default();
        let server = Server::start(Arc::clone(&state)).expect("cannot serve on 127.0.0.1");
        Self { state, server }
    }

    /// For `GITHUB_API_URL`. Add `/api/v3` for Enterprise Server's layout. It also serves as gh's `HTTP_PROXY`.
    pub fn url(&self) -> String {
        format!("http://{}", self.server.address)
    }

    /// Letter case is ignored. The first spelling becomes the repository's own.
    pub fn repo(&self, owner_and_name: &str) -> Repo {
        lock(&self.state).repo(owner_and_name)
    }

    /// A request meets at most one fault: the earliest injected that matches it and is not used up.
    pub fn inject(&self, route: Route, when: When, fault: Fault) {
        lock(&self.state).faults.add(route, when, fault);
    }

    /// Adds a hook that runs once a request has arrived whole, before it is handled. It may block, or use a [`Repo`].
    pub fn on_request(&self, hook: impl Fn(&Seen) + Send + Sync + 'static) {
        lock(&self.state).hooks.push(Arc::new(hook));
    }

    /// In order of arrival.
    pub fn requests(&self) -> Vec<Seen> {
        lock(&self.state).requests.clone()
    }

    pub fn clear_requests(&self) {
        lock(&self.state).requests.clear();
    }

    /// Delays each request. Requests wait side by side.
    pub fn set_latency(&self, latency: Duration) {
        lock(&self.state).latency = latency;
    }

    /// Renames or transfers a repository. The API then redirects its old name.
    pub fn move_repo(&self, old: &str, new: &str) {
        let (repo, mut state) = (self.repo(old), lock(&self.state));
        repo.store().full_name = new.into();
        state.repos.insert(new.to_lowercase(), repo);
        state.moves.push((old.into(), new.into()));
    }

    /// Makes every link start with `https://`, for a test that puts TLS in front of the server.
    pub fn link_with_https(&self) {
        lock(&self.state).is_behind_tls = true;
    }

    /// Gives every asset a null `digest`, as GitHub does for old assets.
    pub fn omit_digests(&self) {
        lock(&self.state).omits_digests = true;
    }
}
