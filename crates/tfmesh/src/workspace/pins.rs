//! The pins of the selected files. Every run finds them in the same way, and `--recursive` only decides which it keeps.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;

use super::reader::{Reached, Reader, is_unit};
use super::{Roots, Workspace, shared};
use crate::pin::{Form, Pin, Target};
use crate::settings::PinName;

pub struct Pins {
    /// Sorted by file, and then by position in the file.
    pub all: Vec<Pin>,
    /// Why files or folders could not be read.
    pub errors: Vec<String>,
}

impl Workspace<'_> {
    /// Without `roots`, every pin counts as Terraform's unless its file says otherwise. That is enough to list pins, and
    /// not to look them up.
    pub fn pins(&self, roots: Option<&Roots>) -> Pins {
        let files = &self.selected.files;
        let reader = Reader::new(files, &self.base, &self.loader);
        let mut errors = self.selected.errors.clone();
        let read: Vec<_> = files.par_iter().map(|listed| reader.read(listed)).collect();
        let read =
            read.into_iter().map(|found| found.map_err(|error| errors.push(error.to_string())).unwrap_or_default());
        let mut pins = reader.merge(read.collect());
        borrow_sources(&mut pins);
        if self.selection.is_recursive {
            pins.retain_mut(Pin::account_for);
            shared::hold_back(&mut pins, &self.pins_left_out(&reader));
        } else {
            pins.retain(|pin| pin.form != Form::Indirect && pin.is_remote());
            for pin in pins.iter_mut().filter(|pin| pin.form == Form::Composed) {
                pin.obstacle =
                    Some("the value is computed, and tfmesh follows such a value only with --recursive".into());
            }
        }
        let all = match roots {
            Some(roots) => self.with_tools(pins, roots),
            None => pins,
        };
        Pins { all, errors }
    }

    /// The pins of the units that are not selected. A unit that cannot be read is skipped, because Terragrunt cannot
    /// run it either.
    fn pins_left_out(&self, reader: &Reader<'_>) -> Vec<Pin> {
        let units = self.surroundings().files.par_iter().filter(|other| is_unit(&other.path));
        let left_out = units.filter(|unit| self.selected.find(&unit.absolute).is_none());
        left_out.filter_map(|unit| reader.read(unit).ok()).flat_map_iter(Reached::own_pins).collect()
    }

    /// The pins that these files hold, whether the run selects the files or not.
    pub fn pins_in(&self, files: &HashSet<&Path>) -> Vec<Pin> {
        let reader = Reader::new(&self.selected.files, &self.base, &self.loader);
        let listed = files.par_iter().filter_map(|file| self.surroundings().find(file));
        listed.filter_map(|file| reader.read(file).ok()).flat_map_iter(Reached::own_pins).collect()
    }
}

impl Pins {
    /// The pins, or an error if any file could not be read. Use this where an unreadable file could make the answer
    /// wrong.
    pub fn whole(&self) -> Result<&[Pin]> {
        ensure!(self.errors.is_empty(), "{}", self.errors.join("; "));
        Ok(&self.all)
    }
}

/// Every pin of that name. If there is none, the error suggests the most similar name.
pub fn named<'a>(pins: &'a [Pin], wanted: &PinName) -> Result<Vec<&'a Pin>> {
    let found: Vec<&Pin> = pins.iter().filter(|pin| wanted.matches(pin)).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let target = wanted.target;
    let name = wanted.name.as_deref().unwrap_or_default();
    let names = BTreeSet::from_iter(pins.iter().filter(|pin| pin.target == target).map(|pin| pin.name.as_str()));
    let likeness = |known: &str| strsim::jaro_winkler(&name.to_lowercase(), &known.to_lowercase());
    match names.iter().max_by(|one, other| likeness(one).total_cmp(&likeness(other))) {
        Some(nearest) => {
            bail!("there is no {target} {name:?}; did you mean {nearest:?}? `tfmesh get {target}s` lists them")
        }
        None => bail!(
            "no {target} is pinned in the files that tfmesh read; check --terraform-folder and --terraform-file-pattern. \
             Subfolders are read only with --recursive"
        ),
    }
}

/// A `provider` block or an override file can give a version without a source. Such a pin takes the source from the pin
/// of the same name in its folder.
fn borrow_sources(pins: &mut [Pin]) {
    let key = |pin: &Pin| (pin.file.folder().to_owned(), pin.target, pin.name.clone());
    let lacks_source = |pin: &Pin| pin.source.is_none() && pin.target != Target::Terraform && pin.obstacle.is_none();
    let mut sources: HashMap<_, _> = pins.iter().filter(|pin| lacks_source(pin)).map(|pin| (key(pin), None)).collect();
    if sources.is_empty() {
        return;
    }
    for pin in pins.iter().filter(|pin| pin.source.is_some()) {
        sources.entry(key(pin)).and_modify(|source| source.clone_from(&pin.source));
    }
    for pin in pins.iter_mut().filter(|pin| lacks_source(pin)) {
        pin.source = sources.get(&key(pin)).cloned().flatten();
    }
}
