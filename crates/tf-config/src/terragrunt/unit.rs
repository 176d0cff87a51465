//! A unit's configuration, merged with the files that it includes.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tf_versions::Tool;

use super::config::{Block, Config, Configs};
use super::evaluation::{Evaluation, Value, as_text};
use super::scope::Scope;
use crate::files::paths;
use crate::{Error, Files, Place, Text};

/// In the order in which Terragrunt looks for them.
pub const UNIT_FILES: [&str; 2] = ["terragrunt.hcl.json", "terragrunt.hcl"];
pub const STACK_FILE: &str = "terragrunt.stack.hcl";

pub fn is_unit(folder: &Path) -> bool {
    unit_file(folder, &Files::default()).is_some()
}

pub(crate) fn unit_file(folder: &Path, files: &Files) -> Option<PathBuf> {
    UNIT_FILES.iter().map(|name| paths::resolve(folder, name)).find(|path| files.is_file(path))
}

/// A unit or a stack. Both merge their files in the same way.
pub struct Unit {
    pub(super) configs: Configs,
    pub(super) own: Scope,
    /// In order of precedence: the autoinclude, the unit's own file, then its includes from the last to the first.
    pub(super) layers: Vec<Result<Scope, BadInclude>>,
}

pub(super) struct BadInclude {
    /// The file that has the `include` block.
    pub scope: Scope,
    pub block: Range<usize>,
    pub error: Error,
}

pub struct Attribute {
    pub text: Text,
    /// Where the attribute is set. Its text may be written elsewhere, such as in a local.
    pub place: Place,
}

impl Configs {
    /// Returns None if the folder has no terragrunt.hcl.
    pub fn unit(&self, folder: &Path) -> Result<Option<Unit>, Error> {
        let folder = std::path::absolute(folder).map_err(|cause| Error::read(folder, cause))?;
        unit_file(&folder, self.files()).map(|path| self.unit_of_file(&path)).transpose()
    }

    /// The unit that a file of any name describes, as with Terragrunt's `--config`. The path is absolute.
    pub fn unit_of_file(&self, path: &Path) -> Result<Unit, Error> {
        let own = Scope::of(Arc::new(self.unshared(&paths::clean_path(path))?));
        Ok(Unit::new(self, self.autoinclude_beside(path), own))
    }

    /// The file that a stack's `autoinclude` block has written beside a unit's or a stack's file.
    pub(super) fn autoinclude_beside(&self, path: &Path) -> Option<Result<Scope, Error>> {
        let name =
            if path.ends_with(STACK_FILE) { "terragrunt.autoinclude.stack.hcl" } else { "terragrunt.autoinclude.hcl" };
        let path = paths::resolve(paths::parent(path), name);
        self.files().is_file(&path).then(|| self.shared(&path).map(Scope::of))
    }
}

/// Whether Terragrunt starts from this file, as opposed to one that is included.
pub(super) fn is_main_file(path: &Path) -> bool {
    UNIT_FILES.iter().chain([&STACK_FILE]).any(|name| path.ends_with(name))
}

impl Unit {
    pub(super) fn new(configs: &Configs, autoinclude: Option<Result<Scope, Error>>, own: Scope) -> Self {
        let mut evaluation = Evaluation::new(configs, own.config.folder());
        let mut layers = Vec::new();
        for main in autoinclude.into_iter().chain([Ok(own.clone())]) {
            layers.push(main.clone().map_err(|error| BadInclude { scope: own.clone(), block: 0..0, error }));
            let Ok(main) = main else { continue };
            for block in main.config.blocks("include").rev() {
                let bad = |error| BadInclude { scope: main.clone(), block: block.span.clone(), error };
                layers.extend(evaluation.merged_include(&main, block).map_err(bad).transpose());
            }
        }
        Self { configs: configs.clone(), own, layers }
    }

    /// For a stack's unit, this is the folder that the stack will generate.
    pub fn folder(&self) -> &Path {
        self.own.config.folder()
    }

    /// The value of a top-level attribute, such as `terraform_version_constraint`.
    pub fn attribute(&self, name: &str) -> Result<Option<Attribute>, Error> {
        self.merged_attribute(self.scopes(), name)
    }

    /// Like [`Self::attribute`], but skips the includes that cannot be read.
    pub(crate) fn readable_attribute(&self, name: &str) -> Result<Option<Attribute>, Error> {
        self.merged_attribute(self.scopes().filter(Result::is_ok), name)
    }

    /// A string in a block without a label, such as `source` in `terraform`.
    pub fn in_block(&self, kind: &str, name: &str) -> Result<Option<Attribute>, Error> {
        self.merged(self.scopes(), |config| config.blocks(kind).find_map(|block| block.attributes.get(name)))
    }

    /// Like [`Self::in_block`], but skips the includes that cannot be read.
    pub(crate) fn readable_in_block(&self, kind: &str, name: &str) -> Result<Option<Attribute>, Error> {
        let scopes = self.scopes().filter(Result::is_ok);
        self.merged(scopes, |config| config.blocks(kind).find_map(|block| block.attributes.get(name)))
    }

    /// Each include that cannot be read, with the place of its block. The flag is true if that include could set the
    /// attribute `name`, because no stronger file does.
    pub(crate) fn bad_includes(&self, name: &str) -> Vec<(&Error, Place, bool)> {
        let is_set_before = |index: usize| {
            let stronger = self.scopes().take(index).filter(Result::is_ok);
            !matches!(self.merged_attribute(stronger, name), Ok(None))
        };
        let bad = self.layers.iter().enumerate().filter_map(|(index, layer)| Some((index, layer.as_ref().err()?)));
        bad.map(|(index, bad)| (&bad.error, bad.scope.config.file.place(bad.block.start), !is_set_before(index)))
            .collect()
    }

    /// The tool that `tool` in the engine's `meta` names.
    pub(crate) fn engine_tool(&self) -> Option<(Tool, Place)> {
        let (scope, span) = self.scopes().flatten().find_map(|scope| {
            Some((scope, scope.config.blocks("engine").find_map(|block| block.attributes.get("meta"))?))
        })?;
        let mut evaluation = self.evaluation();
        let meta = evaluation.value(scope, span.clone()).ok()?;
        let name = as_text(evaluation.member(meta, "tool", scope, span.start).ok()?, scope, span.start).ok()?;
        Some((name.as_str().parse().ok()?, scope.config.file.place(span.start)))
    }

    /// The tool that `terraform_binary` names. A wrapper script of another name gives None.
    pub(crate) fn binary(&self) -> Result<Option<(Tool, Place)>, Error> {
        let binary = self.readable_attribute("terraform_binary")?;
        Ok(binary.and_then(|binary| Some((Tool::of_program(binary.text.as_str())?, binary.place))))
    }

    /// The folders that the unit's `dependency` blocks name. A path that cannot be evaluated is left out.
    pub fn dependencies(&self) -> Vec<PathBuf> {
        let mut found = Vec::new();
        self.each_block("dependency", |scope, block| {
            let path = self.text_in(scope, block, "config_path");
            found.extend(path.map(|path| paths::resolve(self.folder(), path.as_str())));
        });
        found
    }

    /// Whether [`Self::dependencies`] is complete.
    pub fn knows_its_dependencies(&self) -> bool {
        let mut blocks = 0;
        self.each_block("dependency", |_, _| blocks += 1);
        blocks == self.dependencies().len() && self.scopes().all(|scope| scope.is_ok())
    }

    /// The `key`, `path`, `prefix` or `address` in `remote_state`, which tells this unit's state from that of other
    /// units.
    pub fn state_key(&self) -> Option<String> {
        let mut found = None;
        self.each_block("remote_state", |scope, block| {
            found = ["key", "path", "prefix", "address"].iter().find_map(|name| {
                let mut evaluation = self.evaluation();
                let config = evaluation.value(scope, block.attributes.get("config")?.clone()).ok()?;
                as_text(evaluation.member(config, name, scope, 0).ok()?, scope, 0).ok()
            });
        });
        found.map(|key| key.as_str().to_owned())
    }

    /// Whether any hook of that name sets `suppress_stdout`. Returns None if no such hook can be found.
    pub fn hook_suppresses_stdout(&self, name: &str) -> Result<Option<bool>, Error> {
        let mut kinds = BTreeSet::new();
        let mut suppresses = None;
        for scope in self.scopes() {
            let scope = scope?;
            if scope.config.hooks.iter().any(|hook| hook.label.is_empty()) {
                return Ok(None);
            }
            // A hook replaces an included one of the same kind and name.
            let hooks: Vec<&Block> =
                scope.config.hooks.iter().filter(|hook| hook.label == name && !kinds.contains(&hook.kind)).collect();
            for hook in hooks {
                let span = hook.attributes.get("suppress_stdout");
                let is_set = match span.map(|span| self.evaluation().value(scope, span.clone())).transpose()? {
                    None | Some(Value::Null) => false,
                    Some(value) => as_text(value, scope, hook.span.start)?.as_str() != "false",
                };
                suppresses = suppresses.max(Some(is_set));
                kinds.insert(hook.kind.clone());
            }
        }
        Ok(suppresses)
    }

    pub(super) fn evaluation(&self) -> Evaluation<'_> {
        Evaluation::new(&self.configs, self.folder())
    }

    pub(super) fn text_in(&self, scope: &Scope, block: &Block, name: &str) -> Option<Text> {
        self.evaluation().text(scope, block.attributes.get(name)?.clone()).ok()
    }

    pub(super) fn scopes(&self) -> impl Iterator<Item = Result<&Scope, Error>> {
        self.layers.iter().map(|layer| layer.as_ref().map_err(|bad| bad.error.clone()))
    }

    /// At the top level, an empty string gives way to an included value. In a block, it replaces that value.
    fn merged_attribute<'a>(
        &self,
        scopes: impl Iterator<Item = Result<&'a Scope, Error>>,
        name: &str,
    ) -> Result<Option<Attribute>, Error> {
        let each = scopes.map(|scope| self.merged([scope].into_iter(), |config| config.attributes.get(name)));
        each.filter_map(Result::transpose)
            .find(|found| !matches!(found, Ok(found) if found.text.as_str().is_empty()))
            .transpose()
    }

    fn merged<'a>(
        &self,
        scopes: impl Iterator<Item = Result<&'a Scope, Error>>,
        find: impl Fn(&Config) -> Option<&Range<usize>>,
    ) -> Result<Option<Attribute>, Error> {
        for scope in scopes {
            let scope = scope?;
            let Some(span) = find(&scope.config) else { continue };
            match self.evaluation().value(scope, span.clone())? {
                Value::Null => {}
                value => {
                    let place = scope.config.file.place(span.start);
                    return Ok(Some(Attribute { text: as_text(value, scope, span.start)?, place }));
                }
            }
        }
        Ok(None)
    }

    /// A block replaces a weaker file's block of the same label.
    pub(super) fn each_block(&self, kind: &str, mut visit: impl FnMut(&Scope, &Block)) {
        let mut labels = BTreeSet::new();
        for scope in self.scopes().flatten() {
            let blocks = || scope.config.blocks(kind);
            blocks().filter(|block| !labels.contains(&block.label)).for_each(|block| visit(scope, block));
            labels.extend(blocks().map(|block| &block.label));
        }
    }
}
