//! What was decided for each lock file.

use std::collections::BTreeSet;
use std::path::PathBuf;

use tf_config::Provider;
use tf_config::lock_file::Entry;
use tf_versions::Version;

#[derive(Default)]
pub struct Outcomes(pub Vec<Outcome>);

pub struct Outcome {
    pub path: PathBuf,
    pub state: State,
    /// The modules, or other parts of the configuration, that the lock file could not be checked against.
    pub unread: Vec<String>,
    /// The versions that should not be locked, and that nothing can replace.
    pub stuck: Vec<String>,
    pub warnings: Vec<String>,
}

pub enum State {
    Current,
    Stale {
        changes: Vec<Change>,
        /// The file's old and new text. None if this run writes nothing.
        texts: Option<(String, String)>,
    },
    /// The file is wrong, and only the real tool can correct it. The text gives the reason.
    Left(String),
    /// The file works, and only the real tool can upgrade it. The text gives the reason.
    Held(String),
    /// `--run-init` is to update the file.
    ByInit,
    Failed(String),
}

#[derive(Clone)]
pub struct Change {
    pub provider: Provider,
    pub from: Option<Entry>,
    /// None removes the entry. A new version's hashes are added later, by `Hasher`.
    pub to: Option<Entry>,
    /// The id of the key that signed the new hashes.
    pub signer: Option<String>,
}

impl Change {
    /// None if the entry is like that already.
    pub(super) fn between(
        provider: &Provider,
        from: Option<&Entry>,
        version: Version,
        constraints: String,
    ) -> Option<Self> {
        let kept = from.filter(|from| from.version == version);
        if kept.is_some_and(|kept| kept.constraints == constraints) {
            return None;
        }
        let (version, hashes) =
            kept.map_or((version, BTreeSet::new()), |kept| (kept.version.clone(), kept.hashes.clone()));
        let to = Some(Entry { version, constraints, hashes });
        Some(Self { provider: provider.clone(), from: from.cloned(), to, signer: None })
    }

    pub(super) fn removal(provider: &Provider, from: &Entry) -> Self {
        Self { provider: provider.clone(), from: Some(from.clone()), to: None, signer: None }
    }

    pub fn new_version(&self) -> Option<&Version> {
        let to = &self.to.as_ref()?.version;
        self.from.as_ref().is_none_or(|from| from.version != *to).then_some(to)
    }
}

impl Outcomes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn stale_count(&self) -> usize {
        self.count(|state| matches!(state, State::Stale { .. } | State::ByInit))
    }

    pub fn left_count(&self) -> usize {
        self.count(|state| matches!(state, State::Left(_)))
    }

    pub fn held_count(&self) -> usize {
        self.count(|state| matches!(state, State::Held(_)))
    }

    fn count(&self, counts: fn(&State) -> bool) -> usize {
        self.0.iter().filter(|outcome| counts(&outcome.state)).count()
    }

    pub fn has_stuck(&self) -> bool {
        self.0.iter().any(|outcome| !outcome.stuck.is_empty())
    }

    pub fn errors(&self) -> Vec<String> {
        self.failures().map(|(outcome, cause)| format!("{}: {cause}", outcome.path.display())).collect()
    }

    pub fn failures(&self) -> impl Iterator<Item = (&Outcome, &String)> {
        self.0.iter().filter_map(|outcome| match &outcome.state {
            State::Failed(cause) => Some((outcome, cause)),
            _ => None,
        })
    }
}
