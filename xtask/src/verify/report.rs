//! What `verify` found: as a table, as JSON and as a job summary.

use std::fmt;

use anyhow::Result;
use indicatif::DecimalBytes;
use serde::Serialize;

use crate::output::{Outcome, actions, progress};
use crate::plan::{CommitSha, Tag};
use crate::signing::Identity;
use crate::smoke::Trial;

#[derive(Serialize)]
pub struct Report {
    pub version: Tag,
    pub subject: String,
    pub commit: Option<CommitSha>,
    pub certificate: Identity,
    /// The zips in the order of the plan's platforms, then SHA256SUMS and the signature.
    pub assets: Vec<Row>,
    /// The faults of the release as a whole. Each asset's own faults are in its row.
    pub faults: Vec<String>,
    /// Files that are not part of the release. Terragrunt never reads them, so they do not count as faults.
    pub strays: Vec<String>,
    pub not_checked: Vec<String>,
    /// The `engine` block for users. Only a published engine release that verifies has one.
    pub engine_block: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Row {
    pub name: String,
    pub size: Option<u64>,
    pub sha256: Option<String>,
    pub facts: Vec<String>,
    pub faults: Vec<String>,
    /// The commit in a zip's stamp.
    #[serde(skip)]
    pub commit: Option<CommitSha>,
}

impl Row {
    pub fn record(&mut self, check: Result<()>) {
        self.faults.extend(check.err().map(|error| format!("{error:#}")));
    }

    fn cells(&self) -> [String; 4] {
        let result = if self.faults.is_empty() { "ok" } else { "FAILED" };
        let size = self.size.map_or_else(|| "-".into(), |size| DecimalBytes(size).to_string());
        [self.name.clone(), size, result.into(), self.facts.join(", ")]
    }
}

const HEADINGS: [&str; 4] = ["ASSET", "SIZE", "RESULT", "FOUND"];

impl Report {
    pub fn is_ok(&self) -> bool {
        self.all_faults().is_empty()
    }

    pub fn all_faults(&self) -> Vec<String> {
        let of_assets =
            self.assets.iter().flat_map(|row| row.faults.iter().map(|fault| format!("{}: {fault}", row.name)));
        self.faults.iter().cloned().chain(of_assets).collect()
    }

    pub fn sha256_of(&self, name: &str) -> Option<&str> {
        self.assets.iter().find(|row| row.name == name)?.sha256.as_deref()
    }

    /// Adds the results of the smoke test. The trials are in the order of the zips' rows.
    pub fn add_trials(&mut self, trials: &[Trial]) {
        for (row, trial) in self.assets.iter_mut().zip(trials) {
            if trial.has_failed {
                row.faults.push(format!("the binary does not work: {}", trial.reason.as_deref().unwrap_or_default()));
                continue;
            }
            row.facts.extend(trial.ran.map(|_| trial.verdict().to_owned()));
            self.not_checked.extend(trial.reason.as_ref().map(|_| trial.describe()));
        }
    }

    pub fn add_not_run(&mut self, why: &str) {
        self.not_checked.push(format!("that the binaries work. The binaries were not run, because {why}"));
    }

    pub fn into_outcome(self) -> Result<Outcome> {
        actions::add_summary(&self.to_markdown())?;
        if !self.is_ok() {
            progress::error(self.verdict());
        }
        Ok(Outcome { errors: self.all_faults(), text: self.to_string(), json: serde_json::to_value(&self)? })
    }

    fn remarks(&self) -> Vec<String> {
        let mut remarks = vec![self.certificate.to_string()];
        remarks.extend(self.not_checked.iter().map(|gap| format!("not checked: {gap}")));
        remarks.extend(self.strays.iter().map(|name| format!("stray file, not part of the release: {name:?}")));
        remarks.extend(self.all_faults().iter().map(|fault| format!("fault: {fault}")));
        remarks
    }

    fn verdict(&self) -> String {
        let Self { version, subject, .. } = self;
        let commit = self.commit.as_ref().map(|commit| format!(" at {commit}")).unwrap_or_default();
        match self.all_faults().len() {
            0 => format!("Verified: {version}{commit}, {subject}"),
            1 => format!("FAILED with 1 fault: {version}{commit}, {subject}"),
            count => format!("FAILED with {count} faults: {version}{commit}, {subject}"),
        }
    }

    fn to_markdown(&self) -> String {
        let mut lines = vec![format!("### {}\n", actions::escape_markdown(&self.verdict()))];
        lines.push(format!("| {} |\n|---|--:|---|---|", HEADINGS.join(" | ")));
        let table_row =
            |row: &Row| format!("| {} |", row.cells().map(|cell| actions::escape_markdown(&cell)).join(" | "));
        lines.extend(self.assets.iter().map(table_row));
        lines.push(String::new());
        lines.extend(self.remarks().iter().map(|remark| format!("- {}", actions::escape_markdown(remark))));
        lines.extend(self.engine_block.iter().map(|block| format!("\n```hcl\n{block}```")));
        lines.join("\n") + "\n\n"
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.assets.iter().map(|row| row.name.len()).max().unwrap_or_default();
        for [name, size, result, found] in
            [HEADINGS.map(String::from)].into_iter().chain(self.assets.iter().map(Row::cells))
        {
            writeln!(formatter, "{}", format!("{name:<width$}  {size:>9}  {result:<6}  {found}").trim_end())?;
        }
        writeln!(formatter, "\n{}\n", self.remarks().join("\n"))?;
        if let Some(block) = &self.engine_block {
            writeln!(formatter, "{block}")?;
        }
        formatter.write_str(&self.verdict())
    }
}
