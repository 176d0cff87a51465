//! The pins of one unit, from its own file and from those that it includes.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::config::{Block, Config, Shared};
use super::evaluation::{Evaluation, Value};
use super::finding::Finding;
use super::generated_pins;
use super::scope::Scope;
use super::unit::Unit;
use crate::{Kind, Text};

pub struct Search<'a> {
    evaluation: Evaluation<'a>,
    found: &'a mut Vec<Arc<Finding>>,
}

impl<'a> Search<'a> {
    /// Adds the unit's pins to `found`.
    pub fn run(unit: &'a Unit, found: &'a mut Vec<Arc<Finding>>) {
        let scopes = Vec::from_iter(unit.scopes().flatten().cloned());
        let mut search = Self { evaluation: unit.evaluation(), found };
        let has_source = search.module(&scopes);
        // The include of a stack's template may exist only in the generated folder. So a missing include is not
        // reported if the unit has its own source.
        let mut bad_includes = unit.layers.iter().filter_map(|layer| layer.as_ref().err());
        if let Some(bad) = bad_includes.rfind(|bad| !has_source || bad.error.is_beyond_this_crate()) {
            let what = if has_source { "constraints" } else { "source" };
            let problem = format!("the unit's {what} may be in an include, but {}", bad.error.problem());
            search.unknown(&bad.scope, bad.block.clone(), Text::failed(b"path", &bad.error).explained(&problem));
        }
        search.constraint(&scopes);
        search.engine(&scopes);
        search.generated(unit);
    }

    fn unknown(&mut self, scope: &Scope, code: Range<usize>, text: Text) {
        let unknown = Finding::new(Kind::Unknown, &scope.config.file, code.clone(), code.start..code.start);
        self.found.push(Finding { version: Some(text), ..unknown }.into());
    }

    /// If a block in an included file does not depend on the unit, the block is evaluated once and shared by all units.
    fn add(&mut self, scope: &Scope, shared: &OnceLock<Shared>, find: impl Fn(&mut Evaluation<'_>) -> Vec<Finding>) {
        let for_every_unit = || {
            let found = find(&mut self.evaluation.without_a_unit());
            let is_whole = found.iter().all(Finding::is_worked_out);
            is_whole.then(|| found.into_iter().map(|each| Finding { is_shared: true, ..each }.into()).collect())
        };
        match (!Arc::ptr_eq(&scope.config, &scope.main)).then(|| shared.get_or_init(for_every_unit)) {
            Some(Some(found)) => self.found.extend(found.iter().cloned()),
            _ => self.found.extend(find(&mut self.evaluation).into_iter().map(Arc::new)),
        }
    }

    /// Returns whether the unit has a source.
    fn module(&mut self, scopes: &[Scope]) -> bool {
        let source = self.first_with(scopes, "terraform", "source");
        let version = self.first_with(scopes, "terraform", "version");
        let find = |evaluation: &mut Evaluation<'_>| {
            let mut of = |place: Option<(&Scope, &Block)>, name| {
                place.and_then(|(scope, block)| attribute(evaluation, scope, block, name, Kind::UnitSource))
            };
            let source = of(source, "source").map(|(finding, text)| Finding { source: Some(text), ..finding });
            let version = of(version, "version").map(|(finding, text)| Finding { version: Some(text), ..finding });
            let takes_a_version = |source: &Text| {
                (source.as_str().starts_with("tfr:") || source.problem_in(0..1).is_some())
                    && !source.masked().contains('?')
            };
            match (source, version) {
                (Some(source), Some(version)) if source.source.as_ref().is_some_and(takes_a_version) => {
                    vec![Finding { source: source.source, sites: [source.sites, version.sites].concat(), ..version }]
                }
                (source, version) => source.into_iter().chain(version).collect(),
            }
        };
        match source {
            Some((scope, block)) if version.is_none_or(|(_, other)| std::ptr::eq(block, other)) => {
                self.add(scope, &block.shared, find);
            }
            _ => self.found.extend(find(&mut self.evaluation).into_iter().map(Arc::new)),
        }
        source.is_some()
    }

    fn constraint(&mut self, scopes: &[Scope]) {
        for scope in scopes {
            let Config { file, attributes, shared_constraint, .. } = &*scope.config;
            let (Some(span), before) = (attributes.get("terraform_version_constraint"), self.found.len()) else {
                continue;
            };
            self.add(scope, shared_constraint, |evaluation| {
                let version = evaluation.pinned(scope, span.clone()).filter(|text| !text.as_str().is_empty());
                let place = || Finding::new(Kind::Core, file, span.clone(), span.clone());
                Vec::from_iter(version.map(|version| Finding { version: Some(version), ..place() }))
            });
            if self.found.len() > before {
                return;
            }
        }
    }

    fn engine(&mut self, scopes: &[Scope]) {
        let Some((scope, block)) = self.first_with(scopes, "engine", "source") else { return };
        self.add(scope, &block.shared, |evaluation| {
            let mut of = |name| attribute(evaluation, scope, block, name, Kind::Engine);
            Vec::from_iter(of("source").map(|(finding, source)| match of("version") {
                Some((finding, version)) => Finding { source: Some(source), version: Some(version), ..finding },
                None => Finding { source: Some(source), ..finding },
            }))
        });
    }

    fn generated(&mut self, unit: &Unit) {
        let (blocks, computed) = unit.generate_blocks();
        for (scope, block) in &blocks {
            self.add(scope, &block.shared, |evaluation| generated_pins::findings(evaluation, scope, block));
        }
        for (scope, span) in computed {
            let problem = "the generated files may hold pins, but this form of `generate` is not evaluated";
            let text = Text::unknown(b"generate", problem, true).written_at(&scope.config.file, span.clone());
            self.unknown(&scope, span, text);
        }
    }

    /// The strongest block that sets the attribute. A `null` gives way to a weaker block.
    fn first_with<'s>(&mut self, scopes: &'s [Scope], kind: &str, name: &str) -> Option<(&'s Scope, &'s Block)> {
        let with_block = |scope: &'s Scope| {
            Some((scope, scope.config.blocks(kind).find(|block| block.attributes.contains_key(name))?))
        };
        scopes.iter().filter_map(with_block).reduce(|(scope, block), weaker| {
            let is_null = matches!(self.evaluation.value(scope, block.attributes[name].clone()), Ok(Value::Null));
            if is_null { weaker } else { (scope, block) }
        })
    }
}

/// Evaluates one attribute of a block. Returns a finding with no source or version yet, and the attribute's text.
fn attribute(
    evaluation: &mut Evaluation<'_>,
    scope: &Scope,
    block: &Block,
    name: &str,
    kind: Kind,
) -> Option<(Finding, Text)> {
    let span = block.attributes.get(name)?;
    let text = evaluation.pinned(scope, span.clone())?;
    Some((Finding::new(kind, &scope.config.file, block.span.clone(), span.clone()), text))
}
