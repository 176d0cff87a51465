//! The secret key from the environment.

use anyhow::{Result, anyhow};
use secrecy::ExposeSecret;
use signed_sums::{ExportedKey, KeyError, SigningKey};

use super::Trust;
use super::choice::Candidates;
use crate::system::secrets::{self, KEY, PASSPHRASE};

/// The key or subkey that signs, and its fingerprint.
pub fn unlock(trust: &Trust, candidates: &Candidates<'_>) -> Result<(SigningKey, String)> {
    let (pasted, passphrase) = (secrets::read(KEY)?.unwrap_or_default(), secrets::read(PASSPHRASE)?);
    let exported = ExportedKey::parse(pasted.expose_secret(), &trust.certificate).map_err(explain)?;
    let fingerprint = candidates.choose(KEY, &exported.signing_keys().map_err(explain)?)?;
    let key = exported.unlock(&fingerprint, passphrase.as_ref().map(ExposeSecret::expose_secret)).map_err(explain)?;
    Ok((key, fingerprint))
}

fn explain(error: KeyError) -> anyhow::Error {
    match error {
        KeyError::Empty => anyhow!(
            "{KEY} is not set or is empty. Set the variable to the output of `gpg --armor --export-secret-keys KEY`, \
             or sign with --gpg or --sign-command"
        ),
        KeyError::PassphraseMissing | KeyError::PassphraseWrong => {
            anyhow!("{KEY}: {error}. Set {PASSPHRASE} to the key's passphrase")
        }
        KeyError::OtherKey { .. } => anyhow!(
            "{KEY}: {error}. To release a fork with its own key, give the fork's certificate in --cert or RELEASE_CERT"
        ),
        _ => anyhow!("{KEY}: {error}"),
    }
}
