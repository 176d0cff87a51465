//! Finds the locals and values that an expression refers to, when the expression cannot be evaluated. Editing one of
//! them may change the expression's value.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use super::config::Configs;
use super::evaluation::{Evaluation, Value, place_of};
use super::finding::Finding;
use super::scope::Scope;
use crate::File;

const ROOTS: [&[u8]; 3] = [b"local", b"include", b"values"];
/// The limit on expressions that one finding leads to.
const MAX_MENTIONS: usize = 1000;

/// Sets the `mentions` of a finding that has gaps. `unit` is the file that is being evaluated.
pub fn add(finding: &mut Arc<Finding>, configs: &Configs, unit: &Scope) {
    if finding.is_worked_out() {
        return;
    }
    let mut evaluation = Evaluation::new(configs, unit.config.folder());
    let texts = finding.source.iter().chain(&finding.version);
    let config_of = |file: &Arc<File>| match Arc::ptr_eq(file, &unit.config.file) {
        true => Some(unit.config.clone()),
        false => configs.shared(&file.path).ok(),
    };
    let failed = texts.flat_map(|text| text.failed_expressions());
    let mut unread = Vec::from_iter(failed.filter_map(|(file, span)| Some((config_of(file)?, span.clone()))));
    let mut seen = HashSet::new();
    let mut mentions = Vec::new();
    while let Some((config, span)) = unread.pop().filter(|_| mentions.len() < MAX_MENTIONS) {
        // It is no longer known which file included this one. The unit is the best guess.
        let scope = Scope { config, ..unit.clone() };
        for words in references(&scope.config.file.bytes, span) {
            for (own, span) in places(&mut evaluation, &scope, &words) {
                if seen.insert((Arc::as_ptr(&own.config), span.start)) {
                    mentions.push((own.config.file.clone(), span.clone()));
                    unread.push((own.config, span));
                }
            }
        }
    }
    Arc::make_mut(finding).mentions = mentions;
}

/// The spans of the words in each reference such as `local.a.b`. This searches bytes and not tokens, so that it also
/// finds references inside templates.
fn references(bytes: &[u8], span: Range<usize>) -> Vec<Vec<Range<usize>>> {
    let is_in_a_reference = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let code = bytes.get(span.clone()).unwrap_or_default();
    // A large map of plain strings is passed over quickly.
    if !ROOTS.iter().any(|root| memchr::memmem::find(code, root).is_some()) {
        return Vec::new();
    }
    let mut found = Vec::new();
    let mut at = span.start;
    for run in code.split(|byte| !is_in_a_reference(byte)) {
        let words = run.split(|byte| *byte == b'.').map(|word| {
            at += word.len() + 1;
            at - word.len() - 1..at - 1
        });
        found.extend(Some(Vec::from_iter(words)).filter(|words| ROOTS.contains(&&bytes[words[0].clone()])));
    }
    found
}

/// Follows a reference as far as possible, and returns the last expression that it reaches. For a reference to all the
/// locals of a file, returns each of them.
fn places(evaluation: &mut Evaluation<'_>, scope: &Scope, words: &[Range<usize>]) -> Vec<(Scope, Range<usize>)> {
    let mut value = evaluation.value(scope, words[0].clone()).ok();
    let mut last = None;
    for word in &words[1..] {
        let Some(holder) = value else { break };
        let name = String::from_utf8_lossy(&scope.config.file.bytes[word.clone()]);
        if matches!(&holder, Value::Object(_, object) if object.is_complete && !object.members.contains_key(&*name)) {
            return Vec::new();
        }
        last = place_of(&holder, &name).or(last);
        value = evaluation.member(holder, &name, scope, word.start).ok();
    }
    match value {
        Some(Value::Locals(own) | Value::Config(own)) => {
            Vec::from_iter(own.config.locals.values().map(|span| (own.clone(), span.clone())))
        }
        _ => Vec::from_iter(last),
    }
}
