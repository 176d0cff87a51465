//! Data on stdout is exactly Terraform's, or the run fails. The judge is the same Terragrunt with `--no-engine`.

use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use duct::Expression;
use end_to_end::terminal::Dialogue;
use end_to_end::terragrunt::{ENGINE, Unit, engine_block};
use end_to_end::{Outcome, built};

use crate::observe::recorded;
use crate::stacks::stack_of;

const MAIN_TF: &str = r#"
    resource "terraform_data" "one" {}
    output "text" { value = "  two\n\nlines │" }
    output "long" { value = format("%90000s", "x") }"#;
const SECRET: &str = "hunter2";
const ADVICE: &str = "add --no-engine and set TG_TF_PATH";

fn applied() -> Unit {
    let unit = Unit::new(MAIN_TF);
    unit.run(&["apply", "-auto-approve"]).succeeded();
    unit
}

/// `app` depends on `network`, which has a sensitive output.
fn applied_stack() -> Unit {
    let stack = stack_of(&["network", "app"]);
    stack.write("network/main.tf", &format!("output \"key\" {{\n value = \"{SECRET}\"\n sensitive = true\n}}"));
    stack.write("app/main.tf", "variable \"key\" {}\noutput \"length\" { value = length(var.key) }");
    let dependency = "dependency \"network\" { config_path = \"../network\" }\ninputs = dependency.network.outputs";
    stack.write("app/terragrunt.hcl", &(engine_block(&built(ENGINE), "") + dependency));
    stack.run(&["run", "--all", "apply"]).succeeded();
    stack
}

fn typed(unit: &Unit, line: &str) -> Expression {
    unit.program(&unit.terragrunt, &line.split(' ').collect::<Vec<_>>(), &[]).stdin_bytes("1 + 2\n")
}

fn piped(unit: &Unit, line: &str) -> Outcome {
    typed(unit, line).into()
}

fn into(stdout: impl Into<OwnedFd>, unit: &Unit, line: &str) -> Outcome {
    typed(unit, line).stdout_file(stdout.into()).into()
}

fn saved(unit: &Unit, line: &str) -> Outcome {
    into(File::create(unit.path("saved")).unwrap(), unit, line)
}

#[test]
fn a_pipe_gets_exactly_terraforms_bytes() {
    let unit = applied();
    let commands = [
        "output",
        "output -json",
        "output -raw text",
        "state pull",
        "state list",
        "state show terraform_data.one",
        "graph",
        "console",
        "show --json",
        "validate -json",
    ];
    for command in commands {
        let expected = piped(&unit, &format!("run --no-engine -- {command}")).succeeded().stdout;
        assert!(!expected.is_empty());
        assert_eq!(piped(&unit, &format!("run -- {command}")).succeeded().stdout, expected, "{command}");
    }
    for log in ["--log-disable", "--log-format json"] {
        assert_eq!(piped(&unit, &format!("{log} output -raw text")).succeeded().stdout, "  two\n\nlines │");
    }
    unit.run_with(&["show"], &[("TF_CLI_ARGS_show", "-json")]).succeeded().json();
}

#[test]
fn bytes_that_are_not_text_stay_as_they_are() {
    let unit = Unit::new("");
    unit.replace_terraform(r"printf 'a\377b'");
    assert_eq!(unit.command(&["output", "-raw", "a"], &[]).run().unwrap().stdout, b"a\xffb");
}

#[test]
fn a_terminal_and_dev_null_take_data_too() {
    let unit = applied();
    let on_terminal = unit.program(&unit.terragrunt, &["output", "-raw", "text"], &[]);
    assert_eq!(Dialogue::on_terminal(&on_terminal).expect("  two\r\n\r\nlines │").finish(), Some(0));
    into(File::create("/dev/null").unwrap(), &unit, "state pull").succeeded();
}

#[test]
fn any_other_stdout_is_refused_before_the_command_runs() {
    let unit = Unit::new(MAIN_TF);
    for line in ["apply -auto-approve -json", "output", "state pull", "--log-disable output -json"] {
        saved(&unit, line).refused(ADVICE).printed("| cat >FILE");
        assert_eq!(recorded(&unit, "saved"), "");
    }
    let (_ours, socket) = UnixStream::pair().unwrap();
    into(socket, &unit, "output -json").refused(ADVICE);
    // The refused `apply` has left the resource to this one.
    saved(&unit, "apply -auto-approve").succeeded();
    assert!(recorded(&unit, "saved").contains("1 added"));
    saved(&unit, "state mv terraform_data.one terraform_data.two").succeeded();
    saved(&unit, "state rm terraform_data.two").succeeded();
}

#[test]
fn json_can_be_saved_under_the_bare_log_format() {
    let unit = applied();
    for command in ["output -json", "show -json"] {
        saved(&unit, &format!("--log-custom-format %msg {command}")).succeeded();
        assert_eq!(recorded(&unit, "saved"), piped(&unit, &format!("{command} --no-engine")).stdout);
    }
    for line in ["output -raw text", "state pull", "--log-level stderr output -json", "--log-disable output -json"] {
        saved(&unit, &format!("--log-custom-format %msg {line}")).refused("");
        assert_eq!(recorded(&unit, "saved"), "");
    }
}

#[test]
fn a_reader_that_leaves_makes_the_run_fail() {
    let (unit, (reader, writer)) = (applied(), std::io::pipe().unwrap());
    drop(reader);
    into(writer, &unit, "state pull").refused("some of its output was lost");
}

#[test]
fn a_dependencys_outputs_are_read_and_never_printed() {
    let stack = applied_stack();
    let expected = piped(&stack, "output -json --working-dir app --no-engine").succeeded().stdout;
    let is_expected = |outcome: Outcome| assert_eq!(outcome.succeeded().never_printed(SECRET).stdout, expected);
    is_expected(piped(&stack, "output -json --working-dir app"));
    // Terragrunt starts in the dependency's folder, or with a PWD that names that folder.
    let network = stack.path("unit/network");
    let in_folder = |folder: &str, line: &str| {
        let script = format!("cd {folder} && PWD={network:?} exec {:?} {line}", stack.terragrunt);
        Outcome::from(stack.program("/bin/sh".as_ref(), &["-c", &script], &[]))
    };
    is_expected(in_folder("network", "output -json --working-dir ../app"));
    is_expected(in_folder("app", "output -json"));
    in_folder("network", "run --graph --graph-root .. -- plan -json").succeeded().never_printed(SECRET);
    saved(&stack, "plan --working-dir app").succeeded().never_printed(SECRET);
    assert!(!recorded(&stack, "saved").contains(SECRET));
}

#[test]
fn a_dependency_that_the_engine_cannot_trace_is_not_printed_either() {
    let stack = applied_stack();
    let state = format!("remote_state {{\nbackend = \"local\"\nconfig = {{ path = {:?} }}\n", stack.path("state"));
    let generate = "generate = { path = \"backend.tf\", if_exists = \"overwrite\" }\n}\n";
    stack.write("../outside/terragrunt.hcl", &(engine_block(&built(ENGINE), "") + &state + generate));
    fs::copy(stack.path("unit/network/main.tf"), stack.path("outside/main.tf")).unwrap();
    piped(&stack, "apply -auto-approve --working-dir ../outside").succeeded();
    fs::remove_dir_all(stack.path("outside/.terragrunt-cache")).unwrap();
    fs::create_dir(stack.path("unit/app/.git")).unwrap();
    let dependency = "dependency \"d\" { config_path = get_env(\"OUTSIDE\") }\ninputs = dependency.d.outputs";
    stack.write("app/terragrunt.hcl", &(engine_block(&built(ENGINE), "") + dependency));
    let (outside, downloads) = (stack.path("outside"), stack.path("downloads"));
    let arguments = ["output", "-json", "--working-dir", "app", "--download-dir", downloads.to_str().unwrap()];
    stack.run_with(&arguments, &[("OUTSIDE", outside.to_str().unwrap())]).succeeded().never_printed(SECRET);
}

#[test]
fn several_units_give_exact_data_or_fail() {
    let stack = applied_stack();
    piped(&stack, "run --all -- output -json").refused("Name one output").never_printed(SECRET);
    for line in [
        "--log-custom-format %msg run --all --summary-disable -- output -json",
        "run --all --summary-disable -- output",
    ] {
        let expected = piped(&stack, &line.replace("--all", "--all --no-engine")).succeeded().stdout;
        assert_eq!(piped(&stack, line).succeeded().stdout, expected, "{line}");
    }
}

#[test]
fn parallel_units_do_not_mix_their_lines() {
    let stack = stack_of(&["a", "b", "c", "d"]);
    stack.replace_terraform(
        "echo >>$SANDBOX/ready; until [ $(wc -l <$SANDBOX/ready) = 4 ]; do sleep 0.01; done
         for part in 1 2 3; do printf '%s ' $$; sleep 0.1; done; echo",
    );
    let outcome = piped(&stack, "run --all --parallelism 4 --summary-disable -- show -json").succeeded();
    let is_whole = |line: &str| matches!(line.split(' ').collect::<Vec<_>>()[..], [a, b, c, ""] if a == b && b == c);
    assert_eq!(outcome.stdout.lines().filter(|line| is_whole(line)).count(), 4, "{outcome}");
}

#[test]
fn json_out_dir_fails_and_writes_no_file() {
    let stack = stack_of(&["app"]);
    piped(&stack, "run --all --json-out-dir json -- plan").refused("--json-out-dir").printed(ADVICE);
    stack.run_with(&["run", "--all", "plan"], &[("TG_JSON_OUT_DIR", "json")]).refused(ADVICE);
    assert!(!stack.path("unit/json").exists());
    piped(&stack, "run --all --no-engine --json-out-dir json -- plan").succeeded();
    serde_json::from_slice::<serde_json::Value>(&fs::read(stack.path("unit/json/app/tfplan.json")).unwrap()).unwrap();
}
