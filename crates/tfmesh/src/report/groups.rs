//! Puts together what a plan would otherwise repeat.

use std::collections::HashMap;
use std::hash::Hash;

use tf_config::ModuleSource;

use crate::output::redacted;
use crate::pin::{Pin, Target};
use crate::resolve::{Decision, Outcome};

const FIRST_FEW: usize = 3;

/// The groups keep the order of their first items. No group is empty.
pub fn grouped<T, K: Eq + Hash>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut places = HashMap::new();
    let mut groups = Vec::<Vec<T>>::new();
    for item in items {
        let place = *places.entry(key(&item)).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

/// The pins that make the same move, and the pins that stay for the same reason.
pub fn of_decisions<'d, 'a>(
    all: impl Iterator<Item = &'d Decision<'a>>,
    is_verbose: bool,
) -> Vec<Vec<&'d Decision<'a>>> {
    if is_verbose {
        return all.map(|decision| vec![decision]).collect();
    }
    grouped(all, |Decision { pin, outcome, .. }| {
        let step = outcome.change().map(|to| (pin.version_text(), to));
        let is_about_its_source = step.is_some() || !matches!(outcome, Outcome::LeftAlone(_));
        let source = is_about_its_source.then(|| (pin.target, source(pin)));
        (source, step, outcome.status() as u8, outcome.reason().map(kind_of))
    })
}

/// A reason without the places and the names in it. Reasons of one kind differ only in those.
pub fn kind_of(reason: &str) -> String {
    let is_a_place =
        |word: &str| !word.contains("://") && [".tf", ".tofu", ".hcl", "/", "\""].iter().any(|it| word.contains(it));
    let mut previous = "";
    let mut kind = String::new();
    for word in reason.split(' ') {
        if !is_a_place(word) && !["module", "include", "tag"].contains(&previous) {
            kind += word;
        }
        previous = word;
    }
    kind
}

/// The first reason, marked as an example if the others differ.
pub fn reason_of<'r>(mut reasons: impl Iterator<Item = &'r str>) -> Option<String> {
    let first = reasons.next()?;
    Some(if reasons.all(|other| other == first) { first.into() } else { format!("for example, {first}") })
}

/// The first few names, and how many more there are.
pub fn some_of(names: impl ExactSizeIterator<Item = String>, takes_all: bool) -> String {
    let more = if takes_all { 0 } else { names.len().saturating_sub(FIRST_FEW) };
    let count = names.len() - more;
    let shown = Vec::from_iter(names.take(count)).join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}

/// The version that every pin of the group has, without any credential.
pub fn common_version(group: &[&Decision<'_>]) -> Option<String> {
    let version = group.first()?.pin.version_text()?;
    group.iter().all(|it| it.pin.version_text() == Some(version)).then(|| redacted(version))
}

pub fn place(pin: &Pin) -> String {
    format!("{}:{}", pin.file.path.display(), pin.line.number)
}

/// The pin's source, without its folder, its version and any credential.
pub fn source(pin: &Pin) -> String {
    match (pin.target, pin.source.as_deref()) {
        (Target::Terraform, _) => pin.tool_in_use().name().into(),
        (Target::Provider, None) => format!("hashicorp/{}", pin.name),
        (_, source) => ModuleSource::split(&redacted(source.unwrap_or(&pin.name))).0.into(),
    }
}
