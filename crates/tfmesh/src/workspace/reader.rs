//! Reads each kind of file that holds pins. A pin that many units reach is kept once, with its units.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use rayon::prelude::*;
use tf_config::terragrunt::Finding;
use tf_config::{Error, File, Kind, Loader, VersionFile};

use super::base::Base;
use super::walk::Listed;
use crate::pin::{Pin, Scanned, Target};

/// Any Terragrunt file that sets a pin has a line that starts with one of these. Other .hcl files, such as those of
/// Vault, Nomad and Packer, are skipped.
const OPENINGS: [&str; 6] = ["terraform", "generate", "engine", "unit ", "stack ", "module "];
const MAIN_FILES: [&str; 3] = ["terragrunt.hcl", "terragrunt.hcl.json", "terragrunt.stack.hcl"];

pub struct Reader<'a> {
    loader: &'a Loader,
    /// Sorted by path.
    listed: &'a [Listed],
    base: &'a Base,
    /// The files that other files' pins lead to, each with whether the run covers it.
    others: Mutex<HashMap<PathBuf, (Arc<Scanned>, bool)>>,
}

/// The pins that one file leads to.
#[derive(Default)]
pub struct Reached {
    /// Each pin with the offset of the block that sets it in this file. The offset is None if another file sets the
    /// pin.
    pins: Vec<(Pin, Option<usize>)>,
    shared: Vec<Arc<Finding>>,
    /// The blocks and attributes of other files that this file has used.
    borrowed: Vec<(PathBuf, usize)>,
    /// The file itself, if it is a unit's or a stack's.
    unit: Option<Arc<Scanned>>,
}

impl From<Vec<Pin>> for Reached {
    fn from(pins: Vec<Pin>) -> Self {
        Self { pins: pins.into_iter().map(|pin| (pin, None)).collect(), ..Self::default() }
    }
}

impl Reached {
    /// The pins, except those that every unit gets unchanged from the same include.
    pub fn own_pins(self) -> impl Iterator<Item = Pin> {
        self.pins.into_iter().map(|(pin, _)| pin)
    }
}

impl<'a> Reader<'a> {
    pub fn new(listed: &'a [Listed], base: &'a Base, loader: &'a Loader) -> Self {
        Self { loader, listed, base, others: Mutex::default() }
    }

    pub fn read(&self, listed: &Listed) -> Result<Reached> {
        let files = self.loader.files();
        let name = listed.path.file_name().unwrap_or_default().to_string_lossy();
        if VersionFile::folder_of(&listed.absolute).is_some() {
            let file = files.read_small_if_present(&listed.path)?;
            let file = file.with_context(|| format!("{} is a broken symbolic link", listed.path.display()))?;
            Ok(Pin::of_version_file(&file, &listed.scanned(&file, false), files).into())
        } else if name.trim_end_matches(".json").ends_with(".hcl") {
            self.read_terragrunts(listed)
        } else {
            let file = files.read(&listed.path)?;
            let mut pins = Pin::of_module(&file, || listed.scanned(&file, false))?;
            pins.iter_mut().for_each(|pin| pin.tool = pin.tool.or(listed.only_reader));
            Ok(pins.into())
        }
    }

    fn read_terragrunts(&self, listed: &Listed) -> Result<Reached> {
        let file = Arc::new(File { path: listed.absolute.clone(), ..self.loader.files().read(&listed.path)? });
        let is_unit = is_unit(&listed.path);
        // Nothing shows whether a file that is not text sets pins, so the parser must refuse it and name the cause.
        if !is_unit && file.is_text() && !may_set_pins(&file.bytes) {
            return Ok(Reached::default());
        }
        let found = self.loader.configs().pins(&file).map_err(|error| self.as_shown(error))?;
        let own = listed.scanned(&file, true);
        let mut reached = Reached { unit: is_unit.then(|| own.clone()), ..Reached::default() };
        if found.has_module_syntax {
            reached.pins.extend(Pin::of_module(&file, || own.clone())?.into_iter().map(|pin| (pin, None)));
        }
        let mut of_last_finding = 0;
        for finding in found.findings {
            if finding.is_shared {
                reached.shared.push(finding);
                continue;
            }
            let (own_sites, others): (Vec<_>, Vec<_>) = finding.sites.iter().partition(|it| Arc::ptr_eq(&it.0, &file));
            reached.borrowed.extend(others.into_iter().map(|(file, offset)| (file.path.clone(), *offset)));
            let locate = |it: &Arc<File>| if Arc::ptr_eq(it, &file) { (own.clone(), true) } else { self.locate(it) };
            let mut pins = Pin::of_finding(&finding, &locate);
            let site = own_sites.first().map(|(_, offset)| *offset);
            if finding.kind == Kind::StackValue && finding.source.is_some() {
                let mut sources = Vec::from_iter(reached.pins.drain(of_last_finding..).map(|(pin, _)| pin));
                Pin::join_value(&mut sources, pins, &finding);
                pins = sources;
            }
            of_last_finding = reached.pins.len();
            for mut pin in pins {
                let is_in_the_unit = matches!(pin.target, Target::Terraform | Target::Provider);
                if is_unit && (is_in_the_unit || !Arc::ptr_eq(&pin.file, &own)) {
                    pin.units.push(own.clone());
                }
                reached.pins.push((pin, site));
            }
        }
        Ok(reached)
    }

    /// Returns the pins sorted by file and line. `all` must have one entry for each listed file.
    pub fn merge(&self, all: Vec<Reached>) -> Vec<Pin> {
        let mut shared = Vec::<(&Finding, Vec<Arc<Scanned>>)>::new();
        let mut places = HashMap::new();
        let mut lenders = HashMap::<PathBuf, HashSet<usize>>::new();
        let mut lend = |path: &Path, offset: usize| lenders.entry(path.into()).or_default().insert(offset);
        for reached in &all {
            for (path, offset) in &reached.borrowed {
                lend(path, *offset);
            }
            for finding in &reached.shared {
                let index = *places.entry(Arc::as_ptr(finding)).or_insert_with(|| {
                    for (file, offset) in &finding.sites {
                        lend(&file.path, *offset);
                    }
                    shared.push((finding, Vec::new()));
                    shared.len() - 1
                });
                shared[index].1.extend(reached.unit.clone());
            }
        }
        let mut pins = Vec::with_capacity(all.iter().map(|reached| reached.pins.len()).sum());
        for (finding, units) in shared {
            let found = Pin::of_finding(finding, &|file| self.locate(file)).into_iter();
            pins.extend(found.map(|pin| Pin { units: units.clone(), ..pin }));
        }

        let mut known = HashMap::new();
        for (listed, reached) in self.listed.iter().zip(all) {
            // Skip a pin that a file yields on its own if a unit has already yielded that pin with the unit's values.
            let lent = lenders.get(&listed.absolute);
            let is_lent = |site: &Option<usize>| lent.zip(*site).is_some_and(|(lent, site)| lent.contains(&site));
            for (pin, _) in reached.pins.into_iter().filter(|(_, site)| !is_lent(site)) {
                if pin.file.path == listed.path {
                    pins.push(pin);
                    continue;
                }
                match known.entry(pin.identity()) {
                    Entry::Occupied(first) => {
                        let first: &mut Pin = &mut pins[*first.get()];
                        first.units.extend(pin.units);
                    }
                    Entry::Vacant(place) => {
                        place.insert(pins.len());
                        pins.push(pin);
                    }
                }
            }
        }
        pins.par_sort_by(|one, other| (&one.file.path, one.line.number).cmp(&(&other.file.path, other.line.number)));
        pins
    }

    fn locate(&self, file: &File) -> (Arc<Scanned>, bool) {
        let mut others = self.others.lock().unwrap_or_else(PoisonError::into_inner);
        let found = others.entry(file.path.clone()).or_insert_with(|| {
            let is_covered = self.listed.binary_search_by(|listed| listed.absolute.cmp(&file.path)).is_ok();
            let real = file.path.canonicalize().unwrap_or_else(|_| file.path.clone());
            (Arc::new(Scanned::new(self.base.path(&file.path), file.path.clone(), real, &file.bytes, true)), is_covered)
        });
        found.clone()
    }

    fn as_shown(&self, mut error: Error) -> Error {
        if let Error::Invalid { place, .. } | Error::Unevaluated { place, .. } = &mut error {
            *place = self.base.place(place);
        }
        error
    }
}

/// Whether the path is the main file of a unit or of a stack.
pub fn is_unit(path: &Path) -> bool {
    path.file_name().is_some_and(|name| MAIN_FILES.iter().any(|main| name == *main))
}

fn may_set_pins(bytes: &[u8]) -> bool {
    let opens = |line: &[u8]| {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_start();
        let after_comment = line.starts_with(b"/*").then(|| memchr::memmem::find(line, b"*/")).flatten();
        let line = after_comment.map_or(line, |end| line[end + 2..].trim_ascii_start());
        OPENINGS.iter().any(|opening| line.strip_prefix(b"\"").unwrap_or(line).starts_with(opening.as_bytes()))
    };
    bytes.split(|byte| b"\r\n{".contains(byte)).any(opens)
}
