//! A loopback stand-in for GitHub's releases API, for tests and rehearsals.
//!
//! It keeps the rules that a client can get wrong: drafts are hidden from readers, lists come in pages, a tag
//! outranks a release's target, and a published release is immutable. Every repository exists, and starts empty.
//!
//! ```
//! use fake_github::{FakeGitHub, Fault, Route, When};
//!
//! let github = FakeGitHub::start();
//! let draft = github.repo("acme/engine").create_draft("v1.0.0", "main");
//! github.inject(Route::Upload, When::Times(1), Fault::BadGatewayLeavingStarter);
//! // Run the client with GITHUB_API_URL set to `github.url()`, and GH_TOKEN to `fake_github::TOKEN`.
//! assert!(github.repo("acme/engine").assets(draft).is_empty());
//! ```

mod api;
mod call;
mod fault;
mod repo;
mod server;
mod store;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use self::call::{Route, Seen};
use self::fault::Faults;
pub use self::fault::{Fault, When};
pub use self::repo::Repo;
use self::server::Server;
pub use self::store::Release;

/// Sees drafts and can write.
pub const TOKEN: &str = "write-token";
/// Sees no drafts and cannot write, like a request without a token. Any other token gets 401.
pub const READ_TOKEN: &str = "read-token";

/// Serves on its own threads until dropped.
pub struct FakeGitHub {
    state: Arc<Mutex<State>>,
    server: Server,
}

type Hook = Arc<dyn Fn(&Seen) + Send + Sync>;

#[derive(Default)]
struct State {
    repos: HashMap<String, Repo>,
    faults: Faults,
    hooks: Vec<Hook>,
    requests: Vec<Seen>,
    latency: Duration,
    omits_digests: bool,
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

    /// Gives every asset a null `digest`, as GitHub does for old assets.
    pub fn omit_digests(&self) {
        lock(&self.state).omits_digests = true;
    }
}

impl State {
    fn repo(&mut self, owner_and_name: &str) -> Repo {
        self.repos.entry(owner_and_name.to_lowercase()).or_default().clone()
    }
}

/// Ignores poisoning, so that one failed assertion does not hide behind the panics that would follow it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
