use std::fmt;
use std::str::FromStr;

use crate::{Constraint, Error, Operator, Rules, Version};

/// A user's request for a version of Terraform or OpenTofu.
#[derive(Debug, Clone)]
pub enum Request {
    /// Exactly this version. No other kind of request selects a prerelease.
    Exact(Version),
    /// Any release that the constraint allows.
    Range(Constraint),
    /// The newest release, within the constraint if there is one.
    Latest(Option<Constraint>),
}

impl Request {
    /// A version file's `min-required`: the lowest release within the constraints that [`Self::within`] adds.
    pub fn min_required() -> Self {
        Self::Latest(Some(Constraint::lowest_first()))
    }

    /// A version file's `latest:REGEX`: the newest release whose version matches.
    pub fn latest_matching(pattern: &str) -> Result<Self, Error> {
        Constraint::matching(pattern).map(|constraint| Self::Latest(Some(constraint)))
    }

    /// The newest version that satisfies the request, or the lowest one for [`Self::min_required`].
    pub fn select<'a>(&self, versions: &'a [Version]) -> Option<&'a Version> {
        let mut plain = versions.iter().filter(|version| !version.has_metadata());
        match self {
            Self::Exact(exact) => plain.find(|version| *version == exact),
            Self::Range(constraint) | Self::Latest(Some(constraint)) => constraint.select(plain),
            Self::Latest(None) => plain.filter(|version| !version.is_prerelease()).max(),
        }
    }

    /// Narrows the request by a constraint. `None` if no version could satisfy both.
    pub fn within(self, constraint: &Constraint) -> Option<Self> {
        let (both, is_latest) = match self {
            Self::Exact(ref exact) => return constraint.allows(exact).then_some(self),
            Self::Range(own) => (own.and(constraint), false),
            Self::Latest(own) => (own.map_or_else(|| constraint.clone(), |own| own.and(constraint)), true),
        };
        let lowest = both.lowest_allowed()?;
        Some(match both.clauses().iter().any(|clause| clause.operator == Operator::Equal) {
            true => both.allows(&lowest).then_some(Self::Exact(lowest))?,
            false if is_latest => Self::Latest(Some(both)),
            false => Self::Range(both),
        })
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
            Self::Exact(version) => version.fmt(formatter),
            Self::Range(constraint) => constraint.fmt(formatter),
            Self::Latest(None) => formatter.write_str("latest"),
            Self::Latest(Some(constraint)) => {
                let comma = if constraint.clauses().is_empty() { "" } else { ", " };
                write!(formatter, "{}{comma}{constraint}", constraint.keyword().as_deref().unwrap_or("latest"))
            }
        }
    }
}
