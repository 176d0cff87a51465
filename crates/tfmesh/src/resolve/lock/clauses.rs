//! A lock file's `constraints`. Terraform accepts only one order and spelling of the clauses.

use std::collections::BTreeSet;
use std::fmt;

use tf_versions::{Clause, Constraint, Operator, Rules, Version};

/// The clauses of several constraints, sorted and without repeats.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Clauses(BTreeSet<(Version, Kind)>);

/// The variants are in the order in which Terraform writes clauses of the same version.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Greater,
    GreaterOrEqual,
    Equal,
    WithinMinor,
    WithinMajor,
    LessOrEqual,
    Less,
    NotEqual,
}

impl Clauses {
    /// `text` must be empty or a valid constraint.
    pub fn of_text(text: &str) -> Self {
        let mut clauses = Self::default();
        Constraint::parse(text, Rules::Provider).iter().for_each(|constraint| clauses.add(constraint));
        clauses
    }

    pub fn add(&mut self, constraint: &Constraint) {
        self.0.extend(constraint.clauses().iter().map(|clause| (clause.version.clone(), Kind::of(clause))));
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.0.is_superset(&other.0)
    }

    /// None if there are no clauses.
    pub fn constraint(&self) -> Option<Constraint> {
        Constraint::parse(&self.to_string(), Rules::Provider).ok()
    }

    /// Whether tfmesh knows how Terraform would write these clauses. Terraform keeps build metadata, and has its own
    /// order for the prereleases of one version. With any other spelling, Terraform rejects the lock file.
    pub fn has_a_sure_spelling(&self) -> bool {
        let versions = || self.0.iter().map(|(version, _)| version);
        let prereleases = Vec::from_iter(versions().filter(|version| version.is_prerelease()));
        !versions().any(|version| version.as_str().contains('+'))
            && !prereleases.windows(2).any(|pair| pair[0] != pair[1] && pair[0].numbers() == pair[1].numbers())
    }

    pub fn admits(&self, version: &Version) -> bool {
        self.select([version]).is_some()
    }

    /// The version that `init` would select: the newest that the clauses allow. A prerelease counts only if a clause
    /// names it.
    pub fn select<'a>(&self, versions: impl IntoIterator<Item = &'a Version>) -> Option<&'a Version> {
        match self.constraint() {
            Some(constraint) => constraint.select(versions),
            None => versions.into_iter().filter(|version| !version.is_prerelease()).max(),
        }
    }
}

impl Kind {
    fn of(clause: &Clause) -> Self {
        match clause.operator {
            Operator::Greater => Self::Greater,
            Operator::GreaterOrEqual => Self::GreaterOrEqual,
            Operator::Equal => Self::Equal,
            Operator::LessOrEqual => Self::LessOrEqual,
            Operator::Less => Self::Less,
            Operator::NotEqual => Self::NotEqual,
            _ if clause.version.numbers().len() > 2 => Self::WithinMinor,
            _ => Self::WithinMajor,
        }
    }
}

impl fmt::Display for Clauses {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spelled = self.0.iter().map(|(version, kind)| match kind {
            Kind::Greater => format!("> {version}"),
            Kind::GreaterOrEqual => format!(">= {version}"),
            Kind::Equal => version.to_string(),
            Kind::WithinMinor => format!("~> {version}"),
            Kind::WithinMajor => {
                let number = |index: usize| version.numbers().get(index).copied().unwrap_or(0);
                format!("~> {}.{}", number(0), number(1))
            }
            Kind::LessOrEqual => format!("<= {version}"),
            Kind::Less => format!("< {version}"),
            Kind::NotEqual => format!("!= {version}"),
        });
        formatter.write_str(&Vec::from_iter(spelled).join(", "))
    }
}
