//! `exit_code_file`, and the manual's hook that gives back `-detailed-exitcode`.

use std::fs;

use end_to_end::terragrunt::{Unit, with_local_engine};
use end_to_end::{Outcome, code_blocks};

use crate::observe::recorded;

const CLEAN: &str = "";
const CHANGED: &str = r#"resource "terraform_data" "new" {}"#;
const BROKEN: &str = r#"output "broken" { value = var.absent }"#;
const UNREADABLE: &str = "resource {";
const ENDED: &str = "ends Terragrunt";

fn set_up_from_the_manual() -> String {
    with_local_engine(
        code_blocks("docs/reference/engine.md", "hcl").iter().find(|block| block.contains("after_hook")).unwrap(),
    )
}

#[test]
fn the_hook_gives_back_each_code_and_never_an_older_one() {
    let unit = Unit::new("");
    unit.write("terragrunt.hcl", &set_up_from_the_manual());
    for (main_tf, code) in [(CLEAN, 0), (BROKEN, 1), (CHANGED, 2), (UNREADABLE, 1), (CLEAN, 0)] {
        unit.write("main.tf", main_tf);
        let outcome = unit.run(&["plan", "-detailed-exitcode"]).never_printed(ENDED);
        assert_eq!(outcome.code, Some(code), "{main_tf}: {outcome}");
    }
}

#[test]
fn run_all_ends_with_the_worst_code_and_lists_the_changed_units() {
    for (units, code) in [(&[CLEAN, CLEAN][..], 0), (&[CLEAN, CHANGED], 2), (&[CLEAN, CHANGED, BROKEN], 1)] {
        let stack = Unit::new("");
        fs::remove_file(stack.path("unit/terragrunt.hcl")).unwrap();
        for (number, main_tf) in units.iter().enumerate() {
            stack.write(&format!("it's {number}/terragrunt.hcl"), &set_up_from_the_manual());
            stack.write(&format!("it's {number}/main.tf"), main_tf);
        }
        stack.install("terragrunt");
        let script =
            code_blocks("docs/reference/engine.md", "sh").into_iter().find(|block| block.contains("--all")).unwrap();
        let outcome = Outcome::from(stack.program("/bin/sh".as_ref(), &["-c", &script], &[]).stdin_null());
        assert_eq!(outcome.code, Some(code), "{units:?}: {outcome}");
        let listed = fs::read_dir(stack.path("tmp")).unwrap().map(|entry| entry.unwrap().path());
        let list = listed.filter(|path| path.is_file()).map(|path| fs::read_to_string(path).unwrap());
        let changed = units
            .contains(&CHANGED)
            .then(|| format!("{}\n", stack.path("unit/it's 1").canonicalize().unwrap().display()));
        assert_eq!(String::from_iter(list), changed.unwrap_or_default());
        let without_the_script = stack.run(&["run", "--all", "--", "plan", "-detailed-exitcode"]);
        assert_eq!(without_the_script.code == Some(0), code == 0, "{units:?}: {without_the_script}");
    }
}

#[test]
fn hooks_and_dependency_reads_leave_the_record_alone() {
    let unit = Unit::new(r#"output "name" { value = "a" }"#);
    unit.set_meta(&format!("exit_code_file = {:?}", unit.path("record")));
    unit.configure(
        r#"terraform {
          after_hook "validate" {
            commands     = ["plan"]
            execute      = ["terraform", "validate"]
            run_on_error = true
          }
        }"#,
    );
    unit.run(&["apply", "-auto-approve"]).succeeded();
    unit.write("more.tf", CHANGED);
    unit.run(&["plan", "-detailed-exitcode"]).printed("The configuration is valid");
    assert_eq!(recorded(&unit, "record"), "2\n");

    let dependency = "dependency \"unit\" { config_path = \"../unit\" }\ninputs = dependency.unit.outputs";
    unit.write("../reader/terragrunt.hcl", dependency);
    unit.write("../reader/main.tf", "variable \"name\" {}\noutput \"read\" { value = var.name }");
    unit.run(&["plan", "--working-dir", "../reader"]).succeeded().printed("read = \"a\"");
    assert_eq!(recorded(&unit, "record"), "2\n");
}

#[test]
fn the_record_is_1_while_the_child_runs_and_after_it_is_killed() {
    let unit = Unit::new("");
    unit.set_meta(&format!("exit_code_file = {:?}", unit.path("record")));
    fs::write(unit.path("record"), "0\n").unwrap();
    unit.replace_terraform("cp $SANDBOX/record $SANDBOX/meanwhile; kill -KILL $$");
    unit.run(&["plan", "-detailed-exitcode"]);
    assert_eq!([recorded(&unit, "meanwhile"), recorded(&unit, "record")], ["1\n", "1\n"]);
}

#[test]
fn a_refused_setting_is_recorded_as_a_failure() {
    let unit = Unit::new(CLEAN);
    unit.set_meta(&format!("exit_code_file = {:?}\nverison = \"1.5.7\"", unit.path("record")));
    fs::write(unit.path("record"), "0\n").unwrap();
    unit.run(&["plan", "-detailed-exitcode", "--no-auto-init"]).printed("verison").never_printed(ENDED);
    assert_eq!(recorded(&unit, "record"), "1\n");
}

#[test]
fn the_hook_catches_an_engine_that_is_killed_between_two_runs() {
    let unit = Unit::new("");
    let kill = r#"terraform {
      before_hook "kill_the_engine" {
        commands = ["plan"]
        execute  = ["sh", "-c", "id=$(cat $SANDBOX/engine); kill -STOP $id; (sleep 0.3; kill -KILL $id) >/dev/null 2>&1 &"]
      }"#;
    unit.write("terragrunt.hcl", &set_up_from_the_manual().replace("terraform {", kill));
    unit.write_program("../bin/terraform", "echo $PPID >$SANDBOX/engine; echo 'Terraform v1.5.7'");
    unit.run(&["plan"]).failed().printed("true_exit_code");
}
