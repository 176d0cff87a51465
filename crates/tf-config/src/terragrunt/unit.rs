//! A unit's configuration, merged with the files that it includes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::config::{Block, Config, Configs};
use super::evaluation::{Evaluation, Value, as_text};
use super::outline::{mentions_a_pin, outline};
use super::scope::Scope;
use super::text::Text;
use super::{generated, paths};
use crate::{CodeFile, Error, File, Place};

/// In the order in which Terragrunt looks for them.
const FILE_NAMES: [&str; 2] = ["terragrunt.hcl.json", "terragrunt.hcl"];

pub fn is_unit(folder: &Path) -> bool {
    FILE_NAMES.iter().any(|name| folder.join(name).is_file())
}

pub struct Unit {
    configs: Configs,
    own: Scope,
}

pub struct Attribute {
    pub text: Text,
    /// Where the attribute is set. Its text may be written elsewhere, such as in a local.
    pub place: Place,
}

impl Configs {
    /// Returns None if the folder has no terragrunt.hcl. The unit's own file is not cached, because other units seldom
    /// read it.
    pub fn unit(&self, folder: &Path) -> Result<Option<Unit>, Error> {
        let folder = std::path::absolute(folder).map_err(|cause| Error::Read { path: folder.into(), cause })?;
        let mut paths = FILE_NAMES.iter().map(|name| paths::resolve(&folder, name));
        let Some(path) = paths.find(|path| path.is_file()) else { return Ok(None) };
        Ok(Some(Unit { configs: self.clone(), own: Scope::of(Arc::new(Config::of(Arc::new(self.read(&path)?))?)) }))
    }

    /// The unit that a file of any name describes, as with Terragrunt's `--config`. The path is absolute.
    pub fn unit_of_file(&self, path: &Path) -> Result<Unit, Error> {
        Ok(Unit { configs: self.clone(), own: Scope::of(Arc::new(Config::read(&paths::resolve(path, ""))?)) })
    }
}

impl Unit {
    pub fn folder(&self) -> &Path {
        self.own.config.folder()
    }

    /// The value of a top-level attribute, such as `terraform_version_constraint`.
    pub fn attribute(&self, name: &str) -> Result<Option<Attribute>, Error> {
        self.merged(self.scopes(), |config| config.attributes.get(name))
    }

    /// Like [`Self::attribute`], but skips the includes that cannot be read.
    pub(crate) fn readable_attribute(&self, name: &str) -> Result<Option<Attribute>, Error> {
        self.merged(self.scopes().filter(Result::is_ok), |config| config.attributes.get(name))
    }

    /// A string in a block without a label, such as `source` in `terraform`.
    pub fn in_block(&self, kind: &str, name: &str) -> Result<Option<Attribute>, Error> {
        self.merged(self.scopes(), |config| config.blocks(kind).find_map(|block| block.attributes.get(name)))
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
        let (mut kinds, mut suppresses) = (BTreeSet::new(), None);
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
                let is_set = match span.map(|span| self.evaluation().value(&scope, span.clone())).transpose()? {
                    None | Some(Value::Null) => false,
                    Some(value) => as_text(value, &scope, hook.span.start)?.as_str() != "false",
                };
                suppresses = suppresses.max(Some(is_set));
                kinds.insert(hook.kind.clone());
            }
        }
        Ok(suppresses)
    }

    /// The module that `source` names, if it is a folder on this machine.
    pub(crate) fn local_source(&self) -> Option<PathBuf> {
        let source = self.in_block("terraform", "source").ok()??.text;
        Some(paths::resolve(self.folder(), source.as_str())).filter(|folder| folder.is_dir() && folder != self.folder())
    }

    /// The generated files that name a version of the tool, each under its bare name. Adds an error to `doubts` for
    /// each block that may name a version but cannot be evaluated.
    pub(crate) fn generated_pins(&self, doubts: &mut Vec<Error>) -> Vec<(File, Place)> {
        let mut found = Vec::new();
        let unread = self.each_generate_block(|scope, block| found.extend(self.generated_pin(scope, block, doubts)));
        doubts.extend(unread);
        found
    }

    /// The Terraform files that the unit's `generate` blocks write. The flag is true if an existing file takes
    /// precedence. A value that cannot be evaluated reads as `_`. `doubt` gets a description of each file that may
    /// declare more than was read.
    pub(crate) fn generated_code(&self, doubt: &mut dyn FnMut(String)) -> Vec<(File, bool)> {
        let mut found = Vec::new();
        let unread = self.each_generate_block(|scope, block| {
            let mut doubt = || doubt(format!("the file of `generate \"{}\"`", block.label));
            let text = |name| self.text_in(scope, block, name).map(|text| text.as_str().to_owned());
            let (path, disable) =
                (text("path"), block.attributes.get("disable").map_or(Some("false".into()), |_| text("disable")));
            if disable.as_deref() == Some("true") || path.as_deref().is_some_and(|path| CodeFile::named(path).is_none())
            {
                return;
            }
            let contents =
                block.attributes.get("contents").and_then(|span| self.evaluation().pinned(scope, span.clone()));
            let (Some(path), Some(_), Some(contents)) = (path, disable, contents) else { return doubt() };
            let file = File { path: path.trim_start_matches("./").into(), bytes: contents.as_code().as_bytes().into() };
            let is_valid = file.each_item(|_| {}).is_ok();
            // A computed value in a string is harmless here, but a directive or a whole computed line may hide more.
            let may_hide_more = contents.problem().is_some()
                && (file.bytes.trim_ascii().is_empty()
                    || (contents.as_str().contains("%{") && contents.as_str().contains("version")));
            if !is_valid || may_hide_more {
                doubt();
            }
            found.extend(is_valid.then(|| (file, text("if_exists").as_deref() == Some("skip"))));
        });
        if !unread.is_empty() {
            doubt("the files of a computed `generate` attribute".into());
        }
        if self.scopes().any(|scope| scope.is_err()) {
            doubt("the `generate` blocks of an include that cannot be read".into());
        }
        found
    }

    fn generated_pin(&self, scope: &Scope, block: &Block, doubts: &mut Vec<Error>) -> Option<(File, Place)> {
        let (file, span) = (&scope.config.file, block.attributes.get("contents")?.clone());
        let is = |name, value| self.text_in(scope, block, name).is_some_and(|text| text.as_str() == value);
        let mut doubt =
            |name| doubts.push(file.invalid(block.span.start, format!("`{name}` of `generate` is computed")));
        let path = self.text_in(scope, block, "path");
        if is("disable", "true") || path.as_ref().is_some_and(|path| CodeFile::named(path.as_str()).is_none()) {
            return None;
        }
        let path = path.map(|path| PathBuf::from(path.as_str()));
        let contents = self.evaluation().pinned(scope, span.clone()).and_then(|contents| outline(&contents));
        if contents.as_ref().is_none_or(|contents| contents.may_lack_a_pin) {
            doubt("contents");
        }
        let bytes = contents.filter(|contents| mentions_a_pin(&contents.code))?.code.into_bytes();
        let may_be_off = block.attributes.contains_key("disable") && !is("disable", "false");
        let Some(path) = path.filter(|_| !may_be_off) else {
            doubt(if may_be_off { "disable" } else { "path" });
            return None;
        };
        let path = path.strip_prefix(".").unwrap_or(&path).to_owned();
        let is_taken = || {
            self.local_source()
                .iter()
                .map(PathBuf::as_path)
                .chain([self.folder()])
                .any(|folder| folder.join(&path).exists())
        };
        let is_off = is("if_exists", "skip") && is_taken();
        (!is_off && path.components().count() == 1).then(|| (File { path, bytes }, file.place(span.start)))
    }

    fn evaluation(&self) -> Evaluation<'_> {
        Evaluation::new(&self.configs, self.folder())
    }

    fn text_in(&self, scope: &Scope, block: &Block, name: &str) -> Option<Text> {
        self.evaluation().text(scope, block.attributes.get(name)?.clone()).ok()
    }

    /// In order of precedence: the unit's own file, then the includes that are merged, from the last to the first.
    fn scopes(&self) -> impl Iterator<Item = Result<Scope, Error>> {
        let includes = self.own.config.blocks("include").rev();
        let includes = includes.filter_map(|block| self.evaluation().merged_include(&self.own, block).transpose());
        std::iter::once(Ok(self.own.clone())).chain(includes)
    }

    fn merged(
        &self,
        scopes: impl Iterator<Item = Result<Scope, Error>>,
        find: impl Fn(&Config) -> Option<&std::ops::Range<usize>>,
    ) -> Result<Option<Attribute>, Error> {
        for scope in scopes {
            let scope = scope?;
            let Some(span) = find(&scope.config) else { continue };
            match self.evaluation().value(&scope, span.clone())? {
                Value::Null => {}
                value => {
                    let place = scope.config.file.place(span.start);
                    return Ok(Some(Attribute { text: as_text(value, &scope, span.start)?, place }));
                }
            }
        }
        Ok(None)
    }

    /// Like [`Self::each_block`], but also visits the members of `generate` attributes. Returns an error for each such
    /// attribute that cannot be evaluated.
    fn each_generate_block(&self, mut visit: impl FnMut(&Scope, &Block)) -> Vec<Error> {
        let (mut labels, mut unread) = (BTreeSet::new(), Vec::new());
        let mut visit_once = |scope: &Scope, block: &Block| {
            if labels.insert(block.label.clone()) {
                visit(scope, block);
            }
        };
        for scope in self.scopes().flatten() {
            scope.config.blocks("generate").for_each(|block| visit_once(&scope, block));
            let Some(span) = scope.config.attributes.get("generate") else { continue };
            match generated::blocks_of_attribute(&mut self.evaluation(), &scope, span.clone()) {
                Some((own, blocks)) => blocks.iter().for_each(|block| visit_once(&own, block)),
                None => unread.push(scope.config.file.invalid(span.start, "the `generate` attribute is computed")),
            }
        }
        unread
    }

    /// A block replaces an included one of the same label.
    fn each_block(&self, kind: &str, mut visit: impl FnMut(&Scope, &Block)) {
        let mut labels = BTreeSet::new();
        for scope in self.scopes().flatten() {
            let blocks = scope.config.blocks(kind).filter(|block| labels.insert(block.label.clone()));
            blocks.for_each(|block| visit(&scope, block));
        }
    }
}
