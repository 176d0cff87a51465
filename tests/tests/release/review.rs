//! The review of a draft: what it refuses, what it foretells, and how it binds `publish`.

use std::fs;

use end_to_end::Outcome;
use end_to_end::gpg::TRUSTED;
use end_to_end::release::{Desk, PRODUCT_TAG, SIGNATURE, SUMS, VERSION, asset, files_in};
use end_to_end::{built, tool};
use fake_github::{Fault, Route, When};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::github::other_build;

const CHECKING_COMMANDS: [&[&str]; 5] = [&["draft"], &["validate", "draft"], &["release"], &["verify"], &["publish"]];

fn publish_earlier(desk: &Desk, tags: &[&str]) {
    for tag in tags {
        let id = desk.repo.create_draft(tag, &desk.commit);
        desk.repo.edit(id, |release| release.prerelease = tag.contains("-rc"));
        desk.repo.publish(id);
    }
}

fn digest(desk: &Desk) -> String {
    hex::encode(Sha256::digest(fs::read(desk.dist().join(asset(SUMS))).unwrap()))
}

#[test]
fn verify_foretells_what_publish_then_does() {
    let mut desk = Desk::signed();
    for (earlier, previous, place, words) in [
        (&["v1.2.1", "v1.2.2"][..], json!("v1.2.2"), "latest", "the latest release"),
        (&["v1.2.1", "v1.3.0"], json!("v1.2.1"), "back-port", "a back-port"),
        (&[], json!(null), "latest", "the latest release"),
    ] {
        desk.start_afresh();
        publish_earlier(&desk, earlier);
        desk.filled_draft();
        let report = desk.xtask(&["verify", VERSION, "--json"]).succeeded().json();
        assert_eq!((&report["forecast"]["place"], &report["previous"]), (&place.into(), &previous));
        let text = desk.xtask(&["verify", VERSION]).succeeded().printed(&format!("publish would make it {words}"));
        let text = text.printed("not checked: who built the release, or whether its tests ran");
        if let Some(previous) = previous.as_str() {
            text.printed(&format!("/acme/terragrunt-engine-terraform/compare/{previous}...{}\n", desk.commit));
        }
        desk.xtask(&["publish", VERSION]).succeeded().printed(&format!("published {VERSION} as {words}"));
        assert_eq!(desk.xtask(&["verify", VERSION, "--json"]).succeeded().json()["forecast"], json!(null));
    }
}

#[test]
fn a_forecast_of_refusal_changes_no_exit_code() {
    let mut desk = Desk::signed();
    desk.pass(&["--skip-tests", "--skip-smoke"]);
    let draft = desk.filled_draft();
    desk.repo.put_asset(draft, "old.zip", b"");
    desk.xtask(&["draft", PRODUCT_TAG]).succeeded();
    for (tag, cause) in [(PRODUCT_TAG, "no stable engine is published"), (VERSION, "it has files that the signature")] {
        for command in ["release", "verify"] {
            desk.xtask(&[command, tag])
                .succeeded()
                .printed(&format!("publish would refuse the draft, because {cause}"));
        }
        desk.xtask(&["publish", tag]).refused(&format!("was not published, because {cause}"));
    }
    assert!(desk.repo.releases().iter().all(|release| release.draft));
    desk.xtask(&["verify", VERSION, "--allow-extra", "old.zip"]).succeeded().printed("would make it the latest");

    publish_earlier(&desk, &["v1.0.0-rc1"]);
    desk.xtask(&["publish", PRODUCT_TAG]).refused("publish an engine first");
}

#[test]
fn the_printed_command_publishes_a_hotfix_and_is_in_the_summary() {
    let mut desk = Desk::signed();
    let (branch, draft) = ("fix/$(it's)", desk.filled_draft());
    desk.repo.keep_on_branch(&desk.commit, branch);
    desk.repo.put_asset(draft, "sbom.json", b"{}");
    fs::write(desk.path("my cert.asc"), &TRUSTED.certificate).unwrap();
    desk.unset("RELEASE_CERT");
    desk.set("GITHUB_STEP_SUMMARY", desk.path("summary"));
    desk.pass(&["--reachable-from", branch, "--cert", "../my cert.asc", "--allow-extra", "sbom.json"]);

    let report = desk.xtask(&["verify", VERSION]).succeeded().printed(&format!("digest: {}\n", digest(&desk))).stdout;
    let arguments = report.split("run: cargo xtask ").nth(1).unwrap().lines().next().unwrap();
    assert!(arguments.starts_with(&format!("publish {VERSION} --expect {} ", digest(&desk))), "{arguments}");
    let summary = fs::read_to_string(desk.path("summary")).unwrap();
    assert!(summary.contains(&format!("\n    cargo xtask {arguments}\n")), "{summary}");

    let script = format!("\"$0\" {arguments} --json");
    let published = Outcome::from(desk.command(tool("sh"), &["-c", &script, built("xtask").to_str().unwrap()]));
    assert_eq!(published.succeeded().json()["digest"], digest(&desk));
}

#[test]
fn a_workflows_command_names_no_file_of_the_runner() {
    let mut desk = Desk::signed();
    desk.filled_draft();
    fs::write(desk.path("cert.asc"), &TRUSTED.certificate).unwrap();
    desk.set("GITHUB_ACTIONS", "true");
    desk.xtask(&["verify", VERSION, "--cert", "../cert.asc"]).succeeded().printed("--expect").never_printed("cert.asc");
}

#[test]
fn a_failed_review_prints_no_command() {
    let desk = Desk::signed();
    desk.repo.remove_asset(desk.filled_draft(), &asset(SIGNATURE));
    desk.xtask(&["verify", VERSION]).refused("because it fails verification").never_printed("--expect");
}

#[test]
fn expect_and_dist_refuse_another_build() {
    let desk = Desk::signed();
    let (draft, reviewed, other) = (desk.draft(), digest(&desk), other_build(&desk));
    desk.xtask(&["upload", VERSION, other[0], other[1]]).succeeded();
    desk.xtask(&["publish", VERSION, "--expect", &reviewed]).refused("not the files that were reviewed");
    desk.xtask(&["publish", VERSION, "--dist", "dist/v1.2.3"]).refused(&asset("linux_386.zip"));
    desk.xtask(&["publish", VERSION, "--dist", "nowhere"]).refused("cannot be compared with --dist");
    for mistyped in ["", &reviewed[1..]] {
        assert_eq!(desk.xtask(&["publish", VERSION, "--expect", mistyped]).printed("64 hex digits").code, Some(2));
    }
    assert!(desk.repo.releases()[0].draft);

    desk.xtask(&["upload", VERSION]).succeeded();
    // As after a second signing, which `upload` rightly does not send.
    let signature = TRUSTED.sign(&files_in(&desk.dist())[&asset(SUMS)]);
    desk.repo.put_asset(draft, &asset(SIGNATURE), &signature);
    let pasted = format!(" sha256:{} ", reviewed.to_uppercase());
    desk.xtask(&["publish", VERSION, "--expect", &pasted, "--dist", "dist/v1.2.3"]).succeeded();
}

#[test]
fn a_target_off_the_default_branch_needs_its_branch_named() {
    let mut desk = Desk::signed();
    desk.pass(&["--skip-tests", "--skip-smoke"]);
    desk.repo.keep_on_branch(&desk.commit, "hotfix");
    desk.xtask(&["draft", VERSION]).refused("is not on the default branch, \"main\"");
    desk.filled_draft();
    for command in CHECKING_COMMANDS {
        desk.xtask(&[command, &[VERSION]].concat()).refused("--reachable-from BRANCH");
        desk.xtask(&[command, &[VERSION, "--reachable-from", "other"]].concat()).refused("the history of \"other\"");
    }
    assert!(desk.writes().is_empty());
    for command in CHECKING_COMMANDS {
        desk.xtask(&[command, &[VERSION, "--reachable-from", "hotfix"]].concat()).succeeded();
    }
    desk.xtask(&["verify", VERSION]).succeeded();
}

#[test]
fn a_check_that_github_cannot_answer_fails() {
    let desk = Desk::signed();
    desk.filled_draft();
    desk.github.inject(Route::Other, When::Always, Fault::Json(422, "No comparison".into()));
    for command in CHECKING_COMMANDS {
        desk.xtask(&[command, &[VERSION]].concat()).refused("cannot check that commit");
    }
    assert!(desk.writes().is_empty());
}

#[test]
fn a_version_may_skip_ahead_only_if_the_crate_has_it() {
    let mut desk = Desk::new();
    desk.xtask(&["draft", "v7.0.0"]).succeeded().never_printed("warning");
    publish_earlier(&desk, &["v1.3.1", "v2.0.0-rc1", "tfmesh-v13.1.0"]);
    for tag in ["v1.3.2", "v1.4.0", "v2.0.0", "v1.4.0-rc1", "v2.0.0-rc2", "v1.2.9", "tfmesh-v13.2.0"] {
        desk.xtask(&["draft", tag]).succeeded().never_printed("warning");
    }
    for tag in ["v13.2.0", "v1.3.3", "v1.40.0", "v1.5.0-rc1"] {
        desk.xtask(&["draft", tag]).refused("skips ahead of the release v1.3.1").printed("is at version 1.2.3");
    }
    desk.repo.create_draft("v13.2.0", &desk.commit);
    for command in CHECKING_COMMANDS {
        desk.xtask(&[command, &["v13.2.0"]].concat()).refused("skips ahead");
    }

    for file in ["Cargo.toml", "Cargo.lock"] {
        desk.edit(file, "1.2.3", "5.0.0");
    }
    desk.commit_all();
    for tag in ["v5.0.0-rc1", "v5.0.0"] {
        desk.xtask(&["draft", tag]).succeeded();
    }
}

#[test]
fn a_candidate_fails_verification_until_it_is_marked() {
    let (desk, tag) = (Desk::new(), "v2.0.0-rc1");
    let draft = desk.repo.create_draft(tag, &desk.commit);
    for (name, bytes) in files_in(&desk.fill_dist(tag)) {
        desk.repo.put_asset(draft, &name, &bytes);
    }
    desk.xtask(&["verify", tag]).refused("gh release edit v2.0.0-rc1 --prerelease --repo acme/");
    desk.xtask(&["upload", tag]).succeeded();
    desk.xtask(&["verify", tag]).succeeded().printed("publish would make it a pre-release");
}

#[test]
fn sign_refuses_what_verify_would_refuse_offline() {
    let desk = Desk::signed();
    let (sums, signature) = (desk.dist().join(asset(SUMS)), desk.dist().join(asset(SIGNATURE)));
    let good = fs::read_to_string(&sums).unwrap();
    fs::remove_file(&signature).unwrap();
    let binarys_line = good.lines().find(|line| line.ends_with("_linux_386")).unwrap();
    let wrong_digest = good.replace(&binarys_line[..64], &"0".repeat(64));
    let other_commit = "d".repeat(40);
    for (text, flags, cause) in [
        (&wrong_digest, &[][..], "the binary has the checksum"),
        (&wrong_digest, &["--platform", "windows_amd64"], "the binary has the checksum"),
        (&format!("{good}{}\n", binarys_line.replace(VERSION, "v1.2.2")), &[], "not part of this release"),
        (&good, &["--commit", &other_commit], "but the release is"),
    ] {
        fs::write(&sums, text).unwrap();
        desk.xtask(&[&["sign", VERSION], flags].concat()).refused(cause);
        assert!(!signature.exists());
    }
    // The macOS binaries have no Developer ID, and `sign` is not told to skip notarization.
    Outcome::from(desk.command(built("xtask"), &["sign", VERSION, "--commit", &desk.commit])).succeeded();
}

#[test]
fn generated_notes_are_shortened_to_leave_room_for_the_install_section() {
    let desk = Desk::signed();
    let last_line = "**Full Changelog**: v1.2.2...v1.2.3";
    desk.repo.set_generated_notes(&format!("{}\n{last_line}\n", "* A change by someone, née X\n".repeat(6000)));
    for command in ["draft", "upload", "publish"] {
        desk.xtask(&[command, VERSION]).succeeded();
    }
    let notes = &desk.repo.releases()[0].body;
    assert!(notes.contains(&format!("née X\n\nThe list is too long for this page.\n\n{last_line}\n")));

    fs::write(desk.path("notes.md"), "é".repeat(125_001)).unwrap();
    desk.xtask(&["draft", "v1.2.4", "--notes-file", "../notes.md"]).refused("has 125001 characters");
}
