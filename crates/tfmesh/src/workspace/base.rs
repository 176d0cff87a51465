//! The run's folder, under the name that the user gave and under its real one.

use std::path::{Path, PathBuf};

use tf_config::{Place, Unknown};

use crate::settings::absolute;

#[derive(Clone)]
pub struct Base {
    /// Empty for the current folder.
    pub shown: PathBuf,
    /// With links followed, as git and the engine see the folder.
    pub real: PathBuf,
    /// The top of the git repository that holds the folder.
    pub repository: Option<PathBuf>,
}

impl Base {
    pub fn of(folder: &Path) -> Self {
        let real = Path::new(".").join(folder).canonicalize().unwrap_or_else(|_| absolute(folder));
        let repository = real.ancestors().find(|folder| is_top_of_a_repository(folder)).map(Path::to_owned);
        Self { shown: folder.strip_prefix(".").unwrap_or(folder).to_owned(), real, repository }
    }

    /// An absolute path as the user would write it.
    pub fn path(&self, absolute: &Path) -> PathBuf {
        let mut shown = self.shown.clone();
        for folder in self.real.ancestors() {
            match absolute.strip_prefix(folder) {
                Ok(rest) => return shown.join(rest),
                Err(_) => shown.push(".."),
            }
        }
        absolute.to_owned()
    }

    pub fn place(&self, place: &Place) -> Place {
        Place { path: self.path(&place.path), line: place.line }
    }

    pub fn unknown(&self, unknown: &Unknown) -> String {
        format!("{}: {}", self.place(&unknown.place), unknown.problem)
    }
}

pub fn is_top_of_a_repository(folder: &Path) -> bool {
    folder.join(".git").exists()
}
