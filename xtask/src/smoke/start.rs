//! The checks that need neither Terragrunt nor Terraform.

use std::net::{SocketAddr, TcpStream};

use anyhow::{Context, Result, bail, ensure};

use super::launcher::Launcher;
use super::sandbox::Sandbox;
use crate::artifact::Stamp;
use crate::plan::CommitSha;

pub fn check_version(sandbox: &Sandbox, launcher: &Launcher, name: &str, stamp: &Stamp) -> Result<()> {
    let printed = sandbox.read(launcher.command(sandbox, name).arg("--version"), launcher.time_limit());
    let printed = printed.context("`--version` failed")?;
    let shown = String::from_iter(printed.trim().chars().take(200));
    ensure!(agrees(&printed, stamp), "`--version` prints {shown:?}, but the binary's release stamp is {stamp}");
    Ok(())
}

/// The engine prints its whole stamp. A product may know nothing of stamps, and print only its crate's version.
fn agrees(printed: &str, stamp: &Stamp) -> bool {
    let words: Vec<&str> = printed.split_whitespace().collect();
    let (tag, version) = (stamp.tag.to_string(), stamp.tag.version.to_string());
    let has_version = words.iter().any(|word| *word == tag || word.strip_prefix('v').unwrap_or(word) == version);
    match words.iter().find_map(|word| CommitSha::parse(word).ok()) {
        Some(commit) => has_version && commit == stamp.commit,
        None => has_version && stamp.tag.product().is_some(),
    }
}

/// Starts the engine as Terragrunt does. The engine must print an address, and accept a connection there.
pub fn check_handshake(sandbox: &Sandbox, launcher: &Launcher, name: &str) -> Result<()> {
    let mut command = launcher.command(sandbox, name);
    command.env("engine", "terragrunt").env("PLUGIN_PROTOCOL_VERSIONS", "1");
    let mut engine = sandbox.start(&mut command, launcher.time_limit())?;
    engine.first_line().and_then(|line| connect(&line)).context("the plugin handshake failed")
}

fn connect(handshake: &str) -> Result<()> {
    let connected = match handshake.split('|').collect::<Vec<_>>()[..] {
        #[cfg(unix)]
        ["1", "1", "unix", path, "grpc", ..] => std::os::unix::net::UnixStream::connect(path).map(drop),
        ["1", "1", "tcp", address, "grpc", ..] => {
            let on_loopback = address.parse().ok().filter(|address: &SocketAddr| address.ip().is_loopback());
            TcpStream::connect(
                on_loopback
                    .with_context(|| format!("the engine listens on {address:?}, which is not a loopback address"))?,
            )
            .map(drop)
        }
        _ => bail!(
            "expected 1|1|NETWORK|ADDRESS|grpc, but the engine printed {:?}",
            String::from_iter(handshake.chars().take(200))
        ),
    };
    connected.with_context(|| format!("the engine printed {handshake:?}, but nothing listens at that address"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Tag;

    #[test]
    fn the_printed_version_must_be_the_stamps() {
        let (ours, other) = ("a".repeat(40), "b".repeat(40));
        for (tag, printed, is_right) in [
            ("v1.2.3", format!("engine v1.2.3 commit {ours}\r\n"), true),
            ("v1.2.3", format!("engine v1.2.3 commit {other}"), false),
            ("v1.2.3", format!("engine v1.2.3-rc1 commit {ours}"), false),
            ("v1.2.3", "engine 1.2.3 (not a release build)".into(), false),
            ("tool-v1.2.3", "tool 1.2.3".into(), true),
            ("tool-v1.2.3", "tool 1.2.30".into(), false),
            ("tool-v1.2.3", format!("tool 1.2.3 commit {other}"), false),
        ] {
            let stamp = Stamp { tag: Tag::parse(tag).unwrap(), commit: CommitSha::parse(&ours).unwrap() };
            assert_eq!(agrees(&printed, &stamp), is_right, "{tag}: {printed}");
        }
    }
}
