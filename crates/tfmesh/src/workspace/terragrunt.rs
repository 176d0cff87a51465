//! Terragrunt's pins under `--recursive`. A pin that many units reach is kept once, with its units.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use rayon::prelude::*;
use tf_config::terragrunt::{Configs, Finding};
use tf_config::{Error, File, Kind};
use tf_versions::Tool;

use super::walk::Listed;
use crate::pin::{Pin, Scanned, Target};

/// Any Terragrunt file that sets a pin has a line that starts with one of these. Other .hcl files, such as those of
/// Vault, Nomad and Packer, are skipped.
const OPENINGS: [&str; 6] = ["terraform", "generate", "engine", "unit ", "stack ", "module "];
const MAIN_FILES: [&str; 3] = ["terragrunt.hcl", "terragrunt.hcl.json", "terragrunt.stack.hcl"];

pub struct Reader<'a> {
    configs: Configs,
    /// Sorted by path.
    listed: &'a [Listed],
    /// The run's folder, as it is shown and as an absolute path.
    folder: (&'a Path, PathBuf),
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
    tool: Option<Tool>,
    is_unit: bool,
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
    pub fn new(listed: &'a [Listed], folder: &'a Path) -> Self {
        let folder = (folder.strip_prefix(".").unwrap_or(folder), crate::settings::absolute(folder));
        Self { configs: Configs::default(), listed, folder, others: Mutex::default() }
    }

    pub fn read(&self, listed: &Listed) -> Result<Reached> {
        let file = Arc::new(File { path: listed.absolute.clone(), ..File::read(&listed.path)? });
        let is_unit = is_unit(&listed.path);
        if !is_unit && !may_set_pins(&file.bytes) {
            return Ok(Reached::default());
        }
        let found = self.configs.pins(&file).map_err(|error| self.as_shown(error))?;
        let own = Arc::new(Scanned::of(&listed.path, &file, true));
        let tool = listed.folder_tool.get(found.tool);
        let mut reached = Reached { tool: Some(tool), is_unit, ..Reached::default() };
        if found.has_module_syntax {
            let pins = Pin::of_module(&file, own.clone())?.into_iter();
            reached.pins.extend(pins.map(|pin| (Pin { folder_tool: tool, ..pin }, None)));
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
                pin.folder_tool = tool;
                let is_in_the_unit = matches!(pin.target, Target::Terraform | Target::Provider);
                if is_unit && (is_in_the_unit || !Arc::ptr_eq(&pin.file, &own)) {
                    pin.units.push(own.folder().to_owned());
                }
                reached.pins.push((pin, site));
            }
        }
        Ok(reached)
    }

    /// Returns the pins sorted by file and line. `all` must have one entry for each listed file.
    pub fn merge(&self, all: Vec<Reached>) -> Vec<Pin> {
        let mut shared = Vec::<(&Finding, Tool, Vec<PathBuf>)>::new();
        let mut places = HashMap::new();
        let mut lenders = HashMap::<PathBuf, HashSet<usize>>::new();
        let mut lend = |path: &Path, offset: usize| lenders.entry(path.into()).or_default().insert(offset);
        for (listed, reached) in self.listed.iter().zip(&all) {
            for (path, offset) in &reached.borrowed {
                lend(path, *offset);
            }
            for (finding, tool) in reached.shared.iter().zip(reached.tool.iter().cycle()) {
                let index = *places.entry((Arc::as_ptr(finding), *tool)).or_insert_with(|| {
                    for (file, offset) in &finding.sites {
                        lend(&file.path, *offset);
                    }
                    shared.push((finding, *tool, Vec::new()));
                    shared.len() - 1
                });
                shared[index].2.extend(listed.path.parent().filter(|_| reached.is_unit).map(Path::to_owned));
            }
        }
        let mut pins = Vec::with_capacity(all.iter().map(|reached| reached.pins.len()).sum());
        for (finding, folder_tool, units) in shared {
            let found = Pin::of_finding(finding, &|file| self.locate(file)).into_iter();
            pins.extend(found.map(|pin| Pin { folder_tool, units: units.clone(), ..pin }));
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
            (Arc::new(Scanned::of(&self.shown(&file.path), file, true)), is_covered)
        });
        found.clone()
    }

    fn shown(&self, absolute: &Path) -> PathBuf {
        let mut shown = self.folder.0.to_owned();
        for folder in self.folder.1.ancestors() {
            match absolute.strip_prefix(folder) {
                Ok(rest) => return shown.join(rest),
                Err(_) => shown.push(".."),
            }
        }
        absolute.to_owned()
    }

    fn as_shown(&self, mut error: Error) -> Error {
        if let Error::Invalid { place, .. } = &mut error {
            place.path = self.shown(&place.path);
        }
        error
    }
}

/// Whether the path is the main file of a unit or of a stack.
pub fn is_unit(path: &Path) -> bool {
    path.file_name().is_some_and(|name| MAIN_FILES.iter().any(|main| name == *main))
}

/// Also true for UTF-16 text, so that the parser refuses such a file and names the cause.
fn may_set_pins(bytes: &[u8]) -> bool {
    let opens = |line: &[u8]| {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_start();
        let after_comment = line.starts_with(b"/*").then(|| memchr::memmem::find(line, b"*/")).flatten();
        let line = after_comment.map_or(line, |end| line[end + 2..].trim_ascii_start());
        OPENINGS.iter().any(|opening| line.strip_prefix(b"\"").unwrap_or(line).starts_with(opening.as_bytes()))
    };
    bytes.iter().take(4).any(|byte| *byte == 0) || bytes.split(|byte| b"\r\n{".contains(byte)).any(opens)
}
