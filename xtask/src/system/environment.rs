//! Reading variables.

use std::env::{self, VarError};

use anyhow::{Result, bail};

/// An empty variable counts as unset, since Actions gives a missing secret or variable as empty text.
pub fn variable(name: &str) -> Result<Option<String>> {
    match env::var(name) {
        Ok(value) => Ok(Some(value).filter(|value| !value.trim().is_empty())),
        Err(VarError::NotPresent) => Ok(None),
        // The original error quotes the value, which may be a secret.
        Err(VarError::NotUnicode(_)) => bail!("{name} is not UTF-8 text"),
    }
}
