//! Describes a result as text, JSON or Markdown.

pub mod locks;
mod markdown;
mod plan;

pub use self::plan::Plan;

/// A changed provider no longer matches the lock file, and a plain `terraform init` fails on that.
pub const LOCK_FILE_NOTE: &str =
    "A provider has changed. To update .terraform.lock.hcl, run `tfmesh lock` or `terraform init -upgrade`.";
