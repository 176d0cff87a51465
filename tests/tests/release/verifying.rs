//! `verify` finds every fault, and changes nothing.

use std::fs;
use std::io::{Cursor, Write};

use end_to_end::gpg::{STRANGER, TRUSTED};
use end_to_end::release::{Desk, SIGNATURE, SUMS, VERSION, asset, files_in};
use zip::write::{SimpleFileOptions, ZipWriter};

fn zip_of(entries: &[(&str, u32, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, mode, bytes) in entries {
        zip.start_file(*name, SimpleFileOptions::default().unix_permissions(*mode)).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn one_run_reports_every_fault_as_text_json_and_a_summary() {
    let mut desk = Desk::signed();
    let (draft, local) = (desk.filled_draft(), files_in(&desk.dist()));
    desk.repo.remove_asset(draft, &asset("darwin_amd64.zip"));
    desk.repo.put_asset(draft, &asset("linux_386.zip"), &local[&asset("linux_arm64.zip")]);
    desk.repo.put_asset(draft, &asset("windows_386.zip"), b"<html>");
    desk.repo.put_asset(draft, &asset(SIGNATURE), &STRANGER.sign(&local[&asset(SUMS)]));
    desk.repo.put_asset(draft, "<b>|notes", b"");
    desk.set("GITHUB_STEP_SUMMARY", desk.path("summary"));

    let faults = [
        "the file is missing",
        "the binary is ELF arm64, but linux_386",
        "the file is not a zip",
        "not by the trusted key",
    ];
    faults.iter().fold(desk.xtask(&["verify", VERSION]), |outcome, fault| outcome.refused(fault));
    let summary = fs::read_to_string(desk.path("summary")).unwrap();
    assert!(summary.starts_with("### FAILED") && summary.contains(r"\<b\>\|notes"), "{summary}");

    let report = desk.xtask(&["verify", VERSION, "--json"]).failed().json();
    let assets = report["assets"].as_array().unwrap();
    let is_sound: Vec<bool> = assets.iter().map(|row| row["faults"].as_array().unwrap().is_empty()).collect();
    assert_eq!(is_sound, [false, true, false, true, true, false, true, true, false]);
    assert_eq!((&report["ok"], &report["strays"][0]), (&false.into(), &"<b>|notes".into()));
    assert_eq!(report["certificate"]["fingerprint"], TRUSTED.fingerprint);
    assert!(faults.iter().all(|fault| report["errors"].to_string().contains(fault)), "{report}");
    assert!(desk.writes().is_empty());
}

#[test]
fn json_has_ok_and_errors_whatever_the_outcome() {
    let desk = Desk::new();
    let valid = desk.xtask(&["validate", "version", VERSION, "--json"]).succeeded().json();
    assert_eq!((&valid["ok"], valid["errors"].as_array().map(Vec::len)), (&true.into(), Some(0)));
    let absent = desk.xtask(&["verify", VERSION, "--json"]).failed().json();
    assert!(absent["ok"] == false && absent["errors"][0].as_str().unwrap().contains("no draft"), "{absent}");
}

#[test]
fn a_wrong_or_hostile_zip_is_refused_with_its_cause() {
    let desk = Desk::signed();
    let name = asset("linux_amd64");
    let binary = fs::read(desk.dist().join("bin").join(&name)).unwrap();
    let declaring = |size: u32| {
        let mut zip = zip_of(&[(&name, 0o755, &vec![0; 1 << 20])]);
        let header = memchr::memmem::rfind(&zip, b"PK\x01\x02").unwrap();
        zip[header + 24..][..4].copy_from_slice(&size.to_le_bytes());
        zip
    };
    for (zip, cause) in [
        (zip_of(&[(&name, 0o755, &binary), ("README", 0o644, b"")]), "the zip holds 2 entries"),
        (zip_of(&[("../../escaped", 0o755, &binary)]), "the zip's entry is named \"../../escaped\""),
        (zip_of(&[(&name, 0o644, &binary)]), "mode 100644"),
        (zip_of(&[(&name, 0o755, b"#!/bin/sh\n")]), "not an ELF, Mach-O or PE executable"),
        (declaring(4_000_000_000), "over the limit of 256 MiB"),
        (declaring(10), "the zip's entry"),
    ] {
        fs::write(desk.dist().join(asset("linux_amd64.zip")), zip).unwrap();
        desk.xtask(&["verify", VERSION, "--dist", "dist/v1.2.3"]).refused(cause);
    }
    fs::File::create(desk.dist().join(asset("linux_amd64.zip"))).unwrap().set_len(1 << 40).unwrap();
    desk.xtask(&["verify", VERSION, "--dist", "dist/v1.2.3"]).refused("over the limit of 256 MiB");
    assert!(desk.github.requests().is_empty());
}

#[test]
fn signed_sums_that_terragrunt_could_not_use_are_refused() {
    let desk = Desk::signed();
    let sums = fs::read_to_string(desk.dist().join(asset(SUMS))).unwrap();
    let only_zips: String = sums.split_inclusive('\n').filter(|line| line.contains(".zip")).collect();
    for (sums, cause) in [(only_zips, "the binary is not listed"), (sums.replace("  ", " *"), "the zip is not listed")]
    {
        fs::write(desk.dist().join(asset(SIGNATURE)), TRUSTED.sign(sums.as_bytes())).unwrap();
        fs::write(desk.dist().join(asset(SUMS)), sums).unwrap();
        desk.xtask(&["verify", VERSION, "--dist", "dist/v1.2.3"]).refused(cause);
    }
}

#[test]
fn a_published_release_needs_no_token_and_is_judged_by_its_tag() {
    let mut desk = Desk::signed();
    desk.repo.publish(desk.filled_draft());
    desk.unset("GH_TOKEN");
    desk.xtask(&["verify", VERSION])
        .succeeded()
        .printed("engine {")
        .printed("not checked: that building the commit gives");

    desk.repo.tag(VERSION, &"c".repeat(40));
    desk.xtask(&["verify", VERSION]).refused("but the release is v1.2.3 commit cccc").never_printed("engine {");
}

#[test]
fn unsigned_macos_binaries_pass_only_when_asked() {
    let mut desk = Desk::signed();
    desk.filled_draft();
    desk.xtask(&["verify", VERSION]).succeeded().printed("not checked: that the macOS binaries");
    desk.flags.clear();
    desk.xtask(&["verify", VERSION]).refused("no Developer ID signature");
}
