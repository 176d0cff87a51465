//! Several failures in one error.

use std::fmt;

use anyhow::Result;

/// Gathers the failures of independent checks, so that one run names them all.
#[derive(Debug, Default)]
pub struct Faults(Vec<String>);

impl Faults {
    /// If the error is itself a list of faults, each one joins this list. A fault is listed only once.
    pub fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        let error = match result {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        let list = error.downcast_ref::<Self>().filter(|_| error.chain().count() == 1);
        for fault in list.map_or_else(|| vec![format!("{error:#}")], |list| list.0.clone()) {
            if !self.0.contains(&fault) {
                self.0.push(fault);
            }
        }
        None
    }

    pub fn into_list(self) -> Vec<String> {
        self.0
    }

    /// Fails if any check did. Otherwise `values`, which the caller built from the results of [`Self::keep`], is `Some`
    /// and is returned.
    pub fn finish<T>(self, values: Option<T>) -> Result<T> {
        values.filter(|_| self.0.is_empty()).ok_or_else(|| self.into())
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0[..] {
            [only] => formatter.write_str(only),
            several => write!(formatter, "{} problems to fix:\n- {}", several.len(), several.join("\n- ")),
        }
    }
}

impl std::error::Error for Faults {}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    #[test]
    fn a_list_inside_a_list_is_one_list_without_repeats() {
        let (mut inner, mut outer) = (Faults::default(), Faults::default());
        for fault in ["b", "c", "b"] {
            inner.keep::<()>(Err(anyhow!(fault)));
        }
        outer.keep::<()>(Err(anyhow!("a")));
        outer.keep(inner.finish(Some(())));
        assert_eq!(outer.finish(Some(())).unwrap_err().to_string(), "3 problems to fix:\n- a\n- b\n- c");
    }
}
