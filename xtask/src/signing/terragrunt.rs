//! The certificate inside a Terragrunt executable, which is the copy that users really hold.

use std::path::Path;

use anyhow::{Context, Result};
use memchr::memmem;
use signed_sums::{Certificate, CertificateError};

use crate::system::files;

/// None if the file holds no certificate at all, which is true of a version manager's shim.
pub fn certificate_in(executable: &Path, fingerprint: &str) -> Result<Option<Certificate>> {
    const BEGIN: &[u8] = b"-----BEGIN PGP PUBLIC KEY BLOCK-----";
    const END: &[u8] = b"-----END PGP PUBLIC KEY BLOCK-----";

    let blocks = files::find_marked(executable, BEGIN, 64 << 10)?;
    let mut certificates = Vec::new();
    for text in blocks.iter().filter_map(|text| text.get(..memmem::find(text, END)? + END.len())) {
        match Certificate::parse(text) {
            Ok(certificate) => certificates.push(certificate),
            Err(error @ CertificateError::ClockOutOfRange) => return Err(error.into()),
            // The executable also has the markers on their own, and other vendors' keys.
            Err(_) => {}
        }
    }
    if certificates.is_empty() {
        return Ok(None);
    }
    certificates.into_iter().find(|certificate| certificate.fingerprint() == fingerprint).map(Some).with_context(|| {
        format!(
            "{} does not hold the certificate {fingerprint}, and would therefore reject that key's signatures. \
             `fingerprint` in Cargo.toml must be the fingerprint of Terragrunt's key, so a project with its own key \
             leaves that line out. Such a project, like a fork, gives its certificate in --cert or RELEASE_CERT",
            executable.display()
        )
    })
}
