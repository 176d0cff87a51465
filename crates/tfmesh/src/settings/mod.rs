//! Resolves the flags, the variables and `.tfmesh.toml` into one typed [`Command`], before any work starts. No code
//! outside this folder asks for an option by its name.

pub mod cli;
mod command;
mod file;
mod get;
mod options;
mod patterns;
mod policy;
mod rules;
mod selection;
mod unused;
mod usage;
mod values;
pub mod variables;

pub use self::command::{Command, Format, Lock, Locking, Network, PinName, Set, SetAttribute, Update};
pub use self::file::FILE_NAME;
pub use self::get::{Attribute, Bound, Get, Query, VersionsQuery};
pub use self::options::Options;
pub use self::patterns::absolute;
pub use self::policy::{Policies, Policy};
pub use self::selection::{Selection, is_code};
pub use self::usage::WrongUsage;
pub use self::values::{MaxBump, Ranges, parse_platform};
