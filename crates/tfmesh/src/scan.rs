//! Finding the files, and the pins in them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Result, anyhow, bail, ensure};
use globset::GlobBuilder;
use tf_config::File;
use walkdir::{DirEntry, WalkDir};

use crate::options::Options;
use crate::pattern::Paths;
use crate::pin::{Pin, Target};
use crate::staging;
use crate::threads::side_by_side;
use crate::usage::WrongUsage;

const DEFAULT_PATTERN: &str = "{*.tf,*.tofu,*.tf.json,*.tofu.json,terragrunt.hcl}";

pub struct Scan {
    /// By file, and in the order in which they stand.
    pub pins: Vec<Pin>,
    /// The files that could not be read.
    pub errors: Vec<anyhow::Error>,
}

impl Scan {
    pub fn run(options: &Options<'_>) -> Result<Self> {
        let folder = options.folder()?;
        let pattern = options.file_pattern()?.unwrap_or_else(|| DEFAULT_PATTERN.to_owned());

        let mut scan = Self { pins: Vec::new(), errors: Vec::new() };
        let (paths, cores) = (
            files(&folder, &pattern, &options.excluded()?, &mut scan.errors)?,
            thread::available_parallelism().map_or(1, usize::from),
        );
        for found in side_by_side(&paths, cores, |path| Pin::all_in(&File::read(path)?)) {
            match found {
                Ok(pins) => scan.pins.extend(pins),
                Err(error) => scan.errors.push(error),
            }
        }
        borrow_sources(&mut scan.pins);
        scan.pins.retain(Pin::is_remote);
        Ok(scan)
    }

    /// For answers that an unreadable file could make wrong.
    pub fn whole(self) -> Result<Vec<Pin>> {
        ensure!(self.errors.is_empty(), "{}", Vec::from_iter(self.errors.iter().map(ToString::to_string)).join("\n"));
        Ok(self.pins)
    }
}

/// Every pin of that name. Where there is none, the error hints at what there is.
pub fn named<'a>(pins: &'a [Pin], target: Target, name: Option<&str>) -> Result<Vec<&'a Pin>> {
    let of_target = || pins.iter().filter(move |pin| pin.target == target);
    let found: Vec<&Pin> = of_target().filter(|pin| name.is_none_or(|name| pin.name == name)).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let (names, name) = (BTreeSet::from_iter(of_target().map(|pin| pin.name.as_str())), name.unwrap_or_default());
    let likeness = |known: &str| strsim::jaro_winkler(&name.to_lowercase(), &known.to_lowercase());
    match names.iter().max_by(|one, other| likeness(one).total_cmp(&likeness(other))) {
        Some(nearest) => {
            bail!("there is no {target} {name:?}; did you mean {nearest:?}? `tfmesh get {target}s` lists them")
        }
        None => bail!("the files pin no {target}; check --terraform-folder and --terraform-file-pattern"),
    }
}

fn files(folder: &Path, pattern: &str, excluded: &Paths, errors: &mut Vec<anyhow::Error>) -> Result<Vec<PathBuf>> {
    ensure!(folder.is_dir(), "{} is not a folder; check --terraform-folder", folder.display());
    if pattern.starts_with('/') || pattern.starts_with("../") {
        bail!(WrongUsage("the pattern must stay inside the folder; put its start in --terraform-folder".into()));
    }
    let pattern = pattern.trim_start_matches("./");
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    let glob = glob.map_err(|error| anyhow!(WrongUsage(error.to_string())))?.compile_matcher();
    let depth = if pattern.contains("**") { usize::MAX } else { pattern.matches('/').count() + 1 };
    // That leaves out .terraform, .terragrunt-cache and the lock file, which hold pins that are not the user's.
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_visible = !name.starts_with('.') || pattern.split('/').any(|part| part == name);
        let is_excluded = || excluded.matches(entry.path(), entry.file_type().is_dir());
        entry.depth() == 0 || staging::is_leftover(&name) || (is_visible && !is_excluded())
    };
    let (mut paths, mut leftovers) = (Vec::new(), Vec::new());
    for entry in WalkDir::new(folder).max_depth(depth).into_iter().filter_entry(is_wanted) {
        let Ok(entry) = entry.map_err(|error| errors.push(anyhow!("{error}"))) else { continue };
        let is_file = entry.file_type().is_file() || (entry.path_is_symlink() && !entry.path().is_dir());
        if staging::is_leftover(&entry.file_name().to_string_lossy()) {
            leftovers.push(entry.into_path());
        } else if is_file && entry.path().strip_prefix(folder).is_ok_and(|inside| glob.is_match(inside)) {
            paths.push(entry.path().strip_prefix(".").unwrap_or(entry.path()).to_owned());
        }
    }
    staging::clear(folder, &leftovers);
    ensure!(
        !paths.is_empty() || !errors.is_empty(),
        "no file in {} matches {pattern}; set --terraform-folder, or --terraform-file-pattern '**/*.tf' for subfolders",
        folder.display()
    );
    paths.sort_unstable();
    Ok(paths)
}

/// A `provider` block, or an override file, can give a version for a source that stands elsewhere in its folder.
fn borrow_sources(pins: &mut [Pin]) {
    let key = |pin: &Pin| (pin.file.folder().to_owned(), pin.target, pin.name.clone());
    let lacks_source = |pin: &Pin| pin.source.is_none() && pin.target != Target::Terraform;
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
