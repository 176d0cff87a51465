//! Which versions one pin may take, judged on its own.

use std::rc::Rc;

use tf_versions::{Constraint, Operator, Version};

use super::offer::Offer;
use super::outcome::{Action, Outcome};
use super::range::Range;
use crate::pin::{Pin, Spelled, Target, Written};
use crate::remote::Published;
use crate::settings::{MaxBump, Policy, Ranges};

/// A pin that is worth asking its source about.
pub struct Movable {
    current: Current,
    /// The constraints from the pin's comment and from its rules.
    bounds: Vec<Constraint>,
    max_bump: MaxBump,
    takes_prerelease: bool,
    /// Whether the source is known to have removed the current version.
    pub is_withdrawn: bool,
    /// The one step that `set` asks for.
    only: Option<Box<Step>>,
}

enum Current {
    Exact(Spelled),
    Range(Range, Ranges),
}

/// A pin whose source has at least one version that the pin may take.
pub struct Judged {
    movable: Movable,
    pub offer: Rc<Offer>,
    /// The version from which `--max-bump` measures a step.
    base: Option<Version>,
    /// The version that the pin would take if no other pin limited it. This may be the current version.
    pub best: Step,
}

/// A version, and the text that a pin gets for it.
#[derive(Clone)]
pub struct Step {
    pub version: Version,
    pub text: String,
}

impl Movable {
    /// The error says why the pin is left alone.
    pub fn of(pin: &Pin, policy: &Policy<'_>) -> Result<Self, String> {
        if let Some(rule) = policy.ignored_by {
            return Err(format!("the rule at {rule} ignores this pin"));
        }
        if let Some(obstacle) = &pin.obstacle {
            return Err(obstacle.to_string());
        }
        let current = Current::of(pin, policy)?;
        if pin.is_source_computed {
            return Err("the source is computed".into());
        }
        let mut bounds = Vec::new();
        if !matches!(current, Current::Range(_, Ranges::Keep)) {
            if !policy.ignore_constraints {
                bounds.extend(pin.comment.constraint(pin.rules())?);
            }
            bounds.extend(policy.rule_constraints(pin)?.into_iter().map(|rule| rule.constraint));
        }
        // `required_version` cannot name a prerelease at all.
        let takes_prerelease = policy.prereleases_excluded_by.is_none()
            && pin.target != Target::Terraform
            && matches!(&current, Current::Exact(exact) if policy.wants_prereleases || exact.version.is_prerelease());
        Ok(Self { current, bounds, max_bump: policy.max_bump, takes_prerelease, is_withdrawn: false, only: None })
    }

    /// For `set`, which has checked the step.
    pub fn only_to(current: Spelled, step: Step) -> Self {
        let current = Current::Exact(current);
        let max_bump = MaxBump::Major;
        Self {
            current,
            bounds: Vec::new(),
            max_bump,
            takes_prerelease: true,
            is_withdrawn: false,
            only: Some(step.into()),
        }
    }

    pub fn exact(&self) -> Option<&Spelled> {
        match &self.current {
            Current::Exact(current) => Some(current),
            Current::Range(..) => None,
        }
    }

    /// The outcome if the lookup failed. A kept range is looked up only for information, so it does not count as
    /// failed.
    pub fn without_answer(&self, cause: &str) -> Outcome {
        match self.current {
            Current::Range(_, Ranges::Keep) => {
                Outcome::LeftAlone(format!("the range is kept, and the newest release is unknown: {cause}"))
            }
            _ => Outcome::Failed(cause.into()),
        }
    }

    pub fn latest<'a>(&self, offer: &'a Offer) -> Option<&'a Spelled> {
        offer.releases().find(|release| !self.is_mistyped(release, offer))
    }

    /// The error is the outcome of a pin that cannot move.
    pub fn judge(self, published: &Published, offer: Rc<Offer>) -> Result<Judged, Outcome> {
        if let Some(best) = self.only.as_deref().cloned() {
            return Ok(Judged { best, movable: self, offer, base: None });
        }
        let base = match &self.current {
            Current::Exact(current) if published.has_only_a_branch(current) => {
                return Err(Outcome::LeftAlone("the ref is a branch".into()));
            }
            Current::Exact(current) => Some(&current.version),
            Current::Range(..) if offer.are_tags => {
                return Err(Outcome::LeftAlone("the value is a range, but a git source needs an exact tag".into()));
            }
            Current::Range(range, Ranges::Keep) => return Err(kept(range, self.latest(&offer))),
            Current::Range(range, _) => range
                .lower_bound()
                .or_else(|| offer.releases().map(|release| &release.version).find(|version| range.admits(version))),
        };
        let base = base.cloned();
        let best = offer.choices.iter().find_map(|choice| self.step_to(choice, base.as_ref(), &offer));
        if let Some(reason) = self.exact().and_then(|current| self.reason_to_stay(current, best.as_ref(), &offer)) {
            return Err(Outcome::LeftAlone(reason));
        }
        Ok(Judged { best: best.ok_or(Outcome::NothingSuitable)?, movable: self, offer, base })
    }

    fn step_to(&self, choice: &Spelled, base: Option<&Version>, offer: &Offer) -> Option<Step> {
        if !self.is_within_bounds(choice, base) || !self.has_the_form(choice, offer) {
            return None;
        }
        let text = match &self.current {
            Current::Exact(current) if current.version == choice.version => current.to_string(),
            Current::Exact(_) => choice.to_string(),
            Current::Range(range, mode) => range.moved_to(&choice.version, *mode)?,
        };
        Some(Step { version: choice.version.clone(), text })
    }

    fn is_within_bounds(&self, choice: &Spelled, base: Option<&Version>) -> bool {
        let is_downgrade = self.exact().is_some_and(|current| choice.version < current.version);
        let fixed_places = if is_downgrade { 0 } else { self.max_bump.fixed_places() };
        (0..fixed_places).all(|place| base.is_some_and(|base| number(base, place) == number(&choice.version, place)))
            && (self.takes_prerelease || !choice.version.is_prerelease())
            && self.bounds.iter().all(|bound| is_allowed(choice, bound))
    }

    /// A pin moves only to a tag with as many numbers. So a moving tag such as `v2.1` stays a moving tag, and a fixed
    /// tag such as `v2.1.0` stays fixed.
    fn has_the_form(&self, choice: &Spelled, offer: &Offer) -> bool {
        let is_as_precise = |current: &Spelled| current.version.numbers().len() == choice.version.numbers().len();
        !offer.are_tags || (self.exact().is_none_or(is_as_precise) && !self.is_mistyped(choice, offer))
    }

    fn is_mistyped(&self, choice: &Spelled, offer: &Offer) -> bool {
        offer.are_tags && self.exact().is_some_and(|current| choice.is_padded_unlike(current))
    }

    fn reason_to_stay(&self, current: &Spelled, best: Option<&Step>, offer: &Offer) -> Option<String> {
        let reached = best.map_or(&current.version, |best| &best.version);
        if *reached > current.version {
            return None;
        }
        if *reached < current.version && !self.must_leave(&current.version) {
            return Some(match current.version.is_prerelease() {
                true => "the pin is a prerelease, and no allowed release is newer".into(),
                false => "the source does not list this version, and no allowed release is newer".into(),
            });
        }
        // `v2.2.1` is not newer than the moving tag `v2.2`, because that tag probably points to it.
        let precision = current.version.numbers().len();
        let is_led_to = |tag: &Spelled| {
            tag.version.numbers().len() > precision && tag.version.numbers().starts_with(reached.numbers())
        };
        let newer = |tags: &[Spelled]| {
            let mut newer = tags.iter().take_while(|tag| tag.version > *reached);
            let is_suitable = |tag: &&Spelled| {
                self.is_within_bounds(tag, Some(&current.version)) && !self.is_mistyped(tag, offer) && !is_led_to(tag)
            };
            newer.find(is_suitable).map(|tag| format!("`tfmesh set` can move the pin to {tag}"))
        };
        let by_prefix = best.and_then(|_| newer(&offer.respelled)).map(|fix| ("another prefix", fix));
        let (difference, fix) = by_prefix.or_else(|| Some(("more or fewer numbers", newer(&offer.choices)?)))?;
        Some(format!("the newer tags have {difference}; {fix}"))
    }

    /// Whether the pin may be downgraded. A version that is merely unlisted stays, because mirrors lag. A prerelease
    /// waits for its final release, unless a constraint excludes that release or bans the prerelease.
    fn must_leave(&self, current: &Version) -> bool {
        let numbers = Vec::from_iter(current.numbers().iter().map(u64::to_string)).join(".");
        let release = numbers.parse().ok().filter(|_| current.is_prerelease());
        let excludes = |bound: &Constraint| {
            !bound.allows(release.as_ref().unwrap_or(current))
                || bound.clauses().iter().any(|it| it.operator == Operator::NotEqual && it.version == *current)
        };
        self.is_withdrawn || self.bounds.iter().any(excludes)
    }
}

impl Current {
    fn of(pin: &Pin, policy: &Policy<'_>) -> Result<Self, String> {
        match (pin.version(), &pin.written, policy.ranges) {
            (Ok(current), ..) if current.has_component_suffix() => {
                Err("the version's suffix may name a component and not a prerelease".into())
            }
            (Ok(current), ..) if pin.is_version_file && current.version.numbers().len() < 3 => {
                Err("the entry is not an exact version".into())
            }
            (Ok(current), ..) => Ok(Self::Exact(current)),
            (Err(reason), Written::Text { text, is_ref: false, .. }, Some(mode)) if !pin.is_version_file => {
                Range::parse(text, pin.range_rules()).map(|range| Self::Range(range, mode)).map_err(|cause| match cause
                {
                    tf_versions::Error::TooLong => reason.into(),
                    cause => cause.to_string(),
                })
            }
            (Err(reason), ..) => Err(reason.into()),
        }
    }
}

impl Judged {
    /// Returns None if the pin may not take this version. Only the pin's own constraint can cause a downgrade; another
    /// pin cannot.
    pub fn step_to(&self, version: &Version) -> Option<Step> {
        if let Some(only) = self.movable.only.as_deref() {
            return (only.version == *version).then(|| only.clone());
        }
        let is_pulled_down =
            |current: &Spelled| *version < current.version && !self.movable.must_leave(&current.version);
        if self.movable.exact().is_some_and(is_pulled_down) {
            return None;
        }
        let mut spellings = self.offer.up_to(version).iter().take_while(|choice| choice.version == *version);
        spellings.find_map(|choice| self.movable.step_to(choice, self.base.as_ref(), &self.offer))
    }

    pub fn is_change(&self, step: &Step) -> bool {
        match &self.movable.current {
            Current::Exact(current) if self.movable.only.is_some() => current.to_string() != step.text,
            Current::Exact(current) => current.version != step.version,
            Current::Range(range, _) => range.text() != step.text,
        }
    }

    /// Without a step, the pin stays. `held_back` is reported only if the pin would have taken another version on its
    /// own.
    pub fn outcome(&self, step: Option<&Step>, held_back: Option<&str>) -> Outcome {
        let step = step.filter(|step| self.is_change(step));
        let latest = self.offer.releases().find(|release| self.movable.has_the_form(release, &self.offer));
        let is_latest = latest.is_none_or(|latest| match (step, &self.movable.current) {
            (Some(step), _) => latest.version <= step.version,
            (None, Current::Exact(current)) => latest.version <= current.version,
            (None, Current::Range(range, _)) => range.admits(&latest.version),
        });
        let (to, action) = match (step, &self.movable.current) {
            (Some(step), Current::Exact(current)) if step.version < current.version => {
                (step.text.clone(), Action::Downgrade)
            }
            (Some(step), _) => (step.text.clone(), Action::Upgrade),
            (None, Current::Exact(current)) => (current.to_string(), Action::None),
            (None, Current::Range(range, _)) => (range.text().into(), Action::None),
        };
        let is_major =
            step.is_some_and(|step| self.base.as_ref().is_none_or(|base| number(base, 0) != number(&step.version, 0)));
        let held_back = held_back.filter(|_| to != self.best.text).map(String::from);
        Outcome::Take { to, action, is_latest, is_major, held_back }
    }
}

fn kept(range: &Range, latest: Option<&Spelled>) -> Outcome {
    let Some(latest) = latest else {
        return Outcome::LeftAlone("the range is kept, and the source has no release".into());
    };
    let admits_latest = range.admits(&latest.version);
    let verb = if admits_latest { "allows" } else { "does not allow" };
    Outcome::Kept { admits_latest, remark: format!("the range is kept, and {verb} the newest release, {latest}") }
}

pub fn number(version: &Version, place: usize) -> u64 {
    version.numbers().get(place).copied().unwrap_or(0)
}

/// A constraint allows a prerelease only if it names that prerelease with `=`.
pub fn is_allowed(choice: &Spelled, constraint: &Constraint) -> bool {
    let is_named = || constraint.clauses().iter().any(|clause| clause.operator == Operator::Equal);
    constraint.allows(&choice.version) && (!choice.version.is_prerelease() || is_named())
}
