//! The pins in the file that a `generate` block writes.

use std::sync::Arc;

use tf_versions::Tool;

use super::config::{Block, Configs};
use super::evaluation::Evaluation;
use super::finding::Finding;
use super::generate::{Effect, Generated};
use super::privacy::HIDDEN;
use super::scope::Scope;
use crate::{CodeFile, Kind, Pin, Text, Value};

const SIGNS_OF_A_PIN: [&str; 4] = ["required_version", "required_providers", "compatible_with", "?ref="];

pub fn findings(evaluation: &mut Evaluation<'_>, scope: &Scope, block: &Block) -> Vec<Finding> {
    let Some((generated, span)) = Generated::of(evaluation, scope, block).zip(block.attributes.get("contents")) else {
        return Vec::new();
    };
    let whole = Finding {
        name: block.label.clone(),
        tool: CodeFile::named(&generated.name).is_some_and(CodeFile::is_tofu).then_some(Tool::OpenTofu),
        ..Finding::new(Kind::Unknown, &scope.config.file, block.span.clone(), span.start..span.start)
    };
    let unknown = |text: Text| {
        let problem = format!("the generated file may hold pins, but {}", text.problem().unwrap_or_default());
        Finding { version: Some(text.explained(&problem)), ..whole.clone() }
    };
    let all_unknown = |problem: &str, is_unevaluated| {
        vec![unknown(Text::unknown(b"contents", problem, is_unevaluated).written_at(&scope.config.file, span.clone()))]
    };
    let code = match generated.effect {
        // An unknown keeps the block from being shared, so each unit then evaluates it for itself.
        Effect::MayWrite(_) if !evaluation.has_a_unit() => return all_unknown("this depends on the unit", false),
        Effect::Writes { code, .. } | Effect::MayWrite(code) => code,
        Effect::Removes | Effect::Nothing => return Vec::new(),
    };
    let Some(contents) = code.template().map(|template| &template.text) else { return Vec::new() };

    let mut found = Vec::new();
    if code.file.each_pin(|pin| found.push(finding(pin, contents, &whole, evaluation.configs))).is_err() {
        let may_hold_pins = SIGNS_OF_A_PIN.iter().any(|sign| contents.as_str().contains(sign));
        let problem = contents.problem().unwrap_or("its syntax is not valid");
        let is_all_computed = contents.problem().is_some() && code.file.bytes.trim_ascii().is_empty();
        return if may_hold_pins || is_all_computed {
            all_unknown(problem, contents.is_unevaluated())
        } else {
            Vec::new()
        };
    }
    found.extend(code.holes().into_iter().map(|(hole, _)| {
        let text = contents.part(hole);
        let problem = text.problem().unwrap_or_default();
        let is_unevaluated = text.is_unevaluated();
        let gap = Text::unknown(b"contents", problem, is_unevaluated);
        let expression = text.failed_expressions().next();
        unknown(expression.map_or(gap.clone(), |(file, span)| gap.written_at(file, span.clone())))
    }));
    found
}

/// Converts a pin in the generated text into a finding in the Terragrunt file. `whole` is the finding for the
/// `generate` block.
fn finding(pin: Pin, contents: &Text, whole: &Finding, configs: &Configs) -> Finding {
    let text = |value: &Value| {
        let text = contents.inner_string(value.span.clone(), value.end);
        let is_told = value.text.is_some() || text.problem().is_some();
        let shown = if configs.is_from_a_file(&text) { HIDDEN } else { text.as_str() };
        if is_told { text } else { Text::unknown(shown.as_bytes(), "the value is not a plain string", false) }
    };
    // The first and last bytes are mapped separately, because template expressions may lie between them.
    let in_file = |start: usize, end: usize| {
        let offset = |at: usize| {
            let piece = contents.piece_at(at).filter(|piece| Arc::ptr_eq(&piece.file, &whole.file))?;
            Some(piece.offset + at - piece.in_value.start)
        };
        Some(offset(start)?..offset(end.checked_sub(1)?)? + 1).filter(|span| !span.is_empty())
    };
    let holder = pin.version.as_ref().or(pin.source.as_ref());
    let holder = holder.and_then(|value| in_file(value.span.start.saturating_sub(1), value.end));
    let code = in_file(pin.code.start, pin.code.end).unwrap_or_else(|| whole.code.clone());
    Finding {
        kind: pin.kind,
        source: pin.source.as_ref().map(text),
        version: pin.version.as_ref().map(text),
        name: pin.name,
        holder: holder.unwrap_or(code.start..code.start),
        code,
        ..whole.clone()
    }
}
