//! Whose signature makes a release trustworthy.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use signed_sums::Certificate;

use crate::Error;
use crate::context::Context;
use crate::vendor::{Vendor, locate};

/// For sums, signatures and certificates, which are some kilobytes.
pub const MAX_SMALL_FILE: u64 = 1 << 20;
const CACHED: &str = "certificate";
/// After this, the certificate is fetched again before a download, to learn of a revocation.
const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

pub enum Signer {
    /// Only the fingerprint is built in, so that a key that is extended or gains a subkey keeps working.
    Vendor(&'static Vendor),
    Own(Box<Certificate>),
}

impl Signer {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let invalid =
            |cause: &dyn std::fmt::Display| Error::Invalid(format!("`signing_key`, {}: {cause}", path.display()));
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_SMALL_FILE).read_to_end(&mut bytes))
            .map_err(|error| invalid(&error))?;
        Ok(Self::Own(Certificate::parse(&bytes).map_err(|error| invalid(&error))?.into()))
    }

    pub fn fingerprint(&self) -> String {
        match self {
            Self::Vendor(vendor) => vendor.fingerprint.into(),
            Self::Own(certificate) => certificate.fingerprint(),
        }
    }

    /// Runs `check` with the signer's certificate. If a cached one fails it, a new one gets a try.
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
            // Merged, so that no server can take back a revocation.
            (Ok(fetched), Some((known, _))) => {
                known.merge(fetched).map_err(|error| Error::Invalid(error.to_string()))?
            }
            (Ok(fetched), None) => fetched,
            (Err(_), Some((known, _))) => return check(&known),
            (Err(error), None) => return Err(error),
        };
        let armored = certificate.to_armored().map_err(|error| Error::Invalid(error.to_string()))?;
        context.shelf.remember(CACHED, armored.as_bytes())?;
        drop(lock);
        check(&certificate)
    }
}

/// Any server will do, since the fingerprint decides.
fn fetch_certificate(vendor: &Vendor, context: &Context<'_>) -> Result<Certificate, Error> {
    let mut failures = Vec::new();
    for mirror in context.options.mirror.map(Some).into_iter().chain([None]) {
        let url = &locate(vendor.certificate, mirror)?;
        match context.fetch(url, MAX_SMALL_FILE) {
            Ok(bytes) => match pinned(&bytes, vendor) {
                Ok(certificate) => return Ok(certificate),
                // The server has answered, and with something else: that is for the user to look into.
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
        "there is no certificate of {}'s key to check the release with ({}). Save {} as a file, from any machine or a \
         key server, and check that `gpg --show-keys FILE` shows the fingerprint {}. Then name the file in \
         TF_ENGINE_SIGNING_KEY, `signing_key` or --signing-key. For a mirror of your own builds, name your own certificate",
        context.options.tool,
        failures.join("; "),
        vendor.certificate,
        vendor.fingerprint,
    )))
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("it is key {0}")]
    OtherKey(String),
    #[error("it is not a certificate")]
    Unreadable,
}

fn pinned(bytes: &[u8], vendor: &Vendor) -> Result<Certificate, Refusal> {
    let certificate = Certificate::parse(bytes).map_err(|_| Refusal::Unreadable)?;
    let found = certificate.fingerprint();
    if found == vendor.fingerprint { Ok(certificate) } else { Err(Refusal::OtherKey(found)) }
}
