//! A full commit SHA.

use std::fmt;

use anyhow::{Result, bail};
use serde::Serialize;

/// Forty lower-case hex digits: the only kind of target that cannot move between drafting and publishing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct CommitSha(String);

impl CommitSha {
    pub const LENGTH: usize = 40;

    pub fn parse(text: &str) -> Result<Self> {
        let is_hex = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let found = match text.len() {
            0 => "the value is empty".to_owned(),
            _ if !is_hex => "the value looks like a branch or another name, which can move".to_owned(),
            Self::LENGTH if text.bytes().any(|byte| byte.is_ascii_uppercase()) => {
                "the value has upper-case digits".to_owned()
            }
            Self::LENGTH => return Ok(Self(text.to_owned())),
            other => format!("the value has {other} digits"),
        };
        bail!(
            "{text:?} is not a full commit SHA: {found}. Use the 40 lower-case hex digits that `git rev-parse` prints"
        )
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for CommitSha {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}
