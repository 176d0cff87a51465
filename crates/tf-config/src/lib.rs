//! Finds version pins in configuration files, and the version of Terraform or OpenTofu that a folder asks for.
//!
//! A file is read as bytes and is never regenerated from a syntax tree. Every value comes with its span, so that an
//! edit can change those bytes and no others.
#![deny(clippy::print_stdout, clippy::print_stderr, reason = "`println!` and `eprintln!` panic on a closed pipe")]

mod cli_config;
mod code_file;
mod error;
mod file;
mod hcl;
mod json;
pub mod lock_file;
mod mise;
mod modules;
mod pins;
mod place;
mod providers;
mod repository;
pub mod terragrunt;
mod tree;
mod version_entry;
mod version_file;
mod wanted;

pub use cli_config::CliConfig;
pub use code_file::{CodeFile, local_module_path};
pub use error::Error;
pub use file::File;
pub use lock_file::{LOCK_FILE, lock_file_writer};
pub use pins::{Kind, Pin, Value};
pub use place::Place;
pub use providers::{Need, Providers, providers};
pub use version_entry::VersionEntry;
pub use version_file::{VERSION_FILES, version_file, version_file_behind_links, version_in};
pub use wanted::{Wanted, wanted};
