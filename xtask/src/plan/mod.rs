//! What one release consists of. Every name and path comes from here.

mod commit;
mod platform;
mod project;
mod release;
mod repository;
mod tag;

pub use self::commit::CommitSha;
pub use self::platform::{Arch, Os, Platform};
pub use self::project::Project;
pub use self::release::{Artifact, Plan, Request};
pub use self::repository::Repository;
pub use self::tag::Tag;
