//! Every pin that one of Terragrunt's files leads to: a unit's, or those of a stack and its local units.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tf_versions::Tool;

use super::config::{Block, Config, Configs};
use super::evaluation::Evaluation;
use super::finding::Finding;
use super::scope::Scope;
use super::text::Text;
use super::unit_pins::{Search, attribute};
use super::{mentions, paths};
use crate::{Error, File, Kind};

/// The limit on the units and stacks that one stack leads to, including those of nested stacks.
const MAX_MEMBERS: usize = 20_000;
const MAX_NESTING: usize = 20;

#[derive(Default)]
pub struct Pins {
    pub findings: Vec<Arc<Finding>>,
    /// The tool that the unit names, in the engine's `meta` or in `terraform_binary`.
    pub tool: Option<Tool>,
    /// Whether the file also has Terraform's own blocks, such as `module`. Read those with [`File::each_pin`].
    pub has_module_syntax: bool,
}

impl Configs {
    /// The pins of the nearest root.hcl at or above `folder`. Most units include that file.
    pub fn pins_of_root(&self, folder: &Path) -> Option<Pins> {
        self.pins(&self.shared(&self.nearest(folder, "root.hcl")?).ok()?.file).ok()
    }

    /// `file` must have an absolute path. A value that cannot be evaluated is not an error here; [`Text::problem`]
    /// gives the reason.
    pub fn pins(&self, file: &Arc<File>) -> Result<Pins, Error> {
        let scope = Scope::of(Arc::new(Config::of(file.clone())?));
        let mut walk = Walk { configs: self, findings: Vec::new(), members: 0 };
        let tool = walk.file(&scope, 0)?;
        Ok(Pins { findings: walk.findings, tool, has_module_syntax: scope.config.has_module_syntax })
    }
}

struct Walk<'a> {
    configs: &'a Configs,
    findings: Vec<Arc<Finding>>,
    members: usize,
}

impl Walk<'_> {
    fn file(&mut self, scope: &Scope, nesting: usize) -> Result<Option<Tool>, Error> {
        let (mut evaluation, before) = (Evaluation::new(self.configs, scope.config.folder()), self.findings.len());
        let tool = Search::run(&mut evaluation, scope, &mut self.findings);
        self.findings[before..].iter_mut().for_each(|finding| mentions::add(finding, self.configs, scope));
        for block in scope.config.blocks("unit").chain(scope.config.blocks("stack")) {
            self.members += 1;
            if self.members > MAX_MEMBERS || nesting > MAX_NESTING {
                let problem = format!("this stack is over the limit of {MAX_MEMBERS} units or {MAX_NESTING} levels");
                return Err(scope.config.file.invalid(block.span.start, problem));
            }
            self.member(scope, block, nesting)?;
        }
        Ok(tool)
    }

    /// A stack's `unit` or `stack` block.
    fn member(&mut self, scope: &Scope, block: &Block, nesting: usize) -> Result<(), Error> {
        let mut evaluation = Evaluation::new(self.configs, scope.config.folder());
        let Some((place, source)) = attribute(&mut evaluation, scope, block, "source", Kind::StackSource) else {
            return Ok(());
        };
        let place = Finding { name: block.label.clone(), ..place };
        let values = block.attributes.get("values");
        let version = values.and_then(|span| evaluation.pinned_member(scope, span.clone(), "version"));
        let (before, mut own) = (self.findings.len(), Finding { source: Some(source), ..place });

        if let Some(config) = own.source.as_ref().and_then(|source| local_config(source, scope, block)) {
            let config = config.moved_to(generated_folder(&mut evaluation, scope, block));
            let values = values.map(|span| Arc::new((scope.clone(), span.clone())));
            self.file(&Scope { values, ..Scope::of(Arc::new(config)) }, nesting + 1)?;
            for finding in self.findings[before..].iter_mut().filter(|finding| !finding.is_shared) {
                Arc::make_mut(finding).sites.extend_from_slice(&own.sites);
            }
            own.source = None;
        } else {
            let mut finding = Arc::new(own.clone());
            mentions::add(&mut finding, self.configs, scope);
            self.findings.push(finding);
        }
        // `values.version` needs no finding of its own if a source already takes its version from there.
        let is_used = |version: &Text| {
            let mut texts = self.findings[before..].iter().flat_map(|each| each.source.iter().chain(&each.version));
            texts.any(|text| text.takes_from(version))
        };
        if let Some((version, span)) = version.filter(|version| !is_used(version)).zip(values) {
            let holder = span.start..span.start;
            self.findings.push(Finding { kind: Kind::StackValue, version: Some(version), holder, ..own }.into());
        }
        Ok(())
    }
}

/// The file of a unit or stack whose source is a local folder. A broken file gives None here, and is reported when it
/// is read on its own.
fn local_config(source: &Text, scope: &Scope, block: &Block) -> Option<Config> {
    let is_remote = source.problem().is_some() || ["?", "::", "://"].iter().any(|sign| source.as_str().contains(sign));
    let name = if block.kind == "unit" { "terragrunt.hcl" } else { "terragrunt.stack.hcl" };
    let folder = paths::parent(&scope.config.file.path);
    (!is_remote).then(|| Config::read(&paths::resolve(folder, source.as_str()).join(name)).ok())?
}

/// The folder in which `terragrunt stack generate` puts the unit. The unit's path functions start from that folder.
fn generated_folder(evaluation: &mut Evaluation<'_>, scope: &Scope, block: &Block) -> PathBuf {
    let mut text_of = |name| evaluation.pinned(scope, block.attributes.get(name)?.clone());
    let is_beside = text_of("no_dot_terragrunt_stack").is_some_and(|text| text.as_str() == "true");
    let folder: &Path = scope.config.folder();
    let folder = if is_beside { folder.to_owned() } else { folder.join(".terragrunt-stack") };
    paths::resolve(&folder, text_of("path").as_ref().map_or(&block.label, Text::as_str))
}
