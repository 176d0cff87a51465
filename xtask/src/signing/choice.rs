//! Which key or subkey signs. Every signer follows this one rule.

use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};

use super::Trust;
use crate::output::progress;
use crate::system::environment;

const VARIABLE: &str = "RELEASE_SIGN_WITH";

/// A whole fingerprint in upper-case hex.
#[derive(Clone)]
pub struct Fingerprint(String);

impl FromStr for Fingerprint {
    type Err = anyhow::Error;

    /// Takes the forms that gpg prints and accepts. The error does not quote the text, which may be a misplaced secret.
    fn from_str(pasted: &str) -> Result<Self> {
        let text = String::from_iter(pasted.split_whitespace()).to_ascii_uppercase();
        let digits = text.strip_prefix("0X").unwrap_or(&text);
        let digits = digits.strip_suffix('!').unwrap_or(digits);
        ensure!(
            matches!(digits.len(), 40 | 64) && digits.bytes().all(|digit| digit.is_ascii_hexdigit()),
            "expected a whole fingerprint of 40 or 64 hex digits. `gpg --show-keys --with-subkey-fingerprints FILE` \
             lists the fingerprints in a certificate"
        );
        Ok(Self(digits.to_owned()))
    }
}

/// The keys that may sign this release.
pub struct Candidates<'a> {
    trust: &'a Trust,
    /// The keys that the trusted certificate lets sign, newest first.
    trusted: Vec<String>,
    /// The key that the user named, and the flag or variable that names it.
    named: Option<(String, &'static str)>,
}

impl<'a> Candidates<'a> {
    /// Fails if the user names a key that the trusted certificate does not let sign.
    pub fn new(flag: Option<&Fingerprint>, trust: &'a Trust) -> Result<Self> {
        let named = match (flag, environment::variable(VARIABLE)?) {
            (Some(key), _) => Some((key.0.clone(), "--sign-with")),
            (None, Some(text)) => Some((text.parse::<Fingerprint>().context(VARIABLE)?.0, VARIABLE)),
            (None, None) => None,
        };
        let trusted = trust.signing_keys()?;
        if let Some((key, source)) = named.as_ref().filter(|(key, _)| !trusted.contains(key)) {
            if let Some(unsupported) = trust.certificate.unsupported_keys().find(|each| each.fingerprint == *key) {
                bail!("{source}: {unsupported}");
            }
            bail!(trust.blame_older_copy(format!(
                "{source} names {key}, but the trusted certificate lets only these keys sign: {}. If the key is new, \
                 export the certificate again. An expired or revoked key cannot sign{}",
                list(&trusted),
                trust.advice_for_forks()
            )));
        }
        Ok(Self { trust, trusted, named })
    }

    /// The key that the user named, else the newest trusted key that `holder` has the secret of.
    pub fn choose(&self, holder: &str, held: &[String]) -> Result<String> {
        if let Some((key, source)) = &self.named {
            ensure!(
                held.contains(key),
                "{holder} has no usable secret key for {key}, which {source} names. Check that the secret key is \
                 there, and that it is neither expired nor revoked"
            );
            return Ok(key.clone());
        }
        let obstacle = self.trust.certificate.obstacle();
        let Some(place) = self.trusted.iter().position(|key| held.contains(key)) else {
            bail!(self.trust.blame_older_copy(format!(
                "{holder} has no usable secret key for any of the trusted certificate's signing keys ({}). Check that \
                 the signing subkey is there, and that it is neither expired nor revoked{}",
                list(&self.trusted),
                obstacle.map(|obstacle| format!(". Also, {obstacle}")).unwrap_or_default()
            )));
        };
        let (newer, chosen) = (&self.trusted[..place], &self.trusted[place]);
        let instead = format!("Signing with {chosen} instead. To choose that key, pass --sign-with or set {VARIABLE}");
        if !newer.is_empty() {
            progress::warn(format!("{holder} has no usable secret key for the newer {}. {instead}", list(newer)));
        }
        if let Some(obstacle) = obstacle {
            progress::warn(format!("{obstacle}. {instead}"));
        }
        for unknown in held.iter().filter(|key| !self.trusted.contains(key)) {
            progress::warn(format!(
                "{holder} also has {unknown}, which the trusted certificate does not let sign. If that key is new, \
                 export the certificate again for RELEASE_CERT or --cert. {instead}"
            ));
        }
        Ok(chosen.clone())
    }

    /// A signing command picks its own key, so the key is known only if the user named it or there is no other.
    pub fn required_of_a_command(&self) -> Option<String> {
        match (&self.named, &self.trusted[..]) {
            (Some((key, _)), _) | (None, [key]) => Some(key.clone()),
            (None, _) => None,
        }
    }
}

fn list(keys: &[String]) -> String {
    if keys.is_empty() { "none".into() } else { keys.join(", ") }
}
