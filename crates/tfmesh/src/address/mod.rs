//! The text of a `source` attribute. Nothing here knows of pins.

pub mod git;
mod parts;
mod redaction;

pub use self::parts::{version_span, without_extras};
pub use self::redaction::redacted;

/// Local paths, archives and buckets.
pub fn is_unversioned(address: &str) -> bool {
    let is_local = address.starts_with(['.', '/', '\\']) || address.starts_with("terraform.io/builtin/");
    let is_other_getter = address.contains("://") || address.contains("::");
    is_local || (is_other_getter && !address.starts_with("tfr:") && git::repository(address, "".as_ref()).is_none())
}
