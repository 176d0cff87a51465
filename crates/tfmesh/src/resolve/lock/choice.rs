//! Chooses the version of one provider in a lock file.

use anyhow::{Context, Result};
use tf_config::{Provider, Root};
use tf_versions::{Constraint, Rules, Tool, Version};

use super::clauses::Clauses;
use crate::resolve::movable::number;
use crate::settings::MaxBump;

/// What the settings and the registries say about providers.
pub trait Providers: Sync {
    fn limits(&self, root: &Root, provider: &Provider) -> Limits;
    /// The versions that the tools can run.
    fn releases(&self, tool: Tool, provider: &Provider) -> Result<Vec<Version>>;
    fn is_removed(&self, tool: Tool, provider: &Provider, version: &Version) -> bool;
}

/// How far one entry may move.
pub struct Limits {
    /// The constraints of rules and comments, each with words that say where it is.
    pub bounds: Vec<(Constraint, String)>,
    pub max_bump: MaxBump,
    /// Whether a rule says to ignore the provider.
    pub is_ignored: bool,
    /// False if the run is for other pins. The entry then changes only as far as those pins need.
    pub is_selected: bool,
    /// Whether the run is for every provider. Only then does it add a missing entry that no move needs.
    pub is_for_all: bool,
    pub upgrades: bool,
    /// The version that `set` names.
    pub named: Option<Version>,
}

pub struct Chooser<'a> {
    pub provider: &'a Provider,
    pub tool: Tool,
    pub providers: &'a dyn Providers,
    pub limits: Limits,
    pub locked: Option<&'a Version>,
    /// The lowest release that one of the provider's pins moves for. A widened range may admit newer ones.
    pub preferred: Option<&'a Version>,
    /// What the modules in this checkout's downloads ask for, if a fresh clone gets other ones.
    pub on_disk: Option<&'a Clauses>,
}

impl Limits {
    /// Whether the run is meant to look at this entry, even if no move needs that.
    pub fn is_asked_for(&self) -> bool {
        self.is_selected || self.named.is_some()
    }

    /// What `--max-bump` allows from this version on.
    pub fn ceiling(&self, from: &Version) -> Option<Constraint> {
        let last = self.max_bump.fixed_places().checked_sub(1)?;
        let numbers = (0..=last).map(|place| (number(from, place) + u64::from(place == last)).to_string());
        Constraint::parse(&format!("< {}", Vec::from_iter(numbers).join(".")), Rules::Provider).ok()
    }

    /// Words that say which constraint excludes the version.
    pub fn ban_on(&self, version: &Version) -> Option<String> {
        let (bound, holder) = self.bounds.iter().find(|(bound, _)| !bound.allows(version))?;
        Some(format!("is outside `{bound}` in {holder}"))
    }
}

impl Chooser<'_> {
    /// Why the version should not be locked, although the configuration admits it.
    pub fn objection_to(&self, version: &Version) -> Option<String> {
        let is_removed = || self.providers.is_removed(self.tool, self.provider, version);
        let find =
            || self.limits.ban_on(version).or_else(|| is_removed().then(|| "was removed by its registry".into()));
        (self.limits.is_selected && !self.limits.is_ignored).then(find).flatten()
    }

    pub fn choose(&self, clauses: &Clauses) -> Result<Version> {
        if let Some(named) = self.limits.named.as_ref().filter(|named| clauses.admits(named)) {
            return Ok(named.clone());
        }
        match self.locked.filter(|locked| clauses.admits(locked)) {
            Some(locked) => Ok(self.better_than(locked, clauses)?.unwrap_or_else(|| locked.clone())),
            None => self.replacement(clauses),
        }
    }

    fn upgrades(&self) -> bool {
        self.limits.upgrades && self.limits.is_selected && !self.limits.is_ignored
    }

    fn admitted(&self, clauses: &Clauses) -> Result<Vec<Version>> {
        let mut versions = self.providers.releases(self.tool, self.provider)?;
        let constraint = clauses.constraint();
        versions.retain(|it| constraint.as_ref().map_or(!it.is_prerelease(), |all| all.select([it]).is_some()));
        Ok(versions)
    }

    /// For a version that `init` accepts. It moves only within every limit.
    fn better_than(&self, locked: &Version, clauses: &Clauses) -> Result<Option<Version>> {
        let must_leave = self.objection_to(locked).is_some();
        if !must_leave && !self.upgrades() {
            return Ok(None);
        }
        let ceiling = self.limits.ceiling(locked);
        let on_disk = self.on_disk.filter(|on_disk| on_disk.admits(locked));
        let is_better = |version: &Version| {
            (must_leave || version > locked)
                && self.limits.ban_on(version).is_none()
                && ceiling.as_ref().is_none_or(|ceiling| ceiling.allows(version))
                && on_disk.is_none_or(|on_disk| on_disk.admits(version))
        };
        Ok(self.admitted(clauses)?.into_iter().filter(is_better).max())
    }

    /// For an entry that `init` would refuse. A limit gives way if no version could satisfy it.
    fn replacement(&self, clauses: &Clauses) -> Result<Version> {
        let mut versions = self.admitted(clauses)?;
        let mut narrow = |keeps: &dyn Fn(&Version) -> bool| {
            if versions.iter().any(keeps) {
                versions.retain(keeps);
            }
        };
        narrow(&|version| self.limits.ban_on(version).is_none());
        narrow(&|version| self.on_disk.is_none_or(|on_disk| on_disk.admits(version)));
        narrow(&|version| self.upgrades() || self.preferred == Some(version));
        let ceiling = self.locked.max(self.preferred).and_then(|from| self.limits.ceiling(from));
        narrow(&|version| ceiling.as_ref().is_none_or(|ceiling| ceiling.allows(version)));
        versions.into_iter().max().with_context(|| format!("no release satisfies all of the constraints, `{clauses}`"))
    }
}
