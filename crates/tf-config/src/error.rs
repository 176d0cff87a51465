//! Why a file or a value cannot be used.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Place;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: Arc<io::Error> },
    #[error("{place}: {problem}")]
    Invalid { place: Place, problem: String },
    /// The value may be valid for the real tool. It needs a function or an operator that this crate does not evaluate,
    /// or it is over one of this crate's limits.
    #[error("{place}: {problem}")]
    Unevaluated { place: Place, problem: String },
    /// An object lacks the key that an expression reads. No edit of the object's other values can change that.
    #[error("{place}: `{key:.80}` is not defined")]
    NoSuchKey { place: Place, key: String },
    #[error("no version can satisfy {}; change one of them", .0.join(" and "))]
    Conflict(Vec<String>),
}

impl Error {
    pub(crate) fn read(path: &Path, cause: io::Error) -> Self {
        Self::Read { path: path.to_owned(), cause: Arc::new(cause) }
    }

    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Invalid { place, .. } | Self::Unevaluated { place, .. } | Self::NoSuchKey { place, .. } => {
                Some(place)
            }
            Self::Read { .. } | Self::Conflict(_) => None,
        }
    }

    /// The message without its place.
    pub fn problem(&self) -> String {
        match self {
            Self::Invalid { problem, .. } | Self::Unevaluated { problem, .. } => problem.clone(),
            Self::NoSuchKey { key, .. } => format!("`{key:.80}` is not defined"),
            Self::Read { .. } | Self::Conflict(_) => self.to_string(),
        }
    }

    pub(crate) fn is_missing_file(&self) -> bool {
        use io::ErrorKind::{NotADirectory, NotFound};
        matches!(self, Self::Read { cause, .. } if matches!(cause.kind(), NotFound | NotADirectory))
    }

    /// Whether the real tool may succeed where this crate failed.
    pub(crate) fn is_beyond_this_crate(&self) -> bool {
        matches!(self, Self::Unevaluated { .. } | Self::Read { .. }) && !self.is_missing_file()
    }
}
