//! What can be learned about a macOS binary's signature without Apple's tools or service.

mod checks;
mod layout;
mod signature;

pub use self::checks::{check, same_code};
