//! Reads Terraform's, OpenTofu's and Terragrunt's files. [`Loader::load`] returns a [`Root`]: all that `init` would
//! load for one folder, as plain data.
//!
//! - A file is read as bytes and is never regenerated from a syntax tree. Every value comes with its span, so that an
//!   edit can change those bytes and no others.
//! - What cannot be read or evaluated becomes an [`Unknown`]. It is never dropped, and never taken for empty.
//! - This crate runs no command and never uses the network.
#![deny(clippy::print_stdout, clippy::print_stderr, reason = "`println!` and `eprintln!` panic on a closed pipe")]

mod address;
mod error;
mod files;
mod formats;
mod module;
mod place;
mod root;
mod syntax;
pub mod terragrunt;

pub use address::{BadProviderSource, ModuleSource, Package, Provider};
pub use error::Error;
pub use files::Files;
pub use files::paths::clean_path;
pub use formats::cli_config::CliConfig;
pub use formats::lock_file::{self, LOCK_FILE};
pub use formats::version_file::{VersionEntry, VersionFile};
pub use module::{Affects, Call, Cause, CodeFile, Kind, Module, Origin, Part, Pin, Requirement, Unknown, Value};
pub use place::{Place, Span};
pub use root::{
    Evidence, Fetched, Inputs, Loader, Location, Lock, Move, Remote, RemoteState, Root, Sign, Supplies, Survey, Wanted,
    uncalled_modules,
};
pub use syntax::{File, Piece, Text};
