//! The result for each lock file, as text and as JSON.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::groups::{grouped, kind_of, reason_of, some_of};
use super::links;
use crate::output::escape;
use crate::pin::Address;
use crate::resolve::lock::{Change, Outcome, Outcomes, State};

const FAILED: &str = "failed, so this lock file and the pins in its folder stay unchanged";
const LEFT: &str = "left as it is: ";
const HELD: &str = "held: ";
const UNCHECKED: &str = "not checked against ";

/// One thing to say about some lock files.
pub struct Remark<'a> {
    pub files: Vec<String>,
    pub text: String,
    pub change: Option<&'a Change>,
}

/// A remark that several files share stands once, unless `is_verbose`.
pub fn remarks<'a>(locks: impl IntoIterator<Item = &'a Outcome>, is_verbose: bool) -> Vec<Remark<'a>> {
    let all =
        locks.into_iter().flat_map(|outcome| lines_of(outcome).into_iter().map(move |line| (&outcome.path, line)));
    // What follows one of these names a place, which differs from file to file.
    let lead_of = |text: &str| [LEFT, HELD, UNCHECKED].into_iter().find(|lead| text.starts_with(lead));
    let groups = grouped(all, |(path, (text, _))| {
        (is_verbose.then_some(*path), if lead_of(text).is_some() { kind_of(text) } else { text.clone() })
    });
    let remark = |group: Vec<(&PathBuf, Line<'a>)>| {
        let (_, (first, change)) = &group[0];
        let lead = lead_of(first).filter(|lead| *lead != UNCHECKED).unwrap_or_default();
        let reason = reason_of(group.iter().map(|(_, (text, _))| text.strip_prefix(lead).unwrap_or(text)));
        Remark {
            files: group.iter().map(|(path, _)| path.display().to_string()).collect(),
            text: format!("{lead}{}", reason.unwrap_or_default()),
            change: *change,
        }
    };
    groups.into_iter().map(remark).collect()
}

/// Each cause stands once, with the first lock file that it stopped.
pub fn errors(locks: &Outcomes) -> Vec<String> {
    let of_group = |group: Vec<(&Outcome, &String)>| {
        let others = match group.len() - 1 {
            0 => String::new(),
            1 => " and 1 more lock file".into(),
            count => format!(" and {count} more lock files"),
        };
        let cause = reason_of(group.iter().map(|(_, cause)| cause.as_str())).unwrap_or_default();
        format!("{}{others}: {cause}", group[0].0.path.display())
    };
    grouped(locks.failures(), |(_, cause)| kind_of(cause)).into_iter().map(of_group).collect()
}

type Line<'a> = (String, Option<&'a Change>);

fn lines_of(Outcome { state, unread, stuck, warnings, .. }: &Outcome) -> Vec<Line<'_>> {
    let others = if unread.len() > 1 { format!(" and {} more", unread.len() - 1) } else { String::new() };
    let unchecked = unread.first().map(|first| format!("{UNCHECKED}{first}{others}"));
    let mut lines = Vec::new();
    let verdict = match state {
        State::Current => unchecked,
        State::Stale { changes, texts } => {
            lines.extend(changes.iter().map(|change| (describe(change, texts.is_some()), Some(change))));
            unchecked
        }
        State::Left(reason) => Some(format!("{LEFT}{reason}")),
        State::Held(reason) => Some(format!("{HELD}{reason}")),
        State::ByInit => Some("the real `init` will update this file".into()),
        State::Failed(_) => return vec![(FAILED.into(), None)],
    };
    lines.extend(verdict.iter().chain(stuck).chain(warnings).map(|text| (text.clone(), None)));
    lines
}

pub fn text<'a>(locks: impl IntoIterator<Item = &'a Outcome>, is_verbose: bool) -> String {
    let of_group = |remarks: Vec<Remark<'_>>| {
        let files = &remarks[0].files;
        let count = if files.len() > 1 { format!("{} lock files: ", files.len()) } else { String::new() };
        let lines = String::from_iter(remarks.iter().map(|remark| format!("  {}\n", escape::line(&remark.text))));
        format!("{count}{}\n{lines}\n", escape::line(&some_of(files.iter().cloned(), false)))
    };
    grouped(remarks(locks, is_verbose), |remark| remark.files.clone()).into_iter().map(of_group).collect()
}

pub fn is_major(change: &Change) -> bool {
    change
        .from
        .as_ref()
        .zip(change.new_version())
        .is_some_and(|(from, to)| to.numbers()[..1] > from.version.numbers()[..1])
}

pub fn link(change: &Change) -> Option<String> {
    links::registry_page(&Address::of_provider(&change.provider), change.new_version()?)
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
