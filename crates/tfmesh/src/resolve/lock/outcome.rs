//! What was decided for each lock file.

use std::collections::HashMap;
use std::path::PathBuf;

use super::Change;

#[derive(Default)]
pub struct Outcomes(pub Vec<Outcome>);

pub struct Outcome {
    pub path: PathBuf,
    /// The real paths of the lock file's folder, and of the folders of its local modules.
    pub folders: Vec<PathBuf>,
    pub state: State,
    /// The modules, or other parts of the configuration, that the lock file could not be checked against.
    pub unread: Vec<String>,
    pub warnings: Vec<String>,
}

pub enum State {
    Current,
    Stale {
        changes: Vec<Change>,
        /// The file's old and new text. None if this run writes nothing.
        texts: Option<(String, String)>,
    },
    /// Only `init -upgrade` can update the file. The text gives the reason.
    Left(String),
    Failed(String),
}

impl Outcomes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn stale_count(&self) -> usize {
        self.0.iter().filter(|outcome| matches!(outcome.state, State::Stale { .. })).count()
    }

    pub fn left_count(&self) -> usize {
        self.0.iter().filter(|outcome| matches!(outcome.state, State::Left(_))).count()
    }

    /// The folders whose pins must stay, each with the reason.
    pub fn held(&self) -> HashMap<PathBuf, String> {
        let of_one = |(outcome, _): (&Outcome, _)| {
            let reason = format!("{} cannot be brought up to date", outcome.path.display());
            Vec::from_iter(outcome.folders.iter().map(|folder| (folder.clone(), reason.clone())))
        };
        self.failures().flat_map(of_one).collect()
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
