//! The pins in the file that a `generate` block writes.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use tf_versions::Tool;

use super::config::{Block, Spans};
use super::evaluation::{self, Evaluation};
use super::finding::Finding;
use super::scope::Scope;
use super::text::Text;
use crate::tree::Item;
use crate::{CodeFile, File, Kind, Pin, Value, hcl};

const SIGNS_OF_A_PIN: [&str; 4] = ["required_version", "required_providers", "compatible_with", "?ref="];

pub fn findings(evaluation: &mut Evaluation<'_>, scope: &Scope, block: &Block) -> Vec<Finding> {
    let mut text_of = |name| evaluation.pinned(scope, block.attributes.get(name)?.clone());
    let path = text_of("path").filter(|path| path.problem().is_none());
    let path = path.as_ref().map_or("main.tf", Text::as_str);
    let Some(name) = CodeFile::named(path) else { return Vec::new() };
    let Some((contents, span)) = text_of("contents").zip(block.attributes.get("contents")) else { return Vec::new() };
    let whole = Finding {
        name: block.label.clone(),
        tool: name.is_tofu().then_some(Tool::OpenTofu),
        ..Finding::new(Kind::Unknown, &scope.config.file, block.span.clone(), span.start..span.start)
    };
    let unknown = |problem: &str| {
        let problem = format!("the generated file may hold pins, but {problem}");
        let version = Text::unknown(b"contents", &problem, contents.is_unevaluated())
            .written_at(&scope.config.file, span.clone());
        vec![Finding { version: Some(version), ..whole.clone() }]
    };

    let (code, mut found) = (File { path: path.into(), bytes: contents.as_code().as_bytes().into() }, Vec::new());
    match (code.each_pin(|pin| found.push(finding(pin, &contents, &whole))), contents.problem()) {
        (_, Some(problem)) if code.bytes.trim_ascii().is_empty() => unknown(problem),
        (Ok(()), _) => found,
        (Err(_), problem) if SIGNS_OF_A_PIN.iter().any(|sign| contents.as_str().contains(sign)) => {
            unknown(problem.unwrap_or("its syntax is not valid"))
        }
        (Err(_), _) => Vec::new(),
    }
}

/// The blocks that a `generate` attribute stands for, and the scope to evaluate them in. Two forms are understood:
/// `generate = { … }`, and `generate = local.common.generate` for the blocks of another file. Any other form gives
/// None.
pub fn blocks_of_attribute(
    evaluation: &mut Evaluation<'_>,
    scope: &Scope,
    span: Range<usize>,
) -> Option<(Scope, Vec<Block>)> {
    let written = &scope.config.file.bytes[span.clone()];
    let holder = written.strip_suffix(b".generate").map(|rest| span.start..span.start + rest.len());
    if let Some(Ok(evaluation::Value::Config(other))) = holder.map(|holder| evaluation.value(scope, holder))
        && !other.config.attributes.contains_key("generate")
    {
        let blocks = other.config.blocks("generate").cloned().collect();
        return Some((other, blocks));
    }
    match evaluation.value(scope, span).ok()? {
        evaluation::Value::Null => Some((scope.clone(), Vec::new())),
        evaluation::Value::Object(own, object) => as_blocks(&own, object).map(|blocks| (own, blocks)),
        _ => None,
    }
}

/// The members of `generate = { … }` as blocks. Returns None unless each member is written as an object.
fn as_blocks(scope: &Scope, object: Range<usize>) -> Option<Vec<Block>> {
    let members = |object: Range<usize>| {
        let (bytes, mut found) = (&scope.config.file.bytes, Spans::new());
        let mut add = |member: Item<'_>| _ = found.insert(member.name.into(), member.value.span);
        let is_read = bytes.get(object.start) == Some(&b'{') && hcl::members(bytes, object, &mut add).is_ok();
        is_read.then_some(found)
    };
    let block = |(label, span): (String, Range<usize>)| {
        let attributes = members(span.clone())?;
        Some(Block { kind: "generate".into(), label, span, attributes, shared: OnceLock::new() })
    };
    members(object)?.into_iter().map(block).collect()
}

/// Converts a pin in the generated text into a finding in the Terragrunt file. `whole` is the finding for the
/// `generate` block.
fn finding(pin: Pin, contents: &Text, whole: &Finding) -> Finding {
    let text = |value: &Value| {
        let text = contents.inner_string(value.span.clone(), value.end);
        let is_told = value.text.is_some() || text.problem().is_some();
        if is_told { text } else { Text::unknown(text.as_str().as_bytes(), "the value is not a plain string", false) }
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
