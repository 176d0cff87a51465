//! The engine locks the plugin cache that Terraform would use, wherever that is set.

use std::fs;

use end_to_end::terragrunt::Unit;
use end_to_end::{Outcome, tool};

const RIGHT: &str = "plugin_cache_dir = \"$HOME/right\"";
const WRONG: &str = "plugin_cache_dir = \"$HOME/wrong\"";

/// The files are in the home folder.
#[track_caller]
fn locks_the_right_cache(files: &[(&str, &str)], variables: &[(&str, &str)]) -> Outcome {
    let unit = Unit::new("");
    files.iter().for_each(|(name, text)| unit.write(&format!("../home/{name}"), text));
    // Terraform names its cache while that does not exist.
    Outcome::from(unit.program(&tool("terraform"), &["version"], variables)).printed("home/right");
    ["home/right", "home/wrong"].iter().for_each(|cache| fs::create_dir(unit.path(cache)).unwrap());
    let outcome = unit.run_with(&["init"], variables).succeeded();
    assert!(unit.path("home/right/.engine.lock").exists(), "{outcome}");
    outcome
}

#[test]
fn the_cache_is_found_as_terraform_finds_it() {
    let json = r#"{"plugin_cache_dir": "${HOME}/right$UNSET"}"#;
    locks_the_right_cache(&[(".terraform.d/team.tfrc", "\"plugin_cache_dir\" = \"${HOME}/right\",")], &[]);
    locks_the_right_cache(&[(".terraformrc", json), (".terraform.d/team.tfrc", WRONG)], &[]);
    locks_the_right_cache(&[("../unit/ci", RIGHT), (".terraformrc", WRONG)], &[("TERRAFORM_CONFIG", "ci")]);
}

#[test]
fn a_broken_file_gets_a_warning_and_the_others_count() {
    let files = [(".terraformrc", "credentials {"), (".terraform.d/team.tfrc", RIGHT)];
    locks_the_right_cache(&files, &[]).printed(".terraformrc:1: this block is never closed. If that file sets");
}
