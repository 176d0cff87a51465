//! What a release asks of a macOS binary.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::layout::Layout;
use super::signature::Signature;
use crate::plan::{Arch, Platform};

/// Whether two binaries differ in nothing but their signatures.
pub fn same_code(one: &Path, other: &Path) -> Result<bool> {
    Ok(Layout::read(one)?.digest_without_signature()? == Layout::read(other)?.digest_without_signature()?)
}

/// Fails if the signature is broken or, unless `skip_notarize`, is not one that Apple would notarize.
pub fn check(binary: &Path, platform: Platform, skip_notarize: bool) -> Result<Signature> {
    let signature = Signature::read(&Layout::read(binary)?)?;
    ensure!(
        signature != Signature::Absent || platform.arch != Arch::Arm64,
        "the binary has no signature at all, not even the linker's. An Apple silicon Mac refuses to run such a \
         binary. Build the binary again"
    );
    let lack = match &signature {
        _ if skip_notarize => return Ok(signature),
        Signature::DeveloperId { hardened: true, .. } => return Ok(signature),
        Signature::DeveloperId { .. } => {
            "the binary's signature lacks the hardened runtime, which notarization needs".into()
        }
        other => format!("the binary has no Developer ID signature ({other})"),
    };
    bail!("{lack}. Run `cargo xtask notarize` on a Mac, or pass --skip-notarize")
}
