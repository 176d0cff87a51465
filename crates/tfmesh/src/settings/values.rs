//! The values that options take.

use std::str::FromStr;

use serde::Deserialize;

/// The largest step that a pin may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default, Deserialize)]
#[serde(try_from = "String")]
pub enum MaxBump {
    Patch,
    Minor,
    #[default]
    Major,
}

/// What to do with a range such as `~> 4.0`. The variants are ordered from the least change to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub enum Ranges {
    Keep,
    Widen,
    Bump,
}

pub fn parse_platform(text: &str) -> Result<String, String> {
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let name = text.trim().to_ascii_lowercase();
    let is_valid = name.split_once('_').is_some_and(|(os, arch)| is_word(os) && is_word(arch));
    if is_valid { Ok(name) } else { Err(format!("{text:?} is not OS_ARCH, such as linux_amd64")) }
}

impl MaxBump {
    /// How many of a version's numbers must stay.
    pub fn fixed_places(self) -> usize {
        match self {
            Self::Patch => 2,
            Self::Minor => 1,
            Self::Major => 0,
        }
    }
}

impl FromStr for MaxBump {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "patch" => Ok(Self::Patch),
            "minor" => Ok(Self::Minor),
            "major" => Ok(Self::Major),
            _ => Err(format!("{text:?} is not patch, minor or major")),
        }
    }
}

impl FromStr for Ranges {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "keep" => Ok(Self::Keep),
            "widen" => Ok(Self::Widen),
            "bump" => Ok(Self::Bump),
            _ => Err(format!("{text:?} is not keep, widen or bump")),
        }
    }
}

impl TryFrom<String> for MaxBump {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl TryFrom<String> for Ranges {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
