//! A version with whatever its source writes before it.

use std::fmt;
use std::ops::Range;

use percent_encoding::percent_decode_str;
use tf_versions::Version;

#[derive(Clone, PartialEq)]
pub struct Spelled {
    /// Such as `v` or `network/v`. Only tags with the same one are versions of the same thing.
    pub prefix: String,
    pub version: Version,
}

impl Spelled {
    pub fn plain(text: &str) -> Option<Self> {
        let (prefix, rest) = text.strip_prefix('v').map_or(("", text), |rest| ("v", rest));
        Some(Self { prefix: prefix.into(), version: rest.parse().ok().filter(|_| !rest.starts_with('v'))? })
    }

    /// The version takes a dot, which tells it from a commit, a moving `v1` or the digit in `ec2-1.0.0`.
    pub fn tag(text: &str) -> Option<Self> {
        let starts_number =
            |(at, _): &(usize, &str)| !text[..*at].ends_with(|before: char| before.is_ascii_digit() || before == '.');
        text.match_indices(|each: char| each.is_ascii_digit()).filter(starts_number).find_map(|(at, _)| {
            let version: Version = percent_decode_str(&text[at..]).decode_utf8().ok()?.parse().ok()?;
            (version.numbers().len() > 1).then(|| Self { prefix: text[..at].into(), version })
        })
    }

    /// As in `v1.0.0-vpc`, where the next tag may be `v3.0.0-eks`.
    pub fn has_component_suffix(&self) -> bool {
        const STAGES: [&str; 9] = ["alpha", "beta", "rc", "pre", "dev", "next", "canary", "nightly", "snapshot"];
        let shown = self.version.to_string().to_lowercase();
        let word = shown.trim_start_matches(|each: char| !each.is_alphabetic());
        !word.is_empty() && !STAGES.iter().any(|stage| word.starts_with(stage))
    }

    pub fn with(&self, version: &Version) -> Self {
        Self { prefix: self.prefix.clone(), version: version.clone() }
    }
}

impl fmt::Display for Spelled {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", self.prefix, self.version.as_str().trim_start_matches('v'))
    }
}

/// All of a `version` attribute but the spaces around it and a lone `=`, which stay as they are.
pub fn version_span(text: &str) -> Range<usize> {
    let rest = text.trim_start();
    let rest = rest.strip_prefix('=').filter(|_| !text.contains(',')).map_or(rest, str::trim_start);
    let start = text.len() - rest.len();
    start..start + rest.trim_end().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_splits_into_its_prefix_and_its_version() {
        for (tag, expected) in [
            ("1.1.1", Some("|1.1.1")),
            ("version1.0.0-pre001", Some("version|1.0.0-pre001")),
            ("ec2-1.0.0", Some("ec2-|1.0.0")),
            ("modules/s3/v10.2", Some("modules/s3/v|10.2")),
            ("v1.0.0%2Bbuild", Some("v|1.0.0+build")),
            ("latest", None),
            ("v1", None),
            ("1234567", None),
            ("1.x", None),
        ] {
            let found = Spelled::tag(tag).map(|found| format!("{}|{}", found.prefix, found.version.as_str()));
            assert_eq!(found.as_deref(), expected);
        }
    }
}
