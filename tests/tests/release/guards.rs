//! Each check of a binary, tripped by a binary that is wrong in just that way.

use std::fs;
use std::ops::Range;

use end_to_end::release::{Desk, PLATFORMS, VERSION};
use memchr::memmem;

use crate::notarizing::mac;

const MACH_HEADER: usize = 32;
const LC_CODE_SIGNATURE: usize = 0x1d;
const CMS_SLOT: usize = 0x1_0000;

fn alter(desk: &Desk, platform: &str, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(desk.binary(platform)).unwrap();
    change(&mut bytes);
    fs::write(desk.binary(platform), bytes).unwrap();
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

#[test]
fn a_dynamically_linked_linux_binary() {
    const PT_INTERP: u8 = 3;

    let desk = Desk::signed();
    // The first program header now asks for a dynamic loader.
    alter(&desk, "linux_amd64", |bytes| {
        let first_header = little(bytes, 32);
        bytes[first_header..][..4].copy_from_slice(&[PT_INTERP, 0, 0, 0]);
    });
    desk.xtask(&["package", VERSION]).refused("linux_amd64: the binary is linked dynamically");
}

#[test]
fn an_arm64_mach_o_with_no_signature_at_all() {
    let desk = Desk::signed();
    alter(&desk, "darwin_arm64", |bytes| {
        let command = signature_command(bytes);
        assert_eq!(command + 16, MACH_HEADER + little(bytes, 20), "it is the last command");
        bytes.truncate(little(bytes, command + 8));
        bytes[command..][..16].fill(0);
        for (field, less) in [(16, 1), (20, 16)] {
            let value = (little(bytes, field) - less) as u32;
            bytes[field..][..4].copy_from_slice(&value.to_le_bytes());
        }
    });
    desk.xtask(&["package", VERSION]).refused("darwin_arm64: the binary has no signature at all");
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
    alter(&desk, "darwin_amd64", |bytes| {
        let end = blob(bytes, CMS_SLOT).end;
        bytes[end - 20] ^= 1;
    });
    // The directory's identifier is under the CMS signature, but under no hash.
    alter(&desk, "darwin_arm64", |bytes| {
        let directory = blob(bytes, 0).start;
        let identifier = directory + big(bytes, directory + 20);
        bytes[identifier] ^= 1;
    });
    desk.xtask(&["package", VERSION])
        .refused("darwin_amd64: the code signature does not verify")
        .printed("darwin_arm64: the code signature was made for other code");
}

#[test]
fn binaries_from_mixed_commits() {
    let desk = Desk::signed();
    alter(&desk, "windows_386", |bytes| {
        for at in Vec::from_iter(memmem::find_iter(bytes, &desk.commit)) {
            bytes[at..][..40].fill(b'7');
        }
    });
    desk.xtask(&["package", VERSION]).refused("the binaries were built from different commits");
}

/// `notarizing` tests the rebuild of darwin_amd64, both signed and with altered code.
#[test]
fn every_other_platform_is_rebuilt_identically_from_another_path() {
    let (released, mut elsewhere) = (Desk::signed(), Desk::new());
    elsewhere.set("CARGO_TARGET_DIR", elsewhere.path("another path"));
    let others = PLATFORMS.iter().filter(|platform| **platform != "darwin_amd64");
    others.for_each(|platform| elsewhere.pass(&["--platform", platform]));
    let verified = elsewhere.xtask(&["verify", VERSION, "--rebuild", "--dist", released.dist().to_str().unwrap()]);
    assert_eq!(verified.succeeded().stdout.matches("rebuilt identically\n").count(), 6);
}
