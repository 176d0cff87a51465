//! What a run under act cannot show: time-outs, a matrix's outputs and runners, permissions, environments and concurrency.

use std::fs;

use end_to_end::release::PLATFORMS;
use end_to_end::workflow::expression::{as_text, expand, is_true};
use end_to_end::workflow::workflow;
use end_to_end::{code_blocks, workspace_root};
use serde_json::{Value, json};

fn all_workflows() -> Vec<Value> {
    let files = fs::read_dir(workspace_root().join(".github/workflows")).unwrap();
    files.map(|file| workflow(file.unwrap().file_name().to_str().unwrap())).collect()
}

fn jobs_of(workflow: &Value) -> impl Iterator<Item = (&String, &Value)> {
    workflow["jobs"].as_object().unwrap().iter()
}

/// A job that calls a workflow has none.
fn steps_of(job: &Value) -> impl Iterator<Item = &Value> {
    job["steps"].as_array().into_iter().flatten()
}

fn needs_of(job: &Value) -> Vec<String> {
    match &job["needs"] {
        Value::Array(names) => names.iter().map(as_text).collect(),
        one => Vec::from_iter(one.as_str().map(String::from)),
    }
}

/// A Release run in which one job ends badly, if it starts at all.
struct Mishap<'a> {
    release: &'a Value,
    notarizes: bool,
    culprit: &'a str,
    result: &'a str,
}

impl Mishap<'_> {
    /// What the `needs` context says about a job.
    fn end_of(&self, name: &str) -> Value {
        let job = &self.release["jobs"][name];
        let needs = Value::from_iter(needs_of(job).into_iter().map(|need| (need.clone(), self.end_of(&need))));
        let all_passed = needs.as_object().unwrap().values().all(|need| need["result"] == "success");
        let may_start = all_passed || as_text(&job["if"]).contains("cancelled()");
        if !may_start || !(job["if"].is_null() || is_true(&expand(&job["if"], &json!({ "needs": needs })))) {
            return json!({ "result": "skipped" });
        }
        // A job that fails late still has its outputs.
        let outputs = json!({ "platforms": json!(PLATFORMS).to_string(), "notarizes": self.notarizes.to_string() });
        json!({ "result": if name == self.culprit { self.result } else { "success" }, "outputs": outputs })
    }
}

/// A job that times out ends as `cancelled`.
#[test]
fn nothing_is_signed_unless_every_earlier_job_succeeded() {
    let release = &workflow("release.yml");
    for (notarizes, result) in [(true, "failure"), (true, "cancelled"), (false, "failure"), (false, "cancelled")] {
        for (culprit, _) in jobs_of(release).filter(|(name, _)| !["fill", "attest"].contains(&name.as_str())) {
            let run = Mishap { release, notarizes, culprit, result };
            let expected = if culprit == "notarize" && !notarizes { "success" } else { "skipped" };
            assert_eq!(run.end_of("fill")["result"], expected, "after {culprit} ended as {result}");
            // A smoke job would lack an artifact's id, and would then download every artifact.
            if culprit != "smoke" && (culprit != "test" || notarizes) {
                assert_eq!(run.end_of("smoke")["result"], expected, "after {culprit} ended as {result}");
            }
        }
    }
}

#[test]
fn each_list_of_artifact_ids_names_the_platforms_that_its_job_needs() {
    let release = workflow("release.yml");
    let mut outputs = json!({});
    for platform in PLATFORMS {
        let upload = json!({ "outputs": { "artifact-id": platform } });
        let context = json!({ "matrix": { "platform": platform }, "steps": { "upload": upload } });
        for (name, value) in release["jobs"]["build"]["outputs"].as_object().unwrap() {
            // GitHub leaves out an empty output, so the jobs of a matrix can each set their own.
            let id = expand(value, &context);
            if is_true(&id) {
                outputs[name] = id;
            }
        }
    }
    let context = json!({ "needs": { "build": { "outputs": outputs } } });
    for (name, platforms) in [("notarize", &PLATFORMS[..2]), ("smoke", &PLATFORMS[..]), ("fill", &PLATFORMS[..])] {
        let job = &release["jobs"][name];
        let download = &steps_of(job).find(|step| step["with"].to_string().contains("needs.build.")).unwrap()["with"];
        let ids = as_text(&expand(&download["artifact-ids"], &context));
        assert_eq!(Vec::from_iter(ids.split(',').map(str::trim)), platforms, "{name}");
        assert!(download["merge-multiple"] == true && needs_of(job).contains(&"build".into()), "{name}");
    }
}

#[test]
fn each_platform_is_tested_on_its_own_runner_with_the_xtask_that_was_compiled_there() {
    let release = workflow("release.yml");
    let (jobs, smoke) = (&release["jobs"], &release["jobs"]["smoke"]);
    let artifact_of = |job: &str| json!({ "outputs": { "artifact": jobs[job]["with"]["runner"] } });
    let needs = Value::from_iter(needs_of(smoke).iter().map(|job| (job.clone(), artifact_of(job))));
    let download = &steps_of(smoke).find(|step| step["with"]["path"] == "toolchain").unwrap()["with"];
    let runners = "macos-15-intel macos-15 ubuntu-24.04 ubuntu-24.04 ubuntu-24.04-arm windows-2025 windows-2025";
    for (platform, runner) in PLATFORMS.into_iter().zip(runners.split(' ')) {
        let context = json!({ "matrix": { "platform": platform }, "needs": needs });
        assert_eq!([&smoke["runs-on"], &download["artifact-ids"]].map(|text| expand(text, &context)), [runner; 2]);
    }
}

#[test]
fn the_key_is_validated_with_the_settings_that_sign() {
    let release = workflow("release.yml");
    let settings = |job: &str, command: &str| {
        &steps_of(&release["jobs"][job]).find(|step| as_text(&step["run"]).contains(command)).unwrap()["env"]
    };
    assert_eq!(settings("validate", "xtask validate key"), settings("fill", "xtask sign"));
    assert_eq!(settings("fill", "xtask sign")["RELEASE_SIGN_WITH"], "${{ vars.RELEASE_SIGN_WITH }}");
}

#[test]
fn the_notarizing_jobs_time_limit_follows_the_wait_for_apple() {
    let jobs = &workflow("release.yml")["jobs"];
    for (seconds, minutes) in [("", 90), ("14401", 271), ("19800", 360)] {
        let script = duct::cmd!(workspace_root().join("scripts/notarize.sh"), "--job-limits");
        let printed = script.env("NOTARIZE_TIMEOUT", seconds).read().unwrap();
        let limits = Value::from_iter(printed.lines().map(|line| line.split_once('=').unwrap()));
        let steps = json!({ "steps": { "limits": { "outputs": limits } } });
        let outputs = json!({ "notarize_minutes": expand(&jobs["validate"]["outputs"]["notarize_minutes"], &steps) });
        let needs = json!({ "needs": { "validate": { "outputs": outputs } } });
        assert_eq!(expand(&jobs["notarize"]["timeout-minutes"], &needs), minutes);
    }
}

#[test]
fn a_job_with_a_secret_or_a_write_permission_compiles_runs_and_restores_nothing() {
    for file in all_workflows() {
        assert_eq!(file["permissions"], json!({}));
        assert!(!file["env"].to_string().contains("secrets"));
        for (name, job) in jobs_of(&file) {
            let scripts = String::from_iter(steps_of(job).filter_map(|step| step["run"].as_str()));
            assert!(!scripts.contains("${{"), "{name} puts an expression into a script");
            let risky = ["cargo ", "make ", ".ci/", "xtask build", "xtask test", "xtask smoke", "--run", "--rebuild"];
            let is_risky = risky.iter().any(|word| scripts.contains(word)) || !job["uses"].is_null();
            let has = |word: &str| job.to_string().contains(word);
            let is_privileged = ["secrets", "\"write", "\"environment\""].into_iter().any(has);
            assert!(!(is_privileged && (is_risky || has("cache"))), "{name}");
        }
    }
    assert!(!workflow("toolchain.yml").to_string().contains("cache"), "privileged jobs run what it compiles");
}

#[test]
fn each_job_has_the_permission_and_the_environment_that_its_steps_need() {
    let (release, publish) = (workflow("release.yml"), workflow("publish.yml"));
    for (file, environment) in [(&release, "release"), (&publish, "publish")] {
        for (name, job) in jobs_of(file) {
            // Each job that gets the token works on a draft.
            let [has_token, has_secret] = ["github.token", "secrets."].map(|word| job.to_string().contains(word));
            assert_eq!(job["permissions"]["contents"] == "write", has_token, "{name}");
            assert_eq!(job["environment"] == environment, has_token || has_secret, "{name}");
        }
    }
    let approvals = jobs_of(&publish).filter(|(_, job)| !job["environment"].is_null());
    assert_eq!(approvals.count(), 1);
}

#[test]
fn release_and_publish_never_run_at_once_for_one_version() {
    let group = |file: &str, version: &str| {
        let concurrency = &workflow(file)["concurrency"];
        assert_ne!(concurrency["cancel-in-progress"], true, "{file}");
        expand(&concurrency["group"], &json!({ "inputs": { "version": version }, "github": {} }))
    };
    assert_eq!(group("release.yml", "v1.0.0"), group("publish.yml", "v1.0.0"));
    assert_ne!(group("release.yml", "v1.0.0"), group("publish.yml", "v1.0.1"));
    // A called workflow would wait for its own caller.
    assert_ne!(group("verify.yml", "v1.0.0"), group("publish.yml", "v1.0.0"));
}

#[test]
fn the_manuals_gh_commands_name_the_run_and_real_inputs() {
    let blocks = ["sh", "console"].map(|language| code_blocks("docs/releasing.md", language).concat());
    let blocks = blocks.concat().replace("\\\n", "");
    let mut dispatches = 0;
    for command in blocks.lines().filter_map(|line| line.find("gh ").map(|start| &line[start..])) {
        let words = Vec::from_iter(command.split_whitespace());
        match words[1..] {
            ["run", "watch", id, ..] => assert!(!id.starts_with('-'), "{command}"),
            ["workflow", "run", file, ..] => {
                let inputs = &workflow(file)["on"]["workflow_dispatch"]["inputs"];
                let mut fields = words.windows(2).filter(|pair| pair[0] == "-f");
                assert!(fields.all(|pair| inputs[pair[1].split('=').next().unwrap()].is_object()), "{command}");
                dispatches += 1;
            }
            _ => {}
        }
    }
    assert!(dispatches >= 2);
}
