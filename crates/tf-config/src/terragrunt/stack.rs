//! The `unit` and `stack` blocks of a stack, and what `terragrunt stack generate` would make of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::config::{Block, Config, Configs};
use super::evaluation::Evaluation;
use super::privacy::hidden;
use super::scope::Scope;
use super::unit::{STACK_FILE, Unit};
use crate::files::paths;
use crate::{Error, File, ModuleSource, Package, Place, Text};

/// The limit on the units and stacks that one stack leads to, including those of nested stacks.
const MAX_MEMBERS: usize = 20_000;
const MAX_NESTING: usize = 20;

pub struct Member {
    pub(super) scope: Scope,
    pub(super) block: Block,
    /// May have gaps.
    pub source: Option<Text>,
    /// The folder that is generated. The member's path functions start from there.
    pub folder: PathBuf,
    /// The folder that a local source starts from.
    pub base: PathBuf,
}

/// Counts the members of a stack and of its nested stacks.
#[derive(Default)]
pub struct Budget(usize);

impl Budget {
    pub fn admit(&mut self, member: &Member, nesting: usize) -> Result<(), Error> {
        self.0 += 1;
        if self.0 <= MAX_MEMBERS && nesting <= MAX_NESTING {
            return Ok(());
        }
        let problem = format!("this stack is over the limit of {MAX_MEMBERS} units or {MAX_NESTING} levels");
        Err(Error::Unevaluated { place: member.place(), problem })
    }
}

impl Unit {
    pub(crate) fn members(&self) -> Vec<Member> {
        let mut members = Vec::new();
        let mut add = |scope: &Scope, block: &Block| {
            let mut evaluation = self.evaluation();
            let mut text_of = |name| evaluation.pinned(scope, block.attributes.get(name)?.clone());
            let is_beside = text_of("no_dot_terragrunt_stack").is_some_and(|text| text.as_str() == "true");
            let parent = if is_beside { self.folder().to_owned() } else { self.folder().join(".terragrunt-stack") };
            let path = text_of("path").filter(|path| path.problem().is_none() && !self.configs.is_from_a_file(path));
            let base = paths::parent(&self.own.config.file.path).to_owned();
            let source = text_of("source").map(|source| match self.configs.may_show_source(&source, &base) {
                true => source,
                false => hidden("source", &scope.config.file, block.span.clone()),
            });
            members.push(Member {
                scope: scope.clone(),
                block: block.clone(),
                source,
                folder: paths::resolve(&parent, path.as_ref().map_or(&block.label, Text::as_str)),
                base,
            });
        };
        self.each_block("unit", &mut add);
        self.each_block("stack", &mut add);
        members
    }
}

impl Member {
    pub fn label(&self) -> &str {
        &self.block.label
    }

    pub fn place(&self) -> Place {
        self.scope.config.file.place(self.block.span.start)
    }

    pub fn is_stack(&self) -> bool {
        self.block.kind == "stack"
    }

    /// The folder that the source names, if the source is known and local.
    pub fn local_template(&self) -> Option<PathBuf> {
        let source = self.source.as_ref().filter(|source| source.problem().is_none())?;
        match ModuleSource::parse_for_terragrunt(source.as_str()).package {
            Package::Local(path) => Some(paths::resolve(&self.base, &path)),
            _ => None,
        }
    }

    /// The file that the stack copies from `template`, the folder that the source names.
    pub fn file_in(&self, template: &Path) -> PathBuf {
        template.join(if self.is_stack() { STACK_FILE } else { "terragrunt.hcl" })
    }

    pub fn open(&self, configs: &Configs, template: &Path) -> Result<Unit, Error> {
        let path = self.file_in(template);
        let own = self.scope_of(configs.unshared(&path)?);
        Ok(Unit::new(configs, self.autoinclude().or_else(|| configs.autoinclude_beside(&path)), own))
    }

    /// The member with only its `autoinclude`, for when its own file cannot be read.
    pub fn open_without_its_file(&self, configs: &Configs) -> Result<Unit, Error> {
        let empty = Config::of(Arc::new(File { path: self.file_in(&self.folder), bytes: Vec::new() }))?;
        Ok(Unit::new(configs, self.autoinclude(), self.scope_of(empty)))
    }

    /// Like [`Self::open_without_its_file`], with the nearest root.hcl as an include. Most units include that file.
    pub fn open_with_nearest_root(&self, configs: &Configs) -> Result<Unit, Error> {
        let mut unit = self.open_without_its_file(configs)?;
        if let Some(path) = configs.nearest(&self.folder, "root.hcl") {
            unit.layers.push(Ok(Scope { config: configs.shared(&path)?, ..unit.own.clone() }));
        }
        Ok(unit)
    }

    pub(super) fn evaluation<'a>(&'a self, configs: &'a Configs) -> Evaluation<'a> {
        Evaluation::new(configs, self.scope.main.folder())
    }

    fn scope_of(&self, config: Config) -> Scope {
        let values = self.block.attributes.get("values").map(|span| Arc::new((self.scope.clone(), span.clone())));
        Scope { values, ..Scope::of(Arc::new(config.moved_to(self.folder.clone()))) }
    }

    fn autoinclude(&self) -> Option<Result<Scope, Error>> {
        let config = Config::of_block(&self.scope.config.file, self.block.attributes.get("autoinclude")?.clone());
        Some(config.map(|config| Scope { stack: Some(Arc::new(self.scope.clone())), ..self.scope_of(config) }))
    }
}
