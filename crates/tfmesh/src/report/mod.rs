//! Describes a result as text, JSON or Markdown.

mod groups;
mod links;
pub mod locks;
mod markdown;
mod plan;
mod summary;
mod text;

pub use self::plan::Plan;

/// A changed provider no longer matches the lock file, and a plain `terraform init` fails on that.
pub const LOCK_FILE_NOTE: &str =
    "A provider has changed. To update .terraform.lock.hcl, run `tfmesh lock` or `terraform init -upgrade`.";
