//! Reads the disk into plain data: the pins that a run may edit, and the roots that those pins belong to.

mod base;
mod ignored;
pub mod leftovers;
mod pins;
mod reader;
mod roots;
mod scope;
mod shared;
mod tools;
mod walk;

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Result, bail};
use tf_config::{Files, Inputs, Loader};

pub use self::base::{Base, problem_in};
pub use self::pins::{Pins, named};
pub use self::roots::Roots;
pub use self::scope::{LockRole, Scope};
use self::walk::Listing;
use crate::settings::{Selection, is_code};

pub struct Workspace<'a> {
    selection: &'a Selection,
    pub base: Base,
    loader: Loader,
    selected: Listing,
    everything: OnceLock<Listing>,
    tracked_anyway: OnceLock<Vec<PathBuf>>,
}

impl<'a> Workspace<'a> {
    /// Lists the files, and reads none yet.
    pub fn open(selection: &'a Selection) -> Result<Self> {
        let base = Base::of(&selection.folder);
        let selected = Listing::of(selection, &base)?;
        let loader = loader(selection, Files::default());
        Ok(Self { selection, base, loader, selected, everything: OnceLock::new(), tracked_anyway: OnceLock::new() })
    }

    /// The temporary files of a run that was killed.
    pub fn leftovers(&self) -> &[PathBuf] {
        &self.selected.leftovers
    }

    /// Fails if the run cannot have seen every lock file that it selects.
    pub fn ensure_listed(&self) -> Result<()> {
        let Some(error) = self.selected.errors.first() else { return Ok(()) };
        bail!(
            "a folder cannot be read, and may hold a lock file; make the folder readable, or skip it with --exclude: {error}"
        )
    }

    /// Why folders that could hold a root were not read.
    pub fn unlisted(&self) -> &[String] {
        &self.surroundings().errors
    }

    /// Loads roots as they will be after the edits. `new_bytes` has each edited file by its real path.
    pub fn loader_after(&self, new_bytes: HashMap<PathBuf, Vec<u8>>) -> Loader {
        loader(self.selection, Files::with_edits(new_bytes))
    }

    pub fn loader(&self) -> &Loader {
        &self.loader
    }

    /// The files that limit the selected pins. A unit that the run leaves out must still work after the update.
    fn surroundings(&self) -> &Listing {
        if self.selection.is_recursive && !self.selected.is_partial && self.base.top() == self.base.real {
            &self.selected
        } else {
            self.everything.get_or_init(|| Listing::of_everything(self.selection, &self.base))
        }
    }

    /// The code files and lock files that a fresh clone has, although a .gitignore names them.
    fn tracked_anyway(&self) -> &[PathBuf] {
        self.tracked_anyway.get_or_init(|| {
            let listing = self.surroundings();
            let top =
                self.base.repository.as_ref().filter(|_| listing.has_ignored_folders || !listing.ignored.is_empty());
            let mut files = top.map(|top| ignored::tracked_anyway(top)).unwrap_or_default();
            files.retain(|file| {
                let mut names = file.strip_prefix(self.base.top()).unwrap_or(file).iter().map(OsStr::to_string_lossy);
                names.next_back().is_some_and(|name| is_code(&name)) && !names.any(|it| Selection::never_enters(&it))
            });
            files
        })
    }
}

fn loader(selection: &Selection, files: Files) -> Loader {
    Loader::new(Inputs { files, variables: None, terragrunt_registry: selection.terragrunt_registry.clone() })
}
