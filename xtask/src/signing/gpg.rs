//! Signing through the user's own gpg, which may keep the key on a card or in an HSM.

use anyhow::{Context, Result, anyhow};
use duct::Expression;

use super::Trust;
use super::choice::Candidates;
use crate::system::process;

/// gpg.conf could ask for armour, text mode or a second signer, and Terragrunt accepts none of those.
const OPTIONS: [&str; 2] = ["--no-options", "--batch"];

/// The command that signs, and the fingerprint of the key that it signs with.
pub fn command(trust: &Trust, candidates: &Candidates<'_>) -> Result<(Expression, String)> {
    let (gpg, primary) =
        (which::which("gpg").context("--gpg was given, but gpg is not on PATH")?, &trust.identity.fingerprint);
    let list = process::command(&gpg, OPTIONS.iter().chain(&["--with-colons", "--list-secret-keys", primary]));
    let listing = process::read(list).map_err(|error| {
        anyhow!(
            "gpg has no secret key {primary} ({error:#}). Import the key. If the key is on a smart card, run `gpg \
             --card-status`{}",
            trust.advice_for_forks()
        )
    })?;
    let key = candidates.choose("gpg", &usable_secret_keys(&listing))?;
    // Without the `!`, gpg takes its newest subkey, which the trusted certificate may lack.
    let sign = [
        "--no-armor",
        "--no-textmode",
        "--personal-digest-preferences",
        "SHA256 SHA384 SHA512",
        "--local-user",
        &format!("{key}!"),
        "--detach-sign",
    ];
    Ok((process::command_with_stdin(&gpg, OPTIONS.iter().chain(&sign)), key))
}

/// In gpg's listing, each key's line is followed by its fingerprint's.
fn usable_secret_keys(listing: &str) -> Vec<String> {
    let lines: Vec<Vec<&str>> = listing.lines().map(|line| line.split(':').collect()).collect();
    let usable = lines.windows(2).filter_map(|pair| match (&pair[0][..], &pair[1][..]) {
        (key @ ["sec" | "ssb", validity, ..], fingerprint @ ["fpr", ..]) => {
            let (is_revoked_or_expired, is_stub) = (["r", "e"].contains(validity), key.get(14) == Some(&"#"));
            let can_sign = key.get(11).is_some_and(|capabilities| capabilities.contains('s'));
            fingerprint.get(9).copied().filter(|_| can_sign && !is_revoked_or_expired && !is_stub)
        }
        _ => None,
    });
    usable.map(String::from).collect()
}

/// Sets GPG_TTY so that pinentry can ask for a PIN. By default gpg looks for the terminal on stdin, but here stdin
/// carries the data to sign.
pub fn with_terminal(command: Expression) -> Expression {
    #[cfg(unix)]
    if std::env::var_os("GPG_TTY").is_none() {
        use rustix::stdio::{stderr, stdin, stdout};
        let name = [stdin(), stderr(), stdout()]
            .into_iter()
            .find_map(|stream| rustix::termios::ttyname(stream, Vec::new()).ok());
        if let Some(name) = name {
            return command.env("GPG_TTY", &*name.to_string_lossy());
        }
    }
    command
}
