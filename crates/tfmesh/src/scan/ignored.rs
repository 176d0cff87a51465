//! The paths that .gitignore files exclude. The files apply even outside a git repository.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use tf_config::{Error, File};

use crate::report;

/// The .gitignore files that apply in one folder, nearest first. Paths are absolute.
#[derive(Clone, Default)]
pub struct Ignored(Option<Arc<(Gitignore, Ignored)>>);

impl Ignored {
    /// Adds the .gitignore of `folder`, if there is one. As in git, a line that is not a valid pattern matches nothing.
    pub fn and_that_of(self, folder: &Path) -> Self {
        let file = match read(folder) {
            Ok(Some(file)) => file,
            Ok(None) => return self,
            Err(error) => {
                warn_once(format!(
                    "warning: {error}. tfmesh does not use this file, so it also reads the paths that the file lists"
                ));
                return self;
            }
        };
        let mut builder = GitignoreBuilder::new(folder);
        for line in String::from_utf8_lossy(&file.bytes).trim_start_matches('\u{feff}').lines() {
            let _ = builder.add_line(None, line);
        }
        match builder.build() {
            Ok(lines) => Self(Some(Arc::new((lines, self)))),
            Err(_) => self,
        }
    }

    pub fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let files = std::iter::successors(self.0.as_deref(), |(_, above)| above.0.as_deref());
        let verdict = files.map(|(lines, _)| lines.matched(path, is_folder)).find(|verdict| !verdict.is_none());
        verdict.is_some_and(|verdict| verdict.is_ignore())
    }
}

/// Git finds no patterns in a file that is UTF-16 or whose lines end in CR alone, so such a file is an error here.
fn read(folder: &Path) -> Result<Option<File>, Error> {
    let Some(file) = File::read_small_if_present(&folder.join(".gitignore"))? else { return Ok(None) };
    file.start()?;
    Ok(Some(file))
}

/// A run may list the same folder several times.
fn warn_once(warning: String) {
    static SHOWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SHOWN.lock().unwrap_or_else(PoisonError::into_inner).insert(warning.clone()) {
        report::note(&warning);
    }
}
