//! From the script's hand-off to the zips. Apple's tools are stand-ins, but rcodesign makes real signatures.

use std::fs;

use end_to_end::release::{Desk, VERSION, asset, files_in};
use end_to_end::tool;

pub fn mac() -> Desk {
    let mut desk = Desk::signed();
    desk.become_a_mac();
    desk
}

#[test]
fn the_bytes_that_apple_accepted_are_zipped_and_only_they_change_on_a_rerun() {
    let desk = mac();
    let draft = desk.draft();
    desk.xtask(&["release", VERSION, "--skip-tests"])
        .succeeded()
        .printed("self-signed by")
        .printed("not checked: that Apple");

    for platform in ["darwin_amd64", "darwin_arm64"] {
        let unzip = |zip| duct::cmd!(tool("unzip"), "-p", zip, asset(platform)).stdout_capture().run().unwrap().stdout;
        assert!(unzip(desk.dist().join(asset(&format!("{platform}.zip")))) == unzip(desk.path("apple/submitted.zip")));
    }

    let first = desk.repo.assets(draft);
    desk.github.clear_requests();
    for step in ["build", "package", "sign", "upload"] {
        desk.xtask(&[step, VERSION]).succeeded();
    }
    assert!(desk.writes().is_empty());

    desk.xtask(&["release", VERSION, "--skip-tests"]).succeeded();
    let second = desk.repo.assets(draft);
    assert!(
        first.iter().all(|(name, bytes)| name.contains("darwin") || name.contains("SUMS") || second[name] == *bytes)
    );
}

#[test]
fn after_a_rejection_package_refuses() {
    let mut desk = mac();
    let unsigned = files_in(&desk.dist().join("bin"));
    desk.set("REPLY_TEXT", r#"{"id": "7", "status": "Invalid"}"#);
    desk.xtask(&["notarize", VERSION]).refused("the log of 7").never_printed("secret MACOS");
    assert!(files_in(&desk.dist().join("bin")) == unsigned);
    desk.xtask(&["package", VERSION]).refused("no Developer ID signature");
}

#[test]
fn the_script_gets_neither_the_signing_key_nor_the_token() {
    let desk = mac();
    desk.xtask(&["notarize", VERSION]).succeeded();
    let seen = fs::read_to_string(desk.path("apple/environments")).unwrap();
    assert!(seen.contains("APPLE=") && !seen.contains("GW_ENGINE_GPG_KEY") && !seen.contains("GH_TOKEN"));
}

#[test]
fn code_that_changed_after_signing_is_refused() {
    let desk = mac();
    desk.xtask(&["notarize", VERSION]).succeeded();
    let binary = desk.binary("darwin_amd64");
    let signed = fs::read(&binary).unwrap();

    let mut patched = signed.clone();
    patched[20_000] ^= 1;
    fs::write(&binary, patched).unwrap();
    desk.xtask(&["package", VERSION, "--skip-notarize"]).refused("changed after signing, in the page at byte 16384");
    fs::write(&binary, [&signed[..], b"more"].concat()).unwrap();
    desk.xtask(&["package", VERSION, "--skip-notarize"]).refused("bytes were added or cut after signing");
}

#[test]
fn a_missing_secret_never_means_skipping() {
    let mut desk = mac();
    desk.draft();
    desk.set("MACOS_AC_PASSWORD", "");
    for command in [&["validate", "apple"], &["notarize", VERSION], &["release", VERSION]] {
        desk.xtask(command).refused("needs these secrets: MACOS_AC_PASSWORD.");
    }
}

#[test]
fn a_rebuild_matches_a_signed_binary_but_not_other_code() {
    let mut desk = mac();
    desk.flags = ["--platform", "darwin_amd64", "--dist", "dist/v1.2.3"].map(String::from).into();
    let seal = |desk: &Desk| ["notarize", "package", "sign"].map(|step| desk.xtask(&[step, VERSION]).succeeded());
    seal(&desk);
    let mut linux = Desk::new();
    linux.flags = ["--platform", "darwin_amd64", "--dist", desk.dist().to_str().unwrap()].map(String::from).into();
    linux.xtask(&["verify", VERSION, "--rebuild"]).succeeded().printed("rebuilt identically but for its signature");

    let binary = desk.binary("darwin_amd64");
    let mut patched = fs::read(&binary).unwrap();
    patched[20_000] ^= 1;
    fs::write(&binary, patched).unwrap();
    seal(&desk);
    linux.xtask(&["verify", VERSION, "--rebuild"]).refused("differs from a rebuild").printed("use that commit's xtask");
}
