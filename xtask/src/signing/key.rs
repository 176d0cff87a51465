//! The secret key from the environment.

use anyhow::{Context, Result, bail};
use secrecy::ExposeSecret;
use signed_sums::{KeyError, SigningKey};

use super::Trust;
use crate::system::secrets;

pub fn unlock(trust: &Trust) -> Result<SigningKey> {
    use secrets::{KEY, PASSPHRASE};

    let (key, passphrase) = (secrets::read(KEY)?.unwrap_or_default(), secrets::read(PASSPHRASE)?);
    let passphrase = passphrase.as_ref().map(ExposeSecret::expose_secret);
    match SigningKey::unlock(key.expose_secret(), passphrase, &trust.certificate) {
        Ok(key) => Ok(key),
        Err(KeyError::Empty) => bail!(
            "{KEY} is not set or is empty. Set the variable to the output of `gpg --armor --export-secret-keys KEY`, \
             or sign with --gpg or --sign-command"
        ),
        Err(error @ (KeyError::PassphraseMissing | KeyError::PassphraseWrong)) => {
            bail!("{KEY}: {error}. Set {PASSPHRASE} to the key's passphrase")
        }
        Err(error @ KeyError::OtherKey { .. }) => {
            bail!(
                "{KEY}: {error}. To release a fork with its own key, give the fork's certificate in --cert or \
                 RELEASE_CERT"
            )
        }
        Err(error @ KeyError::CannotSign) => Err(trust.blame_older_copy(error)).context(KEY),
        Err(error) => Err(error).context(KEY),
    }
}
