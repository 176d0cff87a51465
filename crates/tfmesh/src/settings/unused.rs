//! Finds the patterns in the rules' `source` that match no pin. If such a pattern is misspelt, its rule holds nothing back.

use std::collections::HashSet;

use rayon::prelude::*;

use super::patterns::{SourceGlob, SourceNames};
use super::rules::Rules;
use crate::pin::{Pin, TerragruntRegistry};

pub struct UnusedSource<'a> {
    pub pattern: &'a str,
    /// The rule's `FILE:LINE`.
    pub place: &'a str,
    /// A pin whose source is one edit from the pattern, and that source's name.
    pub similar: Option<(&'a Pin, String)>,
}

pub fn sources<'a>(rules: &'a Rules, pins: &[&'a Pin], registry: &TerragruntRegistry) -> Vec<UnusedSource<'a>> {
    let mut seen = HashSet::new();
    let patterns = Vec::from_iter(rules.sources().filter(|(glob, _)| seen.insert(&glob.text)));
    if patterns.is_empty() {
        return Vec::new();
    }
    let mut seen = HashSet::new();
    let distinct = pins
        .iter()
        .copied()
        .filter(|pin| seen.insert((pin.target, pin.source.as_ref().unwrap_or(&pin.name), pin.tool_in_use())));
    let sources = Vec::from_iter(distinct.map(|pin| (pin, SourceNames::of(pin, registry))));
    let all_names: HashSet<_> = sources.iter().flat_map(|(_, names)| names.all()).collect();

    let is_used =
        |glob: &SourceGlob| all_names.contains(&glob.text) || sources.iter().any(|(_, names)| glob.matches(names));
    let similar = |pattern: &str| {
        let is_one_edit_away =
            |name: &&String| name.len().abs_diff(pattern.len()) <= 1 && strsim::osa_distance(name, pattern) == 1;
        sources.iter().find_map(|(pin, names)| Some((*pin, names.all().find(is_one_edit_away)?.clone())))
    };
    let unused = patterns.into_par_iter().filter(|(glob, _)| !is_used(glob));
    unused.map(|(glob, place)| UnusedSource { pattern: &glob.text, place, similar: similar(&glob.text) }).collect()
}
