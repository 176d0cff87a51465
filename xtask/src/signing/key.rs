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
            "{KEY} is not set, or {}. To leave the key where it is, pass --gpg or --sign-command",
            KeyError::Empty
        ),
        Err(error @ (KeyError::PassphraseMissing | KeyError::PassphraseWrong)) => {
            bail!("{KEY}: {error}; set {PASSPHRASE} to the key's passphrase")
        }
        Err(error @ KeyError::OtherKey { .. }) => {
            bail!("{KEY}: {error}. A fork names its own certificate with --cert or RELEASE_CERT")
        }
        Err(error @ KeyError::CannotSign) => Err(trust.blame_older_copy(error)).context(KEY),
        Err(error) => Err(error).context(KEY),
    }
}
