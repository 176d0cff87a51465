//! Whoever holds the key: xtask itself, the user's gpg, or a command of the user's.

use std::env;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use clap::Args;
use duct::Expression;
use signed_sums::SigningKey;

use super::choice::{Candidates, Fingerprint};
use super::{Trust, gpg, key};
use crate::output::progress;
use crate::system::{environment, files, process, secrets};

const COMMAND_VARIABLE: &str = "RELEASE_SIGN_COMMAND";
const DAY: u64 = 24 * 60 * 60;
const EXPIRY_NOTICE: Duration = Duration::from_secs(90 * DAY);

/// The flags that choose a signer.
#[derive(Args)]
pub struct SignerChoice {
    /// Sign with your own gpg, for example with a key on a smart card
    #[arg(long, global = true, conflicts_with = "sign_command")]
    gpg: bool,
    /// Sign with this shell command. The command must read the data on stdin and write a detached signature to stdout
    #[arg(long, global = true, value_name = "CMD")]
    sign_command: Option<String>,
    /// The key or subkey that must sign [default: RELEASE_SIGN_WITH, else the newest one that both the trusted
    /// certificate and the signer have]
    #[arg(long, global = true, value_name = "FINGERPRINT")]
    sign_with: Option<Fingerprint>,
}

pub struct Signer {
    method: Method,
    /// The fingerprint of the key or subkey that must sign. None if a signing command may pick among several.
    key: Option<String>,
}

/// A signature that Terragrunt will accept.
pub struct Signed {
    pub signature: Vec<u8>,
    /// The fingerprint of the key or subkey that signed.
    pub by: String,
}

enum Method {
    Key(Box<SigningKey>),
    /// A program that reads the data on stdin and writes the signature to stdout.
    Program {
        what: &'static str,
        command: Expression,
    },
}

impl Signer {
    /// Chooses the signer: a flag first, then `RELEASE_SIGN_COMMAND`, then the key in the environment. Signs nothing.
    pub fn find(choice: &SignerChoice, trust: &Trust) -> Result<Self> {
        let candidates = Candidates::new(choice.sign_with.as_ref(), trust)?;
        if choice.gpg {
            let (command, key) = gpg::command(trust, &candidates)?;
            return Ok(Self { method: Method::Program { what: "gpg", command }, key: Some(key) });
        }
        let (what, script) = match (&choice.sign_command, environment::variable(COMMAND_VARIABLE)?) {
            (Some(script), _) => ("--sign-command", script.clone()),
            (None, Some(script)) => (COMMAND_VARIABLE, script),
            (None, None) => {
                let (unlocked, key) = key::unlock(trust, &candidates)?;
                return Ok(Self { method: Method::Key(Box::new(unlocked)), key: Some(key) });
            }
        };
        ensure!(
            !script.trim().is_empty(),
            "{what} is empty. Give a command that signs its stdin, such as `gpg --detach-sign`"
        );
        // A variable that was typed into a web page has CRLF line ends.
        let mut command = process::command_with_stdin("/bin/sh", ["-c", &script.replace("\r\n", "\n")]);
        if let Some(credential) = env::var_os(secrets::SIGN_CREDENTIAL) {
            command = command.before_spawn(move |command| {
                command.env(secrets::SIGN_CREDENTIAL, &credential);
                Ok(())
            });
        }
        Ok(Self { method: Method::Program { what, command }, key: candidates.required_of_a_command() })
    }

    /// The signer runs only once, because a retry with a wrong PIN can lock a smart card.
    pub fn sign(&self, data: &[u8], trust: &Trust) -> Result<Signed> {
        let (what, signature) = match &self.method {
            Method::Key(key) => (secrets::KEY, key.sign(data)?),
            Method::Program { what, command } => {
                (*what, ask(command, data).with_context(|| format!("{what} gave no signature"))?)
            }
        };
        let by = trust
            .check_signature(data, &signature)
            .with_context(|| format!("the signature from {what} does not verify"))?;
        if let Some(key) = &self.key {
            ensure!(
                by == *key,
                "{what} signed with {}, but {} must sign. Make the command use that key, as `gpg --local-user \
                 '{key}!'` does, or change --sign-with or RELEASE_SIGN_WITH",
                trust.identity.name_key(&by),
                trust.identity.name_key(key)
            );
        }
        warn_of_expiry(&by, trust);
        Ok(Signed { signature, by })
    }

    /// Accepts an earlier signature if it verifies, and if it is by the very key that this signer would use.
    pub fn adopt(&self, data: &[u8], signature: Vec<u8>, trust: &Trust) -> Option<Signed> {
        let by = trust.check_signature(data, &signature).ok().filter(|by| self.key.as_ref() == Some(by))?;
        warn_of_expiry(&by, trust);
        Some(Signed { signature, by })
    }
}

fn ask(command: &Expression, data: &[u8]) -> Result<Vec<u8>> {
    let command = gpg::with_terminal(command.stdin_bytes(data));
    let (status, printed) =
        process::run_reading_at_most(command, files::MAX_SMALL_FILE + 1).context("cannot start the command")?;
    // This comes before the status, because a command fails when its output is cut off.
    ensure!(
        printed.len() as u64 <= files::MAX_SMALL_FILE,
        "the command printed more than {} MiB. The command must write only a detached signature to stdout",
        files::MAX_SMALL_FILE >> 20
    );
    ensure!(status.success(), "the command failed ({status}) and was not tried again. Its output is above");
    ensure!(!printed.is_empty(), "the command printed nothing. The command must write a detached signature to stdout");
    Ok(signed_sums::binary_signature(&printed)?)
}

fn warn_of_expiry(key: &str, trust: &Trust) {
    let left = trust.certificate.expiry_of(key).and_then(|end| end.duration_since(SystemTime::now()).ok());
    if let Some(left) = left.filter(|left| *left <= EXPIRY_NOTICE) {
        progress::warn(format!(
            "the signing key expires in {} days. After that, the key's signatures no longer verify. See \"Extending \
             or rotating the key\" in docs/reference/signing.md",
            left.as_secs().div_ceil(DAY)
        ));
    }
}
