//! A part of a configuration that could not be read or evaluated.

use std::fmt;
use std::path::Path;

use crate::{Error, Place};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Unknown {
    pub place: Place,
    /// Never quotes a source, which may hold a password.
    pub problem: String,
    pub cause: Cause,
    pub part: Part,
    pub affects: Affects,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cause {
    /// The real tool may well manage. The value is computed, is over a limit, or is in a file that we may not read.
    Unevaluated,
    /// The real tool fails here too, as the files stand: the syntax is wrong, or a file or a key is missing.
    Broken,
    /// A remote module is neither on disk nor among the fetched packages.
    NotFetched,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    VersionFile,
    /// `terraform_version_constraint`, or one of Terragrunt's files that could set it.
    UnitConstraint,
    /// An include that could not change the unit's constraint, because a stronger file sets that.
    Include,
    /// The `source` of a unit or of a stack's member.
    Source,
    /// A `generate` block, or the code that it writes.
    Generate,
    /// A file of the root or of a local module, or a requirement in such a file.
    File,
    /// The module that a `module` block calls.
    Call,
    /// A file of a remote module.
    RemoteFile,
}

/// What an unknown part could hold a requirement on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Affects {
    ToolVersion,
    Providers,
    Both,
}

impl Affects {
    pub fn tool_version(self) -> bool {
        self != Self::Providers
    }

    pub fn providers(self) -> bool {
        self != Self::ToolVersion
    }
}

impl Unknown {
    /// `path` gives the place if the error has none.
    pub(crate) fn of(error: &Error, path: &Path, part: Part, affects: Affects) -> Self {
        Self::at(error, || Place::start_of(path), part, affects)
    }

    pub(crate) fn at(error: &Error, otherwise: impl FnOnce() -> Place, part: Part, affects: Affects) -> Self {
        let cause = if error.is_beyond_this_crate() { Cause::Unevaluated } else { Cause::Broken };
        Self { place: error.place().cloned().unwrap_or_else(otherwise), problem: error.problem(), cause, part, affects }
    }
}

impl fmt::Display for Unknown {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.place, self.problem)
    }
}
