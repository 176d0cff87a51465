use sequoia_openpgp::cert::CertParser;
use sequoia_openpgp::parse::Parse;
use sequoia_openpgp::serialize::SerializeInto;
use sequoia_openpgp::types::RevocationStatus;
use sequoia_openpgp::{Cert, Fingerprint};

use crate::Sums;
use crate::policy::POLICY;
use crate::verifier::{SignatureError, SignedBy};

/// The public half of one OpenPGP key.
#[derive(Debug, Clone)]
pub struct Certificate(pub(crate) Cert);

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CertificateError {
    #[error("it is not an OpenPGP certificate ({0}); make one with `gpg --armor --export KEY`")]
    Unreadable(String),
    #[error("it is UTF-16, as PowerShell's `>` writes; export it with gpg's `--output FILE`")]
    Utf16,
    #[error("it holds a secret key; give only the public half, from `gpg --armor --export KEY`")]
    Secret,
    #[error("it holds several keys ({0}); export only the one that signs")]
    Several(String),
    #[error("key {0} is revoked; nobody should trust what it signs, so replace it")]
    Revoked(String),
    #[error("key {0} has expired; extend it with `gpg --quick-set-expire`, and give consumers the new certificate")]
    Expired(String),
    #[error("key {fingerprint} is not valid ({reason}); renew its self-signatures with a current gpg")]
    Invalid { fingerprint: String, reason: String },
}

/// Checksums whose signature has been checked.
#[derive(Debug)]
pub struct VerifiedSums(Sums);

impl std::ops::Deref for VerifiedSums {
    type Target = Sums;

    fn deref(&self) -> &Sums {
        &self.0
    }
}

impl Certificate {
    /// Reads one key, armoured or binary. Several copies of it are merged: an old signature may need an old binding.
    pub fn parse(bytes: &[u8]) -> Result<Self, CertificateError> {
        let cert = read_one_key(bytes)?;
        if cert.is_tsk() {
            return Err(CertificateError::Secret);
        }
        Ok(Self(cert))
    }

    /// With everything that either copy of the key knows.
    pub fn merge(self, other: Self) -> Result<Self, CertificateError> {
        self.0.merge_public(other.0).map(Self).map_err(|error| CertificateError::Unreadable(error.to_string()))
    }

    /// The primary key's fingerprint, in upper-case hex.
    pub fn fingerprint(&self) -> String {
        self.0.fingerprint().to_hex()
    }

    pub fn to_armored(&self) -> Result<String, CertificateError> {
        let bytes = self.0.armored().to_vec().map_err(|error| CertificateError::Unreadable(error.to_string()))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Fails if the key is revoked or has expired by now.
    pub(crate) fn check_current(&self) -> Result<(), CertificateError> {
        let fingerprint = self.fingerprint();
        if matches!(self.0.revocation_status(POLICY, None), RevocationStatus::Revoked(_)) {
            return Err(CertificateError::Revoked(fingerprint));
        }
        match self.0.with_policy(POLICY, None) {
            Ok(valid) => valid.alive().map_err(|_| CertificateError::Expired(fingerprint)),
            Err(error) => Err(CertificateError::Invalid { fingerprint, reason: format!("{error:#}") }),
        }
    }

    /// Checks a detached signature of `sums`. The key is judged as of the time of signing.
    pub fn verify_sums(&self, sums: &[u8], signature: &[u8]) -> Result<VerifiedSums, SignatureError> {
        SignedBy { cert: &self.0, only_by: None, data: sums }.verify(signature)?;
        Ok(VerifiedSums(Sums::parse(sums)?))
    }

    /// The same, but as Terragrunt does it: the signature is binary, and its key is still valid now.
    pub fn verify_sums_strictly(&self, sums: &[u8], signature: &[u8]) -> Result<VerifiedSums, SignatureError> {
        self.check_current().map_err(|error| SignatureError::UnusableKey(error.to_string()))?;
        SignedBy { cert: &self.0, only_by: Some(signing_keys(&self.0)), data: sums }.verify(signature)?;
        // A signature packet's first byte, in the old and the new format.
        let is_binary = matches!(signature.first(), Some(0x88..=0x8b | 0xc2));
        if is_binary { Ok(VerifiedSums(Sums::parse(sums)?)) } else { Err(SignatureError::Armored) }
    }
}

/// Those that may sign now.
pub(crate) fn signing_keys(cert: &Cert) -> Vec<Fingerprint> {
    let usable = cert.keys().with_policy(POLICY, None).supported().alive().revoked(false).for_signing();
    usable.map(|key| key.key().fingerprint()).collect()
}

pub(crate) fn read_one_key(bytes: &[u8]) -> Result<Cert, CertificateError> {
    let unreadable = |error: &dyn std::fmt::Display| CertificateError::Unreadable(error.to_string());
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(CertificateError::Utf16);
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut copies = CertParser::from_bytes(bytes).map_err(|error| unreadable(&error))?;
    let first = copies.next().ok_or_else(|| unreadable(&"no key in it"))?.map_err(|error| unreadable(&error))?;
    copies.try_fold(first, |merged, copy| {
        let copy = copy.map_err(|error| unreadable(&error))?;
        if copy.fingerprint() != merged.fingerprint() {
            return Err(CertificateError::Several(format!("{:X}, {:X}", merged.fingerprint(), copy.fingerprint())));
        }
        merged.merge_public_and_secret(copy).map_err(|error| unreadable(&error))
    })
}
