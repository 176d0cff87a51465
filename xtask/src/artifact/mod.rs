//! What can be learned from a zip or a binary without running it.

pub mod archive;
pub mod binary;
pub mod embedded;
pub mod executable;
pub mod macho;
pub mod stamp;

pub use self::stamp::Stamp;
