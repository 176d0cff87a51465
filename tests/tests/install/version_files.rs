//! Which version file counts. The real mise judges its own files.

use std::fs;

use end_to_end::{Outcome, tool};

use crate::Machine;
use crate::pins::{ANY, AUTO, assert_decides, link, machine, terragrunt};

fn tools(version: &str) -> String {
    format!("[tools]\nterraform = \"{version}\"\n")
}

/// Asserts that `which` and mise choose this version.
#[track_caller]
fn assert_as_mise(machine: &Machine, version: &str) {
    let sandbox = machine.unit.path("");
    let variables = [
        ("MISE_OFFLINE", "1"),
        ("MISE_USE_VERSIONS_HOST", "0"),
        ("MISE_DISABLE_UPDATE_WARNING", "1"),
        ("MISE_TRUSTED_CONFIG_PATHS", sandbox.to_str().unwrap()),
        ("PATH", &std::env::var("PATH").unwrap()),
    ];
    let listed = Outcome::from(machine.command(&tool("mise"), &["ls", "--current", "--json"], &variables)).succeeded();
    assert_eq!(listed.json()["terraform"][0]["version"], version);
    machine.engine_with(&["which"], &[AUTO]).succeeded().printed(&format!("/{version}/"));
}

#[test]
fn the_nearest_file_wins_and_one_folder_keeps_its_order() {
    for (name, text) in [(".tool-versions", "terraform 1.9.3"), (".terraform-version", "1.9.3")] {
        let machine = machine();
        machine.unit.write(".git/HEAD", "");
        machine.unit.write("mise.toml", &tools("1.8.2"));
        machine.unit.write(&format!("../{name}"), text);
        assert_decides(&machine, "1.8.2", "mise.toml:2");
        machine.unit.write(name, text);
        assert_decides(&machine, "1.9.3", &format!("{name}:1"));
    }
}

#[test]
fn each_of_mises_files_overrides_the_weaker_ones() {
    let machine = machine();
    let weakest_first = ".config/mise/conf.d/a.toml .config/mise/conf.d/b.toml .config/mise/config.toml \
        .config/mise/mise.toml .config/mise.toml .mise/conf.d/a.toml .mise/config.toml mise/conf.d/a.toml \
        mise/config.toml mise.toml .mise.toml .config/mise/config.local.toml .config/mise/mise.local.toml \
        .config/mise.local.toml .mise/config.local.toml mise/config.local.toml mise.local.toml .mise.local.toml";
    for (patch, name) in weakest_first.split_whitespace().enumerate() {
        machine.unit.write(name, &tools(&format!("1.2.{patch}")));
        assert_as_mise(&machine, &format!("1.2.{patch}"));
    }
}

#[test]
fn mise_lock_fixes_a_partial_version() {
    let lock = |version: &str| {
        format!("[[tools.terraform]]\nversion = \"{version}\"\nbackend = \"aqua:hashicorp/terraform\"\n")
    };
    for (config, lock_file) in [
        ("mise.toml", "mise.lock"),
        ("mise.local.toml", "mise.local.lock"),
        (".config/mise.toml", ".config/mise.lock"),
        (".mise/conf.d/a.toml", ".mise/mise.lock"),
    ] {
        let machine = machine();
        machine.unit.write(config, &tools("1.8"));
        machine.unit.write(lock_file, &lock("1.8.2"));
        assert_as_mise(&machine, "1.8.2");
        terragrunt(&machine, &["plan"], &[]).succeeded().printed("terraform 1.8.2: plan");
        machine.unit.write(lock_file, &lock("1.5.7"));
        machine.engine_with(&["which"], &[AUTO]).succeeded().printed("/1.8.5/");
    }
}

#[test]
fn a_template_is_unknown_so_only_an_exact_pin_runs() {
    let machine = machine();
    machine.unit.write("mise.toml", &tools("{{ env.TF }}"));
    machine.unit.write("../.terraform-version", "1.9.3");
    machine.unit.write("main.tf", ANY);
    for outcome in [link(&machine, "terraform"), terragrunt(&machine, &["plan"], &[])] {
        outcome.refused("mise.toml:2: the version is a template").never_printed(": plan");
    }
    Outcome::from(machine.command(&machine.unit.path("links/terraform"), &["-version"], &[])).succeeded();
    machine.unit.write("main.tf", "terraform { required_version = \"1.8.2\" }");
    assert_decides(&machine, "1.8.2", "main.tf:1");
}

#[test]
fn system_means_the_tool_on_path() {
    for (name, text) in [(".tool-versions", "terraform system".into()), ("mise.toml", tools("system"))] {
        let machine = machine();
        machine.unit.write_program("../bin/terraform", "echo Terraform v1.5.7; echo on PATH: \"$@\"");
        machine.unit.write("main.tf", "terraform { required_version = \"1.5.7\" }");
        machine.unit.write("../.terraform-version", "1.9.3");
        machine.unit.write(name, &text);
        for outcome in [link(&machine, "terraform"), terragrunt(&machine, &["plan"], &[])] {
            outcome.succeeded().printed("on PATH: plan");
        }
        assert!(machine.mirror.take_requests().is_empty());
        machine.unit.configure("terraform_version_constraint = \">= 1.6\"");
        link(&machine, "terraform").refused("is version 1.5.7");
        fs::remove_file(machine.unit.path("bin/terraform")).unwrap();
        link(&machine, "terraform").refused("says `system`, but no `terraform` is on PATH");
    }
}
