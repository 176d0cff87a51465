//! The key that must have signed a release: the vendor's key, or the one in `signing_key`.

use std::path::Path;
use std::time::Duration;

use signed_sums::Certificate;

use crate::context::Context;
use crate::vendor::{Vendor, locate};
use crate::{Error, limited};

/// The size limit for checksums, signatures and certificates, which are normally a few kilobytes.
pub const MAX_SMALL_FILE: u64 = 1 << 20;
const CACHED: &str = "certificate";
/// A cached certificate that is older than this is fetched again before a download, in case the key was revoked.
const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

pub enum Signer {
    /// Only the fingerprint is built in, so that a key that is extended or gains a subkey keeps working.
    Vendor(&'static Vendor),
    Own(Box<Certificate>),
}

impl Signer {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let invalid = |cause: &dyn std::fmt::Display| {
            Error::Invalid(format!("cannot use `signing_key`, {}: {cause}", path.display()))
        };
        let bytes = limited::read(path, MAX_SMALL_FILE).map_err(|error| invalid(&error))?;
        Ok(Self::Own(Certificate::parse(&bytes).map_err(|error| invalid(&error))?.into()))
    }

    pub fn fingerprint(&self) -> String {
        match self {
            Self::Vendor(vendor) => vendor.fingerprint.into(),
            Self::Own(certificate) => certificate.fingerprint(),
        }
    }

    /// Runs `check` with the signer's certificate. If the cached certificate fails the check, the certificate is
    /// fetched again and the check is repeated.
    pub fn with_certificate<T>(
        &self,
        context: &Context<'_>,
        check: impl Fn(&Certificate) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let vendor = match self {
            Self::Own(certificate) => return check(certificate),
            Self::Vendor(vendor) => vendor,
        };
        let lock = context.shelf.lock(CACHED, context.options.progress)?;
        let cached = context.shelf.recall(CACHED).and_then(|(bytes, age)| Some((pinned(&bytes, vendor).ok()?, age)));
        if let Some(Ok(checked)) = cached.as_ref().filter(|(_, age)| *age < LIFETIME).map(|(known, _)| check(known)) {
            return Ok(checked);
        }
        let certificate = match (fetch_certificate(vendor, context), cached) {
            // The two copies are merged, so that a server cannot undo a revocation by sending an older copy.
            (Ok(fetched), Some((known, _))) => {
                known.merge(fetched).map_err(|error| Error::Invalid(error.to_string()))?
            }
            (Ok(fetched), None) => fetched,
            (Err(_), Some((known, _))) => return check(&known),
            (Err(error), None) => return Err(error),
        };
        let armored = certificate.to_armored().map_err(|error| Error::Invalid(error.to_string()))?;
        // In a shared store, the cached copy may be another user's, and impossible to replace.
        let _ = context.shelf.remember(CACHED, armored.as_bytes());
        drop(lock);
        check(&certificate)
    }
}

/// Asks the mirror, and then the vendor. Neither needs to be trusted, because the fingerprint is checked.
fn fetch_certificate(vendor: &Vendor, context: &Context<'_>) -> Result<Certificate, Error> {
    let mut failures = Vec::new();
    for mirror in context.options.mirror.map(Some).into_iter().chain([None]) {
        let url = &locate(vendor.certificate, mirror)?;
        match context.fetch(url, MAX_SMALL_FILE) {
            Ok(bytes) => match pinned(&bytes, vendor) {
                Ok(certificate) => return Ok(certificate),
                // The server sent another key. The user should look into that, so no other server is asked.
                Err(cause @ Refusal::OtherKey(_)) => {
                    failures.push(format!("{}: {cause}", url.path()));
                    break;
                }
                Err(cause) => failures.push(format!("{}: {cause}", url.path())),
            },
            Err(error) => failures.push(error.to_string()),
        }
    }
    Err(Error::Unverified(format!(
        "there is no certificate of {}'s key to check the release with ({}). Download {} on any machine, or get the \
         key from a key server. Check that `gpg --show-keys FILE` shows the fingerprint {}. Then name the file in \
         TF_ENGINE_SIGNING_KEY, `signing_key` or --signing-key. If the mirror holds your own builds, name your own \
         certificate instead",
        context.options.tool,
        failures.join("; "),
        vendor.certificate,
        vendor.fingerprint,
    )))
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("the file holds key {0}")]
    OtherKey(String),
    #[error("the file is not a certificate")]
    Unreadable,
}

/// Parses a certificate, and accepts it only if it has the vendor's fingerprint.
fn pinned(bytes: &[u8], vendor: &Vendor) -> Result<Certificate, Refusal> {
    let certificate = Certificate::parse(bytes).map_err(|_| Refusal::Unreadable)?;
    let found = certificate.fingerprint();
    if found == vendor.fingerprint { Ok(certificate) } else { Err(Refusal::OtherKey(found)) }
}
