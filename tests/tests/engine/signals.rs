//! However Terragrunt is stopped, the child gets one interrupt and time to finish.

use end_to_end::terragrunt::Unit;
use end_to_end::{Outcome, wait_until};
use rustix::io::Result;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::observe::{pid_of, recorded, socket_folders, start_in_own_group, wait_until_all_exit};

/// Once interrupted, it lingers so that a second interrupt would be recorded, and prints more than a pipe holds.
const SLOW_TO_STOP: &str = r#"
trap 'echo interrupted >>$SANDBOX/events' INT
echo $PPID $(ps -o ppid= -p $PPID) >$SANDBOX/engine
while [ -d $SANDBOX ] && [ ! -s $SANDBOX/events ]; do sleep 0.05; done
sleep 0.5
seq 20000 && echo 'the state is saved' && echo finished >>$SANDBOX/events
"#;

fn stop_an_apply(send: fn(Pid, Signal) -> Result<()>, signal: Signal) -> Outcome {
    let unit = Unit::new("");
    unit.replace_terraform(SLOW_TO_STOP);
    let terragrunt = start_in_own_group(&unit, &["apply"]);
    wait_until("the child runs", || {
        if let Some(output) = terragrunt.try_wait().unwrap() {
            panic!("Terragrunt ended early with {}", Outcome::from(output.clone()));
        }
        recorded(&unit, "engine").ends_with('\n')
    });

    send(pid_of(&terragrunt), signal).unwrap();

    wait_until_all_exit(&unit, "engine");
    assert_eq!(recorded(&unit, "events"), "interrupted\nfinished\n");
    assert!(socket_folders(&unit).is_empty());
    Outcome::from(terragrunt.into_output().unwrap()).failed()
}

#[test]
fn ctrl_c() {
    stop_an_apply(kill_process_group, Signal::INT).printed("the state is saved");
}

#[test]
fn sigterm_to_terragrunt() {
    stop_an_apply(kill_process, Signal::TERM).printed("the state is saved");
}

#[test]
fn sigterm_to_its_group() {
    stop_an_apply(kill_process_group, Signal::TERM).printed("the state is saved");
}

#[test]
fn sigkill_to_terragrunt() {
    assert_eq!(stop_an_apply(kill_process, Signal::KILL).code, None);
}
