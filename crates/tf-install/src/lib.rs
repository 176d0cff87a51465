//! Gets a Terraform or OpenTofu into a store on disk, and never one whose signature and checksum it has not checked.
//!
//! A release is staged, verified and then renamed, so whatever the store lists is whole. Any number of processes may
//! share a store.
#![deny(clippy::print_stdout, clippy::print_stderr, reason = "`println!` and `eprintln!` panic on a closed pipe")]

mod archive;
mod context;
mod credentials;
mod download;
mod error;
pub mod http;
mod http_error;
mod installer;
mod signer;
mod store;
mod usage;
mod vendor;

pub use context::Options;
pub use error::Error;
pub use installer::Installer;
pub use store::{Entry, Store};
pub use usage::Pruned;
pub use vendor::{Mirror, published};

/// A line for the user about what is going on.
pub type Progress<'a> = &'a dyn Fn(String);
