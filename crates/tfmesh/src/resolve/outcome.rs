//! What was decided for one pin.

use tf_versions::Version;

use crate::pin::Pin;

pub struct Decision<'a> {
    pub pin: &'a Pin,
    pub outcome: Outcome,
    /// The newest release of the pin's source, ignoring all constraints. None if the source was not looked up.
    pub latest: Option<String>,
    /// The release that the pin is changed for. None if the pin stays.
    pub moves_for: Option<Version>,
    /// Whether an earlier pin shares this pin's written version and status. A plan counts such pins as one.
    pub is_repeat: bool,
    /// Whether the pin stays because tfmesh cannot prove its move.
    pub is_unproved: bool,
    /// How many pins this one stands for, itself included.
    pub users: usize,
}

#[derive(Clone)]
pub enum Outcome {
    /// The pin gets the version or range `to`, which may be the current one.
    Take {
        to: String,
        action: Action,
        is_latest: bool,
        is_major: bool,
        /// Why the pin takes a smaller step than it would on its own.
        held_back: Option<String>,
    },
    /// A range under `--ranges keep`.
    Kept {
        admits_latest: bool,
        remark: String,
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

impl Outcome {
    /// The new version or range, if it differs from the current one.
    pub fn change(&self) -> Option<&str> {
        match self {
            Self::Take { to, action, .. } if *action != Action::None => Some(to),
            _ => None,
        }
    }

    pub fn action(&self) -> Action {
        match self {
            Self::Take { action, .. } => *action,
            _ => Action::None,
        }
    }

    pub fn status(&self) -> Status {
        match self {
            Self::Take { is_latest: true, .. } => Status::LatestAvailable,
            Self::Take { is_latest: false, .. } => Status::LatestAllowed,
            Self::NothingSuitable => Status::NothingSuitable,
            Self::Kept { .. } | Self::LeftAlone(_) => Status::LeftAlone,
            Self::Failed(_) => Status::Failed,
        }
    }

    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Take { held_back, .. } => held_back.as_deref(),
            Self::Kept { remark: reason, .. } | Self::LeftAlone(reason) | Self::Failed(reason) => Some(reason),
            Self::NothingSuitable => None,
        }
    }

    /// Whether the lookup showed that the pin may take nothing newer.
    pub fn is_current(&self) -> bool {
        matches!(self, Self::Take { action: Action::None, .. } | Self::Kept { admits_latest: true, .. })
    }
}
