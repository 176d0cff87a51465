//! The zips, the sums and the signature, as other tools see them.

use std::fs;
use std::time::SystemTime;

use end_to_end::gpg::{STRANGER, TRUSTED};
use end_to_end::release::{Desk, PLATFORMS, SIGNATURE, SUMS, VERSION, asset, files_in};
use end_to_end::{Outcome, tool};

#[test]
fn unzip_shasum_and_gpg_accept_the_assets() {
    let desk = Desk::signed();
    let run = |program: &str, arguments: &[&str]| {
        Outcome::from(duct::cmd(tool(program), arguments).dir(desk.dist())).succeeded().stdout
    };
    for platform in PLATFORMS {
        let zip = asset(&format!("{platform}.zip"));
        assert_eq!(run("unzip", &["-Z1", &zip]), format!("{}\n", asset(platform)));
        assert!(run("unzip", &["-Z", &zip]).contains("-rwxr-xr-x"));
        run("unzip", &["-q", &zip]);
    }
    assert_eq!(run("shasum", &["-a", "256", "--strict", "-c", &asset(SUMS)]).matches(": OK\n").count(), 14);
    TRUSTED.verify(&desk.dist().join(asset(SIGNATURE)), &desk.dist().join(asset(SUMS))).succeeded();
}

#[test]
fn the_zips_depend_on_nothing_but_the_binaries() {
    let mut desk = Desk::signed();
    let mut first = files_in(&desk.dist());
    for name in first.keys() {
        fs::remove_file(desk.dist().join(name)).unwrap();
    }
    for platform in PLATFORMS {
        let binary = fs::File::open(desk.binary(platform)).unwrap();
        binary.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    desk.set("TZ", "Asia/Kathmandu");
    fs::rename(desk.dist(), desk.path("moved")).unwrap();

    desk.xtask(&["package", VERSION, "--dist", "../moved"]).succeeded();

    first.remove(&asset(SIGNATURE));
    assert!(files_in(&desk.path("moved")) == first);
    assert!(desk.github.requests().is_empty());
}

#[test]
fn package_names_every_wrong_binary_and_changes_nothing() {
    let mut desk = Desk::signed();
    let before = files_in(&desk.dist());
    fs::copy(desk.binary("linux_386"), desk.binary("linux_arm64")).unwrap();
    fs::remove_file(desk.binary("windows_386")).unwrap();
    desk.flags.clear();

    desk.xtask(&["package", VERSION])
        .refused("the binary is ELF 386, but linux_arm64 needs ELF arm64")
        .printed("windows_386: the binary is missing")
        .printed("darwin_arm64: the binary has no Developer ID signature");

    assert!(files_in(&desk.dist()) == before);
}

#[test]
fn only_the_trusted_certificates_key_signs() {
    let mut desk = Desk::signed();
    fs::remove_file(desk.dist().join(asset(SIGNATURE))).unwrap();
    desk.set("GW_ENGINE_GPG_KEY", &STRANGER.secret);
    desk.xtask(&["sign", VERSION]).refused(&STRANGER.fingerprint).printed(&TRUSTED.fingerprint);
    assert!(!desk.dist().join(asset(SIGNATURE)).exists());
}

#[test]
fn sums_that_no_longer_match_the_zips_are_not_signed() {
    let desk = Desk::signed();
    fs::write(desk.dist().join(asset("linux_386.zip")), "swapped").unwrap();
    desk.xtask(&["sign", VERSION]).refused("linux_386.zip: the zip has the checksum");
}

#[test]
fn packaging_and_signing_need_no_other_program() {
    let mut desk = Desk::signed();
    fs::remove_file(desk.dist().join(asset(SIGNATURE))).unwrap();
    desk.set("PATH", desk.path("nothing"));
    for step in ["package", "sign", "verify"] {
        desk.xtask(&[step, VERSION, "--dist", desk.dist().to_str().unwrap()]).succeeded();
    }
}

#[test]
fn without_apples_tools_notarize_fails_unless_it_is_skipped() {
    let mut desk = Desk::signed();
    desk.set("PATH", desk.path("nothing"));
    desk.xtask(&["notarize", VERSION]).succeeded().printed("skipped");
    desk.flags.clear();
    desk.xtask(&["notarize", VERSION]).refused("not on PATH: security, codesign, xcrun").printed("--skip-notarize");
}
