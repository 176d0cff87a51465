use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use crate::{Error, MAX_LENGTH};

/// Versions are compared by precedence, so `v1.2`, `1.2.0` and `1.2.0+x` are equal. `Display` writes the usual form,
/// `1.2.0`, which is safe to put in a path or a URL.
#[derive(Debug, Clone)]
pub struct Version {
    /// As many numbers as were written.
    pub(crate) numbers: Vec<u64>,
    pub(crate) prerelease: String,
    pub(crate) metadata: String,
    text: String,
}

impl Version {
    /// The version as it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The numbers that were written: two for `1.2`.
    pub fn numbers(&self) -> &[u64] {
        &self.numbers
    }

    pub fn is_prerelease(&self) -> bool {
        !self.prerelease.is_empty()
    }

    /// Whether the version has a `+`, as `1.5.7+ent` does.
    pub fn has_metadata(&self) -> bool {
        !self.metadata.is_empty()
    }

    pub(crate) fn release(numbers: [u64; 3]) -> Self {
        let text = format!("{}.{}.{}", numbers[0], numbers[1], numbers[2]);
        Self { numbers: numbers.into(), prerelease: String::new(), metadata: String::new(), text }
    }

    pub(crate) fn number(&self, index: usize) -> u64 {
        self.numbers.get(index).copied().unwrap_or(0)
    }

    pub(crate) fn cmp_numbers(&self, other: &Self) -> Ordering {
        let places = 0..self.numbers.len().max(other.numbers.len());
        places.clone().map(|index| self.number(index)).cmp(places.map(|index| other.number(index)))
    }

    /// Numbers sort by value and before words; words sort as text, so `rc10` is older than `rc2`.
    fn prerelease_parts(&self) -> impl Iterator<Item = Result<u64, &str>> {
        self.prerelease.split('.').map(|part| part.parse().map_err(|_| part))
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.len() > MAX_LENGTH {
            return Err(Error::TooLong);
        }
        let is_label = |label: &str| {
            let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-~".contains(&byte);
            label.split('.').all(|part| !part.is_empty() && part.bytes().all(is_allowed))
        };
        let unprefixed = text.strip_prefix('v').unwrap_or(text);
        let (rest, metadata) = unprefixed.split_once('+').map_or((unprefixed, None), |(rest, end)| (rest, Some(end)));
        let (numbers, suffix) =
            rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len()));
        // The dash is optional, and one that stands alone is itself the prerelease.
        let prerelease = suffix.strip_prefix('-').filter(|label| is_label(label)).unwrap_or(suffix);
        if !(prerelease.is_empty() || is_label(prerelease)) || !metadata.is_none_or(is_label) {
            return Err(Error::Version);
        }
        let number = |digits: &str| digits.parse::<i64>().map(i64::unsigned_abs).map_err(|_| Error::Version);
        Ok(Self {
            numbers: numbers.split('.').map(number).collect::<Result<_, _>>()?,
            prerelease: prerelease.to_owned(),
            metadata: metadata.unwrap_or_default().to_owned(),
            text: text.to_owned(),
        })
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.cmp_numbers(other)
            .then_with(|| other.is_prerelease().cmp(&self.is_prerelease()))
            .then_with(|| self.prerelease_parts().cmp(other.prerelease_parts()))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let length = self.numbers.iter().rposition(|number| *number != 0).map_or(3, |last| (last + 1).max(3));
        let numbers: Vec<String> = (0..length).map(|index| self.number(index).to_string()).collect();
        let dash = if self.is_prerelease() { "-" } else { "" };
        formatter.pad(&format!("{}{dash}{}", numbers.join("."), self.prerelease))
    }
}
