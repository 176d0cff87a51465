//! Everything that is checked of one platform's binary, whether it was just built or came out of a zip.

use std::path::Path;

use anyhow::Result;

use super::{Stamp, executable, macho};
use crate::plan::{CommitSha, Os, Platform, Request};

#[derive(Default)]
pub struct Examination {
    /// What the checks found, for the report. An example is "ELF amd64".
    pub facts: Vec<String>,
    pub faults: Vec<String>,
    /// The stamp's commit, right or wrong.
    pub commit: Option<CommitSha>,
}

/// Without `commit`, any commit in the stamp will do.
pub fn examine(path: &Path, request: &Request, platform: Platform, commit: Option<&CommitSha>) -> Examination {
    let mut found = Examination::default();
    let is_executable = found.record(executable::check(path, platform));
    let stamp = Stamp::read(path).inspect(|stamp| found.commit = Some(stamp.commit.clone()));
    found.record(stamp.and_then(|stamp| {
        stamp.check(&request.tag, commit)?;
        Ok(format!("{} at {:.7}", stamp.tag, stamp.commit.as_str()))
    }));
    if is_executable && platform.os == Os::Darwin {
        found.record(macho::check(path, platform, request.skip_notarize).map(|signature| signature.to_string()));
    }
    found
}

/// The fault, if the binaries were not all built from one commit.
pub fn mixed_commits<'a>(commits: impl Iterator<Item = &'a CommitSha>) -> Option<String> {
    let commits: std::collections::BTreeSet<&str> = commits.map(CommitSha::as_str).collect();
    let commits = Vec::from_iter(commits);
    (commits.len() > 1).then(|| {
        format!("the binaries were built from different commits ({}). Build them all again", commits.join(", "))
    })
}

impl Examination {
    fn record(&mut self, check: Result<String>) -> bool {
        match check {
            Ok(fact) => self.facts.push(fact),
            Err(fault) => {
                self.faults.push(format!("{fault:#}"));
                return false;
            }
        }
        true
    }
}
