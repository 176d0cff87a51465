//! Runs a workflow's jobs, in the order of their `needs`. Each starts from a fresh checkout, and gets only its own
//! variables and the artifacts that it asks for.

mod expression;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::gpg::TRUSTED;
use crate::release::Desk;
use crate::{Outcome, built, workspace_root};
use serde_json::{Value, json};

use self::expression::{as_text, expand, is_true};

pub const FORK: &str = "someone/terragrunt-engine-mine";

pub fn workflow(name: &str) -> Value {
    serde_norway::from_str(&fs::read_to_string(workspace_root().join(".github/workflows").join(name)).unwrap()).unwrap()
}

pub fn needs_of(job: &Value) -> Vec<String> {
    match &job["needs"] {
        Value::Array(names) => names.iter().map(as_text).collect(),
        one => Vec::from_iter(one.as_str().map(String::from)),
    }
}

pub struct Runner {
    pub desk: Desk,
    /// What expressions can read.
    pub context: Value,
    /// The `result` and `outputs` of each job that has ended. One that a test puts here is not run.
    pub ended: BTreeMap<String, Value>,
    /// What the steps printed.
    pub log: String,
    /// An artifact's place here is its id. Only bytes, since artifacts lose their modes.
    artifacts: Vec<BTreeMap<PathBuf, Vec<u8>>>,
    pub attestation_fails: bool,
}

impl Runner {
    /// In a renamed fork.
    pub fn new(version: &str, skip_notarize: bool) -> Self {
        let mut desk = Desk::new();
        desk.become_a_mac();
        Self::at(desk, version, skip_notarize)
    }

    /// The desk must have become a Mac.
    pub fn at(mut desk: Desk, version: &str, skip_notarize: bool) -> Self {
        desk.repo = desk.github.repo(FORK);
        desk.set("GITHUB_REPOSITORY", FORK);
        desk.set("GITHUB_SHA", desk.commit.clone());
        desk.set("GITHUB_STEP_SUMMARY", desk.path("summary"));
        desk.set("GH_TELEMETRY", "0");
        let mut context = json!({
            "inputs": { "version": version, "skip_notarize": skip_notarize },
            "vars": { "RELEASE_CERT": TRUSTED.certificate, "SKIP_NOTARIZE": skip_notarize.to_string() },
            "github": {
                "token": fake_github::TOKEN, "sha": desk.commit, "ref_name": "main",
                "event": { "release": { "tag_name": version } },
            },
            "secrets": {},
        });
        desk.unset("GH_TOKEN");
        desk.unset("RELEASE_CERT");
        desk.environment.retain(|name, value| {
            let name = name.to_string_lossy();
            let is_secret = name.starts_with("GW_") || name.starts_with("MACOS_");
            if is_secret && !(skip_notarize && name.starts_with("MACOS_")) {
                context["secrets"][&*name] = value.to_str().into();
            }
            !is_secret
        });
        Self {
            desk,
            context,
            ended: BTreeMap::new(),
            log: String::new(),
            artifacts: Vec::new(),
            attestation_fails: false,
        }
    }

    pub fn run(&mut self, workflow: &Value) {
        for name in workflow["jobs"].as_object().unwrap().keys() {
            self.run_job(workflow, name);
        }
    }

    pub fn result(&self, job: &str) -> &str {
        self.ended[job]["result"].as_str().unwrap()
    }

    /// The value with its expressions replaced.
    pub fn text(&self, value: &Value) -> String {
        as_text(&expand(value, &self.context))
    }

    /// Also runs the jobs that it needs.
    pub fn run_job(&mut self, workflow: &Value, name: &str) {
        if self.ended.contains_key(name) {
            return;
        }
        let (job, needs) = (&workflow["jobs"][name], needs_of(&workflow["jobs"][name]));
        needs.iter().for_each(|need| self.run_job(workflow, need));
        self.context["needs"] =
            Value::Object(needs.iter().map(|need| (need.clone(), self.ended[need].clone())).collect());

        let condition = as_text(&job["if"]);
        let may_run = condition.contains("()") || needs.iter().all(|need| self.result(need) == "success");
        let mut ended = json!({ "result": "skipped", "outputs": {} });
        if may_run && (condition.is_empty() || is_true(&expand(&job["if"], &self.context))) {
            ended["result"] = "success".into();
            let platforms = expand(&job["strategy"]["matrix"]["platform"], &self.context);
            for platform in platforms.as_array().cloned().unwrap_or_else(|| vec![Value::Null]) {
                (self.context["matrix"], self.context["steps"]) = (json!({ "platform": platform }), json!({}));
                self.log += &format!("{name} {} on {}\n", as_text(&platform), self.text(&job["runs-on"]));
                self.desk.git(&["clean", "-ffdxq"]);
                if !job["steps"].as_array().unwrap().iter().all(|step| self.run_step([workflow, job, step])) {
                    ended["result"] = "failure".into();
                }
                for (output, value) in job["outputs"].as_object().into_iter().flatten() {
                    // Actions leaves out an empty output, so the jobs of a matrix can each set their own.
                    let value = self.text(value);
                    if !value.is_empty() {
                        ended["outputs"][output] = value.into();
                    }
                }
            }
        }
        self.ended.insert(name.to_owned(), ended);
    }

    /// Returns whether the job goes on.
    fn run_step(&mut self, scopes: [&Value; 3]) -> bool {
        let step = scopes[2];
        if !step["if"].is_null() && !is_true(&expand(&step["if"], &self.context)) {
            return true;
        }
        let (with, action) = (&step["with"], step["uses"].as_str().unwrap_or_default());
        let folder = self.desk.path("clone").join(self.text(&with["path"]));
        match action.split('@').next().unwrap() {
            "actions/checkout" => {}
            "actions/upload-artifact" => {
                self.context["steps"][as_text(&step["id"])]["outputs"]["artifact-id"] =
                    self.artifacts.len().to_string().into();
                self.artifacts.push(tree(&folder));
            }
            "actions/download-artifact" => self.download(with, &folder),
            "actions/attest-build-provenance" if self.attestation_fails => {
                self.context["steps"][as_text(&step["id"])]["outcome"] = "failure".into();
                return is_true(&expand(&step["continue-on-error"], &self.context));
            }
            "actions/attest-build-provenance" => {}
            "" => return self.run_script(scopes),
            other => panic!("no stand-in for {other}"),
        }
        true
    }

    fn download(&self, with: &Value, folder: &Path) {
        // With no id, the action would fetch every artifact, whoever made it.
        let ids = self.text(&with["artifact-ids"]);
        assert!(!ids.is_empty() && with["name"].is_null() && with["pattern"].is_null(), "{with} names no id");
        assert!(!ids.contains(',') || with["merge-multiple"] == true, "{with} would make a folder for each");
        let files = ids.split(',').flat_map(|id| &self.artifacts[id.trim().parse::<usize>().unwrap()]);
        for (path, bytes) in files {
            fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
            fs::write(folder.join(path), bytes).unwrap();
        }
    }

    fn run_script(&mut self, scopes: [&Value; 3]) -> bool {
        // `make test` has done both already.
        let script = match scopes[2]["run"].as_str().unwrap() {
            "make tools" => "",
            "cargo install --locked --debug --path xtask --root toolchain" => {
                r#"mkdir -p toolchain/bin; printf '#!/bin/sh\nexec "%s" "$@"\n' "$0" >toolchain/bin/xtask
                   chmod +x toolchain/bin/xtask"#
            }
            other => other,
        };
        let mut environment = self.desk.environment.clone();
        for (name, value) in scopes.iter().filter_map(|scope| scope["env"].as_object()).flatten() {
            environment.insert(name.into(), self.text(value).into());
        }
        let outputs = self.desk.path("outputs");
        fs::write(&outputs, "").unwrap();
        environment.insert("GITHUB_OUTPUT".into(), outputs.clone().into());
        let bash = duct::cmd!("bash", "-eo", "pipefail", "-c", script, built("xtask"));
        let outcome = Outcome::from(bash.dir(self.desk.path("clone")).full_env(environment));
        self.log += &format!("{}{}", outcome.stdout, outcome.stderr);
        for (name, value) in fs::read_to_string(outputs).unwrap().lines().filter_map(|line| line.split_once('=')) {
            self.context["steps"][as_text(&scopes[2]["id"])]["outputs"][name] = value.into();
        }
        // This machine stands in for every runner, and cannot start another's binary.
        outcome.code == Some(0) || script.contains("xtask smoke") && outcome.stdout.contains("not run: this machine")
    }
}

fn tree(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let listing = duct::cmd!("find", ".", "-type", "f").dir(folder).read().unwrap();
    listing.lines().map(|path| (path.into(), fs::read(folder.join(path)).unwrap())).collect()
}
