//! The run's folder, under the name that the user gave and under its real one.

use std::iter;
use std::path::{Path, PathBuf};

use tf_config::{Place, Remote, Root, Unknown};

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

    /// The folder below which every root is read.
    pub fn top(&self) -> &Path {
        self.repository.as_ref().unwrap_or(&self.real)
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

    /// Like [`Self::path`], but never empty.
    pub fn folder(&self, absolute: &Path) -> String {
        let shown = PathBuf::from_iter(self.path(absolute).components());
        if shown.as_os_str().is_empty() { ".".into() } else { shown.display().to_string() }
    }

    pub fn place(&self, place: &Place) -> Place {
        Place { path: self.path(&place.path), line: place.line }
    }

    /// A place in the repository, or else the remote module that holds the place.
    pub fn place_in(&self, root: &Root, place: &Place) -> String {
        let is_its_module =
            |remote: &&Remote| remote.module.as_ref().is_some_and(|it| Some(&*it.folder) == place.path.parent());
        let own = root.remotes.iter().find(is_its_module).or_else(|| root.remote_holding(&place.path));
        let callers = iter::successors(own, |remote| root.remote_holding(&remote.place.path));
        match callers.take(root.remotes.len()).last() {
            Some(remote) if remote.name.is_empty() => format!("the unit's source at {}", self.place(&remote.place)),
            Some(remote) => format!("module {}, which is called at {}", remote.name, self.place(&remote.place)),
            None => self.place(place).to_string(),
        }
    }

    pub fn unknown(&self, root: &Root, unknown: &Unknown) -> String {
        format!("{}: {}", self.place_in(root, &unknown.place), problem_in(root, unknown))
    }
}

/// The problem, with each path of a downloaded file given from the top of its package.
pub fn problem_in(root: &Root, unknown: &Unknown) -> String {
    let tops = root.remotes.iter().filter_map(|remote| remote.download.as_ref());
    tops.fold(unknown.problem.clone(), |problem, top| problem.replace(&*top.join("").to_string_lossy(), ""))
}

pub fn is_top_of_a_repository(folder: &Path) -> bool {
    folder.join(".git").exists()
}
