//! The workflows, unchanged, under act. The `cross` suite runs them with notarization.

use end_to_end::act::Run;
use end_to_end::gpg::{Keyring, STRANGER, TRUSTED};
use end_to_end::release::{Desk, NATIVE, OFFICIAL, PLATFORMS, PRODUCT_TAG, REPOSITORY, SIGNATURE, VERSION, asset};
use end_to_end::workflow::{FORK, Hosted, workflow};
use fake_github::{Fault, READ_TOKEN, Route, When};
use serde_json::json;

/// Each platform costs two jobs.
fn desk_for(platforms: &[&str]) -> Desk {
    let mut desk = Desk::new();
    for platform in PLATFORMS.iter().filter(|platform| !platforms.contains(platform)) {
        desk.edit("Cargo.toml", &format!("\n{platform} = "), "\n# ");
    }
    desk.commit_all();
    desk
}

/// The names of a release's assets, without their common start.
fn assets_after(start: &str, fork: &Hosted, release: u64) -> Vec<String> {
    let names = fork.desk.repo.assets(release).into_keys();
    names.map(|name| name.strip_prefix(start).expect(&name).to_owned()).collect()
}

fn engine_assets(fork: &Hosted, release: u64) -> Vec<String> {
    assets_after("terragrunt-iac-engine-mine_rpc_v1.2.3_", fork, release)
}

/// In alphabetical order, if the platforms are.
fn whole(platforms: &[&str]) -> Vec<String> {
    let zips = platforms.iter().map(|platform| format!("{platform}.zip"));
    ["SHA256SUMS".into(), SIGNATURE.into()].into_iter().chain(zips).collect()
}

fn is_draft(fork: &Hosted, id: u64) -> bool {
    fork.desk.repo.releases().iter().any(|release| release.id == id && release.draft)
}

#[test]
fn a_renamed_fork_releases_and_publishes_with_its_variables_alone() {
    let (mut desk, key) = (Desk::new(), Keyring::new().generate("ed25519", "open sesame"));
    desk.set("GW_ENGINE_GPG_KEY", &key.secret);
    desk.set("GW_ENGINE_GPG_KEY_PW", "open sesame");
    desk.set("RELEASE_CERT", &key.certificate);
    let mut fork = Hosted::new(desk, FORK);
    let draft = fork.desk.draft();

    let release = fork.release(VERSION).succeeded().skipped(&["notarize"]).printed("test", "1 passed");
    assert_eq!(engine_assets(&fork, draft), whole(&PLATFORMS));
    assert_eq!((release.count("compiled xtask"), release.count("attested ")), (5, 8));
    assert_eq!(release.warnings(), [""; 0]);
    for platform in PLATFORMS {
        let proof = match platform {
            _ if platform != NATIVE => "would start",
            "linux_amd64" => "ran under Terragrunt",
            _ => "only started",
        };
        let smoke = release.output_for("smoke", &json!({ "platform": platform }));
        assert!(smoke.contains(proof), "{smoke}");
    }

    let other_files = fork.act.dispatch("publish.yml", json!({ "version": VERSION, "digest": "0".repeat(64) }));
    other_files.failed_in("publish", "not the files that were reviewed").skipped(&["choose", "verify"]);
    assert!(is_draft(&fork, draft));

    let publish = fork.publish_as_told(&release).succeeded();
    let publish = publish.printed("verify", "the published release").printed("verify", "ran under Terragrunt");
    assert_eq!(fork.desk.repo.latest().as_deref(), Some(VERSION));
    assert_eq!(publish.count("compiled xtask"), 1);
    assert!(publish.summary().contains("engine {"), "{}", publish.summary());
}

#[test]
fn a_private_repository_releases_a_product_with_a_signing_command_and_the_input_that_skips_notarizing() {
    let mut platforms = vec!["darwin_amd64", NATIVE];
    platforms.dedup();
    let (mut desk, keyring) = (desk_for(&platforms), Keyring::holding(&TRUSTED.secret));
    desk.unset("GW_ENGINE_GPG_KEY");
    desk.set("ATTESTATION_FAILS", "1");
    desk.flags.clear();
    let mut fork = Hosted::new(desk, FORK);
    let command = r#"gpg --homedir "$RELEASE_SIGN_CREDENTIAL" --detach-sign"#;
    fork.act.variables.insert("RELEASE_SIGN_COMMAND".into(), command.into());
    fork.act.secrets.insert("RELEASE_SIGN_CREDENTIAL".into(), keyring.path().display().to_string());
    fork.act.is_private = true;
    let repo = fork.desk.repo.clone();
    repo.make_private();
    repo.publish(repo.create_draft(VERSION, &fork.desk.commit));
    let draft = repo.create_draft(PRODUCT_TAG, &fork.desk.commit);

    fork.release(PRODUCT_TAG).failed_in("validate", "notarization needs these secrets").skipped(&["build"]);
    let release = fork.act.dispatch("release.yml", json!({ "version": PRODUCT_TAG, "skip_notarize": "true" }));
    let release = release.succeeded().warned("No provenance attestation was made");
    release.warned(&format!("gh variable set SKIP_NOTARIZE --body true --repo {FORK}"));
    assert_eq!(assets_after("tfmesh_0.4.0_", &fork, draft), whole(&platforms));

    let no_digest = json!({ "version": PRODUCT_TAG, "digest": "" });
    fork.act.dispatch("publish.yml", no_digest.clone()).failed_in("publish", "Developer ID");
    fork.act.variables.insert("SKIP_NOTARIZE".into(), "true".into());
    fork.act.dispatch("publish.yml", no_digest).succeeded().printed("verify", &format!("Verified: {PRODUCT_TAG}"));
    assert!(!is_draft(&fork, draft));
    assert_eq!(repo.latest().as_deref(), Some(VERSION));
}

/// No platform is macOS, so the project needs neither Apple's secrets nor SKIP_NOTARIZE.
#[test]
fn a_build_job_that_dies_leaves_the_draft_empty_and_a_later_run_fills_it() {
    let platforms = ["linux_amd64", "windows_386"];
    let mut desk = desk_for(&platforms);
    desk.flags.clear();
    let mut fork = Hosted::new(desk, FORK);
    let draft = fork.desk.draft();

    fork.act.environment.insert("KILL_XTASK_IN".into(), "--platform windows_386".into());
    fork.release(VERSION).failed_in("build", "downloaded toolchain").skipped(&["smoke", "fill", "attest"]);
    assert!(fork.desk.writes().is_empty() && engine_assets(&fork, draft).is_empty());

    // The branch has moved on by now, so a shallow checkout lacks the draft's target.
    fork.desk.git(&["commit", "--quiet", "--allow-empty", "--message", "Later"]);
    fork.act.environment.insert("KILL_XTASK_IN".into(), "".into());
    let rerun = fork.release(VERSION).succeeded().skipped(&["notarize"]);
    let rerun = rerun.warned(&format!("No provenance attestation: the draft targets {}", fork.desk.commit));
    assert_eq!(engine_assets(&fork, draft), whole(&platforms));
    assert_eq!((rerun.count("compiled xtask"), rerun.count("attested ")), (2, 0));
}

#[test]
fn a_target_that_is_not_on_the_branch_is_released_and_published_only_from_its_own() {
    // git allows this name, which must stay text.
    const HOTFIX: &str = "-a/$(false)\";b";
    let mut fork = Hosted::new(desk_for(&[NATIVE]), FORK);
    fork.desk.git(&["update-ref", &format!("refs/heads/{HOTFIX}"), "HEAD"]);
    fork.desk.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    let draft = fork.desk.draft();

    fork.release(VERSION).failed_in("validate", "is not in the history of").skipped(&["test", "build", "fill"]);
    assert!(fork.desk.writes().is_empty());

    // In a public repository, a failed attestation fails the run.
    fork.act.environment.insert("ATTESTATION_FAILS".into(), "1".into());
    fork.act.branch = HOTFIX.into();
    let release = fork.release(VERSION).failed_in("attest", "downloaded assets");
    assert_eq!(engine_assets(&fork, draft), whole(&[NATIVE]));

    fork.act.branch = "main".into();
    fork.act.dispatch("publish.yml", json!({ "version": VERSION })).failed_in("publish", "is not in the history of");
    assert!(is_draft(&fork, draft));
    fork.publish_as_told(&release).succeeded();
    assert_eq!(fork.desk.repo.tag_commit(VERSION).as_ref(), Some(&fork.desk.commit));
}

#[test]
fn a_wait_for_apple_that_no_job_can_last_is_refused_before_any_build() {
    let mut desk = Desk::new();
    desk.become_a_mac();
    let mut fork = Hosted::new(desk, FORK);
    fork.desk.draft();
    for (seconds, cause) in [("19801", "Set it to 19800 or less"), ("5h", "must be a number of seconds")] {
        fork.act.variables.insert("NOTARIZE_TIMEOUT".into(), seconds.into());
        fork.release(VERSION).failed_in("validate", cause).skipped(&["build"]);
    }
}

#[test]
fn without_a_forks_certificate_the_workflow_trusts_the_one_inside_terragrunt() {
    let mut desk = Desk::new();
    desk.unset("RELEASE_CERT");
    let official = Hosted::new(desk, OFFICIAL);
    official.desk.draft();
    let run = official.release(VERSION).printed("compile", "(Terragrunt's key)");
    run.failed_in("validate", "1B73A8002338C2BB28DB30F4AF5968DA739BFC5C").skipped(&["build"]);
}

#[test]
fn a_variable_names_the_key_that_must_sign() {
    let mut fork = Hosted::new(Desk::new(), FORK);
    fork.desk.draft();
    fork.act.variables.insert("RELEASE_SIGN_WITH".into(), STRANGER.fingerprint.clone());
    fork.release(VERSION).failed_in("validate", &STRANGER.fingerprint).skipped(&["build"]);
}

/// In the repository that the desk's dist folder was made for. The Verify workflow's token can only read.
fn with_a_dist_folder() -> Hosted {
    let mut hosted = Hosted::new(Desk::signed(), REPOSITORY);
    hosted.act.secrets.insert("GITHUB_TOKEN".into(), READ_TOKEN.into());
    hosted
}

fn weekly(hosted: &Hosted) -> Run {
    let cron = workflow("verify.yml")["on"]["schedule"][0]["cron"].as_str().unwrap().to_owned();
    hosted.act.run("verify.yml", "schedule", json!({ "schedule": cron }))
}

fn after_an_edit(hosted: &Hosted, tag: &str, is_draft: bool) -> Run {
    assert!(workflow("verify.yml")["on"]["release"]["types"].as_array().unwrap().contains(&json!("edited")));
    let payload = json!({ "action": "edited", "release": { "tag_name": tag, "draft": is_draft } });
    hosted.act.run("verify.yml", "release", payload)
}

#[test]
fn an_edited_release_is_verified_again_and_so_is_the_latest_engine_each_week() {
    let hosted = with_a_dist_folder();
    let (repo, engine) = (&hosted.desk.repo, hosted.desk.filled_draft());
    repo.allow_changes();
    after_an_edit(&hosted, VERSION, true).succeeded().skipped(&["choose", "verify"]);

    repo.publish(engine);
    // A newer release, which is empty and so cannot pass.
    repo.publish(repo.create_draft(PRODUCT_TAG, &hosted.desk.commit));
    repo.edit(engine, |release| release.latest = true);
    for run in [after_an_edit(&hosted, VERSION, false), weekly(&hosted)] {
        run.succeeded().printed("verify", &format!("Verified: {VERSION}"));
    }
    after_an_edit(&hosted, PRODUCT_TAG, false).failed_in("verify", "tfmesh_0.4.0_SHA256SUMS");

    repo.remove_asset(engine, &asset(SIGNATURE));
    for run in [after_an_edit(&hosted, VERSION, false), weekly(&hosted)] {
        run.failed_in("verify", &asset(SIGNATURE));
    }
}

#[test]
fn the_weekly_run_tells_no_release_from_no_answer() {
    let hosted = with_a_dist_folder();
    hosted.desk.filled_draft();
    weekly(&hosted).succeeded().warned("Nothing was verified").skipped(&["verify"]);

    hosted.desk.github.inject(Route::GetRelease, When::Always, Fault::Html(502));
    weekly(&hosted).failed_in("choose", "cannot ask GitHub for the latest release").skipped(&["verify"]);
}
