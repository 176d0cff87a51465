//! An operating system and an architecture.

use anyhow::{Result, bail};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Platform {
    /// In Go's words, as Terragrunt asks for it: `linux_amd64`.
    pub name: String,
    pub os: Os,
    pub arch: Arch,
    /// In Rust's words: `x86_64-unknown-linux-musl`.
    pub target: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Os {
    Darwin,
    Linux,
    Windows,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arch {
    I386,
    Amd64,
    Arm64,
}

impl Platform {
    pub fn new((name, target): (String, String)) -> Result<Self> {
        let (os, arch) = name.split_once('_').unwrap_or((&name, ""));
        let os = match os {
            "darwin" => Os::Darwin,
            "linux" => Os::Linux,
            "windows" => Os::Windows,
            _ => bail!("platform {name:?} in Cargo.toml must start with darwin_, linux_ or windows_"),
        };
        let arch = match arch {
            "386" => Arch::I386,
            "amd64" => Arch::Amd64,
            "arm64" => Arch::Arm64,
            _ => bail!("platform {name:?} in Cargo.toml must end with _386, _amd64 or _arm64"),
        };
        Ok(Self { name, os, arch, target })
    }
}
