//! The workflows, with their own command lines and conditions. No test here lists the jobs, so a new one counts too.

use std::fs;

use end_to_end::gpg::{Keyring, TRUSTED};
use end_to_end::release::{Desk, NATIVE, PRODUCT_TAG, REPOSITORY, SIGNATURE, VERSION, asset};
use end_to_end::workflow::{Runner, needs_of, workflow};
use end_to_end::workspace_root;
use fake_github::{Fault, Route, When};
use serde_json::{Value, json};

/// The `cross` suite runs the workflows with notarization.
#[test]
fn a_renamed_fork_releases_the_engine_and_a_product() {
    for (tag, prefix) in [(VERSION, "terragrunt-iac-engine-mine_rpc_v1.2.3_"), (PRODUCT_TAG, "tfmesh_0.4.0_")] {
        let mut runner = Runner::new(tag, true);
        let draft = runner.desk.repo.create_draft(tag, &runner.desk.commit);
        runner.run(&workflow("release.yml"));

        for job in runner.ended.keys() {
            let is_for_apple = ["notarize", "toolchain-macos"].contains(&job.as_str());
            assert_eq!(runner.result(job), if is_for_apple { "skipped" } else { "success" }, "{job}: {}", runner.log);
        }
        for placed in [
            "darwin_amd64 on macos-15-intel",
            "darwin_arm64 on macos-15",
            "linux_386 on ubuntu-24.04",
            "linux_amd64 on ubuntu-24.04",
            "linux_arm64 on ubuntu-24.04-arm",
            "windows_386 on windows-2025",
            "windows_amd64 on windows-2025",
        ] {
            assert!(runner.log.contains(&format!("smoke {placed}\n")), "{placed}");
        }
        assert_eq!(runner.desk.repo.assets(draft).keys().filter(|name| name.starts_with(prefix)).count(), 9);

        runner.desk.repo.publish(draft);
        runner.desk.repo.publish(runner.desk.repo.create_draft("v9.0.0", &runner.desk.commit));
        runner.context["github"]["token"] = fake_github::READ_TOKEN.into();
        runner.log.clear();
        runner.run(&workflow("verify.yml"));
        assert!(
            runner.result("verify") == "success" && runner.log.contains(&format!("running {NATIVE}")),
            "{}",
            runner.log
        );
        let summary = fs::read_to_string(runner.desk.path("summary")).unwrap();
        assert_eq!((summary.matches("### Verified").count(), summary.contains("self-signed")), (2, false));
    }
}

/// A job that times out ends as `cancelled`.
#[test]
fn nothing_is_signed_unless_every_earlier_job_succeeded() {
    let release = workflow("release.yml");
    let jobs = release["jobs"].as_object().unwrap();
    let earlier: Vec<&String> = jobs.keys().filter(|name| !["fill", "attest"].contains(&name.as_str())).collect();
    for (culprit, result) in earlier.iter().flat_map(|name| [(name, "failure"), (name, "cancelled")]) {
        let mut runner = Runner::new(VERSION, false);
        let depends = |job: &str| depends_on(&release, job, culprit);
        for name in earlier.iter().filter(|name| !depends(name)) {
            let result = if name == culprit { result } else { "success" };
            runner.ended.insert((*name).clone(), json!({ "result": result, "outputs": {} }));
        }
        runner.run(&release);
        assert_eq!(runner.result("fill"), "skipped", "after {culprit} ended as {result}");
    }
}

fn depends_on(workflow: &Value, job: &str, other: &str) -> bool {
    let needs = needs_of(&workflow["jobs"][job]);
    needs.iter().any(|need| need == other || depends_on(workflow, need, other))
}

#[test]
fn a_signing_command_gets_its_credential_and_a_private_repository_needs_no_attestation() {
    let (mut runner, keyring) = (Runner::new(PRODUCT_TAG, true), Keyring::holding(&TRUSTED.secret));
    runner.desk.repo.create_draft(PRODUCT_TAG, &runner.desk.commit);
    runner.context["secrets"] = json!({ "RELEASE_SIGN_CREDENTIAL": keyring.path() });
    runner.context["vars"]["RELEASE_SIGN_COMMAND"] = r#"gpg --homedir "$RELEASE_SIGN_CREDENTIAL" --detach-sign"#.into();
    runner.attestation_fails = true;
    for (is_private, result) in [(false, "failure"), (true, "success")] {
        runner.context["github"]["event"]["repository"]["private"] = is_private.into();
        runner.ended.remove("attest");
        runner.run(&workflow("release.yml"));
        assert_eq!([runner.result("fill"), runner.result("attest")], ["success", result], "{}", runner.log);
    }
    assert!(fs::read_to_string(runner.desk.path("summary")).unwrap().contains("No provenance attestation was made"));
}

#[test]
fn a_hotfix_is_released_only_from_its_own_branch() {
    const HOTFIX: &str = "hotfix/1.2";
    let mut runner = Runner::new(VERSION, true);
    runner.desk.draft();
    runner.desk.repo.keep_on_branch(&runner.desk.commit, HOTFIX);
    // git allows the second name, which must stay text.
    for branch in ["main", "-a$(false)\";b"] {
        runner.context["github"]["ref_name"] = branch.into();
        runner.run(&workflow("release.yml"));
        assert!(runner.log.contains(&format!("{branch:?}")) || runner.log.contains(branch), "{}", runner.log);
        assert_eq!([runner.result("validate"), runner.result("fill")], ["failure", "skipped"]);
        runner.ended.retain(|job, _| job == "toolchain");
    }

    runner.context["github"]["ref_name"] = HOTFIX.into();
    runner.run(&workflow("release.yml"));
    assert_eq!(runner.result("fill"), "success", "{}", runner.log);
    let summary = fs::read_to_string(runner.desk.path("summary")).unwrap();
    let command = summary.lines().find(|line| line.contains("publish") && line.contains("--expect"));
    assert!(command.is_some_and(|line| line.contains("--reachable-from") && line.contains(HOTFIX)), "{summary}");
}

#[test]
fn a_variable_raises_the_wait_for_apple_and_the_jobs_limit_with_it() {
    let release = workflow("release.yml");
    let validate_with = |variable: &str| {
        let mut runner = Runner::new(VERSION, false);
        runner.desk.draft();
        runner.context["vars"]["NOTARIZE_TIMEOUT"] = variable.into();
        runner.run_job(&release, "validate");
        runner
    };
    let job = &release["jobs"]["notarize"];
    let step = job["steps"].as_array().unwrap().iter().find(|step| step["run"].to_string().contains("xtask notarize"));
    for (variable, seconds, minutes) in [("", "3600", "90"), ("14401", "14401", "271"), ("19800", "19800", "360")] {
        let mut runner = validate_with(variable);
        assert_eq!(runner.result("validate"), "success", "{}", runner.log);
        runner.context["needs"]["validate"] = runner.ended["validate"].clone();
        let limits = [&step.unwrap()["env"]["NOTARIZE_TIMEOUT"], &job["timeout-minutes"]];
        assert_eq!(limits.map(|limit| runner.text(limit)), [seconds, minutes]);
    }
    for (variable, cause) in [("19801", "Set it to 19800 or less"), ("5h", "must be a number of seconds")] {
        let runner = validate_with(variable);
        assert!(runner.result("validate") == "failure" && runner.log.contains(cause), "{}", runner.log);
    }
}

/// In the repository that the desk's dist folder was made for.
fn runner_with_a_dist_folder() -> Runner {
    let mut desk = Desk::signed();
    desk.become_a_mac();
    let mut runner = Runner::at(desk, VERSION, true);
    runner.desk.repo = runner.desk.github.repo(REPOSITORY);
    runner.desk.set("GITHUB_REPOSITORY", REPOSITORY);
    runner.context["github"]["token"] = fake_github::READ_TOKEN.into();
    runner
}

/// Runs the Verify workflow, and returns the results of its two jobs.
fn verify_on(runner: &mut Runner, event: Value) -> [String; 2] {
    runner.context["github"]["event"] = event;
    runner.ended.clear();
    runner.log.clear();
    runner.run(&workflow("verify.yml"));
    ["choose", "verify"].map(|job| runner.result(job).to_owned())
}

fn weekly() -> Value {
    json!({ "schedule": workflow("verify.yml")["on"]["schedule"][0]["cron"].as_str().unwrap() })
}

fn edit_of(tag: &str, is_draft: bool) -> Value {
    assert!(workflow("verify.yml")["on"]["release"]["types"].as_array().unwrap().contains(&json!("edited")));
    json!({ "action": "edited", "release": { "tag_name": tag, "draft": is_draft } })
}

#[test]
fn an_edited_release_is_verified_again_and_so_is_the_latest_engine_each_week() {
    let mut runner = runner_with_a_dist_folder();
    runner.desk.repo.allow_changes();
    let engine = runner.desk.filled_draft();
    assert_eq!(verify_on(&mut runner, edit_of(VERSION, true)), ["skipped", "skipped"]);

    runner.desk.repo.publish(engine);
    // A newer release, which is empty and so cannot pass.
    runner.desk.repo.publish(runner.desk.repo.create_draft(PRODUCT_TAG, &runner.desk.commit));
    runner.desk.repo.edit(engine, |release| release.latest = true);
    for event in [edit_of(VERSION, false), weekly()] {
        assert_eq!(verify_on(&mut runner, event), ["success", "success"], "{}", runner.log);
        assert!(runner.log.contains(&format!("Verified: {VERSION}")), "{}", runner.log);
    }
    assert_eq!(verify_on(&mut runner, edit_of(PRODUCT_TAG, false)), ["success", "failure"]);
    assert!(runner.log.contains("tfmesh_0.4.0_SHA256SUMS"), "{}", runner.log);

    runner.desk.repo.remove_asset(engine, &asset(SIGNATURE));
    for event in [edit_of(VERSION, false), weekly()] {
        assert_eq!(verify_on(&mut runner, event), ["success", "failure"], "{}", runner.log);
    }
}

#[test]
fn the_weekly_run_tells_no_release_from_no_answer() {
    let mut runner = runner_with_a_dist_folder();
    runner.desk.filled_draft();
    assert_eq!(verify_on(&mut runner, weekly()), ["success", "skipped"], "{}", runner.log);
    assert!(fs::read_to_string(runner.desk.path("summary")).unwrap().contains("Nothing was verified"));

    runner.desk.github.inject(Route::GetRelease, When::Always, Fault::Html(502));
    assert_eq!(verify_on(&mut runner, weekly()), ["failure", "skipped"], "{}", runner.log);
}

#[test]
fn a_job_with_a_secret_or_a_write_permission_compiles_and_runs_nothing() {
    let files = fs::read_dir(workspace_root().join(".github/workflows")).unwrap();
    for file in files.map(|file| workflow(file.unwrap().file_name().to_str().unwrap())) {
        assert_eq!(file["permissions"], json!({}));
        assert!(!file["env"].to_string().contains("secrets"));
        for (name, job) in file["jobs"].as_object().unwrap() {
            let steps = job["steps"].as_array().unwrap();
            let scripts = String::from_iter(steps.iter().filter_map(|step| step["run"].as_str()));
            assert!(!scripts.contains("${{"), "{name} puts an expression into a script");
            let risky = ["cargo ", "make ", ".ci/", "xtask build", "xtask test", "xtask smoke", "--run", "--rebuild"];
            let is_privileged =
                ["secrets", "\"write", "\"environment\""].iter().any(|word| job.to_string().contains(word));
            assert!(!(is_privileged && risky.iter().any(|word| scripts.contains(word))), "{name}");
        }
    }
}
