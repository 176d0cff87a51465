//! What is refused before any write.

use std::fs;

use end_to_end::release::{Desk, VERSION};
use fake_github::READ_TOKEN;

const OTHER: &str = "1111111111111111111111111111111111111111";

#[track_caller]
fn refused_by(commands: &[&str], cause: &str, prepare: impl FnOnce(&mut Desk)) {
    let mut desk = Desk::signed();
    prepare(&mut desk);
    for command in commands {
        desk.xtask(&[command, VERSION]).refused(cause).never_printed("==> build");
    }
    assert!(desk.writes().is_empty());
}

#[track_caller]
fn refused(cause: &str, prepare: impl FnOnce(&mut Desk)) {
    refused_by(&["release", "upload", "publish"], cause, prepare);
}

#[test]
fn a_published_release() {
    refused_by(&["release", "upload"], "already published", |desk| desk.repo.publish(desk.filled_draft()));
}

#[test]
fn two_drafts_for_one_tag() {
    refused("there are 2 drafts", |desk| assert_ne!(desk.draft(), desk.draft()));
}

#[test]
fn a_branch_as_target() {
    refused("looks like a branch", |desk| desk.repo.retarget(desk.draft(), "main"));
}

#[test]
fn a_tag_at_another_commit_plain_or_annotated() {
    for tag in [fake_github::Repo::tag, fake_github::Repo::annotated_tag] {
        refused(&format!("already points at {OTHER}"), |desk| {
            desk.draft();
            tag(&desk.repo, VERSION, OTHER);
        });
    }
}

#[test]
fn an_annotated_tag_at_the_target_and_tags_with_longer_names_are_fine() {
    let desk = Desk::new();
    desk.draft();
    desk.repo.tag("v1.2.30", OTHER);
    desk.xtask(&["validate", "draft", VERSION]).succeeded();
    desk.repo.annotated_tag(VERSION, &desk.commit);
    desk.xtask(&["validate", "draft", VERSION]).succeeded();
}

#[test]
fn a_token_that_cannot_see_drafts() {
    for (token, cause) in
        [(READ_TOKEN, "`contents: write`"), ("", "there is no token"), ("old", "wrong or has expired")]
    {
        refused(cause, |desk| {
            desk.draft();
            desk.set("GH_TOKEN", token);
        });
    }
}

#[test]
fn binaries_of_another_commit() {
    refused_by(&["upload"], &format!("the release is {VERSION} commit {OTHER}"), |desk| {
        desk.repo.put_file(OTHER, "Cargo.toml", &fs::read(desk.path("clone/Cargo.toml")).unwrap());
        desk.repo.retarget(desk.draft(), OTHER);
    });
}

#[test]
fn binaries_of_another_version() {
    let desk = Desk::signed();
    let renamed = desk.path("clone/dist/v2.0.0/bin");
    fs::create_dir_all(&renamed).unwrap();
    for (name, bytes) in end_to_end::release::files_in(&desk.dist().join("bin")) {
        fs::write(renamed.join(name.replace(VERSION, "v2.0.0")), bytes).unwrap();
    }
    desk.xtask(&["package", "v2.0.0"]).refused("the binary is stamped v1.2.3");
}

#[test]
fn one_platform_over_a_draft_that_holds_the_others() {
    refused_by(&["upload"], "Remove --platform", |desk| {
        desk.filled_draft();
        desk.flags.extend(["--platform".into(), "linux_amd64".into()]);
        desk.xtask(&["package", VERSION]).succeeded();
        desk.xtask(&["sign", VERSION]).succeeded();
    });
}

#[test]
fn a_builders_own_release_profile() {
    refused_by(&["release", "build"], "`profile.release` in ", |desk| {
        desk.draft();
        fs::write(desk.path("config.toml"), "[profile.release]\nstrip = false\n").unwrap();
        desk.set("CARGO_HOME", desk.path(""));
    });
}

#[test]
fn a_missing_secret_never_means_skipping() {
    let mut desk = Desk::signed();
    desk.become_a_mac();
    desk.draft();
    desk.set("MACOS_AC_PASSWORD", "");
    for command in [&["validate", "apple"], &["notarize", VERSION], &["release", VERSION]] {
        desk.xtask(command).refused("needs these secrets: MACOS_AC_PASSWORD.");
    }
}
