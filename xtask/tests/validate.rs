//! The offline checks, from the case tables that the bats tests read too.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

use assert_cmd::cargo::cargo_bin_cmd;

fn check_table(check: &str, table: &str, verdicts: &[&str], advice: &str) {
    let cases: Vec<_> = table.lines().skip(1).map(|line| line.rsplit_once('|').unwrap()).collect();
    assert!(cases.len() > 10);
    for (text, expected) in cases {
        let output = cargo_bin_cmd!("xtask").args(["validate", check, &text.replace("\\n", "\n")]).output().unwrap();
        let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        let is_right = if verdicts.contains(&expected) {
            output.status.success() && stdout.contains(expected)
        } else {
            output.status.code() == Some(1) && stdout.is_empty() && stderr.contains(expected) && stderr.contains(advice)
        };
        assert!(is_right, "{text:?} should give {expected:?}, but gave {}: {stdout}{stderr}", output.status);
    }
}

#[test]
fn versions() {
    check_table("version", include_str!("cases/versions.txt"), &["stable", "pre-release"], "such as v1.2.3");
}

#[test]
fn shas() {
    check_table("sha", include_str!("cases/shas.txt"), &["valid"], "git rev-parse");
}

#[test]
fn wrong_usage_exits_2() {
    cargo_bin_cmd!("xtask").args(["validate", "version"]).assert().code(2);
    cargo_bin_cmd!("xtask").args(["package", "v1.2.3", "--repo", "a/b", "--platform", "plan9_386"]).assert().code(2);
}
