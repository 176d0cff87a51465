//! Where something is written: a line to show, or the bytes to edit.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub path: PathBuf,
    pub line: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Span {
    pub path: PathBuf,
    pub bytes: Range<usize>,
}

impl Place {
    pub fn start_of(path: &Path) -> Self {
        Self { path: path.to_owned(), line: 1 }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.path.display(), self.line)
    }
}
