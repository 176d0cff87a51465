//! How this machine can start a platform's binary, if at all.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::sandbox::Sandbox;
use crate::plan::{Arch, Os, Platform};

/// The variables that select a Wine installation. They hold no secret, so they are passed on.
const WINE_SETTINGS: [&str; 5] = ["WINEPREFIX", "WINEPATH", "WINEARCH", "WINELOADER", "WINESERVER"];

pub enum Launcher {
    Native,
    Qemu(PathBuf),
    Wine(PathBuf),
}

impl Launcher {
    /// The error explains why this machine cannot run the platform's binary.
    pub fn find(platform: Platform, emulate: bool) -> Result<Self, String> {
        let Some(host) = Platform::of_this_machine() else {
            return Err("this machine's OS or architecture is not a release platform".into());
        };
        let runs_386_too = host.arch == Arch::Amd64 && host.os != Os::Darwin;
        if platform == host || (runs_386_too && platform == Platform { arch: Arch::I386, ..host }) {
            return Ok(Self::Native);
        }
        let (emulator, launcher): (&str, fn(PathBuf) -> Self) = match (host.os, platform.os, platform.arch) {
            (Os::Linux, Os::Linux, Arch::I386) => ("qemu-i386", Self::Qemu),
            (Os::Linux, Os::Linux, Arch::Amd64) => ("qemu-x86_64", Self::Qemu),
            (Os::Linux, Os::Linux, Arch::Arm64) => ("qemu-aarch64", Self::Qemu),
            (Os::Linux | Os::Darwin, Os::Windows, _) => ("wine", Self::Wine),
            _ => return Err(format!("this machine is {host}")),
        };
        if !emulate {
            return Err(format!("this machine is {host}. `smoke --emulate` can try the binary under {emulator}"));
        }
        let found = which::which(emulator).or_else(|_| which::which(format!("{emulator}-static")));
        found.map(launcher).map_err(|_| format!("this machine is {host}, and {emulator} is not on PATH"))
    }

    pub fn emulator(&self) -> Option<&Path> {
        match self {
            Self::Native => None,
            Self::Qemu(emulator) | Self::Wine(emulator) => Some(emulator),
        }
    }

    /// Wine first has to set up its prefix.
    pub fn time_limit(&self) -> Duration {
        Duration::from_secs(if matches!(self, Self::Wine(_)) { 180 } else { 30 })
    }

    /// Starts the program called `name` in the sandbox's folder.
    pub fn command(&self, sandbox: &Sandbox, name: &str) -> Command {
        let mut command = sandbox.command(self.emulator().unwrap_or(&sandbox.path(name)));
        match self {
            Self::Native => {}
            Self::Qemu(_) => {
                command.arg(sandbox.path(name));
            }
            Self::Wine(_) => {
                // Through cmd, since the engine needs a Windows process for its parent.
                command.args(["cmd", "/c", name]);
                command.envs(WINE_SETTINGS.iter().filter_map(|name| Some((name, env::var_os(name)?))));
                // Without the overrides, Wine tries to download Mono and Gecko.
                command.env("WINEDLLOVERRIDES", "mscoree,mshtml=").env("WINEDEBUG", "-all,err+module");
            }
        }
        command
    }
}
