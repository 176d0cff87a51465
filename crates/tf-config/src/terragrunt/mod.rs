//! Terragrunt's files, evaluated as far as literals, templates, locals, includes and path functions go.
//!
//! Nothing is run, and no variable is read. What needs more is an error that names the place and the reason.

mod config;
mod evaluation;
mod outline;
mod paths;
mod text;
mod unit;

pub use self::config::Configs;
pub use self::text::Text;
pub use self::unit::{Attribute, Unit, is_unit};
