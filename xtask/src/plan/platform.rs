//! An operating system and an architecture.

use std::env::consts;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// A platform is written with Go's names, such as `linux_amd64`, because Terragrunt uses those in asset names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Platform {
    pub os: Os,
    pub arch: Arch,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Os {
    Darwin,
    Linux,
    Windows,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Arch {
    I386,
    Amd64,
    Arm64,
}

impl Platform {
    /// Every platform that a release could have.
    pub fn all() -> impl Iterator<Item = Self> {
        let of = |os: Os| [Arch::I386, Arch::Amd64, Arch::Arm64].map(|arch| Self { os, arch });
        [Os::Darwin, Os::Linux, Os::Windows].into_iter().flat_map(of)
    }

    pub fn of_this_machine() -> Option<Self> {
        let os = consts::OS.replace("macos", "darwin");
        let arch = match consts::ARCH {
            "x86" => "386",
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            other => other,
        };
        format!("{os}_{arch}").parse().ok()
    }

    pub fn executable_name(self, program: &str) -> String {
        if self.os == Os::Windows { format!("{program}.exe") } else { program.to_owned() }
    }

    pub fn list(platforms: impl IntoIterator<Item = Self>) -> String {
        Vec::from_iter(platforms.into_iter().map(String::from)).join(", ")
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let os = match self.os {
            Os::Darwin => "darwin",
            Os::Linux => "linux",
            Os::Windows => "windows",
        };
        let arch = match self.arch {
            Arch::I386 => "386",
            Arch::Amd64 => "amd64",
            Arch::Arm64 => "arm64",
        };
        formatter.pad(&format!("{os}_{arch}"))
    }
}

impl FromStr for Platform {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::all().find(|platform| platform.to_string() == name).with_context(|| {
            format!(
                "there is no platform {name:?}. Expected OS_ARCH, such as linux_amd64. OS is darwin, linux or \
                 windows, and ARCH is 386, amd64 or arm64"
            )
        })
    }
}

impl TryFrom<String> for Platform {
    type Error = anyhow::Error;

    fn try_from(name: String) -> Result<Self> {
        name.parse()
    }
}

impl From<Platform> for String {
    fn from(platform: Platform) -> Self {
        platform.to_string()
    }
}
