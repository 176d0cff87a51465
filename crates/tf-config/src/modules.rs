//! The constraints on the tool's version that `init` checks before it downloads anything: those of a root module and of
//! its local modules.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tf_versions::{Constraint, Rules, Tool};

use crate::code_file::{self, local_module_path};
use crate::tree::Item;
use crate::{Error, File, Place};

/// The limit on distinct clauses, and on distinct local modules, in one configuration. Real configurations have a few
/// dozen.
const MAX_KEPT: usize = 10_000;

pub struct Requirement {
    pub constraint: Constraint,
    pub place: Place,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    RequiredVersion,
    /// OpenTofu's `language { compatible_with { … } }`.
    Language,
    Terragrunt,
}

/// The root module, as Terragrunt would put it together.
#[derive(Default)]
pub struct Root {
    /// A file in a later folder replaces one of the same name in an earlier folder. Local modules are searched for in
    /// the folders' order.
    pub folders: Vec<PathBuf>,
    /// Each file under its bare name, with the `generate` block that writes it.
    pub generated: Vec<(File, Place)>,
}

/// Adds an error to `doubts` for each generated file that could be read only in part.
pub fn requirements(root: &Root, tool: Tool, doubts: &mut Vec<Error>) -> Result<Vec<Requirement>, Error> {
    let mut search = Search { tool, found: Vec::new(), clauses: 0, known: BTreeSet::new(), doubts };
    let (mut seen, mut folders) = (BTreeSet::new(), VecDeque::from(search.module(root)?));
    while let Some(folder) = folders.pop_front() {
        if seen.insert(folder.clone()) {
            folders.extend(search.module(&Root { folders: vec![folder], generated: Vec::new() })?);
        }
    }
    Ok(search.found)
}

struct Search<'a> {
    doubts: &'a mut Vec<Error>,
    tool: Tool,
    found: Vec<Requirement>,
    clauses: usize,
    /// The constraints found so far, so that repeats can be skipped. The flag is true for a constraint from a `.tofu`
    /// file.
    known: BTreeSet<(Origin, bool, String)>,
}

/// What has been read of one module. Its files are read from last to first, so override files are read before the files
/// that they override.
#[derive(Default)]
struct Module {
    overridden: BTreeSet<Origin>,
    overridden_calls: BTreeSet<String>,
    local_sources: BTreeSet<String>,
}

impl Search<'_> {
    /// Reads one module, and returns the folders of the local modules that it calls.
    fn module(&mut self, root: &Root) -> Result<Vec<PathBuf>, Error> {
        let mut names: BTreeSet<OsString> = root.generated.iter().map(|(file, _)| file.path.clone().into()).collect();
        for folder in &root.folders {
            names.append(&mut code_file::names_in(folder)?);
        }
        let (mut module, mut by_file) = (Module::default(), Vec::new());
        for (is_override, name) in code_file::read_by(self.tool, &names).into_iter().rev() {
            let mut paths = root.folders.iter().rev().map(|folder| folder.join(name));
            let mut own = Vec::new();
            if let Some((file, place)) = root.generated.iter().find(|(file, _)| file.path == Path::new(name)) {
                // The generated text may be incomplete. Constraints found before an error are kept, because `known`
                // already holds them.
                if self.file(file, is_override, &mut module, &mut own).is_err() {
                    let problem = "`contents` of `generate` cannot be read in full".into();
                    self.doubts.push(Error::Invalid { place: place.clone(), problem });
                }
                own.iter_mut().for_each(|each| each.place = place.clone());
            } else if let Some(path) = paths.find(|path| path.is_symlink() || path.exists())
                && !path.is_dir()
            {
                self.file(&File::read(&path)?, is_override, &mut module, &mut own)?;
            }
            by_file.push(own);
        }
        self.found.extend(by_file.into_iter().rev().flatten());
        // A missing module is skipped here. Terraform will report it.
        let find = |source: &String| root.folders.iter().find_map(|folder| folder.join(source).canonicalize().ok());
        Ok(module.local_sources.iter().filter_map(find).filter(|child| child.is_dir()).collect())
    }

    fn file(
        &mut self,
        file: &File,
        is_override: bool,
        module: &mut Module,
        own: &mut Vec<Requirement>,
    ) -> Result<(), Error> {
        let (mut origins, mut failure) = (BTreeSet::new(), None);
        let (is_own_file, is_opentofu) = (code_file::is_tofu(&file.path), self.tool == Tool::OpenTofu);
        // Counting lines from the previous constraint, and not from the start of the file, keeps the time linear.
        let (mut counted_to, mut line) = (0, 1);
        let mut note = |item: &Item<'_>, origin: Origin| {
            let start = item.value.span.start;
            let Some(text) = constraint_text(file, item)? else { return Ok(()) };
            origins.insert(origin);
            if module.overridden.contains(&origin) || !self.known.insert((origin, is_own_file, text.clone())) {
                return Ok(());
            }
            let constraint = Constraint::parse(&text, Rules::Core);
            let constraint = constraint.map_err(|error| file.invalid(start, format!("{}: {error}", item.name)))?;
            self.clauses += constraint.clauses().len();
            if self.clauses > MAX_KEPT {
                return Err(file.invalid(start, format!("the constraints are over the limit of {MAX_KEPT} clauses")));
            }
            line += memchr::memchr_iter(b'\n', &file.bytes[counted_to..start]).count();
            counted_to = start;
            own.push(Requirement { constraint, place: Place { path: file.path.clone(), line }, origin });
            Ok(())
        };
        let mut note_each = |block: &Item<'_>, name: &str, origin| {
            block.each_child(|item| {
                if item.name == name && failure.is_none() {
                    failure = note(&item, origin).err();
                }
            });
        };
        let mut one_too_many = None;
        file.each_item(|block| match (&*block.name, &block.labels[..]) {
            ("terraform", []) => note_each(&block, "required_version", Origin::RequiredVersion),
            ("language", []) if is_opentofu => block.each_child(|inner| {
                if inner.name == "compatible_with" {
                    note_each(&inner, "opentofu", Origin::Language);
                }
            }),
            ("module", [name]) if one_too_many.is_none() && !module.overridden_calls.contains(&**name) => {
                let source = block.child("source");
                let Some(source) = source.as_ref().and_then(Item::text) else { return };
                module.local_sources.extend(local_module_path(source));
                if is_override {
                    module.overridden_calls.insert(name.to_string());
                }
                let kept = module.local_sources.len().max(module.overridden_calls.len());
                one_too_many = (kept > MAX_KEPT).then_some(block.span.start);
            }
            _ => {}
        })?;
        if let Some(offset) = one_too_many {
            return Err(
                file.invalid(offset, format!("the local or overridden modules are over the limit of {MAX_KEPT}"))
            );
        }
        if is_override {
            module.overridden.append(&mut origins);
        }
        failure.map_or(Ok(()), Err)
    }
}

/// Returns None if the value is `null`.
fn constraint_text(file: &File, item: &Item<'_>) -> Result<Option<String>, Error> {
    let written = str::from_utf8(&file.bytes[item.value.span.clone()]).unwrap_or_default();
    match (item.text(), written.parse::<f64>()) {
        (Some(text), _) => Ok(Some(text.into())),
        // Terraform also accepts a bare number, and reads 1.10 as 1.1.
        (None, Ok(number)) => Ok(Some(number.to_string())),
        _ if written == "null" => Ok(None),
        _ => Err(file.invalid(
            item.value.span.start,
            format!("write {} as a plain string, of up to 1024 characters", item.name),
        )),
    }
}
