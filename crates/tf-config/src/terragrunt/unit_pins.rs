//! The pins of one unit, from its own file and from those that it includes.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use tf_versions::Tool;

use super::config::{Block, Config, Shared};
use super::evaluation::{Evaluation, as_text};
use super::finding::Finding;
use super::generated;
use super::scope::Scope;
use super::text::Text;
use crate::Kind;

pub struct Search<'a, 'e> {
    evaluation: &'a mut Evaluation<'e>,
    found: &'a mut Vec<Arc<Finding>>,
}

impl<'a, 'e> Search<'a, 'e> {
    /// Adds the unit's pins to `found`, and returns the tool that the unit names.
    pub fn run(evaluation: &'a mut Evaluation<'e>, own: &Scope, found: &'a mut Vec<Arc<Finding>>) -> Option<Tool> {
        let (mut scopes, mut missing) = (vec![own.clone()], None);
        for block in own.config.blocks("include").rev() {
            match evaluation.merged_include(own, block) {
                Ok(scope) => scopes.extend(scope),
                Err(error) => missing = Some((block, Text::failed(b"path", &error))),
            }
        }
        let mut search = Self { evaluation, found };
        let has_source = search.module(&scopes);
        // The include of a stack's template may exist only in the generated folder. So a missing include is not
        // reported if the unit has its own source.
        if let Some((block, path)) = missing.filter(|(_, path)| !has_source || path.is_unevaluated()) {
            let what = if has_source { "constraints" } else { "source" };
            let problem = format!("the unit's {what} may be in an include, but {}", path.problem().unwrap_or_default());
            search.unknown(own, block.span.clone(), Text::unknown(b"path", &problem, path.is_unevaluated()));
        }
        search.constraint(&scopes);
        search.engine(&scopes);
        search.generated(&scopes);
        search.tool(&scopes)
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
            _ => self.found.extend(find(self.evaluation).into_iter().map(Arc::new)),
        }
    }

    /// Returns whether the unit has a source.
    fn module(&mut self, scopes: &[Scope]) -> bool {
        let (source, version) = (first_with(scopes, "terraform", "source"), first_with(scopes, "terraform", "version"));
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
            _ => self.found.extend(find(self.evaluation).into_iter().map(Arc::new)),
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
        let Some((scope, block)) = first_with(scopes, "engine", "source") else { return };
        self.add(scope, &block.shared, |evaluation| {
            let mut of = |name| attribute(evaluation, scope, block, name, Kind::Engine);
            Vec::from_iter(of("source").map(|(finding, source)| match of("version") {
                Some((finding, version)) => Finding { source: Some(source), version: Some(version), ..finding },
                None => Finding { source: Some(source), ..finding },
            }))
        });
    }

    /// A block replaces an included one of the same label.
    fn generated(&mut self, scopes: &[Scope]) {
        for (index, scope) in scopes.iter().enumerate() {
            let is_replaced = |block: &Block| {
                scopes[..index].iter().flat_map(|it| it.config.blocks("generate")).any(|it| it.label == block.label)
            };
            for block in scope.config.blocks("generate").filter(|block| !is_replaced(block)) {
                self.add(scope, &block.shared, |evaluation| generated::findings(evaluation, scope, block));
            }
            if let Some(span) = scope.config.attributes.get("generate") {
                self.generated_by_attribute(scope, span.clone());
            }
        }
    }

    fn generated_by_attribute(&mut self, scope: &Scope, span: Range<usize>) {
        match generated::blocks_of_attribute(self.evaluation, scope, span.clone()) {
            Some((own, blocks)) => {
                for block in &blocks {
                    self.found.extend(generated::findings(self.evaluation, &own, block).into_iter().map(Arc::new));
                }
            }
            None => {
                let problem = "the generated files may hold pins, but this form of `generate` is not evaluated";
                let text = Text::unknown(b"generate", problem, true).written_at(&scope.config.file, span.clone());
                self.unknown(scope, span, text);
            }
        }
    }

    /// The tool that `tool` in the engine's `meta` names, or else the one that `terraform_binary` names.
    fn tool(&mut self, scopes: &[Scope]) -> Option<Tool> {
        let of_engine = first_with(scopes, "engine", "meta").and_then(|(scope, block)| {
            let meta = self.evaluation.value(scope, block.attributes.get("meta")?.clone()).ok()?;
            as_text(self.evaluation.member(meta, "tool", scope, 0).ok()?, scope, 0).ok()
        });
        let name = of_engine.or_else(|| {
            scopes
                .iter()
                .find_map(|it| self.evaluation.pinned(it, it.config.attributes.get("terraform_binary")?.clone()))
        })?;
        name.as_str().rsplit(['/', '\\']).next()?.trim_end_matches(".exe").parse().ok()
    }
}

fn first_with<'a>(scopes: &'a [Scope], kind: &str, name: &str) -> Option<(&'a Scope, &'a Block)> {
    scopes
        .iter()
        .find_map(|scope| Some((scope, scope.config.blocks(kind).find(|block| block.attributes.contains_key(name))?)))
}

/// Evaluates one attribute of a block. Returns a finding with no source or version yet, and the attribute's text.
pub fn attribute(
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
