//! Evaluates Terragrunt's files: literals, templates, locals, includes, `values`, `format()`, `file()` and the path
//! functions. `get_env()` is evaluated only if the caller gives variables.
//!
//! No command is run. Any other expression gives an error with its place and the reason.

pub(crate) mod cache;
mod config;
mod evaluation;
mod finding;
mod functions;
mod generate;
mod generated_pins;
mod mentions;
mod pins;
mod privacy;
mod scope;
mod stack;
mod unit;
mod unit_pins;

pub use self::config::{Configs, Variables};
pub use self::finding::Finding;
pub(crate) use self::generate::{Effect, Generated};
pub use self::pins::Pins;
pub(crate) use self::stack::{Budget, Member};
pub use self::unit::UNIT_FILES;
pub(crate) use self::unit::unit_file;
pub use self::unit::{Attribute, STACK_FILE, Unit, is_unit};
