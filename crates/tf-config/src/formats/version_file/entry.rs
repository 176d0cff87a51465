//! What a version manager's file says about one tool.

use std::ops::Range;

use tf_versions::{Constraint, Request, Rules};

use crate::{Error, File, Place};

/// mise and asdf take these prefixes, which name a commit, a folder, or a release relative to another.
const UNEVALUATED_PREFIXES: [&str; 3] = ["ref:", "path:", "sub-"];

#[derive(Debug, Clone)]
pub enum VersionFile {
    Names(VersionEntry),
    /// The file says `system`, which means the tool on PATH.
    System(Place),
}

#[derive(Debug, Clone)]
pub struct VersionEntry {
    /// If mise.lock fixes the entry, this is the locked version.
    pub request: Request,
    pub place: Place,
    /// The bytes of the version in its file, without quotes.
    pub span: Range<usize>,
    /// The place in mise.lock that records a version for this entry.
    pub fixed_by: Option<Place>,
}

impl VersionFile {
    pub fn place(&self) -> &Place {
        match self {
            Self::Names(entry) => &entry.place,
            Self::System(place) => place,
        }
    }

    pub fn entry(&self) -> Option<&VersionEntry> {
        if let Self::Names(entry) = self { Some(entry) } else { None }
    }

    /// `by_prefix` is the request if the file's format reads `text` as the start of a version.
    pub(super) fn of(file: &File, span: Range<usize>, text: &str, by_prefix: Option<Request>) -> Result<Self, Error> {
        let place = file.place(span.start);
        if text == "system" {
            return Ok(Self::System(place));
        }
        if text.contains("{{") || text.contains("{%") {
            return Err(Error::Unevaluated {
                place,
                problem: "the version is a template, which is not evaluated".into(),
            });
        }
        if let Some(prefix) = UNEVALUATED_PREFIXES.iter().find(|prefix| text.starts_with(**prefix)) {
            return Err(Error::Unevaluated { place, problem: format!("a version with `{prefix}` is not evaluated") });
        }
        let request = by_prefix.map_or_else(|| request(text), Ok).map_err(|error| file.invalid(span.start, error))?;
        Ok(Self::Names(VersionEntry { request, place, span, fixed_by: None }))
    }
}

/// A version, a constraint, or one of the words that tfenv and tenv take.
fn request(text: &str) -> Result<Request, tf_versions::Error> {
    match (text.to_ascii_lowercase().as_str(), text.split_once(':')) {
        ("latest-allowed" | "latest-stable", _) => Ok(Request::Latest(None)),
        ("min-required", _) => Ok(Request::MinRequired(None)),
        (_, Some((word, pattern))) if word.eq_ignore_ascii_case("latest") => Request::latest_matching(pattern),
        _ => text.parse(),
    }
}

/// For a partial version such as `1` or `1.8`, a request for the newest release that starts with those numbers.
pub(super) fn newest_beginning_with(text: &str) -> Option<Request> {
    let numbers = text.strip_prefix('v').unwrap_or(text);
    let range = Constraint::parse(&format!("~> {numbers}.0"), Rules::Core).ok()?;
    let is_partial =
        matches!(range.clauses(), [only] if only.version.numbers().len() <= 3 && !only.version.has_metadata());
    is_partial.then_some(Request::Latest(Some(range)))
}
