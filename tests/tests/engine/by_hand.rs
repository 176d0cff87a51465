//! The engine without Terragrunt.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;

use duct::{Expression, Handle};
use end_to_end::terminal::Dialogue;
use end_to_end::terragrunt::{ENGINE, Unit};
use end_to_end::{Outcome, built, tool, wait_until};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::observe::{pid_of, recorded, wait_until_all_exit};

fn engine(arguments: &[&str], cookie: &str) -> Outcome {
    duct::cmd(built(ENGINE), arguments).full_env([("engine", cookie)]).into()
}

#[test]
fn the_version_says_that_this_is_no_release_whatever_the_cookie() {
    for cookie in ["", "terragrunt"] {
        let version = engine(&["--version"], cookie).succeeded().stdout;
        assert_eq!(version, format!("{ENGINE} {} (not a release build)\n", end_to_end::version_of("engine")));
    }
}

#[test]
fn the_help_gives_the_set_up() {
    engine(&["--help"], "").succeeded().printed("TG_EXPERIMENTAL_ENGINE=1").printed("terraform_binary");
}

#[test]
fn a_path_that_is_not_utf_8_is_refused_and_not_altered() {
    let outcome = Outcome::from(duct::cmd!(built(ENGINE), "list", "--install-dir", OsStr::from_bytes(b"/caf\xe9")));
    assert_eq!(outcome.printed("must be UTF-8").code, Some(2));
}

#[test]
fn without_the_cookie_it_explains_itself_and_serves_nobody() {
    let outcome = engine(&[], "something else").printed("Terragrunt starts this program itself");
    assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(2), ""));
}

const APPLY: [&str; 6] = ["exec", "--exit-code-file", "../code", "--", "apply", "-auto-approve"];

/// Records each signal, and lingers after the first so that a second would be recorded too.
const COUNTS_SIGNALS: &str = r#"
trap 'echo interrupted >>$SANDBOX/events' INT TERM
echo $$ >$SANDBOX/running
while [ -d $SANDBOX ] && [ ! -s $SANDBOX/events ]; do sleep 0.05; done
for each in 1 2 3 4 5 6 7 8; do sleep 0.1; done
exit 7
"#;

fn start_until_running(unit: &Unit, command: &Expression) -> Handle {
    let command = command.stdin_null().stdout_capture().stderr_capture().unchecked().before_spawn(|command| {
        command.process_group(0);
        Ok(())
    });
    let engine = command.start().unwrap();
    wait_until("the tool runs", || recorded(unit, "running").ends_with('\n'));
    engine
}

#[test]
fn sigterm_to_exec_stops_an_apply_which_saves_its_state() {
    let unit = Unit::new(
        r#"resource "terraform_data" "first" {
             provisioner "local-exec" { command = "echo >$SANDBOX/running; exec sleep 30" }
           }
           resource "terraform_data" "second" { depends_on = [terraform_data.first] }"#,
    );
    let engine = start_until_running(&unit, &unit.program(&built(ENGINE), &APPLY, &[]));
    kill_process(pid_of(&engine), Signal::TERM).unwrap();
    Outcome::from(engine.into_output().unwrap()).refused("Interrupt received").never_printed("Two interrupts");
    assert_eq!(recorded(&unit, "code"), "1\n");
    let state = Outcome::from(unit.program(&tool("terraform"), &["state", "list"], &[])).succeeded();
    assert_eq!(state.stdout, "terraform_data.first\n");
}

#[test]
fn however_exec_is_stopped_the_tool_gets_one_interrupt() {
    type Send = fn(Pid, Signal) -> rustix::io::Result<()>;
    let as_timeout_does: Send = |id, signal| kill_process(id, signal).and_then(|()| kill_process_group(id, signal));
    for (send, signal, code) in [
        (kill_process as Send, Signal::TERM, Some(7)),
        (kill_process, Signal::INT, Some(7)),
        (kill_process, Signal::HUP, Some(7)),
        (kill_process_group, Signal::TERM, Some(7)),
        (kill_process_group, Signal::INT, Some(7)),
        (as_timeout_does, Signal::TERM, Some(7)),
        (kill_process, Signal::KILL, None),
    ] {
        let unit = Unit::new("");
        unit.replace_terraform(COUNTS_SIGNALS);
        let engine = start_until_running(&unit, &unit.program(&built(ENGINE), &APPLY, &[]));
        let children = duct::cmd!("pgrep", "-P", engine.pids()[0].to_string());
        wait_until("the engine watches the tool", || children.read().unwrap().lines().count() == 2);
        send(pid_of(&engine), signal).unwrap();
        assert_eq!(engine.wait().unwrap().status.code(), code, "{signal:?}");
        wait_until_all_exit(&unit, "running");
        assert_eq!(recorded(&unit, "events"), "interrupted\n", "{signal:?}");
        assert_eq!(recorded(&unit, "code"), format!("{}\n", code.unwrap_or(1)));
    }
}

#[test]
fn exec_leaves_the_tool_its_terminal_and_ctrl_c() {
    let unit = Unit::new("");
    unit.replace_terraform(&format!("read -r answer </dev/tty; echo got $answer\n{COUNTS_SIGNALS}"));
    let mut run = Dialogue::on_terminal(&unit.program(&built(ENGINE), &APPLY, &[]));
    run.send("yes\n").expect("got yes");
    wait_until("the tool runs", || recorded(&unit, "running").ends_with('\n'));
    assert_eq!(run.send("\x03").finish(), Some(7));
    assert_eq!(recorded(&unit, "events"), "interrupted\n");
}

#[test]
fn exec_reports_a_fatal_signal_as_a_shell_does_and_respects_nohup() {
    let unit = Unit::new("");
    unit.replace_terraform("kill -HUP $$");
    assert_eq!((unit.engine(&APPLY, &[]).code, recorded(&unit, "code")), (Some(129), "129\n".into()));
    let engine = built(ENGINE);
    let arguments = [&[engine.to_str().unwrap()][..], &APPLY].concat();
    Outcome::from(unit.program("/usr/bin/nohup".as_ref(), &arguments, &[]).stdin_null()).succeeded();
}
