//! The text of a `source` attribute. Nothing here knows of pins.

pub mod git;
mod parts;
mod redaction;

pub use self::parts::{parameter_span, version_span, without_extras};
pub use self::redaction::redacted;

/// A path on this machine, or a part of the tool itself.
pub fn is_local(address: &str) -> bool {
    let has_a_drive = address.get(1..3).is_some_and(|rest| rest == ":/" || rest == ":\\");
    address.starts_with(['.', '/', '\\']) || has_a_drive || address.starts_with("terraform.io/builtin/")
}

/// Local paths, archives and buckets.
pub fn is_unversioned(address: &str) -> bool {
    let is_other_getter = address.contains("://") || address.contains("::");
    is_local(address)
        || (is_other_getter && !address.starts_with("tfr:") && git::repository(address, "".as_ref()).is_none())
}
