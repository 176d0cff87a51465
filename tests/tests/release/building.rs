//! What is tested and built is the draft's target, and nothing else.

use std::fs;

use end_to_end::release::{Desk, NATIVE, VERSION};
use end_to_end::{Outcome, tool};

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

/// A clone whose program needs a crate from a git repository, and whose one test fails.
fn failing_test_with_a_third_party_crate() -> Desk {
    let mut desk = Desk::new();
    desk.set("CARGO_HOME", desk.path("cargo"));
    desk.command(tool("cargo"), &["new", "--quiet", "--lib", "../third-party"]).run().unwrap();
    desk.git(&["-C", "../third-party", "add", "."]);
    let author = ["-c", "user.name=Fixture", "-c", "user.email=fixture@example.invalid"];
    desk.git(&[&author[..], &["-C", "../third-party", "commit", "--quiet", "--message", "Start"]].concat());
    let dependency = format!("[dependencies]\nthird-party.git = 'file://{}'", desk.path("third-party").display());
    desk.edit("Cargo.toml", "[dependencies]", &dependency);
    desk.edit("everywhere/src/lib.rs", "", "pub const IS_MENDED: bool = false;");
    desk.edit("src/main.rs", "#[test]", "#[test]\nfn is_mended() { assert!(everywhere::IS_MENDED) }\n#[test]");
    desk
}

/// Commits the failing test. Then mends it in the working tree alone, where `cargo test` fills the cache.
fn test_the_commit_beside_a_mended_working_tree(mut desk: Desk) -> Outcome {
    let cargo = |desk: &Desk, arguments: &[&str]| Outcome::from(desk.command(tool("cargo"), arguments));
    cargo(&desk, &["generate-lockfile"]).succeeded();
    desk.commit_all();
    let test_the_commit = || desk.xtask(&["test", VERSION, "--commit", &desk.commit]).refused("`cargo test` failed");
    // The commit's files are then older than the working tree's build, so their dates give cargo no reason to compile.
    test_the_commit();
    fs::remove_dir_all(desk.path("cache/debug")).ok();
    desk.edit("everywhere/src/lib.rs", "false", "true");
    cargo(&desk, &["test", "is_mended"]).succeeded().printed("1 passed");

    let outcome = test_the_commit().printed("is_mended ... FAILED");
    cargo(&desk, &["test", "is_mended"]).succeeded().never_printed("Compiling");
    assert!(!desk.path("cache/xtask/source/target").exists(), "the tests wrote where the shipped binaries are built");
    outcome
}

#[test]
fn the_tests_share_third_party_crates_with_the_working_tree_but_never_its_own() {
    let outcome = test_the_commit_beside_a_mended_working_tree(failing_test_with_a_third_party_crate());
    outcome.printed("Compiling everywhere").never_printed("Compiling third-party");
}

#[test]
fn a_local_crate_outside_the_workspace_is_not_shared_either() {
    let desk = failing_test_with_a_third_party_crate();
    desk.edit("Cargo.toml", "[workspace]", "[workspace]\nexclude = ['everywhere']");
    test_the_commit_beside_a_mended_working_tree(desk);
}

#[test]
fn the_tests_run_when_the_caches_path_has_braces() {
    let mut desk = Desk::new();
    desk.set("CARGO_TARGET_DIR", desk.path("{job}"));
    desk.xtask(&["test", VERSION, "--commit", &desk.commit]).succeeded().printed("1 passed");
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
    let desk = Desk::new();
    let build = || desk.xtask(&["build", VERSION, "--commit", &desk.commit, "--platform", NATIVE]).succeeded();
    build();
    for name in ["index.lock", "shallow.lock", "config.lock", "HEAD.lock"] {
        fs::write(desk.path("cache/xtask/source/.git").join(name), "").unwrap();
    }
    let abandoned = [desk.dist(), desk.dist().join("bin")].map(|folder| folder.join(".staging-killed"));
    abandoned.iter().for_each(|folder| fs::create_dir_all(folder.join("half-made")).unwrap());
    build();
    assert!(!abandoned[0].exists() && !abandoned[1].exists());
}
