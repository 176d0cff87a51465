//! Signing through the user's own gpg, which may keep the key on a card or in an HSM.

use anyhow::{Context, Result, anyhow};
use duct::Expression;

use super::Trust;
use crate::system::process;

/// gpg.conf could ask for armour, text mode or a second signer, and Terragrunt accepts none of those.
const OPTIONS: [&str; 2] = ["--no-options", "--batch"];

/// Signs with a key that both the trusted certificate and gpg have.
pub fn command(trust: &Trust) -> Result<Expression> {
    let (gpg, primary) =
        (which::which("gpg").context("--gpg was given, but gpg is not on PATH")?, &trust.identity.fingerprint);
    let trusted = trust.signing_keys()?;
    let list = process::command(&gpg, OPTIONS.iter().chain(&["--with-colons", "--list-secret-keys", primary]));
    let listing = process::read(list).map_err(|error| {
        anyhow!(
            "gpg has no secret key {primary} ({error:#}). Import the key. If the key is on a smart card, run `gpg \
             --card-status`{}",
            trust.advice_for_forks()
        )
    })?;
    let held = usable_secret_keys(&listing).into_iter().rfind(|held| trusted.iter().any(|trusted| trusted == held));
    let held = held.with_context(|| {
        trust.blame_older_copy(format!(
            "gpg has no usable secret key for any of the trusted certificate's signing keys ({})",
            trusted.join(", ")
        ))
    })?;
    // Without the `!`, gpg takes its newest subkey, which the trusted certificate may lack.
    let sign = [
        "--no-armor",
        "--no-textmode",
        "--personal-digest-preferences",
        "SHA256 SHA384 SHA512",
        "--local-user",
        &format!("{held}!"),
        "--detach-sign",
    ];
    Ok(process::command_with_stdin(&gpg, OPTIONS.iter().chain(&sign)))
}

/// In gpg's listing, each key's line is followed by its fingerprint's.
fn usable_secret_keys(listing: &str) -> Vec<&str> {
    let lines: Vec<Vec<&str>> = listing.lines().map(|line| line.split(':').collect()).collect();
    let usable = lines.windows(2).filter_map(|pair| match (&pair[0][..], &pair[1][..]) {
        (key @ ["sec" | "ssb", validity, ..], fingerprint @ ["fpr", ..]) => {
            let (is_revoked_or_expired, is_stub) = (["r", "e"].contains(validity), key.get(14) == Some(&"#"));
            fingerprint.get(9).copied().filter(|_| !is_revoked_or_expired && !is_stub)
        }
        _ => None,
    });
    usable.collect()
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
