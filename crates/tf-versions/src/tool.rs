use std::fmt;
use std::str::FromStr;

use crate::Error;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tool {
    Terraform,
    OpenTofu,
}

impl Tool {
    pub const BOTH: [Self; 2] = [Self::Terraform, Self::OpenTofu];

    /// The name in the `tool` setting and in the store.
    pub fn name(self) -> &'static str {
        match self {
            Self::Terraform => "terraform",
            Self::OpenTofu => "opentofu",
        }
    }

    /// The executable's name, without `.exe`.
    pub fn program(self) -> &'static str {
        match self {
            Self::Terraform => "terraform",
            Self::OpenTofu => "tofu",
        }
    }

    /// The registry for a provider or module address that names no host.
    pub fn registry(self) -> &'static str {
        match self {
            Self::Terraform => "registry.terraform.io",
            Self::OpenTofu => "registry.opentofu.org",
        }
    }

    /// The tool of a program such as `tofu`, `C:\bin\terraform.exe` or `/opt/terraform_v1.5.7`.
    pub fn of_program(path: &str) -> Option<Self> {
        let name = path.rsplit(['/', '\\']).next()?.split('.').next()?;
        name.trim_end_matches(|character: char| !character.is_alphabetic() || character == 'v').parse().ok()
    }

    pub fn other(self) -> Self {
        match self {
            Self::Terraform => Self::OpenTofu,
            Self::OpenTofu => Self::Terraform,
        }
    }
}

impl FromStr for Tool {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_named = |tool: &Self| [tool.name(), tool.program()].iter().any(|name| text.eq_ignore_ascii_case(name));
        Self::BOTH.into_iter().find(is_named).ok_or(Error::Tool)
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, formatter)
    }
}
