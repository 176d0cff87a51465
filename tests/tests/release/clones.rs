//! A clone that git refuses to read.

use std::fs;

use end_to_end::release::{Desk, REPOSITORY, VERSION};
use end_to_end::terragrunt::dead_end_proxy;

const REFUSAL: &str = "dubious ownership";

/// git's own switch makes the clone look like another user's.
fn in_another_users_clone(mut desk: Desk) -> Desk {
    desk.git(&["remote", "add", "origin", &format!("git@github.company.invalid:{REPOSITORY}.git")]);
    desk.set("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    desk.set("GIT_CONFIG_NOSYSTEM", "1");
    desk.set("LC_ALL", "C");
    desk.draft();
    desk
}

#[test]
fn an_origin_that_git_will_not_read_gives_gits_own_words() {
    let mut desk = in_another_users_clone(Desk::new());
    desk.unset("GITHUB_REPOSITORY");
    desk.xtask(&["validate", "draft", VERSION])
        .refused(REFUSAL)
        .printed("safe.directory")
        .never_printed("not in a clone");

    // Nor is the origin's host taken for github.com.
    desk.environment.retain(|name, _| !name.to_string_lossy().to_uppercase().ends_with("_PROXY"));
    desk.set("HTTPS_PROXY", dead_end_proxy());
    desk.unset("GITHUB_API_URL");
    desk.xtask(&["validate", "draft", VERSION, "--repo", REPOSITORY]).refused(REFUSAL).never_printed("api.github.com");
}

#[test]
fn a_commit_that_git_will_not_read_gives_gits_own_words() {
    let desk = in_another_users_clone(Desk::signed());
    for command in ["draft", "upload", "release"] {
        desk.xtask(&[command, VERSION]).refused(REFUSAL);
    }
    desk.xtask(&["build", VERSION, "--commit", &desk.commit]).refused(REFUSAL);
}

#[test]
fn a_folder_without_an_origin_or_without_git_is_no_refusal() {
    let mut desk = Desk::new();
    desk.unset("GITHUB_REPOSITORY");
    desk.xtask(&["validate", "draft", VERSION]).refused("Pass --repo");
    fs::remove_dir_all(desk.path("clone/.git")).unwrap();
    desk.xtask(&["validate", "draft", VERSION]).refused("Pass --repo");
}
