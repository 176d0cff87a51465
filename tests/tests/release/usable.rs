//! "Verified" means that Terragrunt's users can use the release.

use std::fs;

use end_to_end::Outcome;
use end_to_end::gpg::{Keyring, TRUSTED};
use end_to_end::release::{Desk, OFFICIAL, REPOSITORY, SIGNATURE, SUMS, VERSION, asset, files_in};

use crate::terragrunt::{TERRAGRUNTS, terragrunt_that_trusts};

const WINDOWS_386: &str = "windows_386 = \"i686-pc-windows-gnullvm\"\n";
const IN_FOLDER: [&str; 4] = ["verify", VERSION, "--dist", "dist/v1.2.3"];

#[test]
fn a_platform_deleted_only_in_the_working_tree_is_still_released() {
    let desk = Desk::signed();
    let (draft, zip) = (desk.draft(), asset("windows_386.zip"));
    desk.edit("Cargo.toml", WINDOWS_386, "");
    fs::remove_file(desk.dist().join(&zip)).unwrap();
    desk.xtask(&["package", VERSION]).succeeded().printed(&zip);

    fs::remove_dir_all(desk.dist()).unwrap();
    desk.xtask(&["release", VERSION, "--skip-tests", "--skip-smoke"]).succeeded();
    assert_eq!(desk.repo.assets(draft).len(), 9);
    desk.repo.remove_asset(draft, &zip);
    desk.xtask(&["publish", VERSION]).refused("windows_386.zip: the file is missing");
}

#[test]
fn a_platform_added_after_a_release_is_not_asked_of_it() {
    let mut desk = Desk::signed();
    desk.repo.publish(desk.filled_draft());
    desk.edit("Cargo.toml", WINDOWS_386, &format!("{WINDOWS_386}windows_arm64 = \"aarch64-pc-windows-gnullvm\"\n"));
    desk.commit_all();
    desk.xtask(&["verify", VERSION]).succeeded().never_printed("complete");
    desk.xtask(&IN_FOLDER).succeeded().never_printed("complete");
}

#[test]
fn a_commit_that_git_lacks_is_read_from_github_and_a_folder_falls_back_on_the_working_tree() {
    let desk = Desk::signed();
    desk.filled_draft();
    let manifest = fs::read(desk.path("clone/Cargo.toml")).unwrap();
    fs::remove_dir_all(desk.path("clone/.git")).unwrap();
    desk.xtask(&IN_FOLDER).succeeded().printed("the platforms were taken from the working tree");
    for command in ["verify", "publish"] {
        desk.xtask(&[command, VERSION]).refused("cannot read Cargo.toml of commit");
    }

    desk.repo.put_file(&desk.commit, "Cargo.toml", &manifest);
    desk.edit("Cargo.toml", WINDOWS_386, "");
    desk.xtask(&["verify", VERSION]).succeeded().printed("windows_386.zip").never_printed("stray");
}

#[test]
fn a_folder_is_verified_outside_a_clone_and_offline() {
    let desk = Desk::signed();
    fs::write(desk.path("cert.asc"), &TRUSTED.certificate).unwrap();
    fs::rename(desk.dist(), desk.path("folder")).unwrap();
    let verify = || {
        let arguments =
            ["verify", VERSION, "--dist", "folder", "--cert", "cert.asc", "--repo", REPOSITORY, "--skip-notarize"];
        Outcome::from(duct::cmd(end_to_end::built("xtask"), arguments).dir(desk.path("")).full_env([("PATH", "")]))
    };
    verify()
        .succeeded()
        .printed("not checked: that the release is complete")
        .printed("taken from the signed SHA256SUMS");
    fs::remove_file(desk.path("folder").join(asset("linux_386.zip"))).unwrap();
    verify().refused("linux_386.zip: the file is missing");
}

#[test]
fn assets_are_named_in_githubs_spelling_of_the_repository() {
    let mut desk = Desk::new();
    let draft = desk.draft();
    desk.unset("GITHUB_REPOSITORY");
    desk.git(&["remote", "add", "origin", "git@example.invalid:Acme/Terragrunt-Engine-Terraform.git"]);
    desk.xtask(&["release", VERSION, "--skip-tests", "--skip-smoke"])
        .succeeded()
        .printed(&format!("is named {REPOSITORY} on GitHub"));
    assert!(desk.repo.assets(draft).keys().eq(files_in(&Desk::signed().dist()).keys()));
    desk.xtask(&["publish", VERSION]).succeeded().printed(&format!("/{REPOSITORY}/releases/download/"));
}

fn refused_from_validate_key_to_verify(desk: &Desk, cause: &str) {
    desk.filled_draft();
    desk.xtask(&["validate", "key"]).refused(cause);
    for command in ["release", "sign", "upload", "verify", "publish"] {
        desk.xtask(&[command, VERSION]).refused(cause).never_printed("==> test");
    }
    desk.xtask(&IN_FOLDER).refused(cause);
    assert!(desk.writes().is_empty());
}

#[test]
fn a_forks_key_is_refused_on_the_official_repository() {
    for by_flag in [false, true] {
        let mut desk = Desk::signed();
        desk.repo = desk.github.repo(OFFICIAL);
        desk.set("GITHUB_REPOSITORY", OFFICIAL.replace("official", "OFFICIAL"));
        if by_flag {
            fs::write(desk.path("cert.asc"), &TRUSTED.certificate).unwrap();
            desk.unset("RELEASE_CERT");
            desk.pass(&["--cert", "../cert.asc"]);
        }
        refused_from_validate_key_to_verify(&desk, "is the official repository");
    }
}

#[test]
fn the_commit_under_test_cannot_name_its_own_key() {
    let mut desk = Desk::new();
    desk.repo = desk.github.repo(OFFICIAL);
    desk.set("GITHUB_REPOSITORY", OFFICIAL);
    desk.edit("Cargo.toml", TERRAGRUNTS, &TRUSTED.fingerprint);
    desk.commit_all();
    desk.draft();
    // Even with that commit checked out, Terragrunt itself has the last word.
    desk.xtask(&["verify", VERSION]).refused("does not hold the certificate");
    desk.git(&["checkout", "--quiet", "HEAD~"]);
    desk.xtask(&["verify", VERSION]).refused("is the official repository");
}

#[test]
fn a_subkey_that_terragrunts_own_copy_lacks_is_refused() {
    let keyring = Keyring::new();
    let old = keyring.generate("ed25519", "");
    keyring.run(&["--passphrase", "", "--quick-add-key", &old.fingerprint, "ed25519", "sign", "never"]);
    let mut desk = Desk::signed();
    fs::remove_file(desk.dist().join(asset(SIGNATURE))).unwrap();
    keyring.run(&["--detach-sign", desk.dist().join(asset(SUMS)).to_str().unwrap()]);
    desk.edit("Cargo.toml", TERRAGRUNTS, &old.fingerprint);
    desk.set("RELEASE_CERT", keyring.export("").certificate);
    desk.set("GW_ENGINE_GPG_KEY", keyring.run(&["--armor", "--export-secret-subkeys"]));
    terragrunt_that_trusts(&old.certificate, &desk.path("terragrunt"));

    desk.pass(&["--terragrunt", "../terragrunt"]);
    refused_from_validate_key_to_verify(&desk, "Terragrunt knows only the subkeys");

    desk.flags.truncate(1);
    desk.keep_on_path(&[]);
    for command in [&IN_FOLDER[..], &["validate", "key"]] {
        desk.xtask(command).succeeded().printed("not checked: that the copy of the certificate inside Terragrunt");
    }
}

#[test]
fn a_maintainers_own_file_is_published_only_by_its_name() {
    let desk = Desk::signed();
    let draft = desk.filled_draft();
    for name in ["sbom.json", "old.zip"] {
        desk.repo.put_asset(draft, name, b"extra");
    }
    desk.xtask(&["publish", VERSION, "--allow-extra", "sbom.json"]).refused("--allow-extra \"old.zip\"");
    desk.xtask(&["publish", VERSION, "--allow-extra", "sbom.json", "--allow-extra", "old.zip"])
        .succeeded()
        .printed("not checked: \"sbom.json\"");
    assert_eq!((desk.repo.releases()[0].draft, desk.repo.assets(draft).len()), (false, 11));
}

#[test]
fn under_actions_a_warning_is_also_an_annotation_and_a_line_of_the_summary() {
    let mut desk = Desk::signed();
    desk.repo.put_asset(desk.draft(), "100%_*.txt", b"");
    desk.set("GITHUB_STEP_SUMMARY", desk.path("summary"));
    desk.xtask(&["upload", VERSION]).succeeded().printed("warning: the draft also holds").never_printed("::warning");
    desk.set("GITHUB_ACTIONS", "true");
    desk.xtask(&["upload", VERSION]).succeeded().printed("\n::warning::the draft also holds \"100%25_*.txt\"");
    let summary = std::fs::read_to_string(desk.path("summary")).unwrap();
    assert!(summary.starts_with("**Warning:** the draft also holds \"100%\\_\\*.txt\""), "{summary}");
}

#[test]
fn a_commands_help_shows_only_its_own_flags_but_it_accepts_all() {
    let desk = Desk::new();
    desk.xtask(&["sign", "--help"]).succeeded().printed("--gpg").printed("--dist").never_printed("--allow-extra");
    desk.xtask(&["withdraw", "--help"]).succeeded().printed("--repo").never_printed("--gpg").never_printed("--dist");
    desk.xtask(&["validate", "key", "--help"]).succeeded().printed("--cert <").never_printed("--platform");
    desk.xtask(&["release", "--help"]).succeeded().printed("--skip-smoke").printed("--reachable-from");
    let arguments = ["--json", "validate", "--gpg", "version", VERSION, "--dist", "x", "--allow-extra", "y"];
    assert_eq!(desk.xtask(&arguments).succeeded().json()["ok"], true);
}

#[test]
fn skipping_notarization_although_apples_secrets_are_set_is_warned_of() {
    let mut desk = Desk::new();
    desk.xtask(&["validate", "apple"]).succeeded().never_printed("warning");
    desk.become_a_mac();
    desk.xtask(&["validate", "apple", "--skip-notarize"]).succeeded().printed("warning: Apple's secrets are set");
}
