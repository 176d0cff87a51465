//! A loopback stand-in for GitHub's releases API, for tests and rehearsals.
//!
//! The server enforces the rules that a client can get wrong:
//!
//! - Drafts are hidden from tokens that can only read.
//! - Lists come in pages.
//! - An existing tag overrides a release's target.
//! - A published release is immutable, unless a test allows changes.
//!
//! Every repository exists, and starts empty.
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
mod github;
mod history;
mod lag;
mod repo;
mod server;
mod state;
mod store;
mod sync;

pub use self::call::{READ_TOKEN, Route, Seen, TOKEN};
pub use self::fault::{Fault, When};
pub use self::github::FakeGitHub;
pub use self::repo::Repo;
pub use self::store::Release;
