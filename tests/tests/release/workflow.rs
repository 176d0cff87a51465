//! The workflows, with their own command lines and conditions. No test here lists the jobs, so a new one counts too.

use std::fs;

use end_to_end::gpg::{Keyring, TRUSTED};
use end_to_end::release::{NATIVE, PRODUCT_TAG, VERSION};
use end_to_end::workflow::{Runner, needs_of, workflow};
use end_to_end::workspace_root;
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
fn a_target_that_is_not_on_the_workflows_branch_is_refused() {
    let mut runner = Runner::new(VERSION, true);
    runner.desk.draft();
    runner.desk.repo.unmerge(&runner.desk.commit);
    runner.desk.set("GITHUB_SHA", "f".repeat(40));
    runner.run(&workflow("release.yml"));
    assert!(runner.log.contains("is not in the history of"), "{}", runner.log);
    assert_eq!([runner.result("validate"), runner.result("fill")], ["failure", "skipped"]);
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
