//! Walks from a root module through all the modules that it calls.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use tf_versions::{Constraint, Rules, Tool};

use super::declarations::{COMPUTED, Declarations, Reference};
use super::downloaded::{self, Manifests};
use crate::terragrunt::{Configs, Unit};
use crate::{Error, File, code_file};

/// Real configurations have a few dozen.
const MAX_MODULES: usize = 10_000;

#[derive(Default)]
pub struct Providers {
    pub needs: Vec<Need>,
    /// A description of each thing that may use providers but could not be read. Most are remote modules that are not
    /// on disk. A description holds the module's source and version, so it may hold a credential.
    pub unread: BTreeSet<String>,
    /// The entries of `unread` that were downloaded at another version. Their pins have changed since the last `init`.
    pub moved: BTreeSet<String>,
    /// Damaged files that were skipped, each with the fix.
    pub warnings: Vec<String>,
    /// The folders of the root and of its local modules.
    pub folders: BTreeSet<PathBuf>,
}

pub struct Need {
    /// As `required_providers` writes it, or else the local name.
    pub source: String,
    pub constraint: Option<Constraint>,
    pub is_remote: bool,
}

struct Module {
    /// The path of calls from the root.
    key: String,
    /// A file in a later folder replaces one of the same name in an earlier folder. The flag is true for a downloaded
    /// folder.
    folders: Vec<(PathBuf, bool)>,
    /// Generated files, each under its bare name. The flag is true if an existing file of that name takes precedence.
    generated: Vec<(File, bool)>,
}

struct Walk<'a> {
    tool: Tool,
    configs: &'a Configs,
    manifests: Manifests,
    found: Providers,
}

/// In a Terragrunt unit, `generate` blocks and a local `source` count as local modules.
pub fn providers(folder: &Path, tool: Tool, configs: &Configs) -> Result<Providers, Error> {
    let mut walk = Walk { tool, configs, manifests: Manifests::read([folder.to_owned()]), found: Providers::default() };
    let mut root = Module { key: String::new(), folders: vec![(folder.to_owned(), false)], generated: Vec::new() };
    if let Some(unit) = configs.unit(folder)? {
        walk.assemble(&unit, &mut root);
    }
    walk.look_for_test_modules(folder);
    let (mut queue, mut seen) = (VecDeque::from([root]), BTreeSet::new());
    while let Some(module) = queue.pop_front() {
        queue.extend(walk.visit(&module)?.into_iter().filter(|child| seen.insert(child.folders.clone())));
        if seen.len() > MAX_MODULES {
            let cause = std::io::Error::other(format!("the folder uses more than the limit of {MAX_MODULES} modules"));
            return Err(Error::Read { path: folder.into(), cause });
        }
    }
    Ok(Providers { warnings: walk.manifests.warnings, ..walk.found })
}

impl Walk<'_> {
    /// Adds what Terragrunt would put into the unit's working copy.
    fn assemble(&mut self, unit: &Unit, root: &mut Module) {
        root.generated = unit.generated_code(&mut |what| _ = self.found.unread.insert(what));
        let source = match unit.in_block("terraform", "source") {
            Ok(source) => source.map(|source| source.text.as_str().to_owned()).unwrap_or_default(),
            Err(_) => {
                self.found.unread.insert("the unit's computed `source`".into());
                return;
            }
        };
        let source = match unit.in_block("terraform", "version").ok().flatten() {
            Some(version) => format!("{source}?version={}", version.text.as_str()),
            None => source,
        };
        let copies = downloaded::working_copies(unit.folder(), &source);
        let has_copies = !copies.is_empty();
        self.manifests = Manifests::read(copies.into_iter().chain([unit.folder().to_owned()]));
        if let Some(local) = unit.local_source() {
            root.folders.insert(0, (local, false));
        } else if let Some(copy) = downloaded::working_copy_of(unit.folder(), &source) {
            root.folders.insert(0, (copy, true));
        } else if !unit.folder().join(&source).is_dir() {
            self.not_on_disk(format!("the unit's source {source}"), has_copies);
        }
    }

    fn not_on_disk(&mut self, module: String, has_another_version: bool) {
        self.found.moved.extend(has_another_version.then(|| module.clone()));
        self.found.unread.insert(module);
    }

    /// `init` applies the constraints of modules that test files call, but `providers lock` ignores those modules.
    fn look_for_test_modules(&mut self, root: &Path) {
        let entries = [root.to_owned(), root.join("tests")].into_iter().flat_map(fs::read_dir).flatten().flatten();
        for entry in entries {
            let (name, mut calls_one) = (entry.file_name().to_string_lossy().into_owned(), false);
            if [".tftest.hcl", ".tofutest.hcl"].iter().any(|end| name.ends_with(end))
                && let Ok(file) = File::read(&entry.path())
            {
                let _ = file.each_item(|block| calls_one |= block.name == "run" && block.child("module").is_some());
            }
            self.found.unread.extend(calls_one.then(|| format!("a module that {name} calls")));
        }
    }

    /// Records the module's providers, and returns the modules that it calls.
    fn visit(&mut self, module: &Module) -> Result<Vec<Module>, Error> {
        let (all, local) = self.declarations(module)?;
        for name in all.names() {
            let required = all.required.get(name).cloned().unwrap_or_default();
            let source = required.source.unwrap_or_else(|| name.clone());
            if source == "terraform" || source.starts_with("terraform.io/builtin/") {
                continue;
            }
            let configured = all.configured.iter().filter(|((own, _), _)| own == name);
            let versions = configured.map(|(key, version)| (version.clone(), local.configured.contains_key(key)));
            for (version, is_local) in versions.chain([(required.version, local.names().contains(name))]) {
                self.need(&source, version.as_deref(), !is_local);
            }
        }
        Ok(all.calls.iter().filter_map(|(name, call)| self.child(module, name, call)).collect())
    }

    fn need(&mut self, source: &str, version: Option<&str>, is_remote: bool) {
        match version.map(|version| Constraint::parse(version, Rules::Provider)).transpose() {
            Ok(constraint) if !source.contains(COMPUTED) => {
                self.found.needs.push(Need { source: source.into(), constraint, is_remote })
            }
            _ => _ = self.found.unread.insert(format!("the computed or invalid requirement of provider {source}")),
        }
    }

    /// Returns the declarations of all the module's files, and separately those of the files that were not downloaded.
    fn declarations(&mut self, module: &Module) -> Result<(Declarations, Declarations), Error> {
        let mut names: BTreeSet<OsString> = module.generated.iter().map(|(file, _)| file.path.clone().into()).collect();
        for (folder, is_remote) in &module.folders {
            names.append(&mut code_file::names_in(folder)?);
            self.found.folders.extend((!is_remote).then(|| folder.clone()));
        }
        let (mut all, mut local) = (Declarations::default(), Declarations::default());
        for (_, name) in code_file::read_by(self.tool, &names) {
            let mut paths = module.folders.iter().rev().map(|(folder, is_remote)| (folder.join(name), *is_remote));
            let existing = paths.find(|(path, _)| path.is_file());
            let generated = module
                .generated
                .iter()
                .find(|(file, gives_way)| file.path.as_os_str() == name && !(*gives_way && existing.is_some()));
            let read;
            let (file, is_remote) = match (generated, &existing) {
                (Some((file, _)), _) => (file, false),
                (None, Some((path, is_remote))) => {
                    read = self.configs.read(path)?;
                    (&read, *is_remote)
                }
                (None, None) => continue,
            };
            all.add(file)?;
            if !is_remote {
                local.add(file)?;
            }
        }
        Ok((all, local))
    }

    fn child(&mut self, parent: &Module, name: &str, call: &Reference) -> Option<Module> {
        let key = if parent.key.is_empty() { name.to_owned() } else { format!("{}.{name}", parent.key) };
        let source = call.source.as_deref().unwrap_or_default();
        let folder = if let Some(relative) = code_file::local_module_path(source) {
            parent
                .folders
                .iter()
                .rev()
                .find_map(|(folder, is_remote)| Some((folder.join(&relative).canonicalize().ok()?, *is_remote)))
        } else {
            self.manifests.folder_of(&key, source, call.version.as_deref(), self.tool).map(|folder| (folder, true))
        };
        if folder.is_none() {
            let version = call.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
            self.not_on_disk(format!("module {key} ({source}{version})"), self.manifests.has(&key));
        }
        Some(Module { key, folders: vec![folder?], generated: Vec::new() })
    }
}
