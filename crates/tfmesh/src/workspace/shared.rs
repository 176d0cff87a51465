//! Holds back a version that is also used by a pin which cannot be judged, or by a unit that the run leaves out.
//! Nothing shows that a new version would suit that other user.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use tf_config::ModuleSource;

use crate::pin::{Pin, Target, Written};

/// `left_out` are the pins of the units that the run leaves out.
pub fn hold_back(pins: &mut [Pin], left_out: &[Pin]) {
    let mut shared = HashMap::<PathBuf, BTreeMap<(usize, usize), String>>::new();
    let mut hold = |file: &PathBuf, span: &Range<usize>, user: &Pin, why: &str| {
        let reason = || format!("the pin shares its version with {}, which {why}", user.title());
        shared.entry(file.clone()).or_default().entry((span.start, span.end)).or_insert_with(reason);
    };
    for pin in pins.iter().chain(left_out) {
        pin.uses.iter().for_each(|(file, span)| hold(&file.path, span, pin, "cannot be judged"));
    }
    if !left_out.is_empty() {
        // If another pin has the same version and source, the new version also suits the unit that was left out.
        let judged = HashSet::<_>::from_iter(pins.iter().filter_map(place_and_source));
        for pin in left_out.iter().filter(|pin| matches!(pin.target, Target::Module | Target::Engine)) {
            if let Some((file, span, _)) = place_and_source(pin).filter(|place| !judged.contains(place)) {
                hold(file, span, pin, "this run leaves out");
            }
        }
    }

    for pin in pins.iter_mut().filter(|pin| !shared.is_empty() && pin.obstacle.is_none()) {
        if let (Written::Text { span, .. }, Some(shared)) = (&pin.written, shared.get(&pin.file.path)) {
            let around = shared.range(..(span.end, 0)).rev().find(|((_, end), _)| *end > span.start);
            pin.obstacle = around.map(|(_, reason)| reason.as_str().into());
        }
    }
}

fn place_and_source(pin: &Pin) -> Option<(&PathBuf, &Range<usize>, Option<&str>)> {
    let Written::Text { span, .. } = &pin.written else { return None };
    Some((&pin.file.path, span, pin.source.as_deref().map(|source| ModuleSource::split(source).0)))
}
