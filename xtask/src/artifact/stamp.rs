//! The version and commit that a binary carries, readable without running it.

use std::fmt;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use crate::plan::{CommitSha, Tag};
use crate::system::files;

/// The build sets this to [`Stamp::embedded`], so that a program can print the stamp for `--version`.
pub const VARIABLE: &str = "RELEASE_STAMP";
/// The build also links that text into every binary, in this section.
pub const SECTION: &str = ".stamp";
const MARKER: &str = "@(#)release-stamp ";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stamp {
    pub tag: Tag,
    pub commit: CommitSha,
}

impl Stamp {
    pub fn embedded(&self) -> String {
        format!("{MARKER}{self}")
    }

    pub fn read(binary: &Path) -> Result<Self> {
        let places = files::find_marked(binary, MARKER.as_bytes(), 200)?;
        let mut stamps = places.iter().filter_map(|bytes| Self::parse(bytes));
        let Some(first) = stamps.next() else {
            bail!("the binary has no release stamp. Build the binary with `cargo xtask build`")
        };
        if let Some(other) = stamps.find(|other| *other != first) {
            bail!("the binary has two stamps, {first} and {other}");
        }
        Ok(first)
    }

    /// A stamp has no terminator: unrelated bytes follow the commit's last digit.
    fn parse(bytes: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(bytes);
        let (tag, rest) = text.strip_prefix(MARKER)?.split_once(" commit ")?;
        Some(Self { tag: Tag::parse(tag).ok()?, commit: CommitSha::parse(rest.get(..CommitSha::LENGTH)?).ok()? })
    }

    pub fn check(&self, tag: &Tag, commit: Option<&CommitSha>) -> Result<()> {
        let expected = Self { tag: tag.clone(), commit: commit.unwrap_or(&self.commit).clone() };
        ensure!(
            *self == expected,
            "the binary is stamped {self}, but the release is {expected}. Build the binary again"
        );
        Ok(())
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} commit {}", self.tag, self.commit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stamp(tag: &str) -> Stamp {
        Stamp { tag: Tag::parse(tag).unwrap(), commit: CommitSha::parse(&"ab".repeat(20)).unwrap() }
    }

    fn read(parts: &[&str]) -> Result<Stamp> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, parts.concat()).unwrap();
        Stamp::read(file.path())
    }

    #[test]
    fn a_stamp_is_read_between_other_strings() {
        let text = stamp("v1.2.3-rc1").embedded();
        assert_eq!(read(&[MARKER, "x", &text, "abcdef", &text]).unwrap(), stamp("v1.2.3-rc1"));
    }

    #[test]
    fn a_missing_a_cut_and_a_second_stamp_are_refused() {
        let text = stamp("v1.0.0").embedded();
        assert!(read(&["nothing"]).unwrap_err().to_string().contains("no release stamp"));
        assert!(read(&[&text[..text.len() - 1]]).unwrap_err().to_string().contains("no release stamp"));
        assert!(read(&[&text, &stamp("v1.0.1").embedded()]).unwrap_err().to_string().contains("two stamps"));
    }
}
