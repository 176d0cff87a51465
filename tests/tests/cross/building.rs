//! What the real cross-compiler makes of the tiny fixture.

use std::collections::BTreeSet;
use std::fs;

use end_to_end::release::{Desk, NATIVE, PLATFORMS, VERSION, asset};
use end_to_end::terragrunt::ENGINE;
use end_to_end::{Outcome, tool};
use serde_json::Value;

#[test]
fn the_drafts_target_is_built_whatever_the_working_tree_holds() {
    let desk = Desk::cross();
    desk.draft();
    fs::write(desk.path("clone/src/main.rs"), "a later commit that does not compile").unwrap();
    desk.git(&["commit", "--quiet", "--all", "--message", "Break it"]);
    fs::write(desk.path("clone/src/lib.rs"), "an untracked file that does not compile").unwrap();

    desk.xtask(&["test", VERSION]).succeeded().printed("1 passed");
    desk.xtask(&["build", VERSION, "--platform", NATIVE]).succeeded();

    let stamp =
        Outcome::from(desk.command(desk.dist().join("bin").join(asset(NATIVE)), &["--version"])).succeeded().stdout;
    assert!(stamp.ends_with(&format!(" {VERSION} commit {}\n", desk.commit)), "{stamp}");
    assert_eq!(desk.git(&["status", "--short"]), "?? src/lib.rs");
}

#[test]
fn syft_finds_the_crates_that_each_binary_links_and_no_others() {
    let mut desk = Desk::cross_signed();
    desk.set("SYFT_CHECK_FOR_APP_UPDATE", "false");
    let catalogers = ["--override-default-catalogers", "cargo-auditable-binary-cataloger"];
    let syft =
        desk.command(tool("syft"), &[&["scan", "dir:dist/v1.2.3/bin", "--output", "json"][..], &catalogers].concat());
    let report = Outcome::from(syft).succeeded().json();
    for platform in PLATFORMS {
        let is_in_it = |found: &&Value| found["locations"][0]["path"].as_str().unwrap().ends_with(platform);
        let found = report["artifacts"].as_array().unwrap().iter().filter(is_in_it);
        let names = BTreeSet::from_iter(found.map(|found| found["name"].as_str().unwrap()));
        let on_windows = platform.starts_with("windows").then_some("on-windows");
        assert_eq!(names, BTreeSet::from_iter([ENGINE, "everywhere"].into_iter().chain(on_windows)), "{platform}");
    }
}

#[test]
fn each_binary_that_this_machine_can_run_serves_terragrunt() {
    let report = Desk::cross_signed().xtask(&["smoke", VERSION, "--json"]).succeeded().json();
    let ran = report["platforms"].as_array().unwrap().iter().filter(|entry| entry["ran"] == "terragrunt");
    let expected = if NATIVE == "linux_amd64" { &["linux_386", NATIVE][..] } else { &[NATIVE] };
    assert_eq!(Vec::from_iter(ran.map(|entry| entry["platform"].as_str().unwrap())), expected, "{report}");
}

/// The fixture has the workspace's own settings for the engine's package.
#[test]
fn the_macos_engines_keep_only_the_symbols_that_they_import() {
    const LC_DYSYMTAB: usize = 0xb;

    let desk = Desk::cross_signed();
    for platform in ["darwin_amd64", "darwin_arm64"] {
        let bytes = fs::read(desk.binary(platform)).unwrap();
        let word = |at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap()) as usize;
        let mut commands = std::iter::successors(Some(32), |at| Some(at + word(at + 4))).take(word(16));
        let table = commands.find(|at| word(*at) == LC_DYSYMTAB).unwrap();
        let (local, imported) = (word(table + 12), word(table + 28));
        assert!(local == 0 && imported > 0, "{platform} has {local} local symbols");
    }
}

/// `notarizing` tests the rebuild for macOS, both signed and with altered code.
#[test]
fn linux_and_windows_are_rebuilt_identically_from_another_path() {
    let (released, mut elsewhere) = (Desk::cross_signed(), Desk::cross());
    elsewhere.set("CARGO_TARGET_DIR", elsewhere.path("another path"));
    elsewhere.pass(&["--platform", "linux_amd64", "--platform", "windows_amd64"]);
    let verified = elsewhere.xtask(&["verify", VERSION, "--rebuild", "--dist", released.dist().to_str().unwrap()]);
    assert_eq!(verified.succeeded().stdout.matches("rebuilt identically\n").count(), 2);
}
