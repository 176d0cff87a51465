//! How far each pin may move. In order of precedence, this comes from the flags, the variables, the rules in
//! `.tfmesh.toml` and that file's top-level settings.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use crate::config::{MaxBump, Ranges, Rule};
use crate::options::Options;
use crate::pattern::{Paths, SourceGlob};
use crate::pin::Pin;
use crate::usage::WrongUsage;

#[derive(Clone)]
pub struct Policy<'a> {
    pub exclude_prerelease: bool,
    /// Whether to ignore constraint comments. A rule's constraint still applies.
    pub ignore_constraints: bool,
    pub max_bump: MaxBump,
    /// None leaves a range alone without looking its source up. `--recursive` implies `Keep`.
    pub ranges: Option<Ranges>,
    /// The constraints from rules. They apply in addition to any constraint comment.
    pub constraints: BTreeSet<&'a str>,
    /// The `FILE:LINE` of a rule that says to ignore the pin.
    pub ignored_by: Option<&'a str>,
}

pub struct Policies<'a> {
    default: Policy<'a>,
    rules: &'a [Rule],
    /// Set by a flag or a variable. No rule can override `max_bump` or `ranges` then.
    max_bump: Option<MaxBump>,
    ranges: Option<Ranges>,
    sources: Vec<SourceGlob>,
}

impl<'a> Policies<'a> {
    pub fn new(options: &'a Options<'_>) -> Result<Self> {
        let file = &options.config.settings;
        let default = Policy {
            exclude_prerelease: options.switch_or("exclude-prerelease", file.exclude_prerelease)?,
            ignore_constraints: options.switch_or("ignore-constraints", file.ignore_constraints)?,
            max_bump: file.max_bump.unwrap_or_default(),
            ranges: file.ranges.or(options.is_recursive()?.then_some(Ranges::Keep)),
            constraints: BTreeSet::new(),
            ignored_by: None,
        };
        let sources = options.list("source").unwrap_or_else(|| file.source.list()).into_iter().map(SourceGlob::new);
        let sources = sources
            .collect::<Result<_, _>>()
            .map_err(|cause| WrongUsage(format!("bad value for --source: {cause}")))?;
        let (max_bump, ranges) = (options.value("max-bump")?, options.value("ranges")?);
        Ok(Self { default, rules: &options.config.rules, max_bump, ranges, sources })
    }

    /// Whether the pin matches `--source`.
    pub fn selects(&self, pin: &Pin) -> bool {
        matches_any(&self.sources, pin)
    }

    /// A rule's `path` may match the pin's file, or a unit that uses the pin. If the units get different policies, the
    /// strictest applies.
    pub fn of(&self, pin: &Pin) -> Policy<'a> {
        let units = pin.units.iter().filter(|_| self.rules.iter().any(|rule| rule.paths.is_some()));
        let of_units = units.map(|unit| self.by_the_rules(pin, Some(&unit.join("terragrunt.hcl"))));
        let policy = of_units.reduce(Policy::strictest).unwrap_or_else(|| self.by_the_rules(pin, None));
        Policy { max_bump: self.max_bump.unwrap_or(policy.max_bump), ranges: self.ranges.or(policy.ranges), ..policy }
    }

    fn by_the_rules(&self, pin: &Pin, unit: Option<&Path>) -> Policy<'a> {
        let mut policy = self.default.clone();
        let is_named = |paths: &Paths| [&*pin.file.path].into_iter().chain(unit).any(|path| paths.matches(path, false));
        let is_for_the_pin = |rule: &&Rule| matches_any(&rule.sources, pin) && rule.paths.as_ref().is_none_or(is_named);
        for rule in self.rules.iter().filter(is_for_the_pin) {
            policy.max_bump = rule.max_bump.unwrap_or(policy.max_bump);
            policy.ranges = rule.ranges.or(policy.ranges);
            policy.constraints = rule.constraint.as_deref().map_or(policy.constraints, |text| BTreeSet::from([text]));
            policy.ignored_by = rule.ignore.map_or(policy.ignored_by, |ignore| ignore.then_some(&rule.place));
        }
        policy
    }
}

impl Policy<'_> {
    fn strictest(mut self, other: Self) -> Self {
        self.constraints.extend(other.constraints);
        let (max_bump, ranges) = (self.max_bump.min(other.max_bump), self.ranges.min(other.ranges));
        Self { max_bump, ranges, ignored_by: self.ignored_by.or(other.ignored_by), ..self }
    }
}

/// An empty list matches every source.
fn matches_any(globs: &[SourceGlob], pin: &Pin) -> bool {
    globs.is_empty() || globs.iter().any(|glob| glob.matches(pin))
}
