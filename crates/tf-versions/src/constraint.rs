use std::collections::BTreeSet;
use std::fmt;

use crate::{Error, MAX_LENGTH, Tool, Version};

/// Terraform has three dialects of constraint.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    /// For `required_version`. The constraint cannot name a prerelease, and 1.6.0-rc1 is compared as if it were 1.6.0.
    Core,
    Module(Tool),
    /// For a provider. `~> 1` stays below 2, whereas it has no upper bound in the other dialects. A version has no `v`,
    /// and at most three numbers.
    Provider,
}

#[derive(Debug, Clone)]
pub struct Constraint {
    clauses: Vec<Clause>,
    rules: Rules,
}

#[derive(Debug, Clone)]
pub struct Clause {
    pub operator: Operator,
    pub version: Version,
    /// Whether there is a space after the operator. With a space, a module's prerelease is never selected.
    has_gap: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Equal,
    NotEqual,
    Greater,
    GreaterOrEqual,
    Less,
    LessOrEqual,
    Pessimistic,
}

impl Operator {
    /// In the order of parsing: `>=` must be tried before `>`.
    const ALL: [Self; 7] = [
        Self::NotEqual,
        Self::GreaterOrEqual,
        Self::LessOrEqual,
        Self::Pessimistic,
        Self::Equal,
        Self::Greater,
        Self::Less,
    ];

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "=",
            Self::NotEqual => "!=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Pessimistic => "~>",
        }
    }
}

impl Constraint {
    pub fn parse(text: &str, rules: Rules) -> Result<Self, Error> {
        if text.len() > MAX_LENGTH {
            return Err(Error::TooLong);
        }
        let clauses = text.split(',').map(|clause| Clause::parse(clause, rules)).collect::<Result<_, _>>()?;
        Ok(Self { clauses, rules })
    }

    pub fn clauses(&self) -> &[Clause] {
        &self.clauses
    }

    /// A constraint with the clauses of both, under the rules of `self`.
    #[must_use]
    pub fn and(mut self, other: &Self) -> Self {
        self.clauses.extend(other.clauses.iter().cloned());
        self
    }

    /// Whether the version is within the bounds. An allowed prerelease may still not be selected: see [`Self::select`].
    pub fn allows(&self, version: &Version) -> bool {
        self.clauses.iter().all(|clause| clause.allows(version, self.rules))
    }

    /// What `init` would take: the newest allowed version, and a prerelease only if it is named.
    pub fn select<'a>(&self, published: impl IntoIterator<Item = &'a Version>) -> Option<&'a Version> {
        let may_be_taken = |version: &&Version| !version.is_prerelease() || self.names_prerelease(version);
        published.into_iter().filter(may_be_taken).filter(|version| self.allows(version)).max()
    }

    /// The lowest release that the constraint allows, published or not. `None` if the clauses contradict each other.
    pub fn lowest_allowed(&self) -> Option<Version> {
        let next = |[major, minor, patch]: [u64; 3]| (patch < i64::MAX as u64).then(|| [major, minor, patch + 1]);
        let (mut lowest, mut excluded) = ([0; 3], BTreeSet::new());
        for clause in &self.clauses {
            let bound = [0, 1, 2].map(|index| clause.version.number(index));
            match (clause.operator, clause.allows(&Version::release(bound), self.rules)) {
                (Operator::Less | Operator::LessOrEqual, _) | (Operator::NotEqual, true) => {}
                (Operator::NotEqual, false) => drop(excluded.insert(bound)),
                (_, true) => lowest = lowest.max(bound),
                (_, false) => lowest = lowest.max(next(bound)?),
            }
        }
        while excluded.contains(&lowest) {
            lowest = next(lowest)?;
        }
        // Only an upper bound can refuse this version, and that bound then refuses every later version too.
        Some(Version::release(lowest)).filter(|lowest| self.allows(lowest))
    }

    fn names_prerelease(&self, version: &Version) -> bool {
        let is_named =
            self.clauses.iter().any(|clause| clause.operator == Operator::Equal && clause.version == *version);
        match self.rules {
            Rules::Core => false,
            Rules::Provider => is_named,
            // To select a prerelease, both tools parse a module's constraint again, with a stricter parser.
            Rules::Module(tool) => {
                let is_plain = |clause: &Clause| !clause.has_gap && (tool == Tool::OpenTofu || !clause.has_prefix());
                is_named && self.clauses.iter().all(is_plain)
            }
        }
    }
}

impl Clause {
    fn parse(text: &str, rules: Rules) -> Result<Self, Error> {
        let text = text.trim_ascii();
        let split =
            Operator::ALL.into_iter().find_map(|operator| Some((operator, text.strip_prefix(operator.symbol())?)));
        let (operator, rest) = split.unwrap_or((Operator::Equal, text));
        let version: Version = rest.trim_ascii_start().parse().map_err(|_| Error::Constraint)?;
        let gap = &rest[..rest.len() - version.as_str().len()];
        let clause = Self { operator, has_gap: !gap.is_empty(), version };

        let Self { version, .. } = &clause;
        let lacks_dash = version.is_prerelease() && !version.as_str().contains(&format!("-{}", version.prerelease));
        match rules {
            Rules::Core if version.is_prerelease() => Err(Error::Prerelease),
            Rules::Provider if clause.has_prefix() || version.numbers.len() > 3 || gap.len() > 1 || lacks_dash => {
                Err(Error::ProviderConstraint)
            }
            _ => Ok(clause),
        }
    }

    fn has_prefix(&self) -> bool {
        self.version.as_str().starts_with('v')
    }

    fn allows(&self, version: &Version, rules: Rules) -> bool {
        let bound = &self.version;
        let order = if rules == Rules::Core { version.cmp_numbers(bound) } else { version.cmp(bound) };
        let is_same = order.is_eq() && (rules != Rules::Provider || version.metadata == bound.metadata);
        // Among modules, a prerelease is only ever compared with another of the same release.
        let is_module = matches!(rules, Rules::Module(_));
        let is_comparable =
            !is_module || !version.is_prerelease() || (bound.is_prerelease() && version.cmp_numbers(bound).is_eq());
        match self.operator {
            Operator::Equal => is_same,
            Operator::NotEqual => !is_same,
            _ if !is_comparable => false,
            Operator::Greater => order.is_gt(),
            Operator::GreaterOrEqual => order.is_ge(),
            Operator::Less => order.is_lt(),
            Operator::LessOrEqual => order.is_le(),
            Operator::Pessimistic if is_module && bound.is_prerelease() && !version.is_prerelease() => false,
            Operator::Pessimistic => {
                let fixed = (bound.numbers.len() - 1).max(usize::from(rules == Rules::Provider));
                order.is_ge()
                    && bound.numbers.len() <= version.numbers.len().max(3)
                    && (0..fixed).all(|index| version.number(index) == bound.number(index))
            }
        }
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |clause: &Clause| {
            format!("{}{}{}", clause.operator.symbol(), if clause.has_gap { " " } else { "" }, clause.version.as_str())
        };
        formatter.write_str(&self.clauses.iter().map(show).collect::<Vec<_>>().join(", "))
    }
}
