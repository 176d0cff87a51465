//! GitHub's releases API. Every public call retries temporary failures, and gives up on permanent ones.

mod assets;
mod client;
mod draft;
mod drafting;
mod editing;
mod network;
pub mod notes;
mod pages;
mod published;
mod releases;
mod retry;
mod server;
mod source;
mod transport;

pub use self::assets::{Asset, LocalFile};
pub use self::client::GitHub;
pub use self::draft::{Draft, Found, Survey, check_tag};
pub use self::drafting::NewDraft;
pub use self::published::Published;
pub use self::releases::{Listing, Release};
