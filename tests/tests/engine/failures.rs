//! No failure reads as a success.

use std::fs;

use end_to_end::terragrunt::Unit;
use end_to_end::wait_until;

use crate::observe::recorded;

#[test]
fn a_broken_configuration_fails_with_terraforms_error() {
    let unit = Unit::new("output \"broken\" {\n  value = var.absent\n}\n");
    unit.run(&["plan"]).failed().printed("Reference to undeclared input variable");
}

#[test]
fn the_childs_own_exit_code_reaches_terragrunt() {
    let unit = Unit::new("");
    unit.replace_terraform("exit 42");
    unit.run(&["plan"]).failed().printed("exit code 42");
}

#[test]
fn a_killed_child_fails_with_the_signal() {
    let unit = Unit::new("");
    unit.replace_terraform("kill -KILL $$");
    unit.run(&["plan"]).failed().printed("SIGKILL");
}

#[test]
fn a_killed_engine_fails_although_the_child_succeeds() {
    let unit = Unit::new("");
    unit.replace_terraform("trap '' INT; kill -KILL $PPID && echo killed >$SANDBOX/events");
    unit.run(&["plan"]).failed().printed("exit code 1");
    wait_until("the child has killed its parent", || recorded(&unit, "events") == "killed\n");
}

#[test]
fn a_missing_terraform_is_named_and_opentofu_does_not_stand_in() {
    let unit = Unit::new("");
    unit.install("tofu");
    fs::remove_file(unit.path("bin/terraform")).unwrap();
    unit.run_with(&["plan"], &[("PATH", unit.path("bin").to_str().unwrap())])
        .failed()
        .printed("`terraform` is not on PATH")
        .printed(r#"set `tool = "opentofu"`"#);
}

#[test]
fn a_missing_folder_is_named() {
    let unit = Unit::new("");
    unit.configure(
        r#"
        terraform {
          before_hook "move_the_folder" {
            commands = ["plan"]
            execute  = ["sh", "-c", "mv \"$PWD\" \"$SANDBOX/moved\""]
          }
        }"#,
    );
    unit.run(&["plan"]).failed().printed("the working folder `").printed("` does not exist");
}

#[test]
fn a_request_over_grpcs_default_limit_is_not_dropped() {
    let unit = Unit::new("");
    unit.replace_terraform("echo \"the input has ${#TF_VAR_large} characters\"");
    fs::write(unit.path("large"), "x".repeat(5 << 20)).unwrap();
    unit.configure(&format!("inputs = {{ large = file({:?}) }}", unit.path("large")));
    // Linux and macOS both refuse so large an environment. Had gRPC refused it first, Terragrunt would exit 0.
    unit.run(&["plan"]).failed().printed("cannot start").printed("Argument list too long");
}

#[test]
fn a_request_over_grpcs_default_limit_works() {
    let unit = Unit::new("");
    fs::write(unit.path("large"), format!("terraform{}", " ".repeat(5 << 20))).unwrap();
    unit.set_meta(&format!("tool = file({:?})", unit.path("large")));
    unit.run(&["plan"]).succeeded().printed("No changes");
}

#[test]
fn a_bad_meta_value_fails_even_where_terragrunt_ignores_exit_codes() {
    let unit = Unit::new("");
    unit.run(&["init"]).succeeded();
    unit.set_meta(r#"tool = "pulumi""#);
    for arguments in [&["plan"][..], &["plan", "-detailed-exitcode"]] {
        unit.run(arguments).failed().printed("bad value for `tool`").printed("terraform or opentofu");
    }
}

#[test]
fn a_misspelt_setting_fails_with_the_nearest_name() {
    let unit = Unit::new(r#"resource "terraform_data" "one" {}"#);
    let apply = ["apply", "-auto-approve"];
    unit.run_with(&apply, &[("TF_ENGINE_VERISON", "1.5.7")]).refused("rename it to TF_ENGINE_VERSION");
    unit.set_meta(r#"verison = "1.5.7""#);
    unit.run(&apply).refused("The nearest known key is `version`").never_printed("1 added");
    #[cfg(target_os = "linux")]
    unit.run(&["apply", "-auto-approve", "--log-disable"]).refused("The nearest known key is `version`");
}

#[test]
fn no_value_from_the_environment_is_logged() {
    let unit = Unit::new("");
    let arguments = ["plan", "--log-level", "trace"];
    unit.run_with(&arguments, &[("TOKEN", "s3cret")]).succeeded().never_printed("s3cret");
    unit.run_with(&arguments, &[("TF_ENGINE_TOOL", "s3cret")])
        .failed()
        .printed("TF_ENGINE_TOOL")
        .never_printed("s3cret");
}
