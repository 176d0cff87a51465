//! Every pin that one of Terragrunt's files leads to: a unit's, or those of a stack and its local units.

use std::sync::Arc;

use super::config::{Config, Configs};
use super::finding::Finding;
use super::mentions;
use super::scope::Scope;
use super::stack::{Budget, Member};
use super::unit::{Unit, is_main_file};
use super::unit_pins::Search;
use crate::{Error, File, Kind, Text};

#[derive(Default)]
pub struct Pins {
    pub findings: Vec<Arc<Finding>>,
    /// Whether the file also has Terraform's own blocks, such as `module`. Read those with [`File::each_pin`].
    pub has_module_syntax: bool,
}

impl Configs {
    /// `file` must have an absolute path. A value that cannot be evaluated is not an error here; [`Text::problem`]
    /// gives the reason.
    pub fn pins(&self, file: &Arc<File>) -> Result<Pins, Error> {
        let autoinclude = is_main_file(&file.path).then(|| self.autoinclude_beside(&file.path)).flatten();
        let unit = Unit::new(self, autoinclude, Scope::of(Arc::new(Config::of(file.clone())?)));
        let mut walk = Walk { configs: self, findings: Vec::new(), budget: Budget::default() };
        walk.unit(&unit, 0)?;
        Ok(Pins { findings: walk.findings, has_module_syntax: unit.own.config.has_module_syntax })
    }
}

struct Walk<'a> {
    configs: &'a Configs,
    findings: Vec<Arc<Finding>>,
    budget: Budget,
}

impl Walk<'_> {
    fn unit(&mut self, unit: &Unit, nesting: usize) -> Result<(), Error> {
        let before = self.findings.len();
        Search::run(unit, &mut self.findings);
        for finding in &mut self.findings[before..] {
            self.configs.screen(finding, unit.folder());
            mentions::add(finding, self.configs, &unit.own);
        }
        for member in unit.members() {
            self.budget.admit(&member, nesting)?;
            self.member(&member, nesting)?;
        }
        Ok(())
    }

    fn member(&mut self, member: &Member, nesting: usize) -> Result<(), Error> {
        let Member { scope, block, source, .. } = member;
        let Some(holder) = block.attributes.get("source").filter(|_| source.is_some()) else { return Ok(()) };
        let values = block.attributes.get("values");
        let version =
            values.and_then(|span| member.evaluation(self.configs).pinned_member(scope, span.clone(), "version"));
        let mut own = Finding {
            name: block.label.clone(),
            source: source.clone(),
            ..Finding::new(Kind::StackSource, &scope.config.file, block.span.clone(), holder.clone())
        };

        // A broken file is reported when it is read on its own.
        let local = member.local_template().and_then(|template| member.open(self.configs, &template).ok());
        let is_local = local.is_some();
        let before = self.findings.len();
        if is_local || block.attributes.contains_key("autoinclude") {
            self.unit(&local.map_or_else(|| member.open_without_its_file(self.configs), Ok)?, nesting + 1)?;
        }
        for finding in self.findings[before..].iter_mut().filter(|finding| !finding.is_shared) {
            Arc::make_mut(finding).sites.extend_from_slice(&own.sites);
        }
        if is_local {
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
            let mut finding = Arc::new(Finding { kind: Kind::StackValue, version: Some(version), holder, ..own });
            self.configs.screen(&mut finding, &member.base);
            self.findings.push(finding);
        }
        Ok(())
    }
}
