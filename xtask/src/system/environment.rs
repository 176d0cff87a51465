//! Reading variables.

use std::env::{self, VarError};

use anyhow::{Result, bail};

/// An empty variable counts as unset, since Actions gives a missing secret or variable as empty text.
pub fn variable(name: &str) -> Result<Option<String>> {
    match env::var(name) {
        Ok(value) => Ok(Some(value).filter(|value| !value.trim().is_empty())),
        Err(VarError::NotPresent) => Ok(None),
        // Not the error's own words, which quote the value.
        Err(VarError::NotUnicode(_)) => bail!("{name} is not UTF-8 text"),
    }
}
