//! Runs workflows, unchanged, under the real act. Every job runs on this machine, in an empty folder of its own.
//!
//! Each action is replaced by its stand-in in `tests/fixtures/actions`, so act fetches nothing. act ignores
//! `permissions`, `environment`, `concurrency` and a job's time limit, so a run proves nothing about those.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use serde_json::{Value, json};

use crate::{Outcome, tool, workspace_root};

/// With the labels for which act would otherwise start a container.
const RUNNERS: &str = "ubuntu-24.04 ubuntu-24.04-arm macos-15 macos-15-intel windows-2025 \
    ubuntu-latest ubuntu-22.04 ubuntu-20.04 ubuntu-18.04";

/// Each step's bash runs this first. act does not wait for the last output of a step that has failed, so the step waits.
const BASH_ENV: &str = "unset BASH_ENV; trap '(($? == 0)) || sleep 1' EXIT\n";

/// A repository on GitHub, as its workflows see it.
pub struct Act {
    /// The text of each file in `.github/workflows`, by its name.
    pub workflows: BTreeMap<String, String>,
    /// With `GITHUB_TOKEN`, which every job gets.
    pub secrets: BTreeMap<String, String>,
    pub variables: BTreeMap<String, String>,
    /// The runners' own variables, such as PATH.
    pub environment: BTreeMap<OsString, OsString>,
    /// Runs start from this branch's newest commit.
    pub branch: String,
    pub is_private: bool,
    /// OWNER/NAME.
    pub name: String,
    git: PathBuf,
    api_url: String,
}

impl Act {
    /// Jobs check out from the repository in the folder `git`.
    pub fn new(name: &str, git: &Path, api_url: &str, environment: BTreeMap<OsString, OsString>) -> Self {
        Self {
            workflows: BTreeMap::new(),
            secrets: [("GITHUB_TOKEN".into(), fake_github::TOKEN.into())].into(),
            variables: BTreeMap::new(),
            environment,
            branch: "main".into(),
            is_private: false,
            name: name.into(),
            git: git.into(),
            api_url: api_url.into(),
        }
    }

    /// Starts a workflow by hand.
    pub fn dispatch(&self, workflow: &str, inputs: Value) -> Run {
        self.run(workflow, "workflow_dispatch", json!({ "inputs": inputs }))
    }

    pub fn run(&self, workflow: &str, event: &str, mut payload: Value) -> Run {
        let temporary = tempfile::tempdir().unwrap();
        let folder = temporary.path().canonicalize().unwrap();
        for name in [".github/workflows", "artifacts", "home"] {
            fs::create_dir_all(folder.join(name)).unwrap();
        }
        for (name, text) in &self.workflows {
            fs::write(folder.join(".github/workflows").join(name), text).unwrap();
        }
        fs::write(folder.join("bash-env"), BASH_ENV).unwrap();
        payload["repository"] = json!({ "default_branch": "main", "private": self.is_private });
        fs::write(folder.join("event.json"), payload.to_string()).unwrap();

        let fixed = "--json --eventpath=event.json --no-skip-checkout --action-offline-mode --no-cache-server \
            --container-daemon-socket=- --concurrent-jobs=2";
        let mut arguments = vec![event.to_owned(), format!("--workflows=.github/workflows/{workflow}")];
        arguments.extend(fixed.split_whitespace().map(String::from));
        arguments.extend(RUNNERS.split_whitespace().map(|label| format!("--platform={label}=-self-hosted")));
        arguments.extend(self.stand_ins());
        arguments.extend(self.secrets.iter().map(|(name, value)| format!("--secret={name}={value}")));
        arguments.extend(self.variables.iter().map(|(name, value)| format!("--var={name}={value}")));
        arguments.extend(self.context(&folder).iter().map(|(name, value)| format!("--env={name}={value}")));

        // act gets a home folder without the user's settings. The jobs keep the real one, which has Rust and the tools.
        let is_home = |name: &OsString| name == "HOME" || name.to_string_lossy().starts_with("XDG_");
        let (homes, rest): (Vec<_>, Vec<_>) = self.environment.iter().partition(|(name, _)| is_home(name));
        arguments.extend(homes.iter().map(|(name, value)| format!("--env={}={}", name.display(), value.display())));
        let act = duct::cmd(tool("act"), arguments).dir(&folder).stdin_null();
        let act = act.env("HOME", folder.join("home")).env("ACT_DISABLE_VERSION_CHECK", "1").full_env(rest);
        Run::new(act.into(), self.jobs().into_iter().map(|(id, _)| id).collect())
    }

    /// What act and the stand-ins for actions need to know about the run.
    fn context(&self, folder: &Path) -> Vec<(&str, String)> {
        let reference = format!("refs/heads/{}", self.branch);
        let commit = duct::cmd!(tool("git"), "rev-parse", &reference).dir(&self.git).read().unwrap();
        let matrix_jobs = self.jobs().into_iter().filter(|(_, job)| !job["strategy"]["matrix"].is_null());
        vec![
            ("GITHUB_REPOSITORY", self.name.clone()),
            ("GITHUB_API_URL", self.api_url.clone()),
            ("GITHUB_SERVER_URL", self.api_url.clone()),
            ("GITHUB_GRAPHQL_URL", format!("{}/graphql", self.api_url)),
            ("GITHUB_REF", reference),
            ("SHA_REF", commit),
            ("BASH_ENV", folder.join("bash-env").display().to_string()),
            ("ORIGIN", self.git.display().to_string()),
            ("ARTIFACTS", folder.join("artifacts").display().to_string()),
            ("MATRIX_JOBS", Vec::from_iter(matrix_jobs.map(|(id, _)| id)).join(" ")),
        ]
    }

    /// Of all workflows, with their ids.
    fn jobs(&self) -> Vec<(String, Value)> {
        let parsed = self.workflows.values().map(|text| serde_norway::from_str::<Value>(text).unwrap());
        parsed.flat_map(|workflow| workflow["jobs"].as_object().unwrap().clone()).collect()
    }

    /// The arguments that replace each action.
    fn stand_ins(&self) -> Vec<String> {
        let jobs = self.jobs();
        let steps = jobs.iter().filter_map(|(_, job)| job["steps"].as_array()).flatten();
        let replace = |action: &str| {
            let folder = workspace_root().join("tests/fixtures/actions").join(action.split('@').next().unwrap());
            assert!(folder.is_dir(), "{action} needs a stand-in in {}", folder.display());
            format!("--local-repository={action}={}", folder.display())
        };
        steps.filter_map(|step| step["uses"].as_str()).map(replace).collect()
    }
}

/// What a run did. act exits 0 when it skips a job, so a test must also check what the run left behind.
pub struct Run {
    has_succeeded: bool,
    /// act's log, with one object for each line.
    entries: Vec<Value>,
    job_ids: Vec<String>,
}

impl Run {
    fn new(outcome: Outcome, job_ids: Vec<String>) -> Self {
        let lines = outcome.stdout.lines().chain(outcome.stderr.lines());
        let entries = lines.map(|line| serde_json::from_str(line).unwrap_or_else(|_| json!({ "msg": line })));
        let run = Self { has_succeeded: outcome.code == Some(0), entries: entries.collect(), job_ids };
        assert!(!outcome.stdout.contains("Skipping unsupported platform"), "a runner is not in RUNNERS: {outcome}");
        run
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.has_succeeded && self.failed_jobs().is_empty(), "expected success, found {self}");
        self
    }

    /// In that job alone, which printed the cause.
    #[track_caller]
    pub fn failed_in(self, job: &str, cause: &str) -> Self {
        assert!(!self.has_succeeded && self.failed_jobs() == [job], "expected {job} to fail, found {self}");
        self.printed(job, cause)
    }

    #[track_caller]
    pub fn printed(self, job: &str, text: &str) -> Self {
        assert!(self.output(job).contains(text), "expected {text:?} from {job}, found {self}");
        self
    }

    #[track_caller]
    pub fn skipped(self, jobs: &[&str]) -> Self {
        for job in jobs {
            assert!(self.of_job(job).next().is_none(), "expected {job} to be skipped, found {self}");
        }
        self
    }

    /// As an annotation, and in the summary.
    #[track_caller]
    pub fn warned(self, text: &str) -> Self {
        let is_annotated = self.warnings().iter().any(|warning| warning.contains(text));
        assert!(is_annotated && self.summary().contains(text), "expected the warning {text:?}, found {self}");
        self
    }

    pub fn warnings(&self) -> Vec<&str> {
        self.of_command("warning").map(|entry| text(&entry["arg"])).collect()
    }

    /// The summaries of all jobs.
    pub fn summary(&self) -> String {
        self.of_command("summary").map(|entry| text(&entry["content"])).collect()
    }

    /// What the steps of a job printed. A job of a called workflow has the id that it has there.
    pub fn output(&self, job: &str) -> String {
        printed_in(self.of_job(job))
    }

    /// What one job of a matrix printed.
    pub fn output_for(&self, job: &str, matrix: &Value) -> String {
        printed_in(self.of_job(job).filter(|entry| entry["matrix"] == *matrix))
    }

    /// How often the steps of all jobs printed this text.
    pub fn count(&self, text: &str) -> usize {
        printed_in(self.entries.iter()).matches(text).count()
    }

    fn of_job(&self, job: &str) -> impl Iterator<Item = &Value> {
        assert!(self.job_ids.iter().any(|id| id == job), "no workflow has the job {job}");
        self.entries.iter().filter(move |entry| entry["jobID"] == job && !entry["step"].is_null())
    }

    fn of_command(&self, command: &str) -> impl Iterator<Item = &Value> {
        self.entries.iter().filter(move |entry| entry["command"] == command)
    }

    fn failed_jobs(&self) -> Vec<&str> {
        let failures = self.entries.iter().filter(|entry| entry["jobResult"] == "failure");
        let mut jobs = Vec::from_iter(failures.map(|entry| text(&entry["jobID"])));
        jobs.dedup();
        jobs
    }
}

fn printed_in<'a>(entries: impl Iterator<Item = &'a Value>) -> String {
    entries.filter(|entry| entry["raw_output"] == true).map(|entry| text(&entry["msg"])).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl fmt::Display for Run {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "failures in {:?}", self.failed_jobs())?;
        // act's account of the steps that passed would bury the rest.
        let is_routine = |entry: &&Value| {
            entry["level"] == "info" && entry["raw_output"] != true && entry["stepResult"] != "failure"
        };
        for entry in self.entries.iter().filter(|entry| !is_routine(entry)) {
            writeln!(formatter, "[{}] {}", text(&entry["job"]).trim_end(), text(&entry["msg"]).trim_end())?;
        }
        Ok(())
    }
}
