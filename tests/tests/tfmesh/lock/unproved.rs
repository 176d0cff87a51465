//! A move that an unknown part could break stays, unless the real `init` proves it.

use std::fs;
use std::os::unix::fs::symlink;
use std::time::{Duration, Instant};

use end_to_end::tool;

use super::estate::{Estate, LOCK, requires, requires_also};
use crate::together::required;

const APPLY: &str = "apply --auto-approve --recursive";
const RUN_INIT: &str = "apply --auto-approve --recursive --run-init";
const APP_LOCK: &str = "app/.terraform.lock.hcl";

/// Generates a file with this text, in a way that only Terragrunt can evaluate.
fn computed(text: &str) -> String {
    format!(
        "generate \"more\" {{\npath = \"more.tf\"\nif_exists = \"overwrite\"\ncontents = get_env(\"UNSET\", {text:?})\n}}\n"
    )
}

/// The unit `app`, locked at acme/null 3.2.4 and acme/other 1.0.0, of which there are newer releases.
fn locked_unit(hidden: &str) -> Estate {
    let estate = Estate::new("terraform", "");
    let other = format!("{}/acme/other", estate.host);
    estate.offer(&other, &["1.0.0"]);
    estate.unit.install("terragrunt");
    estate.unit.write("app/terragrunt.hcl", &computed(hidden));
    estate.unit.write("app/main.tf", &requires_also("3.2.4", "other", ">= 1.0"));
    estate.lock_unit_for_real("app");
    estate.offer(&other, &["1.0.0", "1.1.0", "2.0.0"]);
    estate
}

fn null_below(version: &str) -> String {
    format!("provider \"null\" {{\n  version = \"< {version}\"\n}}\n")
}

#[test]
fn an_unproved_pin_stays_is_not_due_and_is_counted_with_the_way_out() {
    let estate = locked_unit("");
    let lock = estate.read(APP_LOCK);
    let check =
        estate.run("plan --check --recursive --upgrade").succeeded().printed("also depends on app/terragrunt.hcl:4");
    let last_lines = Vec::from_iter(check.stdout.lines().rev().take(2));
    assert!(last_lines[1].contains("1 pin and 1 lock file") && last_lines[1].contains("--run-init"), "{check}");
    assert!(last_lines[0].starts_with("Pins: 0 due"), "{check}");
    estate.run("set provider null version 3.3.0 --recursive").refused("--run-init");
    estate.run("plan --check --recursive --run-init").refused("run `tfmesh apply --run-init`").printed("runs in: app");
    estate.run(APPLY).succeeded();
    assert_eq!(estate.read(APP_LOCK), lock);

    estate.unit.write(".tfmesh.toml", "run-init = true\n");
    estate.run(APPLY).refused("cannot set `run-init`");
}

#[test]
fn without_a_lock_file_only_the_tools_pins_stay_and_known_constraints_still_count() {
    let estate = Estate::new("terraform", &(requires("3.2.4") + &required("1.1.3") + &null_below("4.0")));
    estate.unit.write("terragrunt.hcl", &computed(""));
    estate
        .run(APPLY)
        .succeeded()
        .printed("Root not checked: .: it also depends on terragrunt.hcl:4")
        .printed("proof: 1 pin;");
    assert_eq!(estate.read("main.tf"), requires("3.3.0") + &required("1.1.3") + &null_below("4.0"));
}

#[test]
fn a_root_whose_computed_source_could_be_the_changed_module_is_named() {
    let estate = Estate::new("terraform", &requires("3.2.4"));
    estate.unit.write("app/terragrunt.hcl", "terraform {\n  source = get_env(\"SOURCE\")\n}\n");
    estate.run("plan").succeeded().printed("Root not checked: app");
    estate.run("plan --markdown").succeeded().printed("### Not checked");
    estate.run("plan --max-bump patch").succeeded().never_printed("not checked");
}

#[test]
fn init_proves_the_move_and_the_platforms_and_other_entries_are_restored() {
    let estate = locked_unit(&null_below("5.0"));
    estate.release_terraform("1.5.7 1.9.8");
    estate.unit.write("app/tool.tf", &required("1.5.7"));
    // With Terragrunt's default, this would be the tool.
    estate.unit.install("tofu");
    estate.run(RUN_INIT).succeeded().printed("3.2.4 -> 4.0.0").printed("Root not checked: app");
    assert_eq!(estate.read("app/tool.tf"), required("1.9.8"));
    assert_eq!(estate.locked("app", "other"), "1.0.0");

    fs::remove_file(estate.unit.path("unit/app/tool.tf")).unwrap();
    let ours = estate.read(APP_LOCK);
    estate.terragrunt("app", &["init", "-lockfile=readonly"]);
    assert_eq!(estate.read(APP_LOCK), ours);
    estate.offer(&format!("{}/acme/other", estate.host), &["1.0.0"]);
    assert_eq!(ours, estate.lock_unit_for_real("app"));
}

#[test]
fn every_file_is_put_back_if_init_fails_or_locks_a_forbidden_version() {
    let rule = "[[rule]]\nsource = 'acme/other'\nconstraint = '< 2.0'\n";
    for (hidden, rules, cause) in
        [(null_below("4.0"), "", "`terragrunt init` failed"), (String::new(), rule, "`init` locked")]
    {
        let estate = locked_unit(&hidden);
        estate.unit.write(".tfmesh.toml", rules);
        estate.unit.write("main.tf", &requires("3.2.4"));
        estate.lock_for_real();
        let files = || ["main.tf", LOCK, "app/main.tf", APP_LOCK].map(|name| estate.read(name));
        let before = files();
        estate
            .run(&format!("{RUN_INIT} --upgrade"))
            .refused(cause)
            .printed("cannot finish app")
            .printed("no file was changed");
        estate.terragrunt("app", &["init", "-lockfile=readonly"]);
        assert_eq!(files(), before);
    }
}

#[test]
fn set_and_upgrade_obey_their_limits_through_init() {
    let estate = locked_unit("");
    estate.run("set provider null version 3.3.0 --recursive --run-init").succeeded().printed("3.2.4 -> 3.3.0");
    estate.run(&format!("{RUN_INIT} --upgrade --max-bump minor")).succeeded();
    assert_eq!(["null", "other"].map(|name| estate.locked("app", name)), ["3.3.0", "1.1.0"]);
    estate.run("plan --check --recursive --run-init --upgrade --max-bump minor").succeeded();
}

/// A plain root with a module that only the real tool can download.
fn root_with_an_unknown_module(program: &'static str) -> Estate {
    let estate = Estate::new(program, "");
    estate.unit.write("../outside/main.tf", &requires(">= 3.1"));
    let source = format!("file::{}", estate.unit.path("outside").display());
    estate.unit.write("main.tf", &(requires("3.2.4") + &crate::world::module("far", &source)));
    estate.lock_for_real();
    estate.forget_downloaded_modules();
    estate
}

#[test]
fn a_plain_root_is_finished_with_its_own_tool_and_gets_no_further_file() {
    let estate = root_with_an_unknown_module("tofu");
    estate.run(RUN_INIT).refused("cannot run tofu");
    symlink(tool("tofu"), estate.unit.path("bin/tofu")).unwrap();
    estate.run(RUN_INIT).succeeded().printed("3.2.4 -> 4.0.0");
    assert_eq!(fs::read_dir(estate.unit.path("unit")).unwrap().count(), 2);
    estate.assert_as_real();
}

#[test]
fn a_signal_during_init_ends_it_and_puts_every_file_back() {
    let estate = root_with_an_unknown_module("terraform");
    let before = (estate.read("main.tf"), estate.read(LOCK));
    let script = format!("test -z \"$TFMESH_GITHUB_TOKEN\" && echo half >{LOCK} && kill $PPID; exec sleep 100");
    estate.unit.write_program("../bin/terraform", &script);
    let started = Instant::now();
    let run =
        estate.run_with(RUN_INIT, &[("TFMESH_GITHUB_TOKEN", "s3cret")]).printed("Interrupted: no file was changed");
    assert!(run.code == Some(143) && started.elapsed() < Duration::from_secs(100), "{run}");
    assert_eq!((estate.read("main.tf"), estate.read(LOCK)), before);
}

#[test]
fn check_names_what_to_do_if_apply_would_change_nothing() {
    let estate = root_with_an_unknown_module("terraform");
    estate.unit.write("main.tf", &estate.read("main.tf").replace("3.2.4", "4.0.0"));
    estate.run("plan --check").refused("Run `tfmesh apply --run-init`, or").never_printed("Updates are due");
    estate.run("lock").refused("left as it is");
    estate.run(RUN_INIT).succeeded();
    estate.run("plan --check").succeeded();
    estate.assert_as_real();
}

#[test]
fn dependencies_are_finished_first_and_are_put_back_too() {
    let estate = locked_unit("");
    let dependency = |name: &str| {
        format!("dependency \"{name}\" {{\n  config_path = \"../{name}\"\n  mock_outputs = {{ id = 1 }}\n}}\n")
    };
    for (name, is_locked) in [("net", true), ("plain", false)] {
        estate.unit.write(&format!("{name}/terragrunt.hcl"), &computed(""));
        estate.unit.write(&format!("{name}/main.tf"), &estate.read("app/main.tf"));
        is_locked.then(|| estate.unit.write(&format!("{name}/{LOCK}"), &estate.read(APP_LOCK)));
    }
    let dependencies = dependency("net") + &dependency("plain");
    estate.unit.write("app/terragrunt.hcl", &(computed(&null_below("4.0")) + &dependencies));
    estate.run(RUN_INIT).refused("cannot finish app").printed("no file was changed");
    assert!(estate.locked("net", "null") == "3.2.4" && !estate.unit.path("unit/plain").join(LOCK).exists());
    estate.terragrunt("net", &["init", "-lockfile=readonly"]);

    estate.unit.write("app/terragrunt.hcl", &(computed("") + &dependencies));
    estate.run(RUN_INIT).succeeded();
    assert_eq!(["app", "net"].map(|unit| estate.locked(unit, "null")), ["4.0.0"; 2]);
}

#[test]
fn a_module_waits_for_the_tool_that_init_runs_with() {
    let estate = root_with_an_unknown_module("terraform");
    estate.release_terraform("1.5.7 1.9.8");
    let source = estate.remote_module(&[("v1.0.0", ""), ("v2.0.0", &required(">= 1.6"))]);
    estate.unit.write("more.tf", &(required("1.5.7") + &crate::world::module("net", &source)));
    estate.run(RUN_INIT).succeeded().printed("v2.0.0 needs terraform `>= 1.6`").printed("2 upgraded");
}

#[test]
fn check_does_not_send_the_user_to_init_for_a_ban_that_nothing_can_lift() {
    let estate = root_with_an_unknown_module("terraform");
    estate.unit.write("main.tf", &estate.read("main.tf").replace("3.2.4", "~> 3.2.0"));
    estate.unit.write(".tfmesh.toml", "[[rule]]\nsource = 'acme/null'\nconstraint = '!= 3.2.4'\n");
    estate.run("plan --check").refused("change a constraint or a rule").never_printed("--run-init");
}
