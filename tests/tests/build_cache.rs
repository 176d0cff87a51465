//! A release's test step runs plain `cargo test`, and `make check` adds `--workspace`. Both must use one build cache.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

use std::collections::BTreeSet;

use end_to_end::workspace_root;

/// Each crate as `NAME vVERSION|FEATURES`.
fn crates(selection: &[&str]) -> BTreeSet<String> {
    let arguments = ["tree", "--locked", "--edges=normal,build,dev", "--prefix=none", "--format={p}|{f}"];
    let tree = duct::cmd("cargo", arguments.iter().chain(selection)).dir(workspace_root()).read().unwrap();
    tree.lines().map(|line| line.trim_end_matches(" (*)").to_owned()).collect()
}

#[test]
fn the_tests_package_adds_no_feature_to_a_crate_that_plain_cargo_test_compiles() {
    let (plain, whole) = (crates(&[]), crates(&["--workspace"]));
    assert!(plain.len() > 100);
    let compiled_twice = Vec::from_iter(plain.difference(&whole));
    assert!(compiled_twice.is_empty(), "name their further features in xtask's dev-dependencies: {compiled_twice:?}");
}
