//! Terragrunt's files, evaluated as far as literals, templates, locals, includes, values and path functions go.
//!
//! Nothing is run, and no variable is read. What needs more is an error that names the place and the reason.

mod config;
mod evaluation;
mod finding;
mod generated;
mod mentions;
mod outline;
mod paths;
mod pins;
mod text;
mod unit;
mod unit_pins;

pub use self::config::Configs;
pub use self::finding::Finding;
pub use self::pins::Pins;
pub use self::text::{Piece, Text};
pub use self::unit::{Attribute, Unit, is_unit};
