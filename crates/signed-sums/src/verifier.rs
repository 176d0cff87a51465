use sequoia_openpgp::cert::amalgamation::key::ValidErasedKeyAmalgamation;
use sequoia_openpgp::packet::Signature;
use sequoia_openpgp::packet::key::PublicParts;
use sequoia_openpgp::parse::Parse;
use sequoia_openpgp::parse::stream::{
    DetachedVerifierBuilder, MessageLayer, MessageStructure, VerificationError, VerificationHelper, VerificationResult,
};
use sequoia_openpgp::policy::{HashAlgoSecurity, Policy};
use sequoia_openpgp::types::RevocationStatus;
use sequoia_openpgp::{Cert, Fingerprint, KeyHandle};

use crate::policy::POLICY;
use crate::{SumsError, UnsupportedKey};

#[derive(Debug, thiserror::Error)]
pub enum SignatureError {
    #[error("the data is not an OpenPGP signature ({0})")]
    Unreadable(String),
    #[error("Terragrunt cannot read the signature, because it is armoured; Terragrunt reads only a binary signature")]
    Armored,
    #[error("the signature was made in text mode, which does not sign the exact bytes; turn `textmode` off")]
    TextMode,
    #[error(
        "the signature has an expiry date of its own, and Terragrunt rejects the release after that date. Sign again \
         without one: remove `default-sig-expire` from gpg.conf, or give gpg `--default-sig-expire 0`"
    )]
    Expires,
    #[error("the signature was made by key {found}, not by the trusted key {trusted}")]
    OtherSigner { found: String, trusted: String },
    #[error("the signature does not match the checksums, so one of the two was altered or replaced ({0})")]
    Mismatch(String),
    #[error("the signature's key is not valid for signing ({0})")]
    UnusableKey(String),
    #[error(transparent)]
    Unsupported(#[from] UnsupportedKey),
    #[error(
        "the signature is of version 5, which gpg writes for an Ed448 key and which is not supported; use RSA, Ed25519 \
         or a NIST curve"
    )]
    Version5,
    #[error("the signature uses SHA-1, which can be forged; ask the author to sign with SHA-256")]
    Sha1,
    #[error("key {fingerprint} has {bits} bits, and a key under 2,048 bits is too weak; ask the author for a new key")]
    ShortKey { fingerprint: String, bits: usize },
    #[error("the signature is not acceptable ({0})")]
    Unacceptable(String),
    #[error("the signature is good, but the signed file is not a list of checksums: {0}")]
    Sums(#[from] SumsError),
}

/// Accepts a file if any of its signatures is a good one by this key.
pub struct SignedBy<'a> {
    pub cert: &'a Cert,
    /// If set, only these keys or subkeys of `cert` count.
    pub only_by: Option<Vec<Fingerprint>>,
    /// Whether to refuse a signature that has an expiry date of its own, even before that date.
    pub must_last: bool,
    pub data: &'a [u8],
}

/// Sequoia's verifier returns no result of its own, so its helper has to keep the signer.
struct Helper<'a> {
    rules: &'a SignedBy<'a>,
    signer: Option<Fingerprint>,
}

impl VerificationHelper for Helper<'_> {
    fn get_certs(&mut self, _: &[KeyHandle]) -> sequoia_openpgp::Result<Vec<Cert>> {
        Ok(vec![self.rules.cert.clone()])
    }

    fn check(&mut self, structure: MessageStructure) -> sequoia_openpgp::Result<()> {
        self.signer = Some(self.rules.signer_in(structure)?);
        Ok(())
    }
}

impl SignedBy<'_> {
    /// Returns the key or subkey that signed.
    pub fn verify(&self, signature: &[u8]) -> Result<Fingerprint, SignatureError> {
        let verified = DetachedVerifierBuilder::from_bytes(signature)
            .and_then(|builder| builder.with_policy(POLICY, None, Helper { rules: self, signer: None }))
            .and_then(|mut verifier| verifier.verify_bytes(self.data).map(|()| verifier.into_helper().signer));
        let signer = verified.map_err(|error| match UnsupportedKey::that_made(signature, self.cert) {
            Some(key) => key.into(),
            None => error.downcast().unwrap_or_else(|other| SignatureError::Unreadable(other.to_string())),
        })?;
        signer.ok_or_else(no_signature)
    }

    fn signer_in(&self, structure: MessageStructure) -> Result<Fingerprint, SignatureError> {
        let mut refusal = no_signature();
        for layer in structure {
            let MessageLayer::SignatureGroup { results } = layer else { continue };
            for result in results {
                if self.must_last && expires(&result) {
                    return Err(SignatureError::Expires);
                }
                let signer = match result {
                    Ok(good) => Ok(good.ka.key().fingerprint()),
                    Err(
                        error @ (VerificationError::UnboundKey { sig, .. } | VerificationError::BadKey { sig, .. }),
                    ) => self.signer_by_todays_bindings(sig).ok_or(error),
                    Err(error) => Err(error),
                };
                refusal = match signer {
                    Ok(signer) if self.only_by.as_ref().is_none_or(|keys| keys.contains(&signer)) => return Ok(signer),
                    Ok(signer) => SignatureError::UnusableKey(format!("subkey {signer:X} has expired or is revoked")),
                    Err(error) => self.explain(error),
                };
            }
        }
        Err(refusal)
    }

    /// When gpg extends a key's lifetime, it drops the key's old self-signatures. Sequoia then finds no self-signature
    /// for the time of an old signature, and refuses it. Like gpg, this accepts today's self-signatures instead, if the
    /// key had not expired at that time and has never been revoked.
    fn signer_by_todays_bindings(&self, signature: &Signature) -> Option<Fingerprint> {
        POLICY.signature(signature, HashAlgoSecurity::CollisionResistance).ok()?;
        signature.signature_alive(None, None).ok()?;
        let (made, cert) = (signature.signature_creation_time()?, self.cert.with_policy(POLICY, None).ok()?);
        let was_alive = |key: &ValidErasedKeyAmalgamation<'_, PublicParts>| {
            key.key().creation_time() <= made && key.key_expiration_time().is_none_or(|end| made < end)
        };
        if matches!(cert.revocation_status(), RevocationStatus::Revoked(_)) || !was_alive(&cert.primary_key().into()) {
            return None;
        }
        let mut keys = cert.keys().revoked(false).for_signing().filter(was_alive);
        keys.find(|key| signature.verify_message(key.key(), self.data).is_ok()).map(|key| key.key().fingerprint())
    }

    fn explain(&self, error: VerificationError<'_>) -> SignatureError {
        match error {
            VerificationError::MissingKey { sig } => SignatureError::OtherSigner {
                found: sig.get_issuers().first().map_or_else(|| "(unnamed)".into(), KeyHandle::to_hex),
                trusted: self.cert.fingerprint().to_hex(),
            },
            VerificationError::BadSignature { error, .. } => SignatureError::Mismatch(format!("{error:#}")),
            VerificationError::UnboundKey { error, .. } | VerificationError::BadKey { error, .. } => {
                SignatureError::UnusableKey(format!("{error:#}"))
            }
            other => SignatureError::Unreadable(other.to_string()),
        }
    }
}

pub(crate) fn no_signature() -> SignatureError {
    SignatureError::Unreadable("no signature in it".into())
}

/// Another key's signature does not count. A period of zero means that the signature never expires.
fn expires(result: &VerificationResult<'_>) -> bool {
    let signature = match result {
        Ok(good) => good.sig,
        Err(
            VerificationError::UnboundKey { sig, .. }
            | VerificationError::BadKey { sig, .. }
            | VerificationError::BadSignature { sig, .. },
        ) => sig,
        Err(_) => return false,
    };
    signature.signature_validity_period().is_some_and(|period| !period.is_zero())
}
