use std::io::Write;
use std::time::SystemTime;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use sequoia_openpgp::Cert;
use sequoia_openpgp::crypto::KeyPair;
use sequoia_openpgp::packet::Key;
use sequoia_openpgp::packet::key::{SecretParts, UnspecifiedRole};
use sequoia_openpgp::serialize::stream::{Message, Signer};

use crate::certificate::read_one_key;
use crate::{Certificate, CertificateError};

/// The secret half of the trusted certificate's key, with any of its subkeys.
pub struct ExportedKey(Certificate);

/// One unlocked key or subkey of an [`ExportedKey`].
pub struct SigningKey(KeyPair);

/// No variant holds any part of the key or of the passphrase.
#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error(
        "the key cannot be read, because it is empty; set it to the output of `gpg --armor --export-secret-keys KEY`"
    )]
    Empty,
    #[error(
        "the text is not an OpenPGP key, armoured or in base64. It may be cut short or have lost its line breaks. Set \
         it to the output of `gpg --armor --export-secret-keys KEY | base64`"
    )]
    Unreadable,
    #[error("the text is only the public half of key {0}; export the key with `gpg --armor --export-secret-keys`")]
    PublicHalf(String),
    #[error(
        "the secret key is the wrong one: it is key {found}, but consumers trust {trusted} and would reject the \
         release; sign with the trusted key"
    )]
    OtherKey { found: String, trusted: String },
    #[error(transparent)]
    Unusable(#[from] CertificateError),
    #[error("the key lacks the secret part of {0}")]
    NotHeld(String),
    #[error("the key is protected by a passphrase, and none was given")]
    PassphraseMissing,
    #[error("the passphrase is wrong: it does not unlock the key")]
    PassphraseWrong,
    #[error("signing failed: {0}")]
    Signing(String),
}

impl ExportedKey {
    /// Takes the key as people paste it: armoured, or base64 of the armoured or the binary form.
    pub fn parse(pasted: &str, trusted: &Certificate) -> Result<Self, KeyError> {
        let secret = decode(pasted)?;
        let found = secret.fingerprint().to_hex();
        if !secret.is_tsk() {
            return Err(KeyError::PublicHalf(found));
        }
        if found != trusted.fingerprint() {
            return Err(KeyError::OtherKey { found, trusted: trusted.fingerprint() });
        }

        // Either copy may hold a revocation, or a later expiry date, that the other lacks.
        Ok(Self(Certificate(secret.merge_public(trusted.0.clone()).map_err(|_| KeyError::Unreadable)?)))
    }

    /// The fingerprints of the key and the subkeys that may sign now, and whose secret part was exported.
    pub fn signing_keys(&self) -> Result<Vec<String>, KeyError> {
        Ok(self.0.signing_keys()?.into_iter().filter(|fingerprint| self.secret_of(fingerprint).is_some()).collect())
    }

    pub fn unlock(&self, fingerprint: &str, passphrase: Option<&str>) -> Result<SigningKey, KeyError> {
        let key = self.secret_of(fingerprint).ok_or_else(|| KeyError::NotHeld(fingerprint.into()))?;
        decrypt(key, passphrase).map(SigningKey)
    }

    fn secret_of(&self, fingerprint: &str) -> Option<&Key<SecretParts, UnspecifiedRole>> {
        let mut keys = self.0.0.keys().secret().map(|key| key.key());
        keys.find(|key| key.fingerprint().to_hex() == fingerprint && !is_stub(key))
    }
}

impl SigningKey {
    /// Makes a detached signature in the binary form, the only one that Terragrunt reads.
    pub fn sign(&self, data: &[u8]) -> Result<Vec<u8>, KeyError> {
        let mut signature = Vec::new();
        Signer::new(Message::new(&mut signature), self.0.clone())
            .and_then(|signer| signer.detached().build())
            .and_then(|mut message| {
                message.write_all(data)?;
                message.finalize()
            })
            .map_err(|error| KeyError::Signing(error.to_string()))?;
        Ok(signature)
    }
}

fn decode(pasted: &str) -> Result<Cert, KeyError> {
    let pasted = pasted.trim_start_matches('\u{feff}').trim();
    if pasted.is_empty() {
        return Err(KeyError::Empty);
    }
    let bytes = if pasted.contains("-----BEGIN") {
        pasted.as_bytes().to_vec()
    } else {
        let unwrapped: String = pasted.split_ascii_whitespace().collect();
        BASE64_STANDARD_NO_PAD.decode(unwrapped.trim_end_matches('=')).map_err(|_| KeyError::Unreadable)?
    };
    read_one_key(&bytes, SystemTime::now()).map_err(|error| match error {
        CertificateError::Several(_)
        | CertificateError::Unsupported(_)
        | CertificateError::Utf16
        | CertificateError::ClockOutOfRange => error.into(),
        // The parser's error is dropped because it may quote the secret key.
        _ => KeyError::Unreadable,
    })
}

/// gpg exports a placeholder for a key that is kept offline or on a card.
fn is_stub(key: &Key<SecretParts, UnspecifiedRole>) -> bool {
    use sequoia_openpgp::packet::key::SecretKeyMaterial::Encrypted;
    matches!(key.secret(), Encrypted(secret) if !secret.s2k().is_supported())
}

fn decrypt(key: &Key<SecretParts, UnspecifiedRole>, passphrase: Option<&str>) -> Result<KeyPair, KeyError> {
    let unlocked = if key.has_unencrypted_secret() {
        key.clone()
    } else {
        let typed = passphrase.ok_or(KeyError::PassphraseMissing)?;
        // `echo … | gh secret set` and text areas add a line end, which gpg never counts as part of a passphrase.
        let passphrase = typed.trim_end_matches(['\r', '\n']);
        key.clone().decrypt_secret(&passphrase.into()).map_err(|_| KeyError::PassphraseWrong)?
    };
    unlocked.into_keypair().map_err(|error| KeyError::Signing(error.to_string()))
}
