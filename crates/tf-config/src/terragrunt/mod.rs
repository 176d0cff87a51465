//! Evaluates Terragrunt's files: literals, templates, locals, includes, `values` and the path functions.
//!
//! No command is run, and no environment variable is read. Any other expression gives an error with its place and the
//! reason.

mod config;
mod evaluation;
mod finding;
mod generated;
mod mentions;
mod outline;
mod paths;
mod pins;
mod scope;
mod text;
mod unit;
mod unit_pins;

pub use self::config::Configs;
pub use self::finding::Finding;
pub use self::paths::clean_path;
pub use self::pins::Pins;
pub use self::text::{Piece, Text};
pub use self::unit::{Attribute, Unit, is_unit};
