//! Keeps `.terraform.lock.hcl` as `providers lock` would write it, from packages that were verified first.
//!
//! `plan` judges one file, `hashes` completes its changes, and `run` does both for every folder.

mod cache;
mod clauses;
mod content_hash;
mod file;
mod hashes;
mod packages;
mod plan;
mod platforms;
mod report;
mod run;
mod tokens;

pub use self::report::Outcomes;
pub use self::run::{Moves, ProviderMove, with_locks};
