//! The result for each lock file, as text and as JSON.

use serde_json::{Value, json};

use crate::output::escape;
use crate::resolve::lock::{Change, Outcome, Outcomes, State};

const FAILED: &str = "failed, so this lock file and the pins in its folder stay unchanged";

/// The path and the lines to print for a lock file. None for a current file without warnings.
pub fn remarks(outcome: &Outcome) -> Option<(String, Vec<String>)> {
    let Outcome { path, state, unread, stuck, warnings } = outcome;
    let others = if unread.len() > 1 { format!(" and {} more", unread.len() - 1) } else { String::new() };
    let unchecked = unread.first().map(|first| format!("not checked against {first}{others}"));
    let mut lines: Vec<String> = match state {
        State::Current => unchecked.into_iter().collect(),
        State::Stale { changes, texts } => {
            changes.iter().map(|change| describe(change, texts.is_some())).chain(unchecked).collect()
        }
        State::Left(reason) => vec![format!(
            "left as it is: {reason}. Run `tfmesh apply --run-init`, or run `init -upgrade` in its folder"
        )],
        State::Held(reason) => vec![format!("held: {reason}")],
        State::ByInit => vec!["the real `init` will update this file".into()],
        State::Failed(_) => {
            return Some((path.display().to_string(), vec![FAILED.into()]));
        }
    };
    lines.extend(stuck.iter().chain(warnings).cloned());
    (!lines.is_empty()).then(|| (path.display().to_string(), lines))
}

pub fn text<'a>(locks: impl IntoIterator<Item = &'a Outcome>) -> String {
    let of_one = |(path, lines): (String, Vec<String>)| {
        let lines = String::from_iter(lines.iter().map(|line| format!("  {}\n", escape::line(line))));
        format!("{}\n{lines}\n", escape::line(&path))
    };
    locks.into_iter().filter_map(remarks).map(of_one).collect()
}

/// `verb` describes the stale files, as in "2 updated" or "2 out of date".
pub fn summary(locks: &Outcomes, verb: &str) -> String {
    let stale = locks.stale_count();
    let left = locks.left_count() + locks.held_count();
    let failed = locks.failures().count();
    let others = [(left, "left as they are"), (failed, "failed")].into_iter().filter(|(count, _)| *count > 0);
    let others = String::from_iter(others.map(|(count, words)| format!(", {count} {words}")));
    format!("Lock files: {stale} {verb}, {} current{others}", locks.0.len() - stale - left - failed)
}

pub fn json(locks: &Outcomes) -> Value {
    let of_one = |Outcome { path, state, unread, stuck, warnings }: &Outcome| {
        let (status, changes, reason) = match state {
            State::Current => ("current", &[][..], None),
            State::Stale { changes, texts } => (if texts.is_some() { "updated" } else { "stale" }, &changes[..], None),
            State::ByInit => ("stale", &[][..], None),
            State::Left(reason) | State::Held(reason) => ("left alone", &[][..], Some(reason)),
            State::Failed(cause) => ("failed", &[][..], Some(cause)),
        };
        let providers = changes.iter().map(|Change { provider, from, to, signer }| {
            json!({
                "provider": provider.to_string(), "from": from.as_ref().map(|from| from.version.to_string()),
                "to": to.as_ref().map(|to| to.version.to_string()), "constraints": to.as_ref().map(|to| &to.constraints),
                "key_id": signer,
            })
        });
        json!({
            "file": path.to_string_lossy(), "status": status, "reason": reason,
            "providers": Vec::from_iter(providers), "unread": unread, "warnings": Vec::from_iter(stuck.iter().chain(warnings)),
        })
    };
    locks.0.iter().map(of_one).collect()
}

fn describe(Change { provider, from, to, signer }: &Change, is_fetched: bool) -> String {
    let Some(to) = to else { return format!("{provider} is no longer needed, and is removed") };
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
