//! The workflows' own command lines, run as a renamed fork. Each job starts from a fresh checkout, and gets only its
//! own variables and the artifacts that it asks for.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use end_to_end::gpg::TRUSTED;
use end_to_end::release::{Desk, VERSION};
use end_to_end::{Outcome, built, workspace_root};
use serde_json::Value;

const FORK: &str = "someone/terragrunt-engine-mine";

fn workflow(name: &str) -> Value {
    serde_norway::from_str(&fs::read_to_string(workspace_root().join(".github/workflows").join(name)).unwrap()).unwrap()
}

struct Runner {
    desk: Desk,
    /// The value of each expression that the workflows use.
    context: BTreeMap<String, String>,
    /// Only bytes, since artifacts lose their modes.
    artifacts: BTreeMap<String, BTreeMap<PathBuf, Vec<u8>>>,
}

impl Runner {
    fn new(skip_notarize: bool) -> Self {
        let mut desk = Desk::new();
        desk.repo = desk.github.repo(FORK);
        desk.set("GITHUB_REPOSITORY", FORK);
        desk.set("GITHUB_STEP_SUMMARY", desk.path("summary"));
        desk.become_a_mac();
        let if_skipping = |text: &str| if skip_notarize { text } else { "" }.to_owned();
        let mut context = BTreeMap::from(
            [
                ("inputs.version", VERSION.into()),
                ("github.event.release.tag_name", VERSION.into()),
                ("inputs.skip_notarize && '--skip-notarize' || ''", if_skipping("--skip-notarize")),
                ("vars.SKIP_NOTARIZE == 'true' && '--skip-notarize' || ''", if_skipping("--skip-notarize")),
                ("!inputs.skip_notarize", (!skip_notarize).to_string()),
                ("!failure() && !cancelled()", "true".into()),
                ("vars.RELEASE_CERT", TRUSTED.certificate.clone()),
                ("github.token", fake_github::TOKEN.into()),
                ("secrets.GW_ENGINE_GPG_KEY_PW", String::new()),
            ]
            .map(|(expression, value)| (expression.to_owned(), value)),
        );
        desk.unset("GH_TOKEN");
        desk.unset("RELEASE_CERT");
        desk.environment.retain(|name, value| {
            let name = name.to_string_lossy();
            let is_secret = name.starts_with("GW_") || name.starts_with("MACOS_");
            let is_unset = skip_notarize && name.starts_with("MACOS_");
            if is_secret {
                context.insert(format!("secrets.{name}"), if is_unset { "" } else { value.to_str().unwrap() }.into());
            }
            !is_secret
        });
        Self { desk, context, artifacts: BTreeMap::new() }
    }

    fn expand(&self, text: &Value) -> String {
        let text = text.as_str().unwrap_or_default();
        let Some((before, rest)) = text.split_once("${{ ") else { return text.to_owned() };
        let expression = rest.strip_suffix(" }}").unwrap();
        format!("{before}{}", self.context.get(expression).unwrap_or_else(|| panic!("no value for {expression}")))
    }

    fn is_skipped(&self, job_or_step: &Value) -> bool {
        self.expand(&job_or_step["if"]) == "false"
    }

    fn run_job(&mut self, workflow: &Value, name: &str) {
        let job = &workflow["jobs"][name];
        if self.is_skipped(job) {
            return;
        }
        self.desk.git(&["clean", "-ffdxq"]);
        let clone = self.desk.path("clone");
        for step in job["steps"].as_array().unwrap() {
            let (with, action) = (&step["with"], step["uses"].as_str().unwrap_or_default());
            let folder = clone.join(self.expand(&with["path"]));
            match action.split('@').next().unwrap() {
                _ if self.is_skipped(step) => {}
                "actions/checkout" => {}
                "actions/upload-artifact" => drop(self.artifacts.insert(self.expand(&with["name"]), tree(&folder))),
                "actions/download-artifact" => self.download(with, &folder),
                "" => self.run_step([workflow, job, step], step["run"].as_str().unwrap()),
                other => panic!("no stand-in for {other}"),
            }
        }
        for (output, expression) in job["outputs"].as_object().into_iter().flatten() {
            self.context.insert(format!("needs.{name}.outputs.{output}"), self.expand(expression));
        }
    }

    fn download(&self, with: &Value, folder: &Path) {
        let prefix = with["pattern"].as_str().map(|pattern| pattern.strip_suffix('*').unwrap());
        let is_wanted = |name: &str| prefix.map_or(with["name"] == name, |prefix| name.starts_with(prefix));
        let files: Vec<_> =
            self.artifacts.iter().filter(|(name, _)| is_wanted(name)).flat_map(|(_, all)| all).collect();
        assert!(!files.is_empty(), "no artifact for {with}");
        for (path, bytes) in files {
            fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
            fs::write(folder.join(path), bytes).unwrap();
        }
    }

    fn run_step(&mut self, scopes: [&Value; 3], script: &str) {
        // `make test` has done both already.
        let script = match script {
            "make tools" => "",
            "cargo install --locked --debug --path xtask --root toolchain" => {
                r#"mkdir -p toolchain/bin; printf '#!/bin/sh\nexec "%s" "$@"\n' "$0" >toolchain/bin/xtask
                   chmod +x toolchain/bin/xtask"#
            }
            other => other,
        };
        let mut environment = self.desk.environment.clone();
        for (name, value) in scopes.iter().filter_map(|scope| scope["env"].as_object()).flatten() {
            environment.insert(name.into(), self.expand(value).into());
        }
        let outputs = self.desk.path("outputs");
        fs::write(&outputs, "").unwrap();
        environment.insert("GITHUB_OUTPUT".into(), outputs.clone().into());
        let bash = duct::cmd!("bash", "-eo", "pipefail", "-c", script, built("xtask"));
        Outcome::from(bash.dir(self.desk.path("clone")).full_env(environment)).succeeded();
        for (name, value) in fs::read_to_string(outputs).unwrap().lines().filter_map(|line| line.split_once('=')) {
            self.context.insert(format!("steps.{}.outputs.{name}", self.expand(&scopes[2]["id"])), value.into());
        }
    }
}

fn tree(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let listing = duct::cmd!("find", ".", "-type", "f").dir(folder).read().unwrap();
    listing.lines().map(|path| (path.into(), fs::read(folder.join(path)).unwrap())).collect()
}

#[test]
fn a_renamed_fork_releases_with_and_without_notarization() {
    for skip_notarize in [true, false] {
        let (mut runner, release) = (Runner::new(skip_notarize), workflow("release.yml"));
        let draft = runner.desk.draft();
        for job in ["toolchain", "toolchain-macos", "validate", "test"] {
            runner.run_job(&release, job);
        }
        let platforms: Vec<String> = serde_json::from_str(&runner.context["needs.validate.outputs.platforms"]).unwrap();
        for platform in platforms {
            runner.context.insert("matrix.platform".into(), platform);
            runner.run_job(&release, "build");
        }
        runner.run_job(&release, "notarize");
        runner.run_job(&release, "fill");

        let assets = runner.desk.repo.assets(draft);
        assert_eq!(assets.keys().filter(|name| name.starts_with("terragrunt-iac-engine-mine_rpc_v1.2.3_")).count(), 9);
        runner.desk.repo.publish(draft);
        runner.run_job(&workflow("verify.yml"), "verify");
        let summary = fs::read_to_string(runner.desk.path("summary")).unwrap();
        assert_eq!((summary.matches("### Verified").count(), summary.contains("self-signed")), (2, !skip_notarize));
    }
}

#[test]
fn jobs_that_compile_hold_no_secret_and_inputs_reach_scripts_only_as_variables() {
    let release = workflow("release.yml");
    assert_eq!(release["run-name"], "Release ${{ inputs.version }}");
    for (name, job) in release["jobs"].as_object().unwrap() {
        let scripts: Vec<&str> =
            job["steps"].as_array().unwrap().iter().filter_map(|step| step["run"].as_str()).collect();
        assert!(scripts.iter().all(|script| !script.contains("${{")), "{name}");
        let compiles =
            ["cargo ", "make ", "xtask build", "xtask test"].iter().any(|word| scripts.concat().contains(word));
        let holds_secret = ["secrets.", "github.token", "\"write\""].iter().any(|word| job.to_string().contains(word));
        assert_ne!(compiles, holds_secret, "{name}");
    }
}
