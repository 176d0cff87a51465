//! Finding the files, and the pins in them.

mod ignored;
pub mod leftovers;
mod shared;
mod terragrunt;
mod tools;
mod walk;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use tf_config::{File, VERSION_FILES};

use self::terragrunt::{Reached, Reader, is_unit};
pub use self::walk::Subfolders;
use self::walk::{Listed, Listing};
use crate::pin::{Pin, Target};
use crate::settings::{PinName, Selection};

pub struct Scan {
    /// The folder that the run works in.
    pub folder: PathBuf,
    pub is_recursive: bool,
    /// Sorted by file, and then by position in the file.
    pub pins: Vec<Pin>,
    /// The files that could not be read.
    pub errors: Vec<anyhow::Error>,
    pub subfolders: Subfolders,
    /// The temporary files of a run that was killed.
    pub leftovers: Vec<PathBuf>,
}

impl Scan {
    pub fn run(selection: &Selection) -> Result<Self> {
        let folder = selection.folder.clone();
        let Listing { files, mut errors, subfolders, leftovers, .. } = Listing::of(selection)?;

        let mut left_out = Vec::new();
        let mut pins: Vec<Pin> = if selection.is_recursive {
            let reader = Reader::new(&files, &folder);
            if selection.has_pattern() || !selection.excluded.is_empty() {
                left_out = pins_left_out(selection, &files, &reader)?;
            }
            let found: Vec<_> = files.par_iter().map(|listed| read_any_kind(listed, &reader)).collect();
            let found = found.into_iter();
            reader.merge(found.map(|found| found.map_err(|error| errors.push(error)).unwrap_or_default()).collect())
        } else {
            let read = |listed: &Listed| Ok(with_their_tool(Pin::all_in(&File::read(&listed.path)?)?, listed));
            let found: Vec<Result<_>> = files.par_iter().map(read).collect();
            found.into_iter().flat_map(|found| found.map_err(|error| errors.push(error)).unwrap_or_default()).collect()
        };
        if let Some(tool) = selection.tool {
            pins.iter_mut().for_each(|pin| pin.folder_tool = tool);
        }
        borrow_sources(&mut pins);
        pins.retain_mut(|pin| if selection.is_recursive { pin.account_for() } else { pin.is_remote() });
        shared::hold_back(&mut pins, &left_out);
        Ok(Self { folder, is_recursive: selection.is_recursive, pins, errors, subfolders, leftovers })
    }

    /// The pins, or an error if any file could not be read. Use this where an unreadable file could make the answer
    /// wrong.
    pub fn whole(self) -> Result<Vec<Pin>> {
        ensure!(self.errors.is_empty(), "{}", Vec::from_iter(self.errors.iter().map(ToString::to_string)).join("; "));
        Ok(self.pins)
    }
}

/// What a run needs if it reads no pins.
pub struct Folders {
    /// The folders that hold any of the files which a scan would read.
    pub folders: Vec<PathBuf>,
    /// The temporary files of a run that was killed.
    pub leftovers: Vec<PathBuf>,
}

impl Folders {
    pub fn of(selection: &Selection) -> Result<Self> {
        let listing = Listing::of(selection)?;
        if let Some(error) = listing.errors.into_iter().next() {
            return Err(error.context(
                "a folder cannot be read, and may hold a lock file; make the folder readable, or skip it with \
                 --exclude",
            ));
        }
        let folders = BTreeSet::from_iter(listing.files.iter().filter_map(|file| file.path.parent()));
        Ok(Self { folders: folders.into_iter().map(PathBuf::from).collect(), leftovers: listing.leftovers })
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

/// The pins of the units that are not among `files`. A unit that cannot be read is skipped, because Terragrunt cannot
/// run it either.
fn pins_left_out(selection: &Selection, files: &[Listed], reader: &Reader<'_>) -> Result<Vec<Pin>> {
    let mut others = Listing::leniently(&selection.everything()?).files;
    others.retain(|other| is_unit(&other.path) && files.binary_search_by(|own| own.path.cmp(&other.path)).is_err());
    Ok(others.par_iter().filter_map(|other| reader.read(other).ok()).flat_map_iter(Reached::own_pins).collect())
}

fn read_any_kind(listed: &Listed, reader: &Reader<'_>) -> Result<Reached> {
    let name = listed.path.file_name().unwrap_or_default().to_string_lossy();
    if VERSION_FILES.contains(&&*name) {
        let file = File::read_small_if_present(&listed.path)?;
        let file = file.with_context(|| format!("{} is a broken symbolic link", listed.path.display()))?;
        Ok(Pin::of_version_file(&file).into())
    } else if name.trim_end_matches(".json").ends_with(".hcl") {
        reader.read(listed)
    } else {
        Ok(with_their_tool(Pin::with_language_blocks(&File::read(&listed.path)?)?, listed).into())
    }
}

fn with_their_tool(mut pins: Vec<Pin>, listed: &Listed) -> Vec<Pin> {
    for pin in &mut pins {
        (pin.tool, pin.folder_tool) = (pin.tool.or(listed.only_reader), listed.folder_tool.get(None));
    }
    pins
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
