//! Several units at once.

use std::fs;

use end_to_end::built;
use end_to_end::terragrunt::{ENGINE, Unit, engine_block};

use crate::observe::{recorded, socket_folders, wait_until_all_exit};

pub fn stack_of(units: &[&str]) -> Unit {
    let stack = Unit::new("");
    fs::remove_file(stack.path("unit/terragrunt.hcl")).unwrap();
    for name in units {
        stack.write(&format!("{name}/terragrunt.hcl"), &engine_block(&built(ENGINE), ""));
        stack.write(&format!("{name}/main.tf"), "");
    }
    stack
}

#[test]
fn a_dependencys_outputs_arrive_intact_from_local_state() {
    const VALUE: &str =
        r#"{ text = "  two\n\n  \"lines\" }é│ ", list = [1, { a = null }], long = format("%90000s", "x") }"#;
    let stack = stack_of(&["network", "app"]);
    stack.write("network/main.tf", &format!("output \"value\" {{\n value = {VALUE}\n}}"));
    stack.write(
        "app/main.tf",
        &format!("variable \"json\" {{}}\noutput \"intact\" {{\n value = var.json == jsonencode({VALUE})\n}}"),
    );
    let extra = "terraform {\nextra_arguments \"plain\" {\ncommands = [\"output\"]\narguments = [\"-no-color\"]\n}\n}";
    stack.write("network/terragrunt.hcl", &(engine_block(&built(ENGINE), "") + extra));
    let dependency = r#"
        dependency "network" { config_path = "../network" }
        inputs = { json = jsonencode(dependency.network.outputs.value) }"#;
    stack.write("app/terragrunt.hcl", &(engine_block(&built(ENGINE), "") + dependency));

    stack.run(&["run", "--all", "apply"]).succeeded().printed("intact = true");
    stack.run(&["plan", "--working-dir", "app"]).succeeded().printed("No changes");
}

#[test]
fn twenty_parallel_units_all_apply_and_leave_nothing_behind() {
    /// Lists both of the engine's processes, and then waits until all twenty units have done so.
    const MEET: &str = r#"
        resource "terraform_data" "one" {
          provisioner "local-exec" {
            command = <<-SH
              worker=$(ps -o ppid= -p $PPID)
              echo $worker $(ps -o ppid= -p $worker) >>$SANDBOX/engines
              while [ $(wc -l <$SANDBOX/engines) -lt 20 ]; do sleep 0.5; done
            SH
          }
        }"#;
    let names: Vec<String> = (0..20).map(|number| format!("unit{number}")).collect();
    let stack = stack_of(&names.iter().map(String::as_str).collect::<Vec<_>>());
    for name in &names {
        stack.write(&format!("{name}/main.tf"), MEET);
    }

    let outcome = stack.run(&["run", "--all", "--parallelism", "20", "apply"]).succeeded();

    assert_eq!(outcome.stdout.matches("Resources: 1 added").count(), 20, "{outcome}");
    assert!(socket_folders(&stack).is_empty());
    assert_eq!(recorded(&stack, "engines").split_whitespace().count(), 40);
    wait_until_all_exit(&stack, "engines");
}

#[test]
fn inits_that_share_a_plugin_cache_take_turns() {
    const INIT: &str = r#"
        [ $1 = init ] || { echo 'Terraform v1.5.7'; exit; }
        printf '(' >>$SANDBOX/events; sleep 0.3; printf ')' >>$SANDBOX/events"#;
    for by_variable in [true, false] {
        let stack = stack_of(&["a", "b", "c"]);
        stack.write_program("../bin/terraform", INIT);
        let cache = stack.path("home/plugins");
        fs::create_dir(&cache).unwrap();
        if !by_variable {
            stack.write("../home/.terraformrc", "# Shared\r\n  plugin_cache_dir = \"$HOME/plugins\"\r\n");
        }
        let variables = [("TF_PLUGIN_CACHE_DIR", if by_variable { cache.to_str().unwrap() } else { "" })];
        stack.run_with(&["run", "--all", "init"], &variables).succeeded();
        assert_eq!(recorded(&stack, "events"), "()()()");
    }
}

#[test]
fn inits_without_a_plugin_cache_do_not_wait_for_each_other() {
    let stack = stack_of(&["a", "b"]);
    let meet = "echo >>$SANDBOX/events; while [ $(wc -l <$SANDBOX/events) -lt 2 ]; do sleep 0.05; done";
    stack.write_program("../bin/terraform", &format!("[ $1 = init ] || {{ echo 'Terraform v1.5.7'; exit; }}\n{meet}"));
    stack.run(&["run", "--all", "init"]).succeeded();
    assert_eq!(recorded(&stack, "events"), "\n\n");
}
