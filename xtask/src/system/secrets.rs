//! The secrets that a release takes from the environment.

use anyhow::{Result, ensure};
use secrecy::SecretString;

use super::environment;

pub const KEY: &str = "GW_ENGINE_GPG_KEY";
pub const PASSPHRASE: &str = "GW_ENGINE_GPG_KEY_PW";
/// Only the signing command gets this variable.
pub const SIGN_CREDENTIAL: &str = "RELEASE_SIGN_CREDENTIAL";
pub const ENTERPRISE_TOKENS: [&str; 2] = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
pub const TOKENS: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
const APPLE: [&str; 5] =
    ["MACOS_CERTIFICATE", "MACOS_CERTIFICATE_PASSWORD", "MACOS_AC_LOGIN", "MACOS_AC_PASSWORD", "MACOS_AC_PROVIDER"];

pub fn all_names() -> impl Iterator<Item = &'static str> {
    [KEY, PASSPHRASE, SIGN_CREDENTIAL].into_iter().chain(TOKENS).chain(ENTERPRISE_TOKENS).chain(APPLE)
}

pub fn read(name: &str) -> Result<Option<SecretString>> {
    Ok(environment::variable(name)?.map(SecretString::from))
}

/// Apple's secrets, by name.
pub fn apple() -> Result<Vec<(&'static str, SecretString)>> {
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    for name in APPLE {
        match read(name)? {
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
