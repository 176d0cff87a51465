//! Installs releases of Terraform and OpenTofu in a store on disk. A release is installed only if its signature and its
//! checksum are right.
//!
//! A release is unpacked in a staging folder, verified and then renamed into place, so the store never lists a partial
//! release. Any number of processes may share a store.
#![deny(clippy::print_stdout, clippy::print_stderr, reason = "`println!` and `eprintln!` panic on a closed pipe")]

mod archive;
mod context;
mod credentials;
mod download;
mod error;
pub mod http;
mod installer;
mod limited;
mod signer;
mod store;
mod usage;
mod vendor;

pub use context::Options;
pub use error::Error;
pub use installer::Installer;
pub use store::{Entry, Partial, Store, cache_folder};
pub use usage::Pruned;
pub use vendor::{Mirror, published};

/// A function that shows one line of progress to the user.
pub type Progress<'a> = &'a dyn Fn(String);
