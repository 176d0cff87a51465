use std::collections::BTreeMap;
use std::fmt;

use crate::Digest;

/// The lines of a `SHA256SUMS` file. `Display` writes the form that Terragrunt reads: `HEX  NAME`, sorted by name.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Sums(BTreeMap<String, Digest>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SumsError {
    #[error("the file is not UTF-8 text")]
    NotText,
    #[error("the file starts with a byte order mark, which hides its first digest")]
    ByteOrderMark,
    #[error("the file's lines end in CR alone; save the checksums with LF or CRLF")]
    CarriageReturns,
    #[error("line {line} is not 64 lower-case hex digits, spaces and a file name")]
    Malformed { line: usize },
    #[error("line {line} is neither `DIGEST  NAME`, `SHA256 (NAME) = DIGEST` nor a comment")]
    Unrecognized { line: usize },
    #[error("line {line} gives {name:?} a second, different digest")]
    Conflict { line: usize, name: String },
}

impl Sums {
    /// Parses by Terragrunt's rules. Names are kept as they are written, so `*NAME` and `./NAME` are not `NAME`.
    pub fn parse(bytes: &[u8]) -> Result<Self, SumsError> {
        let text = text_of(bytes)?;
        if text.starts_with('\u{feff}') {
            return Err(SumsError::ByteOrderMark);
        }
        let mut sums = Self::default();
        for (line, content) in (1..).zip(text.lines()) {
            let mut fields = content.split_ascii_whitespace();
            let Some(first) = fields.next() else { continue };
            let (Some(digest), Some(name), None) = (Digest::from_hex(first), fields.next(), fields.next()) else {
                return Err(SumsError::Malformed { line });
            };
            sums.add(line, name, digest)?;
        }
        Ok(sums)
    }

    /// Parses checksums that Terragrunt never reads. Like `sha256sum --check`, this also accepts upper-case digests,
    /// comments, `--tag` lines and names with spaces.
    pub(crate) fn parse_leniently(bytes: &[u8]) -> Result<Self, SumsError> {
        let text = text_of(bytes)?;
        let mut sums = Self::default();
        for (line, content) in (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim)) {
            if content.is_empty() || content.starts_with('#') {
                continue;
            }
            let (digest, name) = tagged(content).or_else(|| content.split_once([' ', '\t'])).unwrap_or_default();
            let digest = Digest::from_hex(&digest.to_ascii_lowercase()).ok_or(SumsError::Unrecognized { line })?;
            sums.add(line, name.trim_start(), digest)?;
        }
        Ok(sums)
    }

    fn add(&mut self, line: usize, name: &str, digest: Digest) -> Result<(), SumsError> {
        match self.0.insert(name.to_owned(), digest) {
            Some(earlier) if earlier != digest => Err(SumsError::Conflict { line, name: name.to_owned() }),
            _ => Ok(()),
        }
    }

    pub fn get(&self, name: &str) -> Option<Digest> {
        self.0.get(name).copied()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

fn text_of(bytes: &[u8]) -> Result<&str, SumsError> {
    let text = str::from_utf8(bytes).map_err(|_| SumsError::NotText)?;
    if text.trim().contains('\r') && !text.contains('\n') { Err(SumsError::CarriageReturns) } else { Ok(text) }
}

/// The digest and the name in `SHA256 (NAME) = DIGEST`. OpenSSL writes fewer spaces, and its version 3 another tag.
fn tagged(line: &str) -> Option<(&str, &str)> {
    let rest = line.strip_prefix("SHA256").or_else(|| line.strip_prefix("SHA2-256"))?;
    let (name, digest) = rest.trim_start().strip_prefix('(')?.rsplit_once(')')?;
    Some((digest.trim_start().strip_prefix('=')?.trim_start(), name))
}

impl FromIterator<(String, Digest)> for Sums {
    fn from_iter<I: IntoIterator<Item = (String, Digest)>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl fmt::Display for Sums {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(name, digest)| writeln!(formatter, "{digest}  {name}"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

    fn parse(template: &str) -> Result<Sums, SumsError> {
        Sums::parse(template.replace("HEX", OF_ABC).as_bytes())
    }

    #[test]
    fn line_ends_and_blank_lines_do_not_matter() {
        for text in ["HEX  a\n", "HEX  a", "\r\nHEX  a\r\n\r\n", "HEX a\nHEX\ta\n"] {
            assert_eq!(parse(text).unwrap().to_string(), format!("{OF_ABC}  a\n"), "{text:?}");
        }
        assert_eq!(parse("HEX  a").unwrap().get("a"), Some(Digest::of(b"abc")));
    }

    #[test]
    fn decorated_names_are_other_names() {
        assert_eq!(parse("HEX *a\nHEX  ./a\n").unwrap().get("a"), None);
    }

    #[test]
    fn refusals_name_the_line() {
        assert_eq!(parse("HEX  a\nHEX\n"), Err(SumsError::Malformed { line: 2 }));
        assert_eq!(parse("HEX  a b\n"), Err(SumsError::Malformed { line: 1 }));
        assert_eq!(parse(&format!("{}  a", OF_ABC.to_uppercase())), Err(SumsError::Malformed { line: 1 }));
        assert_eq!(parse("\u{feff}HEX  a"), Err(SumsError::ByteOrderMark));
        assert_eq!(parse("HEX  a\rHEX  b\r"), Err(SumsError::CarriageReturns));
        assert_eq!(
            Sums::parse_leniently(format!("{OF_ABC}  a\r{OF_ABC}  b").as_bytes()),
            Err(SumsError::CarriageReturns)
        );
        assert_eq!(Sums::parse(b"\xff\xfe"), Err(SumsError::NotText));
        let conflict = parse(&format!("HEX  a\n{}  a\n", Digest::of(b"other")));
        assert_eq!(conflict, Err(SumsError::Conflict { line: 2, name: "a".into() }));
    }

    #[test]
    fn only_the_lenient_reader_takes_other_tools_lines() {
        let upper = OF_ABC.to_uppercase();
        for template in
            ["UPPER  a", "# b\r\nHEX  a", "SHA256 (a) = UPPER", "SHA2-256(a)= HEX", "\u{feff}HEX  a\nHEX  b c"]
        {
            let text = template.replace("HEX", OF_ABC).replace("UPPER", &upper);
            assert_eq!(Sums::parse_leniently(text.as_bytes()).unwrap().get("a"), Some(Digest::of(b"abc")), "{text}");
            assert!(Sums::parse(text.as_bytes()).is_err(), "{text}");
        }
        let conflict = format!("{upper}  a\nSHA256 (a) = {}", Digest::of(b"other"));
        assert_eq!(Sums::parse_leniently(conflict.as_bytes()), Err(SumsError::Conflict { line: 2, name: "a".into() }));
        assert_eq!(Sums::parse_leniently(b"\n<html>"), Err(SumsError::Unrecognized { line: 2 }));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_is_written_is_read_back(names in prop::collection::vec("[!-~]{1,40}", 0..20)) {
            let sums: Sums = names.into_iter().map(|name| (name.clone(), Digest::of(name.as_bytes()))).collect();
            prop_assert_eq!(Sums::parse(sums.to_string().as_bytes()), Ok(sums));
        }
    }
}
