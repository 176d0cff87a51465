//! HCL and JSON, with the span of every value. Nothing here reads the disk.

mod encoding;
mod file;
pub mod hcl;
mod json;
mod template;
mod text;
pub mod tree;

pub use self::file::File;
pub use self::template::Template;
pub use self::text::{Piece, Text};
