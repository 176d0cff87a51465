//! Reads the disk into plain data: the pins that a run may edit, and the roots that those pins belong to.

mod base;
mod ignored;
pub mod leftovers;
mod pins;
mod reader;
mod roots;
mod shared;
mod tools;
mod walk;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Result, bail};
use tf_config::{Files, Inputs, Loader, Root};

pub use self::base::Base;
pub use self::pins::{Pins, named};
pub use self::roots::Roots;
use self::walk::Listing;
use crate::settings::Selection;

pub struct Workspace<'a> {
    selection: &'a Selection,
    pub base: Base,
    loader: Loader,
    selected: Listing,
    everything: OnceLock<Listing>,
}

impl<'a> Workspace<'a> {
    /// Lists the files, and reads none yet.
    pub fn open(selection: &'a Selection) -> Result<Self> {
        let base = Base::of(&selection.folder);
        let selected = Listing::of(selection, &base)?;
        let loader = loader(selection, Files::default());
        Ok(Self { selection, base, loader, selected, everything: OnceLock::new() })
    }

    /// The temporary files of a run that was killed.
    pub fn leftovers(&self) -> &[PathBuf] {
        &self.selected.leftovers
    }

    /// The roots that have a lock file beside a selected file.
    pub fn locked<'r>(&self, roots: &'r Roots) -> Result<Vec<&'r Root>> {
        if let Some(error) = self.selected.errors.first() {
            bail!(
                "a folder cannot be read, and may hold a lock file; make the folder readable, or skip it with \
                 --exclude: {error}"
            );
        }
        let folders = HashSet::<&Path>::from_iter(self.selected.files.iter().filter_map(|file| file.absolute.parent()));
        let is_locked = |root: &&Root| root.lock.is_some() && folders.contains(root.location.folder.as_path());
        Ok(roots.all.iter().filter(is_locked).collect())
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
        let is_in_one_folder =
            || self.selected.files.iter().all(|file| file.absolute.parent() == Some(&self.base.real));
        let suffices = if self.selection.is_recursive { !self.selected.is_partial } else { is_in_one_folder() };
        if suffices {
            &self.selected
        } else {
            self.everything.get_or_init(|| Listing::of_everything(self.selection, &self.base))
        }
    }
}

fn loader(selection: &Selection, files: Files) -> Loader {
    Loader::new(Inputs { files, variables: None, terragrunt_registry: selection.terragrunt_registry.clone() })
}
