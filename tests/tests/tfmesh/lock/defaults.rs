//! With no flags, lock files follow their pins, and the whole repository limits a move.

use std::os::unix::fs::symlink;

use super::estate::{Estate, LOCK, requires, requires_also};
use crate::together::required;
use crate::world::module;

const APPLY: &str = "apply --auto-approve";

/// A git repository in which the locked roots live/a and live/b call modules/net, which pins 3.2.4.
fn two_callers() -> Estate {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    let lock = estate.lock_for_real();
    estate.git(&["init", "-q"]);
    estate.git(&["clean", "-qfdx"]);
    estate.unit.write("modules/net/main.tf", &requires("3.2.4"));
    for root in ["live/a", "live/b"] {
        estate.unit.write(&format!("{root}/main.tf"), &module("net", "../../modules/net"));
        estate.unit.write(&format!("{root}/{LOCK}"), &lock);
    }
    estate
}

#[test]
fn a_lock_file_moves_with_its_pin_unless_that_is_turned_off() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    let old = estate.lock_for_real();
    estate.run(&format!("{APPLY} --lock=false")).succeeded().printed("`tfmesh lock`");
    assert_eq!((estate.read("main.tf"), estate.read(LOCK)), (requires("4.0.0"), old));
    estate.unit.write("main.tf", &requires("3.2.4"));
    estate.run(APPLY).succeeded();
    estate.assert_as_real();
    assert_eq!(estate.run("plan --run-init --lock=false").code, Some(2));
}

#[test]
fn a_move_stays_for_a_lock_file_outside_the_selection_and_the_plan_names_the_flag() {
    let estate = two_callers();
    for (options, advice) in [
        ("--terraform-folder modules/net", "pass --terraform-folder modules/net/../.. --recursive"),
        ("--recursive --exclude live/b", "to include live/b in this run, take it out of --exclude"),
        ("--terraform-file-pattern modules/net/*.tf", "to include live/a in this run, pass --recursive"),
    ] {
        estate.run(&format!("{APPLY} {options}")).succeeded().printed(advice).printed("0 due");
        estate.run(&format!("set provider null version 3.3.0 {options}")).refused(advice);
        assert_eq!(estate.read("modules/net/main.tf"), requires("3.2.4"));
    }
    estate.run(&format!("{APPLY} --terraform-folder modules/net/../.. --recursive")).succeeded();
    assert_eq!(estate.locked("live/b", "null"), "4.0.0");
    estate.assert_inits("live/b");
}

#[test]
fn a_constraint_outside_the_folder_counts_in_a_git_repository_only() {
    let estate = Estate::new("terraform", "");
    estate.unit.write("modules/net/main.tf", &requires("3.2.4"));
    estate.unit.write("live/main.tf", &(requires("< 4.0") + &module("net", "../modules/net")));
    let plan = "plan --terraform-folder modules/net";
    estate.run(plan).succeeded().printed("= 4.0.0");
    estate.git(&["init", "-q"]);
    estate.run(plan).succeeded().printed("= 3.3.0: the pin must agree with `< 4.0` in modules/net/../../live/main.tf");
}

#[test]
fn outside_git_a_root_in_a_subfolder_counts() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    estate.unit.write("examples/one/main.tf", &(requires("< 4.0") + &module("it", "../..")));
    estate.run("plan").succeeded().printed("= 3.3.0").printed("to include examples/one in this run, pass --recursive");
}

#[test]
fn a_lock_file_that_git_ignores_holds_nothing_and_is_named_unless_git_tracks_it() {
    let estate = two_callers();
    estate.unit.write(".gitignore", &format!("{LOCK}\n"));
    estate.git(&["add", "--force", &format!("live/a/{LOCK}")]);
    let result = estate.run(&format!("{APPLY} --recursive --exclude live/b --json")).succeeded().json();
    assert_eq!(result["not_checked"].as_array().unwrap().len(), 1);
    assert_eq!(result["not_checked"][0]["root"], "live/b");
    assert_eq!([estate.locked("live/a", "null"), estate.locked("live/b", "null")], ["4.0.0", "3.2.4"]);
}

#[test]
fn an_override_file_that_git_ignores_proves_nothing_about_a_fresh_clone() {
    let estate = two_callers();
    estate.unit.write(".gitignore", "*_override.tf\n");
    estate.unit.write("live/a/versions.tf", &requires("< 4.0"));
    estate.unit.write("live/a/my_override.tf", &requires(">= 3.0"));
    estate.run(&format!("{APPLY} --recursive")).succeeded().printed("live/a/my_override.tf").printed("0 due");
}

#[test]
fn a_broken_file_outside_the_selection_matters_only_if_it_could_affect_a_pin() {
    let estate = two_callers();
    estate.unit.write("other/main.tf", "module {");
    estate.unit.write(&format!("other/{LOCK}"), "provider {");
    let plan = "plan --recursive --exclude other --exclude broken.tf";
    estate.run(plan).succeeded().printed("1 due").never_printed("other");
    estate.unit.write("live/b/broken.tf", "module {");
    estate.run(plan).refused("live/b/broken.tf").printed("0 due");
}

#[test]
fn set_makes_the_same_checks_and_updates_the_same_lock_files() {
    let estate = Estate::new("terraform", &(requires("3.2.4") + &module("child", "./child")));
    estate.unit.write("child/main.tf", &requires(">= 3.0, < 4.0"));
    let old = estate.lock_for_real();
    estate.run("set provider null version 4.0.0").refused("must agree with `>= 3.0, < 4.0` in child/main.tf");
    estate.run("set provider null version 4.0.0 --recursive").refused("does not allow 4.0.0");
    estate.run("set provider null version 3.3.0 --what-if").succeeded().printed("3.2.4 -> 3.3.0");
    assert_eq!(estate.read(LOCK), old);
    let result = estate.run("set provider null version 3.3.0 --recursive --json").succeeded().json();
    assert_eq!((result["changes"].as_array().unwrap().len(), &result["locks"][0]["status"]), (1, &"updated".into()));
    assert_eq!(estate.read("child/main.tf"), requires(">= 3.0, < 4.0"));
    estate.assert_as_real();

    // Where only a range pins the provider, the lock file alone takes the version.
    estate.unit.write("main.tf", &requires("~> 3.0"));
    estate.run("set provider null version 3.2.4").succeeded().printed("allows 3.2.4 already");
    assert_eq!((estate.read("main.tf"), estate.locked(".", "null")), (requires("~> 3.0"), "3.2.4".into()));
    estate.run("set provider null version 4.0.0 --force").succeeded().printed("`tfmesh lock`");
    assert_eq!(estate.locked(".", "null"), "3.2.4");
}

#[test]
fn set_keeps_the_tools_pins_in_agreement() {
    let estate = Estate::new("terraform", &required("1.1.3"));
    estate.unit.write(".terraform-version", "1.1.3\n");
    estate.run("set terraform version 1.1.4").refused("must agree with `1.1.3` in .terraform-version");
    estate.run("set terraform version 1.1.4 --recursive").succeeded();
}

#[test]
fn roots_that_link_to_one_lock_file_move_to_one_version() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    estate.lock_for_real();
    estate.unit.write("b/main.tf", &requires("< 4.0"));
    symlink(format!("../{LOCK}"), estate.unit.path("unit/b").join(LOCK)).unwrap();
    estate.run(APPLY).succeeded().printed("3.2.4 -> 3.3.0").printed("`< 4.0` in b/main.tf");
    assert!(estate.unit.path("unit/b").join(LOCK).is_symlink());
    estate.assert_inits(".");
    estate.assert_inits("b");
    estate.run("plan --check --recursive").succeeded();
}

#[test]
fn a_selector_leaves_the_stale_entries_of_other_providers() {
    let estate = Estate::new("terraform", &requires_also("3.2.4", "other", "1.0.0"));
    estate.offer(&format!("{}/acme/other", estate.host), &["1.0.0", "2.0.0"]);
    let old = estate.lock_for_real();
    for selection in [
        "apply --auto-approve --source acme/null",
        "apply --auto-approve --upgrade --target provider null",
        "set provider null version 4.0.0",
    ] {
        estate.unit.write("main.tf", &requires_also("3.2.4", "other", ">= 1.0"));
        estate.unit.write(LOCK, &old);
        estate.run(selection).succeeded().printed("3.2.4 -> 4.0.0");
        let of_other = |lock: &str| lock.split_once("acme/other").unwrap().1.to_owned();
        assert_eq!(of_other(&estate.read(LOCK)), of_other(&old), "{selection}");
    }
}

#[test]
fn a_provider_of_a_file_that_git_ignores_is_not_added() {
    let estate = two_callers();
    estate.offer(&format!("{}/acme/other", estate.host), &["1.0.0"]);
    estate.unit.write(".gitignore", "debug.tf\n");
    estate.unit.write("live/a/debug.tf", &requires("1.0.0").replace("null", "other"));
    estate.run(&format!("{APPLY} --recursive")).succeeded();
    assert_eq!(["null", "other"].map(|name| estate.locked("live/a", name)), ["4.0.0", "none"]);
}
