//! What one release consists of. Every name and path comes from here.

mod commit;
mod manifest;
mod platform;
mod project;
mod release;
mod repository;
mod request;
mod tag;

pub use self::commit::CommitSha;
pub use self::manifest::Manifest;
pub use self::platform::{Arch, Os, Platform};
pub use self::project::{Official, Project};
pub use self::release::{Basis, Plan};
pub use self::repository::Repository;
pub use self::request::{Artifact, Request};
pub use self::tag::Tag;
