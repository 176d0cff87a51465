//! Where the expressions of one Terragrunt file stand, and the files that have been read.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::paths;
use crate::tree::Item;
use crate::{Error, File};

/// Of locals, attributes and blocks in one file.
const MAX_NAMES: usize = 10_000;

/// Reads each file once, however many units include it. Clones share the files, also between threads.
#[derive(Clone, Default)]
pub struct Configs(Arc<Mutex<HashMap<PathBuf, Arc<Config>>>>);

impl Configs {
    pub(super) fn shared(&self, path: &Path) -> Result<Arc<Config>, Error> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(config) = known().get(path) {
            return Ok(config.clone());
        }
        let config = Arc::new(Config::read(path)?);
        Ok(known().entry(path.to_owned()).or_insert(config).clone())
    }
}

/// Expressions by their names.
pub type Spans = BTreeMap<String, Range<usize>>;

pub struct Config {
    pub file: Arc<File>,
    pub attributes: Spans,
    pub locals: Spans,
    pub blocks: Vec<Block>,
}

pub struct Block {
    pub kind: String,
    /// Empty if it has none.
    pub label: String,
    pub start: usize,
    pub attributes: Spans,
}

impl Config {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let file = Arc::new(File::read(path)?);
        let (mut attributes, mut locals, mut blocks) = (Spans::new(), Spans::new(), Vec::new());
        let mut names = 0;
        let mut has_room = || {
            names += 1;
            names <= MAX_NAMES
        };
        let mut add = |item: &Item<'_>, label: &str| {
            let mut inside = Spans::new();
            let kind = &*item.name;
            let is_block = ["include", "terraform", "remote_state", "generate", "dependency"].contains(&kind);
            if is_block || kind == "locals" {
                item.each_child(|child| inside.extend(has_room().then(|| (child.name.into(), child.value.span))));
            }
            match kind {
                _ if !has_room() => {}
                "locals" => locals.extend(inside),
                _ if is_block => {
                    let start = item.span.start;
                    blocks.push(Block { kind: kind.into(), label: label.into(), start, attributes: inside });
                }
                _ => drop(attributes.insert(kind.into(), item.value.span.clone())),
            }
        };
        file.each_item(|item| match &item.labels[..] {
            // JSON has an include's label as a further object.
            [] if item.name == "include" && item.child("path").is_none() => item.each_child(|inner| {
                let label = inner.name.clone();
                add(&Item { name: "include".into(), ..inner }, &label);
            }),
            labels => add(&item, labels.first().map_or("", |label| label)),
        })?;
        if names > MAX_NAMES {
            return Err(file.invalid(0, format!("it is over the limit of {MAX_NAMES} locals, attributes and blocks")));
        }
        Ok(Self { file, attributes, locals, blocks })
    }

    pub fn folder(&self) -> &Path {
        paths::parent(&self.file.path)
    }

    pub fn blocks(&self, kind: &str) -> impl DoubleEndedIterator<Item = &Block> {
        self.blocks.iter().filter(move |block| block.kind == kind)
    }
}
