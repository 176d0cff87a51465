//! From the script's hand-off to the zips. Apple's tools are stand-ins, but rcodesign makes real signatures.

use std::fs;
use std::ops::Range;

use end_to_end::release::{Desk, PRODUCT_TAG, VERSION, asset, files_in};
use end_to_end::tool;

const MACH_HEADER: usize = 32;
const LC_CODE_SIGNATURE: usize = 0x1d;
const CMS_SLOT: usize = 0x1_0000;

fn mac() -> Desk {
    let mut desk = Desk::cross_signed();
    desk.sign_with_rcodesign();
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
fn a_rebuild_matches_a_signed_binary_but_not_other_code() {
    let mut desk = mac();
    desk.flags = ["--platform", "darwin_amd64", "--dist", "dist/v1.2.3"].map(String::from).into();
    let seal = |desk: &Desk| ["notarize", "package", "sign"].map(|step| desk.xtask(&[step, VERSION]).succeeded());
    seal(&desk);
    let mut linux = Desk::cross();
    linux.flags = ["--platform", "darwin_amd64", "--dist", desk.dist().to_str().unwrap()].map(String::from).into();
    linux.xtask(&["verify", VERSION, "--rebuild"]).succeeded().printed("rebuilt identically but for its signature");

    let binary = desk.binary("darwin_amd64");
    let mut patched = fs::read(&binary).unwrap();
    patched[20_000] ^= 1;
    fs::write(&binary, patched).unwrap();
    seal(&desk);
    linux.xtask(&["verify", VERSION, "--rebuild"]).refused("differs from a rebuild").printed("use that commit's xtask");
}

#[test]
fn a_product_is_stamped_started_and_notarized() {
    let mut desk = Desk::cross();
    desk.sign_with_rcodesign();
    desk.repo.publish(desk.repo.create_draft("v0.1.0", &desk.commit));
    desk.xtask(&["draft", PRODUCT_TAG]).succeeded();
    let stamp = format!("{PRODUCT_TAG} at {:.7}", desk.commit);
    let released = desk.xtask(&["release", PRODUCT_TAG, "--skip-tests"]).succeeded();
    released.printed(&stamp).printed(", started").printed("self-signed");
    desk.xtask(&["publish", PRODUCT_TAG]).succeeded();
}

#[test]
fn a_signature_without_the_hardened_runtime() {
    let mut desk = mac();
    desk.set("CODESIGN_FAULT", "no-runtime");
    desk.xtask(&["notarize", VERSION]).refused("lacks the hardened runtime");
}

#[test]
fn a_signer_that_changes_the_code() {
    let mut desk = mac();
    let before = fs::read(desk.binary("darwin_amd64")).unwrap();
    desk.set("CODESIGN_FAULT", "other-code");
    desk.xtask(&["notarize", VERSION]).refused("signing changed the code of");
    assert!(fs::read(desk.binary("darwin_amd64")).unwrap() == before);
}

#[test]
fn a_forged_cms_signature_and_one_that_was_made_for_other_code() {
    let desk = mac();
    desk.xtask(&["notarize", VERSION]).succeeded();
    // The signer's signature is the last thing in the CMS blob.
    desk.alter("darwin_amd64", |bytes| {
        let end = blob(bytes, CMS_SLOT).end;
        bytes[end - 20] ^= 1;
    });
    // The directory's identifier is under the CMS signature, but under no hash.
    desk.alter("darwin_arm64", |bytes| {
        let directory = blob(bytes, 0).start;
        let identifier = directory + big(bytes, directory + 20);
        bytes[identifier] ^= 1;
    });
    desk.xtask(&["package", VERSION])
        .refused("darwin_amd64: the code signature does not verify")
        .printed("darwin_arm64: the code signature was made for other code");
}

fn little(bytes: &[u8], at: usize) -> usize {
    u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap()) as usize
}

fn big(bytes: &[u8], at: usize) -> usize {
    u32::from_be_bytes(bytes[at..at + 4].try_into().unwrap()) as usize
}

/// Where a Mach-O file has the load command of its signature.
fn signature_command(bytes: &[u8]) -> usize {
    let mut commands = std::iter::successors(Some(MACH_HEADER), |at| Some(at + little(bytes, at + 4)));
    commands.find(|at| little(bytes, *at) == LC_CODE_SIGNATURE).unwrap()
}

fn blob(bytes: &[u8], slot: usize) -> Range<usize> {
    let signature = little(bytes, signature_command(bytes) + 8);
    let mut entries = (0..big(bytes, signature + 8)).map(|index| signature + 12 + 8 * index);
    let start = signature + big(bytes, entries.find(|entry| big(bytes, *entry) == slot).unwrap() + 4);
    start..start + big(bytes, start + 4)
}
