//! What is tested and built is the draft's target, and nothing else.

use std::collections::BTreeSet;
use std::fs;

use end_to_end::release::{Desk, NATIVE, PLATFORMS, VERSION, asset};
use end_to_end::terragrunt::ENGINE;
use end_to_end::{Outcome, tool};
use serde_json::Value;

#[test]
fn the_drafts_target_is_built_whatever_the_working_tree_holds() {
    let desk = Desk::new();
    desk.draft();
    fs::write(desk.path("clone/src/main.rs"), "a later commit that does not compile").unwrap();
    desk.git(&["commit", "--quiet", "--all", "--message", "Break it"]);
    fs::write(desk.path("clone/src/lib.rs"), "an untracked file that does not compile").unwrap();

    desk.xtask(&["test", VERSION]).succeeded().printed("1 passed");
    desk.xtask(&["build", VERSION, "--platform", NATIVE]).succeeded();

    let stamp =
        Outcome::from(desk.command(desk.dist().join("bin").join(asset(NATIVE)), &["--version"])).succeeded().stdout;
    assert!(stamp.ends_with(&format!(" {VERSION} commit {}\n", desk.commit)), "{stamp}");
    assert_eq!(desk.git(&["status", "--short"]), "?? src/lib.rs");
}

#[test]
fn a_failing_test_stops_the_release_before_anything_is_built() {
    let desk = Desk::new();
    fs::write(desk.path("clone/src/main.rs"), "fn main() {}\n#[test]\nfn fails() { panic!() }\n").unwrap();
    desk.git(&["commit", "--quiet", "--all", "--message", "Fail a test"]);
    desk.repo.create_draft(VERSION, &desk.git(&["rev-parse", "HEAD"]));

    desk.xtask(&["release", VERSION]).refused("`cargo test` failed");

    assert!(!desk.dist().exists());
    assert!(desk.writes().is_empty());
}

#[test]
fn a_target_that_the_clone_lacks_is_named_with_the_fix() {
    let desk = Desk::new();
    let absent = "a".repeat(40);
    desk.repo.create_draft(VERSION, &absent);
    desk.xtask(&["build", VERSION]).refused(&format!("run `git fetch origin {absent}`"));
}

#[test]
fn everything_that_is_missing_is_named_before_the_slow_part() {
    let mut desk = Desk::new();
    desk.unset("GW_ENGINE_GPG_KEY");
    desk.flags.clear();
    let outcome = desk.xtask(&["release", VERSION]).refused("there is no draft for v1.2.3");
    outcome.printed("GW_ENGINE_GPG_KEY is not set").printed("MACOS_CERTIFICATE").never_printed("==> test");
}

#[test]
fn what_a_killed_build_left_behind_is_cleared() {
    let desk = Desk::signed();
    let work = std::path::Path::new(&desk.environment[std::ffi::OsStr::new("CARGO_TARGET_DIR")]).join("xtask");
    let abandoned = [desk.dist(), desk.dist().join("bin")].map(|folder| folder.join(".staging-killed"));
    {
        // As a build holds it, since the other tests share this checkout.
        let lock = fs::File::create(work.join("lock")).unwrap();
        lock.lock().unwrap();
        for name in ["index.lock", "shallow.lock", "config.lock", "HEAD.lock"] {
            fs::write(work.join("source/.git").join(name), "").unwrap();
        }
    }
    abandoned.iter().for_each(|folder| fs::create_dir_all(folder.join("half-made")).unwrap());
    desk.xtask(&["build", VERSION, "--commit", &desk.commit, "--platform", NATIVE]).succeeded();
    assert!(!abandoned[0].exists() && !abandoned[1].exists());
}

#[test]
fn syft_finds_the_crates_that_each_binary_links_and_no_others() {
    let mut desk = Desk::signed();
    desk.set("SYFT_CHECK_FOR_APP_UPDATE", "false");
    let catalogers = ["--override-default-catalogers", "cargo-auditable-binary-cataloger"];
    let syft =
        desk.command(tool("syft"), &[&["scan", "dir:dist/v1.2.3/bin", "--output", "json"][..], &catalogers].concat());
    let report = Outcome::from(syft).succeeded().json();
    for platform in PLATFORMS {
        let is_in_it = |found: &&Value| found["locations"][0]["path"].as_str().unwrap().ends_with(platform);
        let found = report["artifacts"].as_array().unwrap().iter().filter(is_in_it);
        let names = BTreeSet::from_iter(found.map(|found| found["name"].as_str().unwrap()));
        let on_windows = platform.starts_with("windows").then_some("on-windows");
        assert_eq!(names, BTreeSet::from_iter([ENGINE, "everywhere"].into_iter().chain(on_windows)), "{platform}");
    }
}
