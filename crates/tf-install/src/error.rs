//! Why a version cannot be found or installed.

use std::io;
use std::path::{Path, PathBuf};

use crate::http;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Http(#[from] http::Error),
    /// The version or the file does not exist.
    #[error("{0}")]
    Unavailable(String),
    /// The release exists, but its signature or its checksum is missing or wrong.
    #[error("{0}; nothing was installed")]
    Unverified(String),
    /// A setting, or a server's answer, makes no sense.
    #[error("{0}")]
    Invalid(String),
    #[error("cannot use {}: {cause}; check its permissions and free space, or set `install_dir`", path.display())]
    Store { path: PathBuf, cause: io::Error },
}

impl Error {
    pub(crate) fn is_absent(&self) -> bool {
        matches!(self, Self::Http(error) if error.is_absent())
    }

    pub(crate) fn store(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Store { path: path.to_owned(), cause }
    }
}
