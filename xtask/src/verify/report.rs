//! What `verify` found: as a table, as JSON and as a job summary.

use std::fmt;

use anyhow::Result;
use indicatif::DecimalBytes;
use serde::Serialize;
use serde_json::json;

use super::forecast::Forecast;
use super::install::Install;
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
    /// The fingerprint of the key or subkey that signed. None unless the signature verifies.
    pub signed_by: Option<String>,
    /// The zips in the order of the plan's platforms, then SHA256SUMS and the signature.
    pub assets: Vec<Row>,
    /// The faults of the release as a whole. Each asset's own faults are in its row.
    pub faults: Vec<String>,
    /// Files that are not part of the release. Terragrunt never reads them, so they do not count as faults.
    pub strays: Vec<String>,
    pub not_checked: Vec<String>,
    /// The SHA-256 of SHA256SUMS, which in turn holds the checksum of every zip.
    pub digest: Option<String>,
    pub previous: Option<Tag>,
    pub compare_url: Option<String>,
    /// Only a draft has one.
    pub forecast: Option<Forecast>,
    /// Only a published engine release that verifies has this.
    #[serde(skip)]
    pub install: Option<Install>,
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

    /// For a command that has not built the release itself.
    pub fn add_not_witnessed(&mut self) {
        self.not_checked.push(
            "who built the release, or whether its tests ran. docs/reference/verifying.md shows \
             `gh attestation verify`"
                .into(),
        );
    }

    pub fn accept_extras(&mut self, allowed: &[String]) {
        let extras = self.strays.extract_if(.., |name| allowed.contains(name));
        self.not_checked.extend(extras.map(|name| format!("{name:?}, an unsigned file that --allow-extra accepts")));
    }

    pub fn into_outcome(mut self) -> Result<Outcome> {
        if !self.is_ok() {
            // Nobody is told how to publish or to install a release that has failed.
            self.install = None;
            self.forecast.iter_mut().for_each(|forecast| forecast.command = None);
            progress::error(self.verdict());
        }
        actions::add_summary(&self.to_markdown())?;
        let mut json = serde_json::to_value(&self)?;
        json["engine_block"] = json!(self.install.as_ref().map(|install| &install.block));
        json["download_steps"] = json!(self.install.as_ref().and_then(|install| install.download_steps.as_ref()));
        Ok(Outcome { errors: self.all_faults(), text: self.to_string(), json })
    }

    /// What a reviewer needs to decide on the release.
    fn findings(&self) -> Vec<String> {
        let changes = self.previous.iter().zip(&self.compare_url);
        let previous = changes.map(|(previous, url)| format!("previous release: {previous}; the changes are at {url}"));
        let digest = self.digest.iter().map(|digest| format!("digest: {digest}"));
        previous.chain(digest).chain(self.forecast.iter().flat_map(Forecast::lines)).collect()
    }

    fn next_command(&self) -> Option<&str> {
        self.forecast.as_ref()?.command.as_deref()
    }

    fn remarks(&self) -> Vec<String> {
        let mut remarks = vec![self.certificate.to_string()];
        remarks.extend(self.signed_by.iter().map(|key| format!("signed by {}", self.certificate.name_key(key))));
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
        let remarks = self.remarks().into_iter().chain(self.findings());
        lines.extend(remarks.map(|remark| format!("- {}", actions::escape_markdown(&remark))));
        lines.extend(self.compare_url.iter().map(|url| format!("\n[See the changes]({url})")));
        // Indented and not fenced, because the command holds the user's text.
        let command = self.next_command().map(|command| command.replace(['\r', '\n'], "\n    "));
        lines.extend(command.map(|command| format!("\nTo publish exactly these files, run:\n\n    {command}")));
        lines.extend(self.install.iter().map(|install| format!("\n{}", install.to_markdown())));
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
        if let Some(install) = &self.install {
            writeln!(formatter, "{install}")?;
        }
        let next = self.next_command().map(|command| format!("to publish exactly these files, run: {command}"));
        for line in self.findings().into_iter().chain(next) {
            writeln!(formatter, "{line}")?;
        }
        formatter.write_str(&self.verdict())
    }
}
