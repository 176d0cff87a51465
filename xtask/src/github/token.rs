//! The token for GitHub's API.

use anyhow::{Result, ensure};
use secrecy::{ExposeSecret, SecretString};

use crate::system::{process, secrets};

/// `GH_TOKEN`, `GITHUB_TOKEN`, or what gh holds for this host and no other.
pub fn find(host: &str) -> Result<Option<SecretString>> {
    for name in secrets::TOKENS {
        if let Some(token) = secrets::read(name)? {
            let token = token.expose_secret().trim();
            let is_plain = token.bytes().all(|byte| byte.is_ascii_graphic());
            ensure!(is_plain, "{name} holds spaces or other characters that no token has; paste it again");
            return Ok(Some(token.into()));
        }
    }
    let stored = process::read(process::command("gh", ["auth", "token", "--hostname", host])).ok();
    Ok(stored.filter(|token| !token.is_empty()).map(SecretString::from))
}
