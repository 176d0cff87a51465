//! The keys that a registry lists for a provider.
//!
//! Authors renew their keys while the registry keeps the old copy, and Terraform and OpenTofu accept that copy. So here
//! a key may have expired, and its self-signatures may use SHA-1. The signature of the checksums must still be sound.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;
use std::time::SystemTime;

use sequoia_openpgp::cert::CertParser;
use sequoia_openpgp::cert::amalgamation::ValidAmalgamation;
use sequoia_openpgp::crypto::mpi::PublicKey;
use sequoia_openpgp::packet::Signature;
use sequoia_openpgp::parse::Parse;
use sequoia_openpgp::policy::{HashAlgoSecurity, Policy, StandardPolicy};
use sequoia_openpgp::types::{HashAlgorithm, RevocationStatus, SignatureType};
use sequoia_openpgp::{Cert, Fingerprint, KeyHandle, Packet, PacketPile};

use crate::certificate::{VerifiedSums, check_clock, unreadable_key};
use crate::policy::POLICY;
use crate::verifier::no_signature;
use crate::{Certificate, CertificateError, SignatureError, Sums, UnsupportedKey};

const END_OF_BLOCK: &str = "-----END PGP PUBLIC KEY BLOCK-----";
const MIN_BITS: usize = 2048;

/// Only for a key's signatures of itself.
static WITH_SHA1: LazyLock<StandardPolicy<'static>> = LazyLock::new(|| {
    let mut policy = StandardPolicy::new();
    policy.accept_hash(HashAlgorithm::SHA1);
    policy
});

/// The keys of one armoured block. There is at least one.
pub struct KeyRing(Vec<Certificate>);

pub struct Accepted {
    pub sums: VerifiedSums,
    /// The primary key's id, in upper-case hex.
    pub key_id: String,
    /// Whether the key has expired by now, even if it signed before that.
    pub has_expired: bool,
    pub flaws: Vec<Flaw>,
}

/// What a [`KeyRing`] accepts and a [`Certificate`] refuses.
pub enum Flaw {
    SignedAfterExpiry,
    Sha1SelfSignatures,
    SeveralKeys(usize),
}

impl fmt::Display for Flaw {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SignedAfterExpiry => write!(formatter, "the registry's copy of that key had expired by then"),
            Self::Sha1SelfSignatures => write!(formatter, "that key's self-signatures use SHA-1"),
            Self::SeveralKeys(count) => write!(formatter, "that key is one of {count} keys in one block"),
        }
    }
}

impl KeyRing {
    /// Like Terraform and OpenTofu, this reads only the first block, and skips a key that it cannot use.
    pub fn parse(armored: &str) -> Result<Self, CertificateError> {
        check_clock(SystemTime::now())?;
        let block = armored.trim_start_matches('\u{feff}').split_inclusive(END_OF_BLOCK).next().unwrap_or_default();
        let mut keys = BTreeMap::<Fingerprint, Certificate>::new();
        let mut refusal = CertificateError::Unreadable("no key in it".into());
        for cert in CertParser::from_bytes(block.as_bytes()).map_err(unreadable_key)? {
            match cert.map_err(unreadable_key).and_then(Certificate::of) {
                Ok(key) => {
                    let merged = match keys.remove(&key.0.fingerprint()) {
                        Some(copy) => copy.merge(key)?,
                        None => key,
                    };
                    keys.insert(merged.0.fingerprint(), merged);
                }
                Err(error) => refusal = error,
            }
        }
        if keys.is_empty() { Err(refusal) } else { Ok(Self(keys.into_values().collect())) }
    }

    /// Accepts `sums` if any signature in `detached` is a good one by any of the keys.
    pub fn verify_sums(&self, sums: &[u8], detached: &[u8]) -> Result<Accepted, SignatureError> {
        let packets =
            PacketPile::from_bytes(detached).map_err(|error| SignatureError::Unreadable(error.to_string()))?;
        let mut refusal = None;
        let mut stranger = None;
        for packet in packets.children() {
            let Packet::Signature(signature) = packet else { continue };
            let issuers = signature.get_issuers();
            stranger = Some(issuers.first().map_or_else(|| "(unnamed)".into(), KeyHandle::to_hex));
            for Certificate(cert) in &self.0 {
                for signer in cert.keys().map(|key| key.key().fingerprint()) {
                    let handle = KeyHandle::from(&signer);
                    if issuers.is_empty() || issuers.iter().any(|issuer| issuer.aliases(&handle)) {
                        match self.verify_by(cert, &signer, signature, sums) {
                            Ok(accepted) => return Ok(accepted),
                            Err(error) => refusal = Some(error),
                        }
                    }
                }
            }
        }
        let unsupported = self.0.iter().find_map(|key| UnsupportedKey::that_made(detached, &key.0));
        let trusted = Vec::from_iter(self.0.iter().map(Certificate::fingerprint)).join(" or ");
        let other_signer = stranger.map(|found| SignatureError::OtherSigner { found, trusted });
        Err(unsupported.map(SignatureError::from).or(refusal).or(other_signer).unwrap_or_else(no_signature))
    }

    /// `signer` is the primary key of `cert`, or one of its subkeys.
    fn verify_by(
        &self,
        cert: &Cert,
        signer: &Fingerprint,
        signature: &Signature,
        sums: &[u8],
    ) -> Result<Accepted, SignatureError> {
        check_strength(cert, signer, signature)?;
        let unusable = SignatureError::UnusableKey;
        let valid = cert.with_policy(&*WITH_SHA1, None).map_err(|error| unusable(format!("{error:#}")))?;
        let key = valid.keys().for_signing().find(|key| key.key().fingerprint() == *signer);
        let key = key.ok_or_else(|| unusable(format!("no self-signature lets key {signer:X} sign")))?;
        let statuses = [valid.revocation_status(), key.revocation_status()];
        if statuses.iter().any(|status| matches!(status, RevocationStatus::Revoked(_))) {
            return Err(unusable(format!("key {signer:X} is revoked")));
        }
        let signed = as_signed(signature, sums);
        signature.verify_message(key.key(), signed).map_err(|error| SignatureError::Mismatch(format!("{error:#}")))?;

        let expiry = key.key_expiration_time().into_iter().chain(valid.primary_key().key_expiration_time()).min();
        let had_expired_at = |time: SystemTime| expiry.is_some_and(|expiry| expiry <= time);
        let is_bound_without_sha1 =
            cert.keys().with_policy(POLICY, None).for_signing().any(|key| key.key().fingerprint() == *signer);
        let flaws = [
            signature.signature_creation_time().is_some_and(had_expired_at).then_some(Flaw::SignedAfterExpiry),
            (!is_bound_without_sha1).then_some(Flaw::Sha1SelfSignatures),
            (self.0.len() > 1).then_some(Flaw::SeveralKeys(self.0.len())),
        ];
        Ok(Accepted {
            sums: VerifiedSums(Sums::parse_leniently(sums)?),
            key_id: cert.keyid().to_hex(),
            has_expired: had_expired_at(SystemTime::now()),
            flaws: flaws.into_iter().flatten().collect(),
        })
    }
}

/// A signature in text mode covers the text with CRLF line ends.
fn as_signed(signature: &Signature, sums: &[u8]) -> Vec<u8> {
    match (signature.typ(), str::from_utf8(sums)) {
        (SignatureType::Text, Ok(text)) => text.replace("\r\n", "\n").replace('\n', "\r\n").into_bytes(),
        _ => sums.to_vec(),
    }
}

/// The primary key counts too, because it vouches for the subkey.
fn check_strength(cert: &Cert, signer: &Fingerprint, signature: &Signature) -> Result<(), SignatureError> {
    for key in cert.keys().map(|key| key.key()) {
        let fingerprint = key.fingerprint();
        let counts = fingerprint == *signer || fingerprint == cert.fingerprint();
        // Elliptic curves need far fewer bits.
        let has_modulus = matches!(key.mpis(), PublicKey::RSA { .. } | PublicKey::DSA { .. });
        if let Some(bits) = key.mpis().bits().filter(|bits| counts && has_modulus && *bits < MIN_BITS) {
            return Err(SignatureError::ShortKey { fingerprint: fingerprint.to_hex(), bits });
        }
    }
    if signature.hash_algo() == HashAlgorithm::SHA1 {
        return Err(SignatureError::Sha1);
    }
    POLICY
        .signature(signature, HashAlgoSecurity::CollisionResistance)
        .and_then(|()| signature.signature_alive(None, None))
        .map_err(|error| SignatureError::Unacceptable(format!("{error:#}")))
}
