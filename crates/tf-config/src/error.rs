//! Why a file cannot be used.

use std::path::PathBuf;

use crate::Place;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: std::io::Error },
    #[error("{place}: {problem}")]
    Invalid { place: Place, problem: String },
    /// The value is valid for Terragrunt, but needs a function or an operator that this crate does not evaluate.
    #[error("{place}: {problem}")]
    Unevaluated { place: Place, problem: String },
    #[error("no version can satisfy {}; change one of them", .0.join(" and "))]
    Conflict(Vec<String>),
}
