//! One Terragrunt file, as the spans of its expressions, and a cache of the files that have been read.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::finding::Finding;
use super::paths;
use crate::tree::Item;
use crate::{Error, File};

/// The limit on locals, attributes and blocks in one file.
const MAX_NAMES: usize = 10_000;
const BLOCKS: [&str; 6] = ["include", "terraform", "remote_state", "generate", "dependency", "engine"];
const HOOKS: [&str; 3] = ["before_hook", "after_hook", "error_hook"];
/// The attributes that are kept of a stack's `unit` or `stack` block.
const OF_MEMBERS: [&str; 4] = ["source", "path", "values", "no_dot_terragrunt_stack"];

/// Reads each file once, however many units include it. Clones share the files, also between threads.
#[derive(Clone, Default)]
pub struct Configs(Arc<Known>);

#[derive(Default)]
struct Known {
    files: Mutex<HashMap<PathBuf, Arc<Config>>>,
    /// The planned contents of files that are about to be edited, by each file's real path.
    new_bytes: HashMap<PathBuf, Vec<u8>>,
    /// By the folder and the name that was searched for.
    nearest: Mutex<HashMap<(PathBuf, String), Option<PathBuf>>>,
}

impl Configs {
    /// Reads the given bytes in place of these files' contents on disk. The keys are real paths.
    pub fn with_new_bytes(new_bytes: HashMap<PathBuf, Vec<u8>>) -> Self {
        Self(Arc::new(Known { new_bytes, ..Known::default() }))
    }

    pub(crate) fn read(&self, path: &Path) -> Result<File, Error> {
        let real = (!self.0.new_bytes.is_empty()).then(|| path.canonicalize().ok()).flatten();
        match real.and_then(|real| self.0.new_bytes.get(&real)) {
            Some(bytes) => Ok(File { path: path.to_owned(), bytes: bytes.clone() }),
            None => File::read(path),
        }
    }

    pub(super) fn shared(&self, path: &Path) -> Result<Arc<Config>, Error> {
        let known = || self.0.files.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(config) = known().get(path) {
            return Ok(config.clone());
        }
        let config = Arc::new(Config::of(Arc::new(self.read(path)?))?);
        Ok(known().entry(path.into()).or_insert(config).clone())
    }

    /// The file of that name in `folder`, or else in the nearest folder above it. The answer is cached, so sibling
    /// folders share it.
    pub(super) fn nearest(&self, folder: &Path, name: &str) -> Option<PathBuf> {
        let known = || self.0.nearest.lock().unwrap_or_else(PoisonError::into_inner);
        let question = (folder.to_owned(), name.to_owned());
        if let Some(answer) = known().get(&question) {
            return answer.clone();
        }
        let here = Some(paths::resolve(folder, name)).filter(|path| path.exists());
        let answer = here.or_else(|| self.nearest(folder.parent()?, name));
        known().insert(question, answer.clone());
        answer
    }
}

/// The findings of a block or an attribute, if they are the same for every unit.
pub type Shared = Option<Vec<Arc<Finding>>>;

/// Expressions by their names.
pub type Spans = BTreeMap<String, Range<usize>>;

pub struct Config {
    pub file: Arc<File>,
    pub attributes: Spans,
    pub locals: Spans,
    pub blocks: Vec<Block>,
    /// The hooks in `terraform`, each with only its `suppress_stdout`. In a JSON file they have no label.
    pub hooks: Vec<Block>,
    pub has_module_syntax: bool,
    pub shared_constraint: OnceLock<Shared>,
    folder: PathBuf,
}

#[derive(Clone)]
pub struct Block {
    pub kind: String,
    /// Empty if the block has no label.
    pub label: String,
    pub span: Range<usize>,
    pub attributes: Spans,
    pub shared: OnceLock<Shared>,
}

impl Block {
    fn of_hook(item: &Item<'_>) -> Self {
        let label = item.labels.first().map_or("", |label| label);
        let attributes = item.child("suppress_stdout").map(|child| (child.name.into(), child.value.span));
        let (kind, attributes) = (item.name.to_string(), attributes.into_iter().collect());
        Self { kind, label: label.into(), span: item.span.clone(), attributes, shared: OnceLock::new() }
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::of(Arc::new(File::read(path)?))
    }

    pub fn of(file: Arc<File>) -> Result<Self, Error> {
        let (mut attributes, mut locals, mut blocks) = (Spans::new(), Spans::new(), Vec::new());
        let (mut names, mut has_module_syntax) = (0, false);
        let mut hooks = Vec::new();
        let mut has_room = || {
            names += 1;
            names <= MAX_NAMES
        };
        let mut add = |item: &Item<'_>, label: &str| {
            let mut inside = Spans::new();
            let kind = &*item.name;
            let is_member = ["unit", "stack"].contains(&kind) && !label.is_empty();
            // Without a label, `generate` is an attribute.
            let is_block = is_member || (BLOCKS.contains(&kind) && !(kind == "generate" && label.is_empty()));
            if is_block || kind == "locals" {
                item.each_child(|child| {
                    let is_kept = if is_member { OF_MEMBERS.contains(&&*child.name) } else { has_room() };
                    if is_kept && kind == "terraform" && HOOKS.contains(&&*child.name) {
                        hooks.push(Block::of_hook(&child));
                    }
                    inside.extend(is_kept.then(|| (child.name.into(), child.value.span)));
                });
            }
            has_module_syntax |= (kind == "module" && !label.is_empty())
                || (kind == "terraform" && inside.keys().any(|name| name.starts_with("required_")));
            match kind {
                _ if !has_room() => {}
                "locals" => locals.extend(inside),
                _ if is_block => {
                    let (span, shared) = (item.span.clone(), OnceLock::new());
                    blocks.push(Block { kind: kind.into(), label: label.into(), span, attributes: inside, shared });
                }
                _ => drop(attributes.insert(kind.into(), item.value.span.clone())),
            }
        };
        file.each_item(|item| match &item.labels[..] {
            // In JSON, an include's label is a nested object.
            [] if item.name == "include" && item.child("path").is_none() => item.each_child(|inner| {
                let label = inner.name.clone();
                add(&Item { name: "include".into(), ..inner }, &label);
            }),
            labels => add(&item, labels.first().map_or("", |label| label)),
        })?;
        if names > MAX_NAMES {
            return Err(
                file.invalid(0, format!("the file is over the limit of {MAX_NAMES} locals, attributes and blocks"))
            );
        }
        let (folder, shared_constraint) = (paths::parent(&file.path).to_owned(), OnceLock::new());
        Ok(Self { file, attributes, locals, blocks, hooks, has_module_syntax, shared_constraint, folder })
    }

    /// Treats the file as if it were in `folder`, as it will be once a stack has copied it there.
    pub fn moved_to(self, folder: PathBuf) -> Self {
        Self { folder, ..self }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn blocks(&self, kind: &str) -> impl DoubleEndedIterator<Item = &Block> {
        self.blocks.iter().filter(move |block| block.kind == kind)
    }
}
