//! What is tested and built is the draft's target, and nothing else.

use std::fs;

use end_to_end::Outcome;
use end_to_end::release::{Desk, NATIVE, VERSION, asset};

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
