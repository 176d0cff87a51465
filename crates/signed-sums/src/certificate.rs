use std::cmp::Reverse;
use std::time::{Duration, SystemTime};

use sequoia_openpgp::cert::CertParser;
use sequoia_openpgp::parse::Parse;
use sequoia_openpgp::serialize::SerializeInto;
use sequoia_openpgp::types::{RevocationStatus, Timestamp};
use sequoia_openpgp::{Cert, Fingerprint};

use crate::policy::POLICY;
use crate::verifier::{SignatureError, SignedBy};
use crate::{Sums, UnsupportedKey};

/// The public half of one OpenPGP key.
#[derive(Debug, Clone)]
pub struct Certificate(pub(crate) Cert);

#[derive(Debug, thiserror::Error)]
pub enum CertificateError {
    #[error("the data is not an OpenPGP certificate ({0}); export one with `gpg --armor --export KEY`")]
    Unreadable(String),
    #[error("the certificate is UTF-16, as PowerShell's `>` writes; export it with gpg's `--output FILE`")]
    Utf16,
    #[error(
        "the certificate is refused, because it holds a secret key; give only the public half, from `gpg --armor \
         --export KEY`"
    )]
    Secret,
    #[error("the text holds several keys ({0}); export only the key that signs")]
    Several(String),
    #[error("key {0} is revoked, so nobody should trust its signatures; use another key")]
    Revoked(String),
    #[error("key {0} has expired; extend it with `gpg --quick-set-expire`, and give consumers the new certificate")]
    Expired(String),
    #[error("key {fingerprint} is not valid ({reason}); renew its self-signatures with a current gpg")]
    Invalid { fingerprint: String, reason: String },
    #[error(transparent)]
    Unsupported(#[from] UnsupportedKey),
    #[error(
        "key {0} has no user ID, which some key servers remove; get the whole certificate from its owner, who exports \
         it with `gpg --armor --export KEY`"
    )]
    NoUserId(String),
    #[error(
        "key {fingerprint} was made {minutes} minutes later than the time on this machine's clock; \
         correct the clock of whichever machine is wrong"
    )]
    ClockBehind { fingerprint: String, minutes: u64 },
    #[error(
        "this machine's clock is outside the years 1970 to 2106, which is all that OpenPGP can express; correct it"
    )]
    ClockOutOfRange,
}

/// Checksums whose signature has been checked.
#[derive(Debug)]
pub struct VerifiedSums(pub(crate) Sums);

impl std::ops::Deref for VerifiedSums {
    type Target = Sums;

    fn deref(&self) -> &Sums {
        &self.0
    }
}

impl Certificate {
    /// Reads one key, armoured or binary. Several copies of the key are merged, because verifying an old signature may
    /// need a self-signature that only an old copy has.
    pub fn parse(bytes: &[u8]) -> Result<Self, CertificateError> {
        Self::of(read_one_key(bytes, SystemTime::now())?)
    }

    pub(crate) fn of(cert: Cert) -> Result<Self, CertificateError> {
        if cert.is_tsk() {
            return Err(CertificateError::Secret);
        }
        // gpg does not import such a key, so nobody could check its signatures by hand.
        if cert.userids().next().is_none() {
            return Err(CertificateError::NoUserId(cert.fingerprint().to_hex()));
        }
        Ok(Self(cert))
    }

    /// Merges two copies of one key, with the subkeys, signatures and revocations of both.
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
    fn check_current(&self) -> Result<(), CertificateError> {
        let fingerprint = self.fingerprint();
        if matches!(self.0.revocation_status(POLICY, None), RevocationStatus::Revoked(_)) {
            return Err(CertificateError::Revoked(fingerprint));
        }
        let cause = match self.0.with_policy(POLICY, None) {
            Ok(valid) if valid.alive().is_err() => CertificateError::Expired(fingerprint),
            Ok(_) if signing_keys(&self.0).is_empty() => return self.obstacle().map_or(Ok(()), Err),
            Ok(_) => return Ok(()),
            Err(error) => {
                self.obstacle().unwrap_or(CertificateError::Invalid { fingerprint, reason: format!("{error:#}") })
            }
        };
        Err(cause)
    }

    /// Explains why a key or subkey that works in gpg is unusable here: a wrong clock, or an unsupported curve.
    pub fn obstacle(&self) -> Option<CertificateError> {
        let from_the_future = self.0.keys().find_map(|key| {
            let early = key.key().creation_time().duration_since(SystemTime::now()).ok()?;
            let fingerprint = key.key().fingerprint().to_hex();
            Some(CertificateError::ClockBehind { fingerprint, minutes: early.as_secs().div_ceil(60) })
        });
        from_the_future.or_else(|| self.unsupported_keys().next().map(Into::into))
    }

    pub fn unsupported_keys(&self) -> impl Iterator<Item = UnsupportedKey> {
        UnsupportedKey::all_in(&self.0)
    }

    /// The fingerprints of the key and the subkeys that may sign now, in upper-case hex. The newest comes first.
    pub fn signing_keys(&self) -> Result<Vec<String>, CertificateError> {
        self.check_current()?;
        Ok(signing_keys(&self.0).iter().map(Fingerprint::to_hex).collect())
    }

    /// When the key or subkey with this fingerprint expires. `None` if it never expires, or is not in this certificate.
    pub fn expiry_of(&self, fingerprint: &str) -> Option<SystemTime> {
        let valid = self.0.with_policy(POLICY, None).ok()?;
        let key = valid.keys().find(|key| key.key().fingerprint().to_hex() == fingerprint)?;
        key.key_expiration_time().into_iter().chain(valid.primary_key().key_expiration_time()).min()
    }

    /// Checks a detached signature of `sums`. The key must have been valid at the time of signing.
    pub fn verify_sums(&self, sums: &[u8], signature: &[u8]) -> Result<VerifiedSums, SignatureError> {
        SignedBy { cert: &self.0, only_by: None, must_last: false, data: sums }.verify(signature)?;
        Ok(VerifiedSums(Sums::parse_leniently(sums)?))
    }

    /// Checks a detached signature of any data by Terragrunt's stricter rules: the signature must be binary, and the key
    /// must still be valid now. A signature that expires is refused at once, because Terragrunt would refuse it later.
    /// Returns the fingerprint of the key or subkey that signed.
    pub fn verify_strictly(&self, data: &[u8], signature: &[u8]) -> Result<String, SignatureError> {
        self.check_current().map_err(|error| SignatureError::UnusableKey(error.to_string()))?;
        let signer = SignedBy { cert: &self.0, only_by: Some(signing_keys(&self.0)), must_last: true, data }
            .verify(signature)?;
        // A signature packet's first byte, in the old and the new format.
        let is_binary = matches!(signature.first(), Some(0x88..=0x8b | 0xc2));
        if is_binary { Ok(signer.to_hex()) } else { Err(SignatureError::Armored) }
    }
}

/// The key and the subkeys that may sign now, newest first. A subkey is never older than its primary key, even if both
/// were made in the same second.
fn signing_keys(cert: &Cert) -> Vec<Fingerprint> {
    let usable = cert.keys().with_policy(POLICY, None).supported().alive().revoked(false).for_signing();
    let mut keys = Vec::from_iter(usable.map(|key| (key.key().creation_time(), key.key().fingerprint())));
    keys.sort_by_key(|(made, key)| (Reverse(*made), *key == cert.fingerprint(), key.clone()));
    keys.into_iter().map(|(_, key)| key).collect()
}

pub(crate) fn read_one_key(bytes: &[u8], now: SystemTime) -> Result<Cert, CertificateError> {
    let unreadable = |error: &dyn std::fmt::Display| CertificateError::Unreadable(error.to_string());
    check_clock(now)?;
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(CertificateError::Utf16);
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut copies = CertParser::from_bytes(bytes).map_err(|error| unreadable(&error))?;
    let first = copies.next().ok_or_else(|| unreadable(&"no key in it"))?.map_err(unreadable_key)?;
    // The primary key vouches for every subkey, so nothing in such a certificate can be checked.
    if let Some(primary) = UnsupportedKey::all_in(&first).find(|key| key.fingerprint == first.fingerprint().to_hex()) {
        return Err(primary.into());
    }
    copies.try_fold(first, |merged, copy| {
        let copy = copy.map_err(|error| unreadable(&error))?;
        if copy.fingerprint() != merged.fingerprint() {
            return Err(CertificateError::Several(format!("{:X}, {:X}", merged.fingerprint(), copy.fingerprint())));
        }
        merged.merge_public_and_secret(copy).map_err(|error| unreadable(&error))
    })
}

/// Explains an error of the parser of certificates.
pub(crate) fn unreadable_key(error: sequoia_openpgp::anyhow::Error) -> CertificateError {
    let unsupported = error.downcast_ref().and_then(UnsupportedKey::behind);
    unsupported.map_or_else(|| CertificateError::Unreadable(error.to_string()), Into::into)
}

/// Sequoia panics at a time that it cannot express, and it looks a little ahead of the clock.
pub(crate) fn check_clock(now: SystemTime) -> Result<(), CertificateError> {
    let is_expressible =
        [now, now + Duration::from_secs(24 * 60 * 60)].map(Timestamp::try_from).iter().all(Result::is_ok);
    if is_expressible { Ok(()) } else { Err(CertificateError::ClockOutOfRange) }
}

#[cfg(test)]
mod tests {
    use sequoia_openpgp::cert::CertBuilder;
    use sequoia_openpgp::packet::signature::SignatureBuilder;
    use sequoia_openpgp::types::SignatureType;

    use super::*;

    #[test]
    fn only_the_strict_rules_refuse_a_signature_that_expires_later() {
        let (cert, _) = CertBuilder::new().add_signing_subkey().generate().unwrap();
        let subkey = cert.keys().subkeys().secret().next().unwrap().key().clone();
        let (mut signer, certificate) = (subkey.into_keypair().unwrap(), Certificate(cert));
        let sums = format!("{}  terraform.zip\n", "0".repeat(64)).into_bytes();
        // A period of zero means no expiry.
        for (days, is_refused) in [(365, true), (0, false)] {
            let period = Duration::from_secs(days * 24 * 60 * 60);
            let builder = SignatureBuilder::new(SignatureType::Binary).set_signature_validity_period(period).unwrap();
            let signature =
                sequoia_openpgp::Packet::from(builder.sign_message(&mut signer, &sums).unwrap()).to_vec().unwrap();
            certificate.verify_sums(&sums, &signature).unwrap();
            match certificate.verify_strictly(&sums, &signature) {
                Ok(_) => assert!(!is_refused),
                Err(error) => assert!(is_refused && matches!(error, SignatureError::Expires), "{error}"),
            }
        }
    }

    #[test]
    fn a_key_without_a_user_id_is_refused_although_it_has_a_self_signature() {
        let (cert, _) = CertBuilder::new().add_signing_subkey().generate().unwrap();
        assert!(matches!(Certificate::parse(&cert.to_vec().unwrap()), Err(CertificateError::NoUserId(_))));
    }

    #[test]
    fn a_clock_that_openpgp_cannot_express_is_an_error() {
        let (now, year) = (SystemTime::now(), Duration::from_secs(365 * 24 * 60 * 60));
        let blames_the_clock = |time| matches!(read_one_key(b"", time), Err(CertificateError::ClockOutOfRange));
        assert_eq!([now, now + 90 * year, SystemTime::UNIX_EPOCH - year].map(blames_the_clock), [false, true, true]);
    }
}
