//! Parses the text of a `source` attribute. This module does not depend on pins.

pub mod git;
mod parts;
mod redaction;

pub use self::parts::{parameter_span, version_span, without_extras};
pub use self::redaction::redacted;

/// Whether the address is a path on this machine, or a provider that is built into Terraform.
pub fn is_local(address: &str) -> bool {
    let has_a_drive = address.get(1..3).is_some_and(|rest| rest == ":/" || rest == ":\\");
    address.starts_with(['.', '/', '\\']) || has_a_drive || address.starts_with("terraform.io/builtin/")
}

/// Whether the address has no list of versions: a local path, an archive or a bucket.
pub fn is_unversioned(address: &str) -> bool {
    let is_other_getter = address.contains("://") || address.contains("::");
    is_local(address)
        || (is_other_getter && !address.starts_with("tfr:") && git::repository(address, "".as_ref()).is_none())
}
