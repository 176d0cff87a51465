//! Updates `.terraform.lock.hcl` to what `terraform providers lock` would write. Every package is verified first.
//!
//! `plan` decides the changes to one file, `hashes` adds the hashes to those changes, and `run` does both for every
//! folder.

mod cache;
mod clauses;
mod content_hash;
mod hashes;
mod packages;
mod plan;
mod platforms;
mod report;
mod run;

pub use self::report::Outcomes;
pub use self::run::{Moves, ProviderMove, with_locks};
