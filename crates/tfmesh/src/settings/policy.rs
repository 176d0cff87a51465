//! How far each pin may move. In order of precedence, this comes from the flags, the variables, the rules in
//! `.tfmesh.toml` and that file's top-level keys.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use tf_versions::Constraint;

use super::options::{Options, Origin, Setting};
use super::patterns::{SourceGlob, SourceNames};
use super::rules::Rules;
use super::unused::{self, UnusedSource};
use super::values::{MaxBump, Ranges};
use crate::pin::{Pin, TerragruntRegistry};

/// The limits on one pin.
#[derive(Clone)]
pub struct Policy<'a> {
    /// Where the user said to leave prereleases out.
    pub prereleases_excluded_by: Option<&'a Origin>,
    /// Whether the user said `--exclude-prerelease=false`. Only then may a stable pin move to a prerelease.
    pub wants_prereleases: bool,
    /// Whether to ignore constraint comments. A rule's constraint still applies.
    pub ignore_constraints: bool,
    pub max_bump: MaxBump,
    /// None leaves a range alone without looking its source up. `--recursive` implies `Keep`.
    pub ranges: Option<Ranges>,
    /// The constraints from rules, each with its rule's `FILE:LINE`. They apply in addition to any constraint comment.
    constraints: BTreeMap<&'a str, &'a str>,
    /// The `FILE:LINE` of a rule that says to ignore the pin.
    pub ignored_by: Option<&'a str>,
}

pub struct RuleConstraint<'a> {
    pub constraint: Constraint,
    pub text: &'a str,
    /// The rule's `FILE:LINE`.
    pub place: &'a str,
}

pub struct Policies {
    exclude_prerelease: Option<Setting<bool>>,
    ignore_constraints: bool,
    /// From a flag or a variable, which beat the rules.
    above_rules: Steps,
    rules: Arc<Rules>,
    /// From the file's top-level keys, which the rules beat.
    below_rules: Steps,
    /// No setting can raise this.
    largest_bump: MaxBump,
    /// Empty selects every source.
    sources: Vec<SourceGlob>,
    terragrunt_registry: TerragruntRegistry,
}

#[derive(Default)]
struct Steps {
    max_bump: Option<MaxBump>,
    ranges: Option<Ranges>,
}

impl Policies {
    /// For `get` and `set`, which check a version and choose none.
    pub(super) fn for_checks(options: &Options<'_>) -> Result<Self> {
        let keys = &options.file.keys;
        Ok(Self {
            exclude_prerelease: options.switch("exclude-prerelease", keys.exclude_prerelease)?,
            ignore_constraints: options.turned_on("ignore-constraints", keys.ignore_constraints)?.is_some(),
            above_rules: Steps::default(),
            rules: options.file.rules.clone(),
            below_rules: Steps::default(),
            largest_bump: MaxBump::Major,
            sources: Vec::new(),
            terragrunt_registry: options.variables.terragrunt_registry(),
        })
    }

    pub(super) fn for_updates(options: &Options<'_>, is_recursive: bool) -> Result<Self> {
        let keys = &options.file.keys;
        let ranges = keys.ranges.or(is_recursive.then_some(Ranges::Keep));
        Ok(Self {
            above_rules: Steps { max_bump: options.parsed("max-bump")?, ranges: options.parsed("ranges")? },
            below_rules: Steps { max_bump: keys.max_bump, ranges },
            largest_bump: if options.is_on("no-major")? { MaxBump::Minor } else { MaxBump::Major },
            sources: options.list("source", &keys.source).parse_each(SourceGlob::new)?,
            ..Self::for_checks(options)?
        })
    }

    /// For `lock`, which takes no `--source`.
    pub(super) fn for_lock_files(options: &Options<'_>) -> Result<Self> {
        Ok(Self { sources: Vec::new(), ..Self::for_updates(options, false)? })
    }

    /// For `set source GLOB`.
    pub(super) fn only_for(self, source: SourceGlob) -> Self {
        Self { sources: vec![source], ..self }
    }

    /// The patterns in the rules' `source` that match none of these pins.
    pub fn unused_sources<'a>(&'a self, pins: &[&'a Pin]) -> Vec<UnusedSource<'a>> {
        unused::sources(&self.rules, pins, &self.terragrunt_registry)
    }

    /// A pattern for `--source` that selects the pin's source. It holds no credential.
    pub fn pattern_for(&self, pin: &Pin) -> String {
        globset::escape(SourceNames::of(pin, &self.terragrunt_registry).shortest())
    }

    pub fn selects_every_source(&self) -> bool {
        self.sources.is_empty()
    }

    /// Whether the pin matches `--source`, or the pattern of `set source`.
    pub fn selects(&self, pin: &Pin) -> bool {
        if self.sources.is_empty() {
            return true;
        }
        let names = SourceNames::of(pin, &self.terragrunt_registry);
        self.sources.iter().any(|glob| glob.matches(&names))
    }

    /// A rule's `path` may match the pin's file, or a unit that uses the pin. If the units get different policies, the
    /// strictest applies.
    pub fn of(&self, pin: &Pin) -> Policy<'_> {
        let mut policy = self.without_rules();
        if !self.rules.is_empty() {
            let names = SourceNames::of(pin, &self.terragrunt_registry);
            let file = self.rules.relative(&pin.file.path);
            let by_the_rules =
                |unit: Option<PathBuf>| self.by_the_rules(&names, &Vec::from_iter(file.iter().cloned().chain(unit)));
            let units = pin.units.iter().map(|unit| self.rules.relative(&unit.folder().join("terragrunt.hcl")));
            policy = units.map(by_the_rules).reduce(Policy::strictest).unwrap_or_else(|| by_the_rules(None));
        }
        self.overridden(policy)
    }

    /// For a lock file's entry. A rule's `path` may match any of `files`.
    pub fn of_entry(&self, entry: &Pin, files: impl Iterator<Item = PathBuf>) -> Policy<'_> {
        if self.rules.is_empty() {
            return self.overridden(self.without_rules());
        }
        let paths = Vec::from_iter(files.filter_map(|file| self.rules.relative(&file)));
        self.overridden(self.by_the_rules(&SourceNames::of(entry, &self.terragrunt_registry), &paths))
    }

    fn overridden<'p>(&self, mut policy: Policy<'p>) -> Policy<'p> {
        policy.max_bump = self.above_rules.max_bump.unwrap_or(policy.max_bump).min(self.largest_bump);
        policy.ranges = self.above_rules.ranges.or(policy.ranges);
        policy
    }

    fn without_rules(&self) -> Policy<'_> {
        let exclude = self.exclude_prerelease.as_ref();
        Policy {
            prereleases_excluded_by: exclude.filter(|switch| switch.value).map(|switch| &switch.origin),
            wants_prereleases: exclude.is_some_and(|switch| !switch.value),
            ignore_constraints: self.ignore_constraints,
            max_bump: self.below_rules.max_bump.unwrap_or_default(),
            ranges: self.below_rules.ranges,
            constraints: BTreeMap::new(),
            ignored_by: None,
        }
    }

    fn by_the_rules(&self, names: &SourceNames, paths: &[PathBuf]) -> Policy<'_> {
        let mut policy = self.without_rules();
        for rule in self.rules.matching(names, paths) {
            policy.max_bump = rule.max_bump.unwrap_or(policy.max_bump);
            policy.ranges = rule.ranges.or(policy.ranges);
            if let Some(text) = &rule.constraint {
                policy.constrain(text, &rule.place);
            }
            policy.ignored_by = rule.ignore.map_or(policy.ignored_by, |ignore| ignore.then_some(&rule.place));
        }
        policy
    }
}

impl<'a> Policy<'a> {
    /// The rules' constraints, read as this kind of pin reads a constraint.
    pub fn rule_constraints(&self, pin: &Pin) -> Result<Vec<RuleConstraint<'a>>, String> {
        let parse = |(&text, &place): (&&'a str, &&'a str)| match Constraint::parse(text, pin.rules()) {
            Ok(constraint) => Ok(RuleConstraint { constraint, text, place }),
            Err(cause) => Err(format!("a rule's constraint is not valid for this kind of pin: {cause}")),
        };
        self.constraints.iter().map(parse).collect()
    }

    /// A later constraint replaces the earlier ones, except for their `!=` clauses, so that a banned release stays
    /// banned. A constraint that only bans releases replaces nothing.
    fn constrain(&mut self, text: &'a str, place: &'a str) {
        let clauses = |text: &'a str| text.split(',').map(str::trim);
        let is_ban = |clause: &str| clause.starts_with("!=");
        if !clauses(text).all(is_ban) {
            let earlier = self.constraints.iter().flat_map(|(&text, &place)| clauses(text).map(move |it| (it, place)));
            self.constraints = earlier.filter(|(clause, _)| is_ban(clause)).collect();
        }
        self.constraints.insert(text, place);
    }

    fn strictest(mut self, other: Self) -> Self {
        self.constraints.extend(other.constraints);
        self.max_bump = self.max_bump.min(other.max_bump);
        self.ranges = self.ranges.min(other.ranges);
        self.ignored_by = self.ignored_by.or(other.ignored_by);
        self
    }
}
