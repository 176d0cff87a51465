//! Terraform or OpenTofu.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Result, bail};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Terraform,
    OpenTofu,
}

impl Tool {
    pub const BOTH: [Self; 2] = [Self::Terraform, Self::OpenTofu];

    pub fn program(self) -> &'static str {
        match self {
            Self::Terraform => "terraform",
            Self::OpenTofu => "tofu",
        }
    }

    pub fn with_program(name: &str) -> Option<Self> {
        Self::BOTH.into_iter().find(|tool| tool.program() == name)
    }

    /// By the file's name, and by its target's first: `terraform` is often a link to OpenTofu.
    pub fn of_file(path: &Path) -> Option<Self> {
        let by_name = |path: &Path| {
            let name = path.file_stem()?.to_str()?.to_lowercase();
            Self::with_program(name.trim_end_matches(|character: char| !character.is_alphabetic() || character == 'v'))
        };
        path.canonicalize().ok().and_then(|target| by_name(&target)).or_else(|| by_name(path))
    }

    pub fn other(self) -> Self {
        match self {
            Self::Terraform => Self::OpenTofu,
            Self::OpenTofu => Self::Terraform,
        }
    }

    pub fn setting(self) -> String {
        format!("`tool = \"{}\"` in the engine block's meta", self.to_string().to_lowercase())
    }
}

impl FromStr for Tool {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "terraform" => Ok(Self::Terraform),
            "opentofu" | "tofu" => Ok(Self::OpenTofu),
            _ => bail!("it must be terraform or opentofu"),
        }
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, formatter)
    }
}
