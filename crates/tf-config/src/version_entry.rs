//! What a version manager's file says about one tool.

use std::ops::Range;

use tf_versions::{Constraint, Error, Request, Rules};

use crate::Place;

#[derive(Debug)]
pub struct VersionEntry {
    pub request: Request,
    pub place: Place,
    /// The bytes of the version in its file, without quotes.
    pub span: Range<usize>,
}

/// A version, a constraint, or one of the words that tfenv and tenv take.
pub(crate) fn request(text: &str) -> Result<Request, Error> {
    match (text.to_ascii_lowercase().as_str(), text.split_once(':')) {
        ("latest-allowed" | "latest-stable", _) => Ok(Request::Latest(None)),
        ("min-required", _) => Ok(Request::MinRequired(None)),
        (_, Some((word, pattern))) if word.eq_ignore_ascii_case("latest") => Request::latest_matching(pattern),
        _ => text.parse(),
    }
}

/// For a partial version such as `1` or `1.8`, a request for the newest release that starts with those numbers.
pub(crate) fn newest_beginning_with(text: &str) -> Option<Request> {
    let numbers = text.strip_prefix('v').unwrap_or(text);
    let range = Constraint::parse(&format!("~> {numbers}.0"), Rules::Core).ok()?;
    let is_partial =
        matches!(range.clauses(), [only] if only.version.numbers().len() <= 3 && !only.version.has_metadata());
    is_partial.then_some(Request::Latest(Some(range)))
}
