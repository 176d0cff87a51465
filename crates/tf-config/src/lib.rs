//! Finds version pins in configuration files, and the version of Terraform or OpenTofu that a folder asks for.
//!
//! A file is read as bytes and never printed again: every value comes with its span, so that an edit can change those
//! bytes and no others.

mod cli_config;
mod file;
mod hcl;
mod json;
mod lock_file;
mod modules;
mod pins;
mod tree;
mod version_file;
mod wanted;

use std::path::PathBuf;

pub use cli_config::CliConfig;
pub use file::{File, Place};
pub use lock_file::{LOCK_FILE, lock_file_writer};
pub use pins::{Kind, Pin, Value};
pub use wanted::{Wanted, wanted};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: std::io::Error },
    #[error("{place}: {problem}")]
    Invalid { place: Place, problem: String },
    #[error("no version can satisfy {}; change one of them", .0.join(" and "))]
    Conflict(Vec<String>),
}
