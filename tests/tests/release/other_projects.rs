//! Another team's engine, in its own repository and with its own key.

use std::fs;

use end_to_end::gpg::TRUSTED;
use end_to_end::release::{Desk, NATIVE, OFFICIAL, VERSION};

use crate::terragrunt::TERRAGRUNTS;

const THEIRS: &str = "initech/terragrunt-engine-pulumi";

/// The fixture, with the team's repository in Cargo.toml. It still has Terragrunt's `fingerprint`.
fn their_desk() -> Desk {
    let mut desk = Desk::new();
    desk.repo = desk.github.repo(THEIRS);
    desk.set("GITHUB_REPOSITORY", THEIRS);
    desk.edit("Cargo.toml", OFFICIAL, THEIRS);
    desk.pass(&["--skip-tests"]);
    desk
}

fn remove_fingerprint(desk: &Desk) {
    desk.edit("Cargo.toml", &format!("fingerprint = \"{TERRAGRUNTS}\"\n"), "");
}

#[test]
fn without_a_fingerprint_it_is_released_with_its_own_key() {
    let mut desk = their_desk();
    desk.xtask(&["validate", "key"]).refused("is the official repository").printed("remove `fingerprint`");
    remove_fingerprint(&desk);
    desk.commit_all();
    let draft = desk.draft();

    desk.xtask(&["release", VERSION]).succeeded().printed("ran under Terragrunt");
    desk.xtask(&["publish", VERSION]).succeeded();

    assert!(desk.repo.assets(draft).contains_key(&format!("terragrunt-iac-engine-pulumi_rpc_{VERSION}_{NATIVE}.zip")));
    let report = desk.xtask(&["verify", VERSION, "--json"]).succeeded().json();
    assert!(report["signed_by"] == TRUSTED.fingerprint && report["certificate"]["is_terragrunts"] == false, "{report}");
    assert!(report["engine_block"].as_str().unwrap().contains("?checksum=sha256:"), "{report}");
}

#[test]
fn without_a_fingerprint_terragrunts_certificate_is_no_default() {
    let mut desk = their_desk();
    remove_fingerprint(&desk);
    desk.unset("GITHUB_REPOSITORY");
    desk.xtask(&["validate", "key"]).succeeded().never_printed("not checked");
    desk.unset("RELEASE_CERT");
    for command in [&["cert"][..], &["validate", "key"]] {
        desk.xtask(command).refused("Give that key's certificate in --cert or RELEASE_CERT").never_printed(TERRAGRUNTS);
    }
}

#[test]
fn removing_the_fingerprint_does_not_free_terragrunts_own_engine_from_its_key() {
    let desk = their_desk();
    remove_fingerprint(&desk);
    desk.xtask(&["validate", "key", "--repo", "gruntwork-io/terragrunt-engine-terraform"])
        .refused("is the official repository");
}

#[test]
fn a_missing_table_is_named() {
    let desk = their_desk();
    desk.edit("Cargo.toml", "[workspace.metadata.xtask.platforms]", "[workspace.metadata.other]");
    desk.xtask(&["validate", "key"]).refused("[workspace.metadata.xtask.platforms] is missing");

    fs::write(desk.path("clone/Cargo.toml"), "[workspace]\n").unwrap();
    let named = "clone/Cargo.toml has no table [workspace.metadata.xtask]";
    desk.xtask(&["release", VERSION]).refused("add that table with package =").printed(named);
    desk.xtask(&["validate", "key"]).succeeded().printed(named);
}

#[test]
fn a_missing_tool_is_named() {
    let build = |desk: &Desk| desk.xtask(&["build", VERSION, "--commit", &desk.commit]);
    let mut desk = their_desk();
    desk.edit("mise.toml", "\"pipx:ziglang\"", "# \"pipx:ziglang\"");
    desk.commit_all();
    build(&desk).refused("mise.toml pins no version of pipx:ziglang. Commit \"pipx:ziglang\" = ");
    desk.keep_on_path(&[]);
    build(&desk).refused("mise is not installed").printed("cannot run rustc");

    fs::remove_file(desk.path("clone/mise.toml")).unwrap();
    desk.commit_all();
    build(&desk).refused("the project has no mise.toml. Commit one that pins pipx:cargo-zigbuild");

    fs::remove_file(desk.path("path/git")).unwrap();
    build(&desk).refused("git is not installed");
}
