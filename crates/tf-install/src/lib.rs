//! Gets a Terraform or OpenTofu into a store on disk, and never one whose signature and checksum it has not checked.
//!
//! A release is staged, verified and then renamed, so whatever the store lists is whole. Any number of processes may
//! share a store.

mod archive;
mod download;
pub mod http;
mod installer;
mod signer;
mod store;
mod vendor;

use std::io;
use std::path::{Path, PathBuf};

pub use installer::{Installer, Options};
pub use store::{Entry, Store};
pub use vendor::{Mirror, published};

/// A line for the user about what is going on.
pub type Progress<'a> = &'a dyn Fn(String);

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Http(#[from] http::Error),
    /// What was asked for does not exist.
    #[error("{0}")]
    Unavailable(String),
    /// It exists, but cannot be trusted.
    #[error("{0}; nothing was installed")]
    Unverified(String),
    /// A setting, or a server's answer, makes no sense.
    #[error("{0}")]
    Invalid(String),
    #[error("cannot use {}: {cause}; check its permissions and free space, or set `install_dir`", path.display())]
    Store { path: PathBuf, cause: io::Error },
}

impl Error {
    fn store(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Store { path: path.to_owned(), cause }
    }
}
