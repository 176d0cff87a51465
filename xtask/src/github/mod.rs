//! GitHub's releases API. A public call here survives passing faults, and gives up on lasting ones.

mod assets;
mod client;
mod draft;
mod releases;
mod retry;
mod source;
mod token;
mod transport;

pub use self::assets::{Asset, LocalFile};
pub use self::client::GitHub;
pub use self::draft::{Draft, Found, check_tag, choose};
pub use self::releases::Release;
