//! One Terragrunt file, as the spans of its expressions, and a cache of the files that have been read.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::finding::Finding;
use crate::files::memo::Memo;
use crate::files::paths;
use crate::syntax::hcl;
use crate::syntax::tree::Item;
use crate::{Error, File, Files};

/// The limit on locals, attributes and blocks in one file.
const MAX_NAMES: usize = 10_000;
const BLOCKS: [&str; 6] = ["include", "terraform", "remote_state", "generate", "dependency", "engine"];
const HOOKS: [&str; 3] = ["before_hook", "after_hook", "error_hook"];
/// The attributes that are kept of a stack's `unit` or `stack` block.
const OF_MEMBERS: [&str; 5] = ["source", "path", "values", "no_dot_terragrunt_stack", "autoinclude"];

/// Gives the value of an environment variable, which may be empty.
pub type Variables = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// Reads each file once, however many units include it. Clones share the files, also between threads.
#[derive(Clone, Default)]
pub struct Configs(Arc<Known>);

#[derive(Default)]
struct Known {
    files: Files,
    variables: Option<Variables>,
    configs: Memo<PathBuf, Result<Arc<Config>, Error>>,
    /// The files that `file()` has read.
    texts: Memo<PathBuf, Result<Arc<File>, Error>>,
    /// By the folder and the name that was searched for.
    nearest: Memo<(PathBuf, String), Option<PathBuf>>,
}

impl Configs {
    /// Without `variables`, `get_env()` is not evaluated.
    pub fn new(files: Files, variables: Option<Variables>) -> Self {
        Self(Arc::new(Known { files, variables, ..Known::default() }))
    }

    pub fn files(&self) -> &Files {
        &self.0.files
    }

    pub(super) fn variables(&self) -> Option<&Variables> {
        self.0.variables.as_ref()
    }

    /// For a file that only one unit reads.
    pub(super) fn unshared(&self, path: &Path) -> Result<Config, Error> {
        Config::of(Arc::new(self.files().read(path)?))
    }

    pub(super) fn shared(&self, path: &Path) -> Result<Arc<Config>, Error> {
        self.0.configs.get_or(path.into(), || self.unshared(path).map(Arc::new))
    }

    pub(super) fn text_file(&self, path: &Path) -> Result<Arc<File>, Error> {
        self.0.texts.get_or(path.into(), || self.files().read_small(path).map(Arc::new))
    }

    /// Whether `file()` has read this.
    pub(super) fn is_text_file(&self, file: &Arc<File>) -> bool {
        matches!(self.0.texts.get(&file.path), Some(Ok(read)) if Arc::ptr_eq(&read, file))
    }

    /// The file of that name in `folder`, or else in the nearest folder above it. The answer is cached, so sibling
    /// folders share it.
    pub(super) fn nearest(&self, folder: &Path, name: &str) -> Option<PathBuf> {
        self.0.nearest.get_or((folder.to_owned(), name.to_owned()), || {
            let here = Some(paths::resolve(folder, name)).filter(|path| self.files().exists(path));
            here.or_else(|| self.nearest(folder.parent()?, name))
        })
    }
}

/// An object's members, which are evaluated only when they are asked for.
pub struct Object {
    /// With the braces.
    pub span: Range<usize>,
    pub members: Spans,
    /// False if the object is a `for` expression, has a computed key, or may be merged with an included one.
    pub is_complete: bool,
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
    /// By their offsets. Thousands of units may each read one key of the same large map.
    pub objects: Memo<usize, Arc<Object>>,
    folder: PathBuf,
}

#[derive(Clone)]
pub struct Block {
    pub kind: String,
    /// Empty if the block has no label.
    pub label: String,
    pub span: Range<usize>,
    pub attributes: Spans,
    /// Clones of the block share this.
    pub shared: Arc<OnceLock<Shared>>,
}

impl Block {
    fn of_hook(item: &Item<'_>) -> Self {
        let label = item.labels.first().map_or("", |label| label);
        let attributes = item.child("suppress_stdout").map(|child| (child.name.into(), child.value.span));
        let kind = item.name.to_string();
        let attributes = attributes.into_iter().collect();
        Self { kind, label: label.into(), span: item.span.clone(), attributes, shared: Arc::default() }
    }
}

impl Config {
    pub fn of(file: Arc<File>) -> Result<Self, Error> {
        Self::of_items(&file, |visit| file.each_item(visit))
    }

    /// The body of a block as a file of its own. `braces` is the span of that body, with its braces.
    pub fn of_block(file: &Arc<File>, braces: Range<usize>) -> Result<Self, Error> {
        if file.bytes.get(braces.start) != Some(&b'{') {
            return Err(file.invalid(braces.start, "expected a block"));
        }
        Self::of_items(file, |visit| {
            let read = hcl::body(&file.bytes, braces.start + 1..braces.end - 1, visit);
            read.map_err(|error| file.invalid(error.offset, error.problem))
        })
    }

    fn of_items<'a>(
        file: &'a Arc<File>,
        each_item: impl FnOnce(&mut dyn FnMut(Item<'a>)) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let mut attributes = Spans::new();
        let mut locals = Spans::new();
        let mut blocks = Vec::new();
        let mut names = 0;
        let mut has_module_syntax = false;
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
                    let span = item.span.clone();
                    let shared = Arc::default();
                    blocks.push(Block { kind: kind.into(), label: label.into(), span, attributes: inside, shared });
                }
                _ => drop(attributes.insert(kind.into(), item.value.span.clone())),
            }
        };
        each_item(&mut |item| match &item.labels[..] {
            // In JSON, an include's label is a nested object.
            [] if item.name == "include" && item.child("path").is_none() => item.each_child(|inner| {
                let label = inner.name.clone();
                add(&Item { name: "include".into(), ..inner }, &label);
            }),
            labels => add(&item, labels.first().map_or("", |label| label)),
        })?;
        if names > MAX_NAMES {
            let problem = format!("the file is over the limit of {MAX_NAMES} locals, attributes and blocks");
            return Err(Error::Unevaluated { place: file.place(0), problem });
        }
        Ok(Self {
            file: file.clone(),
            attributes,
            locals,
            blocks,
            hooks,
            has_module_syntax,
            shared_constraint: OnceLock::new(),
            objects: Memo::default(),
            folder: paths::parent(&file.path).to_owned(),
        })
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
