//! Without `exit_code_file`, the engine ends a Terragrunt that would exit 0 for `-detailed-exitcode`.

use end_to_end::terragrunt::{ENGINE, Unit, engine_block};
use end_to_end::{Outcome, built, wait_until};
use rustix::process::{Signal, kill_process};

use crate::observe::{pid_of, recorded, socket_folders, start_in_own_group};
use crate::stacks::stack_of;

const CHANGED: &str = r#"resource "terraform_data" "new" {}"#;
const BROKEN: &str = r#"output "broken" { value = var.absent }"#;
const PLAN: &[&str] = &["plan", "-detailed-exitcode"];
const ENDED: &str = "the engine now ends Terragrunt";
const UNPLANNED: &str = "may have gone unplanned";

#[track_caller]
fn was_ended(outcome: Outcome, cause: &str) -> Outcome {
    assert_eq!(outcome.code, None, "{outcome}");
    outcome.printed(ENDED).printed(cause).printed("TG_TF_PATH").printed("exit_code_file")
}

#[test]
fn only_a_clean_plan_exits_0() {
    let unit = Unit::new("");
    unit.run(PLAN).succeeded().never_printed(ENDED);
    for (main_tf, code, printed, cause) in
        [(CHANGED, 2, "1 to add", "has changes (exit code 2)"), (BROKEN, 1, "var.absent", "failed (exit code 1)")]
    {
        unit.write("main.tf", main_tf);
        assert_eq!(unit.run(&[PLAN, &["--no-engine"]].concat()).code, Some(code));
        was_ended(unit.run(PLAN), cause).printed(printed).never_printed(UNPLANNED);
        was_ended(unit.run(&["run", "--log-disable", "--", "plan", "--detailed-exitcode"]), cause);
    }
    wait_until("the engines have removed their folders", || socket_folders(&unit).is_empty());
}

#[test]
fn a_plan_that_the_engine_refuses_does_not_exit_0() {
    for (meta, cause) in [(r#"tool = "pulumi""#, "bad value for `tool`"), (r#"binary = "absent""#, "not on PATH")] {
        let unit = Unit::new("");
        unit.set_meta(meta);
        was_ended(unit.run(&[PLAN, &["--no-auto-init"]].concat()), "could not run the plan").printed(cause);
    }
}

#[test]
fn terragrunt_is_left_alone_where_it_keeps_the_failure() {
    let unit = Unit::new(CHANGED);
    unit.run_with(&["plan"], &[("TF_CLI_ARGS_plan", "-detailed-exitcode")]).refused("exit code 2").never_printed(ENDED);
    unit.configure(
        r#"terraform {
          after_hook "drift" {
            commands = ["validate"]
            execute  = ["terraform", "plan", "-detailed-exitcode"]
          }
        }"#,
    );
    unit.run(&["validate"]).refused("exit code 2").never_printed(ENDED);
}

#[test]
fn every_unit_of_a_stack_is_planned_and_named() {
    let stack = stack_of(&["clean", "changed", "broken"]);
    stack.write("changed/main.tf", CHANGED);
    stack.write("broken/main.tf", BROKEN);
    was_ended(stack.run(&["run", "--all", "--", "plan", "-detailed-exitcode"]), "changed: the plan has changes")
        .printed("broken: the plan failed")
        .never_printed("clean: the plan")
        .printed("No changes")
        .printed(UNPLANNED);
}

#[test]
fn an_interrupted_plan_does_not_exit_0() {
    let unit = Unit::new("");
    unit.replace_terraform("trap 'exit 1' INT; echo >$SANDBOX/started; while [ -d $SANDBOX ]; do sleep 0.05; done");
    let terragrunt = start_in_own_group(&unit, PLAN);
    wait_until("the plan runs", || !recorded(&unit, "started").is_empty());
    kill_process(pid_of(&terragrunt), Signal::TERM).unwrap();
    was_ended(terragrunt.into_output().unwrap().into(), "the plan failed");
}

/// The guardian acts in mid-run here, as every engine does from Terragrunt 1.1.0.
#[test]
fn a_killed_engines_plan_ends_terragrunt_only_after_the_other_units_child() {
    let stack = stack_of(&["dies", "slow"]);
    stack.replace_terraform(
        r#"case $PWD in
          */dies/*) until [ -e $SANDBOX/started ]; do sleep 0.05; done; touch $SANDBOX/killed; kill -KILL $PPID ;;
          *) trap 'echo interrupted >>$SANDBOX/events' INT; touch $SANDBOX/started
             until [ -e $SANDBOX/killed ]; do sleep 0.05; done; sleep 2; echo finished >>$SANDBOX/events ;;
        esac"#,
    );
    let outcome = stack.run(&["run", "--all", "--parallelism", "2", "--", "plan", "-detailed-exitcode"]);
    assert_eq!((outcome.code, &*recorded(&stack, "events")), (None, "finished\n"), "{outcome}");
    #[cfg(target_os = "linux")]
    was_ended(outcome, "dies: the engine died during the plan");
}

#[test]
fn a_wrapper_around_the_engine_is_not_taken_for_terragrunt() {
    let unit = Unit::new(CHANGED);
    unit.write_program("../wrapper", &format!("{:?}; exit", built(ENGINE)));
    unit.write("terragrunt.hcl", &engine_block(&unit.path("wrapper"), ""));
    was_ended(unit.run(PLAN), "has changes");
}

#[test]
#[cfg(target_os = "linux")]
fn a_terragrunt_that_is_a_containers_first_process_is_ended_too() {
    let unit = Unit::new(CHANGED);
    let container = ["--user", "--map-root-user", "--pid", "--fork", "--mount-proc", unit.terragrunt.to_str().unwrap()];
    let command = unit.program(&end_to_end::tool("unshare"), &[&container, PLAN].concat(), &[]);
    assert_eq!(Outcome::from(command.stdin_null()).printed(ENDED).printed("SIGQUIT").code, Some(2));
}
