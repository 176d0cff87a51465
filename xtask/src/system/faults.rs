//! Several failures in one error.

use anyhow::{Result, bail};

/// Gathers the failures of independent checks, so that one run names them all.
#[derive(Default)]
pub struct Faults(Vec<String>);

impl Faults {
    pub fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(format!("{error:#}"))).ok()
    }

    /// Fails if any check did. Otherwise `values`, which the caller built from the results of [`Self::keep`], is `Some`
    /// and is returned.
    pub fn finish<T>(self, values: Option<T>) -> Result<T> {
        match (self.0.as_slice(), values) {
            ([], Some(values)) => Ok(values),
            ([only], _) => bail!("{only}"),
            (several, _) => bail!("{} problems to fix:\n- {}", several.len(), several.join("\n- ")),
        }
    }
}
