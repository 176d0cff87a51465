//! The result for each lock file, as text and as JSON.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::plan::Change;
use crate::escape;
use crate::staging::Staging;

#[derive(Default)]
pub struct Outcomes(pub(super) Vec<Outcome>);

pub struct Outcome {
    pub path: PathBuf,
    /// The lock file's folder, and the folders of its local modules.
    pub folders: Vec<PathBuf>,
    pub state: State,
    /// The modules, or other parts of the configuration, that the lock file could not be checked against.
    pub unread: Vec<String>,
    pub warnings: Vec<String>,
}

pub enum State {
    Current,
    Stale {
        changes: Vec<Change>,
        /// The file's old and new text. None if this run writes nothing.
        texts: Option<(String, String)>,
    },
    /// Only `init -upgrade` can update the file. The text gives the reason.
    Left(String),
    Failed(String),
}

impl Outcomes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn stale_count(&self) -> usize {
        self.0.iter().filter(|outcome| matches!(outcome.state, State::Stale { .. })).count()
    }

    pub fn left_count(&self) -> usize {
        self.0.iter().filter(|outcome| matches!(outcome.state, State::Left(_))).count()
    }

    pub(super) fn failure_of(&self, path: &Path) -> Option<&String> {
        self.failures().find(|(outcome, _)| outcome.path == path).map(|(_, cause)| cause)
    }

    /// The folders whose pins must stay, each with the reason.
    pub fn held(&self) -> Vec<(PathBuf, String)> {
        let of_one = |(outcome, _): (&Outcome, _)| {
            let reason = format!("{} cannot be brought up to date", outcome.path.display());
            Vec::from_iter(outcome.folders.iter().map(|folder| (folder.clone(), reason.clone())))
        };
        self.failures().flat_map(of_one).collect()
    }

    pub fn errors(&self) -> Vec<String> {
        self.failures().map(|(outcome, cause)| format!("{}: {cause}", outcome.path.display())).collect()
    }

    pub fn stage(&self, staging: &mut Staging) -> Result<()> {
        for Outcome { path, state, .. } in &self.0 {
            if let State::Stale { texts: Some((old, new)), .. } = state {
                staging.add(path, old.as_bytes(), new.as_bytes())?;
            }
        }
        Ok(())
    }

    /// The path and the lines to print for each lock file. A current file without warnings is left out.
    pub fn remarks(&self) -> impl Iterator<Item = (String, Vec<String>)> {
        self.0.iter().filter_map(|Outcome { path, state, unread, warnings, .. }| {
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

    pub fn text(&self) -> String {
        let of_one = |(path, lines): (String, Vec<String>)| {
            let lines = String::from_iter(lines.iter().map(|line| format!("  {}\n", escape::line(line))));
            format!("{}\n{lines}\n", escape::line(&path))
        };
        self.remarks().map(of_one).collect()
    }

    /// `verb` describes the stale files, as in "2 updated" or "2 out of date".
    pub fn summary(&self, verb: &str) -> String {
        let (stale, left, failed) = (self.stale_count(), self.left_count(), self.failures().count());
        let others = [(left, "left as they are"), (failed, "failed")].into_iter().filter(|(count, _)| *count > 0);
        let others = String::from_iter(others.map(|(count, words)| format!(", {count} {words}")));
        format!("Lock files: {stale} {verb}, {} current{others}", self.0.len() - stale - left - failed)
    }

    pub fn json(&self) -> Value {
        let of_one = |Outcome { path, state, unread, warnings, .. }: &Outcome| {
            let (status, changes, reason) = match state {
                State::Current => ("current", &[][..], None),
                State::Stale { changes, texts } => {
                    (if texts.is_some() { "updated" } else { "stale" }, &changes[..], None)
                }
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
        self.0.iter().map(of_one).collect()
    }

    fn failures(&self) -> impl Iterator<Item = (&Outcome, &String)> {
        self.0.iter().filter_map(|outcome| match &outcome.state {
            State::Failed(cause) => Some((outcome, cause)),
            _ => None,
        })
    }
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
