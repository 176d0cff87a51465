//! What is to become of one pin.

use tf_versions::{Constraint, Operator};

use crate::lookup::Published;
use crate::pin::{Pin, Spelled, Target};
use crate::policy::Policy;

#[expect(clippy::large_enum_variant, reason = "nearly every decision is the large one")]
pub enum Decision {
    /// Which may be the current version.
    Take {
        from: Spelled,
        to: Spelled,
        is_latest: bool,
    },
    NothingSuitable,
    LeftAlone(String),
    Failed(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Upgrade,
    Downgrade,
    None,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    LatestAvailable,
    LatestAllowed,
    NothingSuitable,
    LeftAlone,
    Failed,
}

/// A pin that is worth asking its source about.
pub struct Movable {
    current: Spelled,
    constraint: Option<Constraint>,
}

impl Movable {
    /// The error says why the pin is left alone.
    pub fn of(pin: &Pin, policy: Policy<'_>) -> Result<Self, String> {
        if let Some(rule) = policy.ignored_by {
            return Err(format!("the rule at {rule} ignores it"));
        }
        let current = pin.version()?;
        if current.has_component_suffix() {
            return Err("its suffix may name a component and not a prerelease".into());
        }
        if pin.is_source_computed {
            return Err("its source is computed".into());
        }
        Ok(Self {
            current,
            constraint: if policy.ignore_constraints { None } else { pin.comment.constraint(pin.rules())? },
        })
    }

    pub fn decide(self, pin: &Pin, published: &Published, policy: Policy<'_>) -> Decision {
        if published.has_only_a_branch(&self.current) {
            return Decision::LeftAlone("its ref is a branch".into());
        }
        let choices = published.choices(Some(&self.current));
        // `required_version` cannot name a prerelease at all.
        let takes_prerelease = !policy.exclude_prerelease && pin.target != Target::Terraform;
        let is_suitable = |choice: &&Spelled| {
            (takes_prerelease || !choice.version.is_prerelease())
                && !choice.has_component_suffix()
                && is_allowed(choice, self.constraint.as_ref())
        };
        let Some(best) = choices.iter().find(is_suitable) else { return Decision::NothingSuitable };
        if best.version <= self.current.version
            && let Some(newer) =
                published.respelled(&self.current).iter().find(is_suitable).filter(|tag| tag.version > best.version)
        {
            return Decision::LeftAlone(format!("newer tags have another prefix; `tfmesh set` can move it to {newer}"));
        }
        let is_latest = !choices.iter().any(|other| other.version > best.version && !other.version.is_prerelease());
        let to = if *best == self.current { self.current.clone() } else { best.clone() };
        Decision::Take { from: self.current, to, is_latest }
    }
}

/// A constraint lets in a prerelease only by naming it.
pub fn is_allowed(choice: &Spelled, constraint: Option<&Constraint>) -> bool {
    constraint.is_none_or(|constraint| {
        let is_named = || constraint.clauses().iter().any(|clause| clause.operator == Operator::Equal);
        constraint.allows(&choice.version) && (!choice.version.is_prerelease() || is_named())
    })
}

impl Decision {
    /// The new version, if it is another.
    pub fn change(&self) -> Option<&Spelled> {
        match self {
            Self::Take { from, to, .. } => (from != to).then_some(to),
            _ => None,
        }
    }

    pub fn action(&self) -> Action {
        match self {
            Self::Take { from, to, .. } if to.version > from.version => Action::Upgrade,
            Self::Take { from, to, .. } if to.version < from.version => Action::Downgrade,
            _ => Action::None,
        }
    }

    pub fn status(&self) -> Status {
        match self {
            Self::Take { is_latest: true, .. } => Status::LatestAvailable,
            Self::Take { is_latest: false, .. } => Status::LatestAllowed,
            Self::NothingSuitable => Status::NothingSuitable,
            Self::LeftAlone(_) => Status::LeftAlone,
            Self::Failed(_) => Status::Failed,
        }
    }
}
