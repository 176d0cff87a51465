//! The result for each lock file, as text and as JSON.

use serde_json::{Value, json};

use crate::output::escape;
use crate::resolve::lock::{Change, Outcome, Outcomes, State};

/// The path and the lines to print for each lock file. A current file without warnings is left out.
pub fn remarks(locks: &Outcomes) -> impl Iterator<Item = (String, Vec<String>)> {
    locks.0.iter().filter_map(|Outcome { path, state, unread, warnings, .. }| {
        let others = if unread.len() > 1 { format!(" and {} more", unread.len() - 1) } else { String::new() };
        let unchecked = unread.first().map(|first| format!("not checked against {first}{others}"));
        let caveats = unchecked.into_iter().chain(warnings.iter().cloned());
        let lines: Vec<String> = match state {
            State::Current => caveats.collect(),
            State::Stale { changes, texts } => {
                changes.iter().map(|change| describe(change, texts.is_some())).chain(caveats).collect()
            }
            State::Left(reason) => {
                let left = format!(
                    "left as it is: {reason}. In its folder, run `init -upgrade` with terraform, tofu or \
                         terragrunt, and then run `tfmesh lock`"
                );
                [left].into_iter().chain(warnings.iter().cloned()).collect()
            }
            State::Failed(_) => vec!["failed, so this lock file and the pins in its folder stay unchanged".into()],
        };
        (!lines.is_empty()).then(|| (path.display().to_string(), lines))
    })
}

pub fn text(locks: &Outcomes) -> String {
    let of_one = |(path, lines): (String, Vec<String>)| {
        let lines = String::from_iter(lines.iter().map(|line| format!("  {}\n", escape::line(line))));
        format!("{}\n{lines}\n", escape::line(&path))
    };
    remarks(locks).map(of_one).collect()
}

/// `verb` describes the stale files, as in "2 updated" or "2 out of date".
pub fn summary(locks: &Outcomes, verb: &str) -> String {
    let stale = locks.stale_count();
    let left = locks.left_count();
    let failed = locks.failures().count();
    let others = [(left, "left as they are"), (failed, "failed")].into_iter().filter(|(count, _)| *count > 0);
    let others = String::from_iter(others.map(|(count, words)| format!(", {count} {words}")));
    format!("Lock files: {stale} {verb}, {} current{others}", locks.0.len() - stale - left - failed)
}

pub fn json(locks: &Outcomes) -> Value {
    let of_one = |Outcome { path, state, unread, warnings, .. }: &Outcome| {
        let (status, changes, reason) = match state {
            State::Current => ("current", &[][..], None),
            State::Stale { changes, texts } => (if texts.is_some() { "updated" } else { "stale" }, &changes[..], None),
            State::Left(reason) => ("left alone", &[][..], Some(reason)),
            State::Failed(cause) => ("failed", &[][..], Some(cause)),
        };
        let providers = changes.iter().map(|Change { provider, from, to, signer }| {
            json!({
                "provider": provider.to_string(), "from": from.as_ref().map(|from| from.version.to_string()),
                "to": to.version.to_string(), "constraints": to.constraints, "key_id": signer,
            })
        });
        json!({
            "file": path.to_string_lossy(), "status": status, "reason": reason,
            "providers": Vec::from_iter(providers), "unread": unread, "warnings": warnings,
        })
    };
    locks.0.iter().map(of_one).collect()
}

fn describe(Change { provider, from, to, signer }: &Change, is_fetched: bool) -> String {
    let what = match from {
        None => format!("{} is added", to.version),
        Some(from) if from.version != to.version => format!("{} -> {}", from.version, to.version),
        Some(from) if from.constraints != to.constraints => {
            format!("{} stays, with the constraints `{}`", to.version, to.constraints)
        }
        Some(_) => format!("{} stays, with more hashes", to.version),
    };
    let has_new_hashes = is_fetched && from.as_ref().is_none_or(|from| from.hashes != to.hashes);
    match signer {
        Some(key) => format!("{provider} {what}, signed by key {key}"),
        None if has_new_hashes => format!("{provider} {what}, unsigned"),
        None => format!("{provider} {what}"),
    }
}
