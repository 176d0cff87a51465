//! Stops a run whose rule has a misspelt `source`, and names the other rules whose `source` matches no pin.

use anyhow::{Context, Result, bail};

use crate::output::{note, redacted};
use crate::pin::{Pin, Source};
use crate::remote::Remote;
use crate::settings::Policies;

/// A run in one folder of a large repository may leave thousands of rules unused.
const MAX_NAMED: usize = 10;

/// `locked` stands for the providers in lock files. A rule may be meant for one that only a remote module names.
pub fn check(
    pins: &[Pin],
    locked: &[Pin],
    policies: &Policies,
    remote: &Remote<'_>,
    names_the_others: bool,
) -> Result<()> {
    let registry = remote.network.variables.terragrunt_registry();
    let unused = policies.unused_sources(&Vec::from_iter(pins.iter().chain(locked)));
    for rule in &unused {
        let Some((pin, name)) = &rule.similar else { continue };
        let source = Source::of(pin, &registry).ok().and_then(|source| source.renamed(rule.pattern));
        if let Err(cause) = source.context("it is not a source's address").and_then(|it| remote.published(&it)) {
            bail!(redacted(&format!(
                "{}: the rule's source `{}` matches no pin; did you mean `{name}`? Correct or remove the rule. \
                 tfmesh could not find that source either: {cause}",
                rule.place, rule.pattern
            )));
        }
    }
    if !names_the_others {
        return Ok(());
    }
    for rule in unused.iter().take(MAX_NAMED) {
        note(&redacted(&format!(
            "note: {}: the rule's source `{}` matches no pin in this run",
            rule.place, rule.pattern
        )));
    }
    if unused.len() > MAX_NAMED {
        note(&format!("note: {} more of the rules' sources match no pin in this run", unused.len() - MAX_NAMED));
    }
    Ok(())
}
