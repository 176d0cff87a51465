use std::fmt;
use std::str::FromStr;

use regex_lite::Regex;

use crate::{Constraint, Error, MAX_LENGTH, Operator, Rules, Version};

/// A user's request for a version of Terraform or OpenTofu.
#[derive(Debug, Clone)]
pub enum Request {
    /// Exactly this version. No other kind of request selects a prerelease.
    Exact(Version),
    /// Any release that the constraint allows.
    Range(Constraint),
    /// The newest release, within the constraint if there is one.
    Latest(Option<Constraint>),
    /// A version file's `latest:REGEX`: the newest release that matches, within the constraint if there is one.
    LatestMatching(Regex, Option<Constraint>),
    /// A version file's `min-required`: the lowest release within the constraint that [`Self::within`] adds.
    MinRequired(Option<Constraint>),
}

impl Request {
    pub fn latest_matching(pattern: &str) -> Result<Self, Error> {
        if pattern.len() > MAX_LENGTH {
            return Err(Error::TooLong);
        }
        let pattern = Regex::new(pattern).ok().filter(|_| !pattern.is_empty()).ok_or(Error::Pattern)?;
        Ok(Self::LatestMatching(pattern, None))
    }

    pub fn constraint(&self) -> Option<&Constraint> {
        match self {
            Self::Exact(_) => None,
            Self::Range(range) => Some(range),
            Self::Latest(range) | Self::LatestMatching(_, range) | Self::MinRequired(range) => range.as_ref(),
        }
    }

    /// Whether the version satisfies the request. An allowed prerelease may still not be selected.
    pub fn allows(&self, version: &Version) -> bool {
        match self {
            Self::Exact(exact) => exact == version,
            Self::LatestMatching(pattern, _) if !pattern.is_match(&version.to_string()) => false,
            _ => self.constraint().is_none_or(|range| range.allows(version)),
        }
    }

    /// The exact version, or the lowest release within the constraint. `None` if the request has neither.
    pub fn lowest_allowed(&self) -> Option<Version> {
        match self {
            Self::Exact(exact) => Some(exact.clone()),
            _ => self.constraint()?.lowest_allowed(),
        }
    }

    /// The newest version that satisfies the request, or the lowest one for [`Self::MinRequired`].
    pub fn select<'a>(&self, versions: &'a [Version]) -> Option<&'a Version> {
        let mut allowed = versions.iter().filter(|version| !version.has_metadata() && self.allows(version));
        let is_release = |version: &&Version| !version.is_prerelease();
        match self {
            Self::Exact(_) => allowed.next(),
            Self::Range(range) => range.select(allowed),
            Self::Latest(_) | Self::LatestMatching(..) => allowed.filter(is_release).max(),
            Self::MinRequired(_) => allowed.filter(is_release).min(),
        }
    }

    /// Narrows the request by a constraint. `None` if no version could satisfy both.
    pub fn within(self, constraint: &Constraint) -> Option<Self> {
        let both = self.constraint().map_or_else(|| constraint.clone(), |own| own.clone().and(constraint));
        let is_exact = both.clauses().iter().any(|clause| clause.operator == Operator::Equal);
        let narrowed = match self {
            Self::Exact(ref exact) => return constraint.allows(exact).then_some(self),
            Self::Range(_) => Self::Range(both),
            Self::Latest(_) => Self::Latest(Some(both)),
            Self::LatestMatching(pattern, _) => Self::LatestMatching(pattern, Some(both)),
            Self::MinRequired(_) => Self::MinRequired(Some(both)),
        };
        let lowest = narrowed.lowest_allowed()?;
        if is_exact { narrowed.allows(&lowest).then_some(Self::Exact(lowest)) } else { Some(narrowed) }
    }
}

impl FromStr for Request {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        if text.eq_ignore_ascii_case("latest") {
            return Ok(Self::Latest(None));
        }
        match text.strip_prefix('=').unwrap_or(text).trim_start().parse::<Version>() {
            Ok(version) if version.has_metadata() => Err(Error::Metadata),
            Ok(version) => Ok(Self::Exact(version)),
            Err(_) => Constraint::parse(text, Rules::Core).map(Self::Range),
        }
    }
}

impl fmt::Display for Request {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact(version) => return version.fmt(formatter),
            Self::Range(range) => return range.fmt(formatter),
            Self::Latest(_) => formatter.write_str("latest")?,
            Self::LatestMatching(pattern, _) => write!(formatter, "latest:{pattern}")?,
            Self::MinRequired(_) => formatter.write_str("min-required")?,
        }
        self.constraint().map_or(Ok(()), |range| write!(formatter, ", {range}"))
    }
}
