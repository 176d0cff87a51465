//! The secrets that a release takes from the environment.

use anyhow::{Context, Result, bail, ensure};
use secrecy::{ExposeSecret, SecretString};
use signed_sums::{KeyError, SigningKey};

use crate::process;
use crate::trust::Trust;

const KEY: &str = "GW_ENGINE_GPG_KEY";
const PASSPHRASE: &str = "GW_ENGINE_GPG_KEY_PW";
const TOKENS: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
const APPLE: [&str; 5] =
    ["MACOS_CERTIFICATE", "MACOS_CERTIFICATE_PASSWORD", "MACOS_AC_LOGIN", "MACOS_AC_PASSWORD", "MACOS_AC_PROVIDER"];

pub fn all_names() -> impl Iterator<Item = &'static str> {
    [KEY, PASSPHRASE].into_iter().chain(TOKENS).chain(APPLE)
}

fn secret(name: &str) -> Result<Option<SecretString>> {
    Ok(process::variable(name)?.map(SecretString::from))
}

pub fn signing_key(trust: &Trust) -> Result<SigningKey> {
    let (key, passphrase) = (secret(KEY)?.unwrap_or_default(), secret(PASSPHRASE)?);
    let passphrase = passphrase.as_ref().map(ExposeSecret::expose_secret);
    match SigningKey::unlock(key.expose_secret(), passphrase, &trust.certificate) {
        Ok(key) => Ok(key),
        Err(KeyError::Empty) => bail!("{KEY} is not set, or {}", KeyError::Empty),
        Err(error @ (KeyError::PassphraseMissing | KeyError::PassphraseWrong)) => {
            bail!("{KEY}: {error}; set {PASSPHRASE} to the key's passphrase")
        }
        Err(error @ KeyError::OtherKey { .. }) => {
            bail!("{KEY}: {error}. A fork names its own certificate with --cert or RELEASE_CERT")
        }
        Err(error) => Err(error).context(KEY),
    }
}

/// `GH_TOKEN`, `GITHUB_TOKEN`, or what gh holds for this host and no other.
pub fn github_token(host: &str) -> Result<Option<SecretString>> {
    for name in TOKENS {
        if let Some(token) = secret(name)? {
            let token = token.expose_secret().trim();
            let is_plain = token.bytes().all(|byte| byte.is_ascii_graphic());
            ensure!(is_plain, "{name} holds spaces or other characters that no token has; paste it again");
            return Ok(Some(token.into()));
        }
    }
    let stored = process::read(process::command("gh", ["auth", "token", "--hostname", host])).ok();
    Ok(stored.filter(|token| !token.is_empty()).map(SecretString::from))
}

/// Apple's secrets, by name.
pub fn apple() -> Result<Vec<(&'static str, SecretString)>> {
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    for name in APPLE {
        match secret(name)? {
            Some(value) => found.push((name, value)),
            None => missing.push(name),
        }
    }
    ensure!(
        missing.is_empty(),
        "notarization needs these secrets: {}. Set them, or pass --skip-notarize to release macOS binaries \
         without a Developer ID signature",
        missing.join(", ")
    );
    Ok(found)
}
